"""The work of `modewatch resilience`."""

from dataclasses import dataclass
from pathlib import Path


@dataclass(frozen=True)
class Inputs:
    hazard: list[Path]
    network: Path | None
    nodes: Path | None
    state: Path | None
