"""Ids as people spell them: which look alike, and how a message lists them."""

import unicodedata
from collections.abc import Iterable, Sequence

QUOTED_IDS = 5  # in a note


def listed(ids: Sequence[str]) -> str:
    """The first few, for a note."""
    return ", ".join(ids[:QUOTED_IDS]) + (", …" if len(ids) > QUOTED_IDS else "")


def folded(id_: str) -> str:
    """The same for ids that differ only in case or Unicode form."""
    return unicodedata.normalize("NFKC", id_).casefold()


ALIKE = "{} and {} look alike, but are kept apart; spell one id one way"


def alike(approaches: Iterable[tuple[str, str]]) -> tuple[str, str] | None:
    """Two intersections, or approaches of one, whose ids differ only in case or Unicode form."""
    first: dict[tuple[str, str], str] = {}
    for intersection, name in approaches:
        for owner, id_ in ("", intersection), (intersection, name):
            other = first.setdefault((owner, folded(id_)), id_)
            if other != id_:
                place = f"{owner}/" * bool(owner)
                return f'"{place}{other}"', f'"{place}{id_}"'
    return None
