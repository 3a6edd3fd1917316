"""A change that waits for whoever runs the folder, and carrying it out.

Every edit imports this module, so each kind of change imports the engine only if it needs it.
"""

import logging
from dataclasses import asdict, dataclass, field, replace

from ..errors import StateError
from ..events import NETWORK, SiteChanged
from ..former_ids import Renames
from ..site import Site
from ..store import Store
from ..store.checkpoints import Progress, Reached
from ..store.events import EventLog
from ..store.versions import Edits, call_for_refit
from ..ticks import Approach

log = logging.getLogger(__name__)


@dataclass(frozen=True)
class SiteChange:
    summary: str
    settings: tuple[Site, ...] = ()
    """As they were seen, and as they are wanted. Only what differs is set."""
    renames: Renames = field(default_factory=Renames)
    retired: tuple[Approach, ...] = ()
    restored: tuple[Approach, ...] = ()
    enrolled: dict[str, tuple[Approach, ...]] = field(default_factory=dict)
    """By measure: those that need a column, since another process has history for them."""
    rezone: bool = False

    @property
    def of_tick(self) -> bool:
        return len({site.tick_s for site in self.settings}) > 1

    def queue(self, store: Store) -> str:
        """Into the open transaction. Returns its summary."""
        if waiting := store.load(SiteChange):
            raise StateError(
                f"another change of the site is still to be made ({waiting.summary}); "
                "try again once it is, or stop the replay that it waits for"
            )
        store.save(self)
        return self.summary


def carry_out(store: Store) -> None:
    """The change that waits, if one does, in a transaction of its own."""
    store.begin()
    if change := store.load(SiteChange):
        try:
            _carry_out(change, store)
        except Exception as error:  # or it would stop the service at every start
            log.exception("this change of the site has failed: %s", change.summary)
            store.roll_back()
            failure = f"That change has failed, and the site is as it was: {error}"
            Edits(store).add('{"action": "failed"}', by="Modewatch", summary=failure)
        store.drop(SiteChange)
    store.commit()


def _carry_out(change: SiteChange, store: Store) -> None:
    if change.settings:
        seen, wanted = map(asdict, change.settings)
        _set(store, replace(store.site(), **{k: v for k, v in wanted.items() if v != seen[k]}))
    for measure, approaches in change.enrolled.items():
        (index := store.index(measure)).enrol(approaches)
        store.save_approaches(index.approaches, measure)
    if change.renames or change.retired or change.restored:
        from .detectors import change_detectors

        change_detectors(store, change.renames, change.retired, change.restored)
    progress = Progress.of(store)
    progress.changes, progress.rezone = progress.changes + 1, progress.rezone or change.rezone
    progress.save(store)
    if (reached := Reached.of(store)).time:
        when = reached.time, reached.library, reached.zoning
        EventLog(store).add([SiteChanged(*when, NETWORK, NETWORK, change.summary)])


def _set(store: Store, site: Site) -> None:
    was = store.site()
    if was.tick_s and site.tick_s and was.tick_s != site.tick_s:
        from .tick import change_tick

        change_tick(store, site.tick_s)
    store.save(site)
    if was.timezone != site.timezone:
        from ..engine.anomalies import ExpectedValues

        store.drop(ExpectedValues)  # they go by the hour on the site's clock
    learned = ((s.tick_s, s.timezone, s.holidays, s.anomalies_a_day) for s in (was, site))
    if len({*learned}) > 1 and store.measures():
        call_for_refit(store)
