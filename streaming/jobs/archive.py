"""Adding a recorded feed of any age to the history, without announcing anything."""

from collections.abc import Callable

from ..feeds import Feed
from ..roster import Roster
from ..store import Store
from ..store.disturbances import save_disturbances
from ..store.history import History
from ..store.ledger import Ledger
from ..store.libraries import latest_library
from ..tracking.layouts import Layouts
from ..tracking.recorder import Recorder


def add_to_history(store: Store, feed: Feed, advance: Callable[[int], None]) -> None:
    """`advance` is told how many more ticks are done."""
    tick_s = feed.site.tick_s or 0
    roster, history = Roster(store.approaches()), History(store, tick_s)
    recorder, layouts = Recorder.start(feed.site.measure, tick_s), Layouts(roster, store.network)
    library = latest_library(store)
    habits = library.habits if library else None
    for ticks, _ in feed.blocks():
        for block in recorder.blocks(ticks.numbers, roster.align(ticks)):
            recorded = recorder.rows(*block, layouts, habits)
            history.add(recorder.pool.add(recorded.rows))
            save_disturbances(store, recorded.incidents.disturbances.values())
        advance(len(ticks))
    store.save_approaches(roster.approaches)
    Ledger(store).reject(feed.rejections)
