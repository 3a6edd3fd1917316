"""What input may hold, in a file and live alike, and what becomes of each reading."""

from dataclasses import astuple, dataclass

from ..models.measures import RULES

MAX_ID_CHARS = 256  # SUMO names a joined junction after its members, which can pass 150 characters
MAX_APPROACHES = 256  # in one reading; a large signal controller has 128 detector channels
MAX_SITE_APPROACHES = 500_000  # five for each of 100,000 intersections
MAX_ZONES = 500  # each has modes to learn, and series in the metrics
MAX_READING_BYTES = 131_072  # holds the most approaches, each with the longest id
MAX_RECORD_BYTES = 2**20  # of a Kafka record, unpacked: what a broker takes by default
MAX_REJECTIONS = 100  # kept with their reasons per feed or call; the rest are only counted
QUOTED_CHARS = 200  # of a rejected reading: enough to recognise it

MAX_FILE_BYTES = 200_000_000_000  # unpacked: a year of 500 approaches every 10 s is a third of it
MAX_DOCUMENT_BYTES = 64_000_000  # of one JSON document, which is parsed whole
MAX_LINE_BYTES = 1_000_000  # holds the most columns, with names of 40 characters
MAX_COLUMNS = 20_000  # more than a spreadsheet has
MAX_XML_DEPTH = 16  # SUMO's output has four levels
MAX_PACKING = 250  # unpacked bytes for each packed one: feeds reach 30, a repeated line 400
MAX_PARQUET_ROWS_PER_BYTE = 100  # feeds have about one
FREE_UNPACKED = 32_000_000  # bytes, or Parquet cells, that any file may unpack to

# 1900 to 2200. Databases write "no date" as year 1 or 9999.
TIME_RANGE_MS = (-2_208_988_800_000, 7_258_118_400_000)
MAX_AHEAD_S = 3600  # of a live reading's arrival: more than any drift, so a wrong date or zone

OUT_OF_RANGE = "the time is not between 1900 and 2200; check the intersection's clock"
_IF_AHEAD = "check the intersection's clock and offset, or serve with --simulated"
AHEAD = f"the time is over an hour ahead of its arrival; {_IF_AHEAD}"
FAR_AHEAD = f"the time is far ahead of its arrival; {_IF_AHEAD}"
FAST = "the time is far ahead of its arrival and of the others; check the intersection's clock"
SITE_FULL = f"a site may have {MAX_SITE_APPROACHES:,} approaches; give each a lasting id"

_SLOW_COUNTER_S = 900  # a feed with a short tick may still include 15-minute counters


def highest_plausible(measure: str, tick_s: int) -> float:
    rules = RULES[measure]
    return rules.highest * (max(tick_s, _SLOW_COUNTER_S) if rules.fold == "sum" else 1)


def why_implausible(value: float, measure: str, tick_s: int) -> str:
    return (
        f"{measure} {value:g} is above the limit of {highest_plausible(measure, tick_s):g}; "
        "check the unit, and write a negative value or none for a failed detector"
    )


@dataclass(frozen=True)
class Outcomes:
    accepted: int = 0
    duplicate: int = 0
    late: int = 0
    rejected: int = 0

    def __add__(self, other: "Outcomes") -> "Outcomes":
        return Outcomes(
            self.accepted + other.accepted,
            self.duplicate + other.duplicate,
            self.late + other.late,
            self.rejected + other.rejected,
        )

    def __sub__(self, other: "Outcomes") -> "Outcomes":
        return Outcomes(*(a - b for a, b in zip(astuple(self), astuple(other), strict=True)))


@dataclass(frozen=True)
class Rejection:
    place: str
    """Where the reading stood, such as `may.csv, line 14`."""
    reason: str
    text: str = ""
    """The start of the reading as it came."""
