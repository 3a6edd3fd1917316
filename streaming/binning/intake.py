"""Live readings from request bodies, stored before they are acknowledged."""

from collections.abc import Sequence
from dataclasses import replace

from ..limits import MAX_REJECTIONS
from ..outcomes import Outcomes, Rejection
from ..pipeline import Pipeline
from ..schemas import Reading, parse_body
from .binner import Binner
from .tally import Binned
from .timing import SILENCE_S


class Intake:
    """A body goes into a journal. A checkpoint stores the binner instead, and empties the journal.

    The caller feeds each result to the pipeline, then calls one of those two, and commits. Nothing
    else writes, so operators' edits do not wait while a body is worked on.
    """

    def __init__(self, pipeline: Pipeline, *, now: float) -> None:
        self._pipeline, self._store = pipeline, pipeline.store
        snapshot = self._store.get("binner")
        self.binner = Binner.restore(pipeline.site, snapshot) if snapshot else Binner(pipeline.site)
        self.binner.expect(pipeline.roster.approaches)
        self._passed_s = pipeline.time
        self._patient_until = now + SILENCE_S if snapshot else now

    def recover(self) -> list[Binned]:
        """What was acknowledged after the last checkpoint, once more."""
        journal = self._store.sql.execute("SELECT arrival, body FROM journal ORDER BY sequence")
        return [self._bin(parse_body(body), arrival) for arrival, body in journal]

    def take(self, body: bytes, arrival: float) -> Binned:
        """Raises InputError if the body as a whole is unreadable."""
        return self._bin(parse_body(body), arrival)

    def advance(self, now: float) -> Binned | None:
        """What the clock closes. Our own absence is no silence: senders get time to return."""
        due = now >= self._patient_until and self.binner.due(now)
        return self.binner.advance(now) if due else None

    def journal(self, body: bytes, arrival: float) -> None:
        self._store.sql.execute("INSERT INTO journal VALUES (NULL, ?, ?)", (arrival, body))

    def checkpoint(self) -> None:
        self._store.put("binner", self.binner.snapshot())
        self._store.sql.execute("DELETE FROM journal")

    def _bin(self, parsed: Sequence[Reading | Rejection], arrival: float) -> Binned:
        rejections = [item for item in parsed if isinstance(item, Rejection)]
        readings = [item for item in parsed if not isinstance(item, Rejection)]
        if self._passed_s is not None:  # a replay may have moved time, which the binner cannot know
            readings = [r for r in readings if r["time"].timestamp() >= self._passed_s]
        late = len(parsed) - len(rejections) - len(readings)
        binned = self.binner.add(readings, arrival=arrival)
        return replace(
            binned,
            outcomes=binned.outcomes + Outcomes(late=late, rejected=len(rejections)),
            rejections=(*rejections, *binned.rejections)[:MAX_REJECTIONS],
        )
