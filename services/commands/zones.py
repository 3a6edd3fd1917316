"""`modewatch zones`."""

from collections import Counter
from contextlib import suppress
from datetime import datetime
from pathlib import Path
from typing import Annotated
from zoneinfo import ZoneInfo

import typer

from ...streaming.errors import BusyError, InputError, StateError
from ..terminal import print_table, printable, progress
from .options import State

MAX_NAME_CHARS = 80

app = typer.Typer(help="The zones, and their earlier versions.", no_args_is_help=True)

Version = Annotated[int | None, typer.Argument(metavar="[VERSION]", show_default=False)]


@app.command("list")
def list_zones(state: State, version: Version = None) -> None:
    """The zones of the latest zoning, or of an earlier one."""
    from ...streaming.events import ZONE
    from ...streaming.store import Store
    from ...streaming.store.ledger import Ledger
    from ...streaming.store.zonings import Zonings

    with Store.reading(state) as store:
        zonings = Zonings(store)
        zoning, versions = zonings.get(version), zonings.versions()
        names, pinned = zonings.names(zoning), zonings.pinned and zoning.version == versions[-1]
        monitored = Counter(zoning.zone_of.get(i) for i in {i for i, _ in store.approaches()})
        now = {zone: stays[-1] for zone, stays in Ledger(store).timelines(ZONE).items()}
        until = datetime.fromtimestamp(zoning.made_until, ZoneInfo(store.site().timezone))
    print(
        f"Zoning {zoning.version}{' (pinned)' * pinned}, from data up to {until:%Y-%m-%d %H:%M}. "
        f"Versions {versions[0]} to {versions[-1]} are kept.\n"
    )
    nodes = Counter(zoning.zone_of.values())
    modes = {zone: f"{at.mode} {at.name}" for zone, at in now.items() if at.end is None}
    print_table(
        ("Zone", "Name", "Nodes", "Monitored", "Latest mode"),
        [(z, name, nodes[z], monitored[z], modes.get(z, "-")) for z, name in names.items()],
    )
    for note in zoning.notes:
        print(printable(note))


@app.command()
def rename(zone: str, name: str, state: State) -> None:
    """Give a zone a name. It keeps it for as long as it keeps its id."""
    from ...streaming.store import Store
    from ...streaming.store.zonings import Zonings

    if not 0 < len(name.strip()) <= MAX_NAME_CHARS or not name.isprintable():
        raise InputError(f"a name must be one line of 1 to {MAX_NAME_CHARS} characters")
    with Store.editing(state) as store:
        Zonings(store).rename(zone, name.strip())


@app.command()
def diff(
    state: State,
    old: Annotated[int | None, typer.Argument(show_default="the one before NEW")] = None,
    new: Annotated[int | None, typer.Argument(show_default="the latest")] = None,
) -> None:
    """The nodes that are in another zone in one zoning than in another."""
    from ...streaming.store import Store
    from ...streaming.store.zonings import Zonings

    with Store.reading(state) as store:
        zonings = Zonings(store)
        after = zonings.get(new)
        before = zonings.get(_previous(after.version) if old is None else old)
    moved = after.moved_since(before)
    print(
        f"From zoning {before.version} to {after.version}, "
        f"{len(moved):,} of {len(after.zone_of):,} nodes moved."
    )
    for word, here, gone in (("New", after, before), ("Ended", before, after)):
        if zones := [zone for zone in here.names if zone not in gone.names]:
            print(f"{word}: {', '.join(zones)}.")
    if moved:
        print()
        print_table(
            ("Node", "From", "To"), [(n, before.zone_of[n], after.zone_of[n]) for n in moved]
        )


@app.command()
def rollback(state: State, version: Version = None) -> None:
    """Go back to a zoning, by default the one before. The next daily partition starts from it."""
    _choose(state, version, pin=False)


@app.command()
def pin(state: State, version: Version = None) -> None:
    """Keep a zoning, by default the latest, until `zones unpin`."""
    _choose(state, version, pin=True)


@app.command()
def unpin(state: State) -> None:
    """Let the daily partition run again."""
    from ...streaming.store import Store
    from ...streaming.store.zonings import Zonings

    with Store.editing(state) as store:
        Zonings(store).pin(False)


def _previous(version: int) -> int:
    if version == 1:
        raise StateError("zoning 1 is the first, so there is none before it")
    return version - 1


def _choose(state: Path, version: int | None, *, pin: bool) -> None:
    from ...streaming.store import Store
    from ...streaming.store.zonings import Zonings

    with Store.editing(state) as store:
        zonings = Zonings(store)
        latest = zonings.get().version
        if version is None:
            version = latest if pin else _previous(latest)
        chosen = zonings.restore(version).version
        if pin:
            zonings.pin(True)
    if chosen != latest:
        print(f"Zoning {chosen} is a copy of zoning {version}.")
        # A running engine learns the zones' modes itself.
        with suppress(BusyError), Store.writing(state) as store, progress("Learning"):
            from ...streaming.learning import learn
            from ...streaming.lesson import Request

            if lesson := learn(store, Request(partition=False)):
                lesson.save(store)
            store.commit()
    if pin:
        print(f"Zoning {chosen} is pinned.")
