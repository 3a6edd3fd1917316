"""The resilience communities that a state folder keeps for the live map."""

from dataclasses import dataclass


@dataclass(frozen=True)
class Communities:
    community_of: dict[str, int]
    """For every node of the network, counted from 1."""
    summaries: tuple[str, ...]
    """One short line each; community n has `summaries[n - 1]`."""
