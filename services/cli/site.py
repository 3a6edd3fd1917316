"""`modewatch site`."""

from pathlib import Path
from typing import Annotated, Any, Literal

import typer

from ...streaming.errors import InputError
from ...streaming.site import SETTINGS
from ..output import print_table, printable
from .editing import author, edit, refit_if_stopped
from .options import State

app = typer.Typer(help="The site's settings and its network.", no_args_is_help=True)


@app.command()
def show(state: State) -> None:
    """The settings, the network and the history that the folder has."""
    from ...streaming.store import Store
    from ..views.site import site_facts

    with Store.reading(state) as store:
        print_table(("Setting", "Value"), site_facts(store))


def _option(help_: str, metavar: str) -> Any:
    """Unlike elsewhere, it is not taken from modewatch.toml: only what is typed changes."""
    return typer.Option(help=help_, metavar=metavar, show_default=False)


@app.command("set")
def set_site(
    context: typer.Context,
    state: State,
    name: Annotated[str | None, _option("What the page and reports call the site.", "TEXT")] = None,
    timezone: Annotated[str | None, _option("Such as Europe/Berlin.", "ZONE")] = None,
    tick: Annotated[int | None, _option("History is converted to it.", "SECONDS")] = None,
    lateness: Annotated[int | None, _option("The wait for late readings.", "SECONDS")] = None,
    holidays: Annotated[str | None, _option("Whose count, such as DE-NW.", "CODE")] = None,
    keep_days: Annotated[int | None, _option("Of history.", "DAYS")] = None,
    zones: Annotated[int | None, _option("How many.", "K")] = None,
    anomalies_a_day: Annotated[float | None, _option("For the whole site.", "N")] = None,
    network: Annotated[Path | None, _option("It replaces the road network.", "NET")] = None,
    nodes: Annotated[Path | None, _option("For a CSV of links.", "CSV")] = None,
    intersections: Annotated[
        Literal["junctions", "controllers"] | None, typer.Option(help="Of a SUMO network.")
    ] = None,
) -> None:
    """Change settings or the network, even while a service runs. The modes keep their ids."""
    from ...streaming.edits import set_network
    from ...streaming.network import by_controller
    from ...streaming.store import Store

    def typed(option: str) -> bool:
        return getattr(context.get_parameter_source(option), "name", "") == "COMMANDLINE"

    options = {field: field.removesuffix("_s") for field in SETTINGS}
    given = {field: context.params[option] for field, option in options.items() if typed(option)}
    if not given and not typed("network"):
        raise InputError("there is nothing to set; give an option, such as --timezone or --network")
    read = None
    if network and typed("network"):
        from ...streaming.readers.networks import read_network

        with Store.reading(state) as store:
            joined = by_controller(store.network(), intersections)
        read = read_network(network, nodes=nodes, by_controller=joined)
    if given:
        edit(state, "set_site", **given)
    if network and read:
        print(printable(set_network(state, read, network.name, by=author()).summary))
        refit_if_stopped(state)
    if given.keys() - {"name"}:
        print("If a start command or modewatch.toml gives the old value, change it there too.")
