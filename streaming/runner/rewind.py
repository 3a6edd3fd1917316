"""Going live in a folder where a replay or a simulation has run ahead of the clock."""

import logging
from dataclasses import replace
from datetime import datetime

from ...models.time_zones import time_zone
from ..binning.binner import BinnerState
from ..binning.watermark import Watermark
from ..binning.wrong_clocks import FAST_S
from ..engine.step import EngineState
from ..events import ENDINGS, ending_of
from ..store import Store
from ..store.checkpoints import LastLive, Progress, Reached
from ..store.events import EventLog
from ..store.readings import ReadingStore

log = logging.getLogger(__name__)


def rewind_to_present(store: Store, now: float) -> None:
    """Make it as if that run had been learned from: its modes and history stay, its future goes.

    Otherwise every live reading would be late until the clock had caught up.
    """
    site, time, last = store.site(), Reached.of(store).time, store.load(LastLive)
    if site.simulated or not (site.tick_s and time):
        return
    reached, events = time - site.tick_s, EventLog(store)
    if reached <= max(now, last.time if last else 0) + FAST_S:
        return
    cut = int(now) - site.lateness_s - site.tick_s
    count, open_episodes = events.set_aside(after=cut), events.open_episodes()
    events.add([ending_of(e, cut) for kind in ENDINGS for e in open_episodes.open(kind)])
    store.drop(EngineState)
    store.drop(Reached)
    ReadingStore(store).clear()
    closed = cut // site.tick_s - 1 if events.last_sequence() else None
    store.save(BinnerState(watermark=Watermark(closed)))
    replace(Progress.of(store), partition_at=0).save(store)
    log.warning(
        "%s: a replay or simulation had run on to %s, which is still to come; its modes and "
        "history are kept, and its %d events are set aside so that live readings count",
        store.folder,
        f"{datetime.fromtimestamp(reached, time_zone(site.timezone)):%F %R}",
        count,
    )
