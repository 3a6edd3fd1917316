"""`modewatch resilience`."""

from dataclasses import dataclass, replace
from importlib.util import find_spec
from pathlib import Path
from typing import Annotated

import typer

from ...models.resilience.methods import DEFAULT_K, Method
from ...streaming.errors import InputError
from ..resilience import Inputs
from .options import grouped, setting

MOST_COMMUNITIES = 500


@dataclass(frozen=True)
class Files(Inputs):
    hazard: Annotated[
        list[Path], typer.Option(metavar="FILE...", help="GeoJSON polygons, a file for each layer.")
    ]
    network: Annotated[Path | None, setting("network", "The road network.", metavar="NET")] = None
    nodes: Annotated[
        Path | None, setting("nodes", "id,lat,lon[,name] for a CSV of links.", metavar="CSV")
    ] = None
    state: Annotated[
        Path | None,
        setting(
            "state", "Add this folder's traffic, and show the result on its map.", metavar="DIR"
        ),
    ] = None


@grouped
def resilience(
    out: Annotated[Path, typer.Option(metavar="FILE", help="A .csv, .geojson or .html.")],
    inputs: Files,
    # Typer has no option with any number of values, so those after the first come as arguments.
    more_hazards: Annotated[list[Path] | None, typer.Argument(hidden=True, metavar="FILE")] = None,
    k: Annotated[
        int | None,
        typer.Option(
            "-k",
            min=1,
            max=MOST_COMMUNITIES,
            help="Communities in the main network.",
            show_default=str(DEFAULT_K),
        ),
    ] = None,
    method: Annotated[
        Method, typer.Option(help="pce is the neural path-based embedding.")
    ] = Method.SEARCH,
    seed: Annotated[int, typer.Option(min=0, help="The same one gives the same result.")] = 0,
) -> None:
    """Find the districts that share their exposure to hazards, and their critical roads."""
    if method is Method.PCE and (absent := [n for n in ("jax", "optax") if not find_spec(n)]):
        raise InputError(
            f"--method pce needs the extra modewatch[resilience] ({', '.join(absent)} not "
            "installed); run `pip install '.[resilience]'` in Modewatch's folder"
        )
    from ..resilience.run import write_communities

    inputs = replace(inputs, hazard=inputs.hazard + (more_hazards or []))
    write_communities(out, inputs, k=k, method=method, seed=seed)
