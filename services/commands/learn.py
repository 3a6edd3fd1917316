"""`modewatch learn`."""

import logging

from ..terminal import printable, progress
from .feed_options import FeedOptions, Feeds, Setup, SiteOptions
from .modes import print_modes
from .options import State, grouped

log = logging.getLogger(__name__)


@grouped
def learn(feeds: Feeds, state: State, site: SiteOptions, reading: FeedOptions) -> None:
    """Add feeds to the history, and learn the modes from it in hindsight."""
    from ...streaming.errors import InputError
    from ...streaming.refit.apply import Fate
    from ...streaming.refit.backfill import add_to_history
    from ...streaming.refit.schedule import TOO_LITTLE, enough_history
    from ...streaming.store import Store
    from ...streaming.store.edits import Edits
    from ...streaming.store.measured import trim_history
    from ..summary import print_outcomes

    setup = Setup.of(state, site, reading)
    with progress("Reading"):
        feed = setup.read(feeds)
    tick_s = feed.site.tick_s or 0
    too_short = InputError(f"{feeds[0]}: {TOO_LITTLE}")
    if not Store.exists(state) and not enough_history(feed.last_tick - feed.first_tick + 1, tick_s):
        raise too_short
    with Store.writing(state) as store:
        setup.save(store, feed.site)
        with progress("Storing", len(feed)) as advance:
            add_to_history(store, feed, advance)
        with progress("Learning"):
            from ...streaming.refit import learning

            result = learning.learn(store)
        if result is None:
            raise too_short
        fate = result.apply(store)
        trim_history(store)
        store.commit()
        decisions = Edits(store).decisions()
    if result.warning:
        log.warning("%s", result.warning)
    print_modes(decisions.library(result.library))
    print()
    if fate is Fate.STALE:
        print("An edit came meanwhile, so these modes are not in force; learn again.")
    elif fate is Fate.HELD:
        print("These modes wait for approval; see `modewatch learning status`.")
    for note in result.zoning.notes if result.zoning else ():
        print(printable(note))
    print_outcomes(feed.outcomes, feed.rejections)
