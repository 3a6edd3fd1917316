"""From format 2: detectors' baselines leave the library, and open readings go on.

HTTP and Kafka each kept their open readings in a shape of their own. Written out as request bodies,
they are taken up when the service next starts, like any that were acknowledged before a crash.
"""

import json
import sqlite3
from collections.abc import Iterator
from typing import Any

import numpy as np

from ..codec import decode, encode

_KAFKA_READING = np.dtype(
    [
        ("time_ms", "<i8"),
        ("offset", "<i8"),
        ("partition", "<i4"),
        ("intersection", "<i4"),
        ("size", "<i2"),
        ("counted", "?"),
    ]
)
_Reading = tuple[int, str, dict[str, float | None], bool]  # and whether it has been counted


def move_the_rest(db: sqlite3.Connection) -> None:
    entries = dict(db.execute("SELECT key, value FROM entries"))
    tables = {name for (name,) in db.execute("SELECT name FROM sqlite_master")}
    moved: dict[str, bytes] = {}
    if library := db.execute("SELECT library FROM libraries ORDER BY version DESC").fetchone():
        from ....models.health.baselines import Baselines

        moved["baselines"] = encode(decode(Baselines, library[0], field="habits"))
    if "engine" in entries:
        moved["engine"] = _with_open_row(db, entries["engine"])
    bodies = [*_open_by_http(entries.get("binner"))]
    if "kafka_lanes" in tables:
        lanes = dict(db.execute("SELECT partition, state FROM kafka_lanes"))
        progress = json.loads(lanes.pop(-1, b"[{}]"))[0]
        bodies += [(progress["now"], readings) for readings in _open_on_kafka(db, lanes)]
        moved["kafka_offsets"] = _offsets(progress, lanes)
    if counted := _journal(db, bodies):
        progress = json.loads(entries["progress"])
        progress["outcomes"]["accepted"] -= counted  # they will be counted again
        moved["progress"] = encode(progress)
    db.executemany("INSERT OR REPLACE INTO entries VALUES (?, ?)", moved.items())
    db.execute("DELETE FROM entries WHERE key = 'binner'")
    if "kafka_letters" in tables:
        db.execute("INSERT INTO dead_letters SELECT rowid, * FROM kafka_letters")
    for table in ("approaches", "kafka_lanes", "kafka_names", "kafka_waiting", "kafka_letters"):
        db.execute(f"DROP TABLE IF EXISTS {table}")


def _with_open_row(db: sqlite3.Connection, checkpoint: bytes) -> bytes:
    """The row of history that the engine had begun gets its tally, so that the rest can join."""
    from ....models.features.history_cells import PARTS, Tally
    from ....models.features.moments import VALUE
    from ...engine.step import EngineState
    from ..measured import encode_cells

    state = decode(EngineState, checkpoint)
    preprocessor, pool = state.preprocessor, state.preprocessor.pool
    total, count = pool.total[VALUE], pool.count[VALUE]
    last = (preprocessor.tick or 0) * preprocessor.presence.tick_s
    parts = (count > 0) * ((2 << PARTS * (last % pool.span_s) // pool.span_s) - 1)
    marks = np.array([count, parts], np.uint8)
    preprocessor.tally = Tally(pool.open_start, np.array([total, count]), marks)
    nothing = np.array([last]), np.zeros((1, len(count)), np.float32), np.zeros_like(marks[:1])
    row = preprocessor.tally.add(*nothing, measure=preprocessor.measure, span_s=pool.span_s)
    if (last + preprocessor.presence.tick_s) % pool.span_s:
        stored = preprocessor.measure, pool.span_s, pool.open_start, encode_cells(row.cells[0])
        db.execute("INSERT INTO measured VALUES (?, ?, ?, ?)", stored)
    return encode(state)


def _journal(db: sqlite3.Connection, bodies: list[tuple[float, list[_Reading]]]) -> int:
    """Put them before what the journal holds. Returns how many had been counted."""
    for sequence, (arrival, readings) in enumerate(bodies, -len(bodies)):
        lines = (
            json.dumps(
                {"time": f"{np.datetime64(t, 'ms')}Z", "intersection": id_, "queues": values}
            )
            for t, id_, values, _ in readings
        )
        row = sequence, arrival, "\n".join(lines).encode()
        db.execute("INSERT INTO journal VALUES (?, ?, ?)", row)
    return sum(reading[-1] for _, readings in bodies for reading in readings)


def _open_by_http(snapshot: bytes | None) -> Iterator[tuple[float, list[_Reading]]]:
    _, arrival, waiting, bins = json.loads(snapshot or "[0, 0, [], null]")
    _, placed, _, held = bins or ([], [], [], [])
    readings = [(time_ms, id_, values, True) for time_ms, id_, values, _, _ in placed]
    readings += [(time_ms, id_, values, not new) for time_ms, id_, values, _, new in waiting + held]
    if readings:
        yield arrival, readings


def _open_on_kafka(db: sqlite3.Connection, lanes: dict[int, bytes]) -> Iterator[list[_Reading]]:
    names = db.execute("SELECT intersection, approach FROM kafka_names ORDER BY rowid").fetchall()
    intersections = [intersection for intersection, approach in names if approach is None]
    approaches = [approach for _, approach in names if approach is not None]
    waiting = [
        block for (block,) in db.execute("SELECT readings FROM kafka_waiting ORDER BY rowid")
    ]
    for block in [*waiting, *(_split(lane)[2] for lane in lanes.values())]:
        records, columns, values = _split(block)
        named = [approaches[column] for column in np.frombuffer(columns, "<i4")]
        numbers = [v if v >= 0 else None for v in np.frombuffer(values, "<f4").tolist()]
        readings, end = [], 0
        for time_ms, _, _, sender, size, counted in np.frombuffer(records, _KAFKA_READING).tolist():
            start, end = end, end + size
            queues = dict(zip(named[start:end], numbers[start:end], strict=True))
            readings.append((time_ms, intersections[sender], queues, counted))
        if readings:
            yield readings


def _offsets(progress: dict[str, Any], lanes: dict[int, bytes]) -> bytes:
    offsets = [json.loads(_split(lanes[number])[0])["next_offset"] for number in sorted(lanes)]
    return encode(
        {
            "topic_id": progress.get("topic_id"),
            "skipped": progress.get("skipped", 0),
            "partitions": [{"next_offset": offset} for offset in offsets],
        }
    )


def _split(joined: bytes) -> list[bytes]:
    parts, end = [], 0
    while end < len(joined):
        start = end + 4
        end = start + int.from_bytes(joined[end:start], "little")
        parts.append(joined[start:end])
    return parts
