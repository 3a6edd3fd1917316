"""`learn`: a feed goes into history, and the modes are learned again, with or without a service."""

import json
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import NamedTuple

from ...models.modes.library import Library
from ..changes.change import SiteChange
from ..changes.detectors import forget_passing_ids
from ..edits import logged_edit
from ..errors import BusyError, InputError
from ..readers.feeds import Feed, read_feed
from ..readers.mapping import FeedMapping
from ..refit.apply import Fate, RefitResult
from ..refit.backfill import add_to_history
from ..refit.thresholds import TOO_LITTLE
from ..site import Site
from ..store import Store
from ..store.checkpoints import Progress
from ..store.measured import trim_history
from ..store.versions import Edits
from ..ticks import Approach

TRIES = 3  # a young site's own refits may overtake ours

Advance = Callable[[int], None]
"""It is told how many more ticks are stored."""


class Learned(NamedTuple):
    result: RefitResult
    fate: Fate
    library: Library
    """With operators' decisions laid over it."""


def learn_alone(store: Store, feed: Feed, advance: Advance) -> Learned:
    """All of it or nothing, as the folder's only writer."""
    add_to_history(store, feed, advance)
    forget_passing_ids(store)
    fate = (result := _learn(store)).apply(store)
    trim_history(store)
    store.commit()
    return Learned(result, fate, Edits(store).decisions().library(result.library))


def learn_beside(
    folder: Path, feed: Feed, site: Site, name: str, *, by: str, advance: Advance = lambda _: None
) -> Learned:
    """In short transactions, so that the service never waits long. A repeat adds nothing twice.

    `site` has the settings that are wanted, and `name` is the feed's.
    """

    def change(summary: str, **what: object) -> None:
        said = json.dumps({"action": "learn", "file": name})
        logged_edit(folder, said, SiteChange(summary, **what).queue, by=by)  # type: ignore[arg-type]

    with Store.reading(folder) as store:
        settings, new = (store.site(), site), {p.measure: _newcomers(store, p) for p in feed.parts}
    if settings[0] != site or any(new.values()):
        change(f"Made room for the history in {name}.", settings=settings, enrolled=new)
    with Store.editing(folder) as store:
        changes = Progress.of(store).changes
        if store.has(SiteChange):
            raise BusyError(f"{folder}: a change of its site is still to be made; try again")
        store.commit()

        @contextmanager
        def transaction() -> Iterator[None]:
            store.begin()
            if Progress.of(store).changes != changes:
                raise BusyError(f"{folder}: its site has changed meanwhile; learn the feed again")
            yield
            store.commit()

        add_to_history(store, feed, advance, transaction)
    for _ in range(TRIES):
        with Store.reading(folder) as store:
            result = _learn(store)
        with Store.editing(folder) as store:
            fate, decisions = result.apply(store), Edits(store).decisions()
        if fate is not Fate.STALE:
            break
    change(f"Added {name} to the history." if fate is Fate.STALE else f"Learned from {name}.")
    return Learned(result, fate, decisions.library(result.library))


def learn_upload(folder: Path, file: Path, by: str) -> str:
    """Of a file that is read as the folder remembers. Says in a sentence what was done."""
    with Store.reading(folder) as store:
        site, network, mapping = store.site(), store.network(), store.load(FeedMapping)
        measure = site.measure if store.measures() else None
    feed = read_feed(
        [file], site=site, measure=measure, network=network, mapping=mapping, needs_measure=False
    )
    learned = learn_beside(folder, feed, site if measure else feed.site, file.name, by=by)
    counts = f"{feed.outcomes.accepted:,} rows ({feed.outcomes.rejected:,} rejected)"
    return f"Added {counts}. Library {learned.library.version} is {learned.fate}."


def _learn(store: Store) -> RefitResult:
    from ..refit import job

    if not (result := job.learn(store)):
        raise InputError(TOO_LITTLE)
    return result


def _newcomers(store: Store, feed: Feed) -> tuple[Approach, ...]:
    known = len(index := store.index(feed.measure))
    for ticks, _ in feed.blocks():
        index.align(ticks)
    return tuple(index.approaches[known:])
