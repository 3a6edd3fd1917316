"""What became of each reading. Every reading is counted exactly once."""

from dataclasses import astuple, dataclass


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
