"""Formats of networks that are not read, and the commands that convert them."""

import re
import shlex
from pathlib import Path

from ...errors import InputError

_SHAPEFILE, _SQLITE = b"\x00\x00\x27\x0a", b"SQLite format 3\x00"
_FIRST_TAG = re.compile(rb"<!--.*?(?:-->|\Z)|<(\w+)", re.DOTALL)


def _has(shapefile: Path, suffix: str) -> bool:
    return any(shapefile.with_suffix(s).exists() for s in (suffix, suffix.upper()))


def refuse_other_formats(path: Path, head: bytes) -> None:
    """`head` is the start of the file."""
    stem = re.sub(r"(\.(osm|pbf|xml|gz|shp|gpkg|zip))+$", "", str(path), flags=re.IGNORECASE)
    lines, osm, net = f"{stem}.geojson", f"{stem}.osm", f"{stem}.net.xml"
    ogr2ogr, degrees = ["ogr2ogr", "-f", "GeoJSON"], ["-t_srs", "EPSG:4326"]
    netconvert = ["netconvert", "--output.street-names", "-o", net, "--osm-files"]
    if head.startswith(_SHAPEFILE):
        # ogr2ogr fails if it is to project without a .prj, or to read without a .shx.
        options = degrees if _has(path, ".prj") else []
        options += [] if _has(path, ".shx") else ["--config", "SHAPE_RESTORE_SHX", "YES"]
        kind, tools, result = "a shapefile", "GDAL", lines
        commands = [[*ogr2ogr, *options, lines, str(path)]]
    elif head.startswith(b"PK") and re.search(rb"(?i)\.(shp|shx|dbf|prj|cpg)", head):
        kind, tools, result = "a zipped shapefile", "GDAL", lines
        commands = [[*ogr2ogr, *degrees, lines, f"/vsizip/{path}"]]
    elif head.startswith(_SQLITE):
        kind, tools, result = "a GeoPackage or another SQLite file", "GDAL", lines
        commands = [[*ogr2ogr, *degrees, lines, str(path)]]
    elif head.startswith(b"\x00") and b"OSMHeader" in head[:32]:
        kind, tools, result = "OpenStreetMap PBF", "Osmium and SUMO", net
        commands = [["osmium", "cat", "-o", osm, str(path)], [*netconvert, osm]]
    elif head.startswith(b"<") and next(filter(None, _FIRST_TAG.findall(head)), None) == b"osm":
        kind, tools, result = "OpenStreetMap XML", "SUMO", net
        commands = [[*netconvert, str(path)]]
    else:
        return
    raise InputError(
        f"{path}: this is {kind}; convert it with {tools}, as in "
        f"`{' && '.join(map(shlex.join, commands))}`, and pass --network {shlex.quote(result)}"
    )
