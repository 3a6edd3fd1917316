"""SUMO's XML output, with the columns that SUMO gives the same output as CSV."""

import io
from collections.abc import Collection, Iterator, Sequence
from pathlib import Path
from xml.parsers import expat

from ...errors import InputError
from ...limits import MAX_LINE_BYTES, MAX_XML_DEPTH
from .table import Chunk, Table, text_chunk

BLOCK_BYTES = 1_000_000
_ROOTS = ("queue-export", "detector")
_REMEDY = "give the file that SUMO writes for --queue-output or for a detector"
# The attributes of each element. SUMO writes no lane or edge for a step without a queue.
_STEP = {
    "data": ["timestep"],
    "lane": ["id", "queueing_length", "queueing_length_experimental", "segment"],
}
_EDGE = [
    f"{statistic}QueueLengthIn{unit}"
    for statistic in ("max", "median", "percentile")
    for unit in ("Meters", "Vehicles")
]

Element = tuple[str, dict[str, str], int]


def xml_table(path: Path, file: io.BufferedReader, *, live: bool = False) -> Table:
    """`live` hands over what has come, without waiting for a whole block."""
    blocks = elements(path, file, live=live)
    start: list[Element] = []
    while len(start) < 2 and (block := next(blocks, None)) is not None:
        start += block
        if start and start[0][0] not in _ROOTS:
            root, _, line = start[0]
            raise InputError(f"{path}, line {line}: <{root[:80]}> is not a feed; {_REMEDY}")
    first, attributes, _ = start[:2][-1]
    layout = _STEP
    if start[0][0] == "detector":
        layout = {"interval": list(attributes)}
    elif first == "interval":
        layout = {"interval": ["begin"], "edge": ["id", *_EDGE]}
    columns = [(tag, name) for tag, names in layout.items() for name in names]
    parent = columns[0][0] if columns else ""

    def rows(block: list[Element], wanted: Sequence[int], above: dict[str, str]) -> Chunk | None:
        own = {tag: [columns[n][1] for n in wanted if columns[n][0] == tag] for tag in layout}
        cells, lines = [], []
        first = [above.get(name) for name in own.get(parent, ())]
        for tag, attributes, line in block:
            if tag not in own:
                continue
            attributes.setdefault("segment", "")  # only --mesosim has them
            try:
                if tag == parent:
                    above.update(attributes)
                    first = [attributes[name] for name in own[tag]]
                    values = (*first, *[None] * (len(wanted) - len(first)))
                elif above:
                    values = (*first, *map(attributes.__getitem__, own[tag]))
                else:
                    raise KeyError(own[parent][0])
            except KeyError as error:
                raise InputError(f"{path}, line {line}: {error} is missing; {_REMEDY}") from None
            cells.append(values)
            lines.append(line)
        return text_chunk(cells, lines) if cells else None

    def chunks(wanted: Sequence[int], _: Collection[int]) -> Iterator[Chunk]:
        """The parent's columns must come first."""
        above: dict[str, str] = {}
        block: list[Element] | None = start
        while block is not None:
            if chunk := rows(block, wanted, above):
                yield chunk
            block = next(blocks, None)

    header = tuple(f"{tag}_{name}" for tag, name in columns)
    return Table(path=path, format="XML", header=header, chunks=chunks)


def elements(path: Path, file: io.BufferedReader, *, live: bool = False) -> Iterator[list[Element]]:
    """Each element's tag, attributes and line, a block at a time."""
    parser = expat.ParserCreate()
    started: list[Element] = []
    ended: list[str] = []

    def error(message: str) -> InputError:
        return InputError(f"{path}, line {parser.CurrentLineNumber}: {message}")

    def refuse_doctype(*_: object) -> None:
        raise error(f"XML with a DOCTYPE or entities is not read; {_REMEDY}")

    parser.StartElementHandler = lambda tag, attributes: started.append(
        (tag, attributes, parser.CurrentLineNumber)
    )
    parser.EndElementHandler = ended.append
    parser.StartDoctypeDeclHandler = refuse_doctype
    depth = quiet = 0
    while True:
        block = file.read1(BLOCK_BYTES) if live else file.read(BLOCK_BYTES)
        try:
            parser.Parse(block, not block)
        except (expat.ExpatError, LookupError, ValueError) as broken:
            cause = f"the XML is broken or cut short ({str(broken).partition(':')[0]})"
            raise error(f"{cause}; let SUMO finish, or copy the file again") from broken
        depth += len(started) - len(ended)
        quiet = 0 if started else quiet + len(block)
        if depth > MAX_XML_DEPTH:
            raise error(f"XML may nest {MAX_XML_DEPTH} levels deep; {_REMEDY}")
        if quiet > MAX_LINE_BYTES:
            raise error(f"an element may have {MAX_LINE_BYTES:,} bytes; {_REMEDY}")
        yield started.copy()
        started.clear()
        ended.clear()
        if not block:
            return
