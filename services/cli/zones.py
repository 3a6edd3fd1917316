"""`modewatch zones`."""

from collections import Counter
from datetime import datetime
from pathlib import Path
from typing import Annotated

import typer

from ...models.time_zones import time_zone
from ..output import print_table, printable
from .editing import New, NewName, Old, Undo, edit, new_name, print_difference
from .options import Encoding, State, Version

app = typer.Typer(help="The zones, and their earlier versions.", no_args_is_help=True)


@app.command("list")
def list_zones(state: State, version: Version = None) -> None:
    """The zones of the latest zoning, or of an earlier one."""
    from ...streaming.events import ZONE
    from ...streaming.queries.names import ModeNames
    from ...streaming.store import Store
    from ...streaming.store.events import EventLog
    from ...streaming.store.versions import Zonings

    with Store.reading(state) as store:
        zonings = Zonings(store)
        zoning, versions = zonings.get(version), zonings.versions()
        names, pinned = zonings.names(zoning), zonings.pinned and zoning.version == versions[-1]
        monitored = Counter(zoning.zone_of.get(i) for i in {i for i, _ in store.approaches()})
        today, announced = ModeNames.stored(store), EventLog(store).timelines(ZONE)
        now = {zone: today.stays(stays[-1:])[0] for zone, stays in announced.items() if stays}
        until = datetime.fromtimestamp(zoning.made_until, time_zone(store.site().timezone))
    source = "imported" if zoning.imported else f"from data up to {until:%Y-%m-%d %H:%M}"
    print(
        f"Zoning {zoning.version}{' (pinned)' * pinned}, {source}. "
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


@app.command("import")
def import_zones(
    table: Annotated[Path, typer.Argument(metavar="CSV", help="With the columns node and zone.")],
    state: State,
    encoding: Encoding = None,
) -> None:
    """Use your own control groups as the zones, and pin them."""
    from ...streaming.edits.zone_import import read_groups

    edit(state, "import_zones", zones=read_groups(table, encoding=encoding))


@app.command()
def rename(zone: str, state: State, name: NewName = None, undo: Undo = False) -> None:
    """Give a zone a name. It keeps it for as long as it keeps its id."""
    edit(state, "rename_zone", zone=zone, name=new_name(name, undo))


@app.command()
def diff(state: State, old: Old = None, new: New = None) -> None:
    """The nodes that are in another zone in one zoning than in another."""
    from ...streaming.store import Store
    from ...streaming.store.versions import Zonings
    from ..views.controls import zoning_difference

    with Store.reading(state) as store:
        after = Zonings(store).get(new)
        before = Zonings(store).get(after.version - 1 if old is None else old)
        print(f"From zoning {before.version} to {after.version}:")
        print_difference(zoning_difference(store, before, after))


@app.command()
def rollback(state: State, version: Version = None) -> None:
    """Go back to a zoning, by default the one before, and pin it."""
    edit(state, "rollback_zones", version=version)


@app.command()
def pin(state: State) -> None:
    """Keep the latest zoning, until `zones unpin`."""
    edit(state, "pin_zones")


@app.command()
def unpin(state: State) -> None:
    """Let the daily partition run again."""
    edit(state, "unpin_zones")
