"""`compare` on two weeks against the next two, where a cut takes 15% off one street.

The simulated queues are of 24 intersections. Demand varies from day to day with the given
correlation, and in the second fortnight is 8% higher, the same or 8% lower. For the whole site, the
cut takes all streets.

In the real counts, all rise by 8% beside the cut. Their false changes include real roadworks and
faults. The method was developed on other seeds, and on Muenster's first half year.
"""

import csv
import sys
import tempfile
from collections import defaultdict
from collections.abc import Iterator, Sequence
from datetime import UTC, date, datetime, timedelta
from pathlib import Path

import numpy as np
import polars as pl

from modewatch.models.measures import Measure
from modewatch.services.views.compare import Comparison, compare
from modewatch.services.views.rank_and_compare import Judged
from modewatch.simulators.planted_feeds import MONDAY
from modewatch.simulators.planted_retiming import TICK_S, GridTown
from modewatch.simulators.rig import bench
from modewatch.streaming.errors import InputError
from modewatch.streaming.places import Places, find_places
from modewatch.streaming.refit.backfill import add_as_read
from modewatch.streaming.store import Store

from .data import DATA, markdown
from .real_feeds import MUENSTER, modewatch

CUT, DEMAND, BLOCKS = 0.85, 1.08, 13
FIRST = datetime.fromtimestamp(MONDAY, UTC).date()


def fortnights(store: Store, first: date, places: Places | None = None) -> Comparison:
    day = [first + timedelta(n) for n in (0, 13, 14, 27)]
    return compare(store, before=(day[0], day[1]), after=(day[2], day[3]), places=places)


def row(name: str, nulls: Sequence[Comparison], cuts: Sequence[Comparison]) -> list[str]:
    def false(rows: Sequence[Judged]) -> str:
        verdicts = [row.verdict for row in rows if row.change_pct is not None]
        return f"{np.isin(verdicts, ['lower', 'higher']).mean():.1%} of {len(verdicts):,}"

    known = [cut.overall for cut in cuts if cut.overall.change_pct is not None]
    sizes = np.array([(one.change_pct, one.low_pct, one.high_pct) for one in known])
    return [
        name,
        false([null.overall for null in nulls]),
        false([approach for null in nulls for approach in null.approaches]),
        f"{sum(one.verdict == 'lower' for one in known)} of {len(known)}",
        f"{np.median(sizes[:, 0]):.1f}% ± {np.median(sizes[:, 2] - sizes[:, 1]) / 2:.1f}",
        str(((sizes[:, 1] <= 100 * (CUT - 1)) & (sizes[:, 2] >= 100 * (CUT - 1))).sum()),
    ]


def simulated(town: GridTown, *, cut: bool, whole: bool) -> Iterator[Comparison]:
    block, late = np.arange(28 * BLOCKS) // 28, np.arange(28 * BLOCKS) % 28 >= 14
    where = late[:, None] & (whole | (block[:, None] % town.rows == np.arange(town.rows)))
    demand = np.where(late, DEMAND ** (1.0 - block % 3), 1)
    queues, counts = town.weeks(demand, np.where(where & cut, CUT, 1))
    with bench(tick_s=TICK_S) as site:
        site.learn(queues)
        site.store.save(town.network)
        add_as_read(site.store, Measure.COUNT, [counts])
        for n in range(BLOCKS):
            for street in [n % town.rows] if cut or whole else range(town.rows):
                places = None if whole else find_places(site.store, corridor=f"Street {street}")
                yield fortnights(site.store, FIRST + timedelta(28 * n), places)


def real(
    feed: Sequence[object], zone: str, firsts: list[date], corridors: list[Places], rounds: int
) -> tuple[list[Comparison], list[Comparison]]:
    """In each round, every block of four weeks has the cut in another corridor."""
    with tempfile.TemporaryDirectory() as folder:
        state, plain = Path(folder, "state"), Path(folder, "plain.csv")
        modewatch("learn", *feed, "--timezone", zone, "--state", state)
        nulls = _compared(state, [(first, places) for first in firsts for places in corridors])
        plain.write_text(modewatch("export", "history", "--state", state))
        table, cuts = pl.read_csv(plain, infer_schema=False), []
        day, turns = pl.col("time").str.head(10).str.to_date(), iter(corridors * len(firsts))
        for n in range(rounds):
            draws, factor = [(first, next(turns)) for first in firsts], pl.lit(1.0)
            for first, places in draws:
                late = day.is_between(first + timedelta(14), first + timedelta(27))
                here = pl.when(pl.col("intersection").is_in(places.intersections)).then(CUT)
                factor *= pl.when(late).then(DEMAND * here.otherwise(1)).otherwise(1)
            table.with_columns((pl.col("count").cast(float) * factor).round()).write_csv(plain)
            modewatch("learn", plain, "--timezone", zone, "--state", state.with_name(str(n)))
            cuts += _compared(state.with_name(str(n)), draws)
    return nulls, cuts


def _compared(state: Path, draws: list[tuple[date, Places]]) -> list[Comparison]:
    found = []
    with Store.reading(state) as store:
        for first, places in draws:
            try:
                found.append(fortnights(store, first, places))
            except InputError as error:
                print(error, file=sys.stderr)
    return found


def muenster() -> tuple[list[Comparison], list[Comparison]]:
    folder, streets = DATA / "feeds" / "muenster-signal-loops-2015", defaultdict(list)
    for signal in csv.DictReader((folder / "LSA.csv").read_text("utf-8").splitlines()):
        for street in filter(None, (signal[f"Str{letter}"] for letter in "ABCD")):
            streets[street].append(signal["ID"])
    names = pl.read_csv(
        next(iter(sorted(folder.glob("days/*")))),
        separator=";",
        truncate_ragged_lines=True,
        infer_schema=False,
    )[:, 0]
    counted = {name[3:8] for name in names}
    measured = {street: tuple(sorted(counted & {*ids})) for street, ids in streets.items()}
    corridors = [Places(street, ids) for street, ids in measured.items() if len(ids) >= 4]
    firsts = [date(2015, 1, 5) + timedelta(28 * n) for n in range(12)]
    return real((folder / "days", *MUENSTER), "Europe/Berlin", firsts, corridors, 2)


def melbourne() -> tuple[list[Comparison], list[Comparison]]:
    import networkx as nx

    folder, rng = DATA / "feeds" / "boroondara-scats-2006" / "plain", np.random.default_rng(1)
    roads = nx.Graph(pl.read_csv(folder / "links.csv").select("from", "to").cast(pl.String).rows())
    routes = (nx.shortest_path(roads, *rng.choice(list(roads), 2)) for _ in range(400))
    distinct = dict.fromkeys(tuple(sorted(map(str, r))) for r in routes if 3 <= len(r) <= 5)
    corridors = [Places("a route", route) for route in distinct][:100]
    feed = (folder / "counts.csv.gz",)
    return real(feed, "Australia/Melbourne", [date(2006, 10, 1)], corridors, 10)


def main() -> None:
    rows = []
    for carry, whole in ((0, False), (0.5, False), (0.8, False), (0.5, True)):
        towns = [GridTown(4, 6, seed, carry) for seed in range(11, 11 + (6 if whole else 3))]
        found = (
            [one for town in towns for one in simulated(town, cut=cut, whole=whole)]
            for cut in (False, True)
        )
        rows.append(row(f"Simulated {'site' if whole else 'street'}, correlation {carry}", *found))
    rows += [row("Muenster", *muenster()), row("Melbourne", *melbourne())]
    false = "False changes, overall", "False changes, by approach"
    markdown(("Data", *false, "Cuts found", "Median, and its margin", "Intervals with −15%"), rows)


if __name__ == "__main__":
    main()
