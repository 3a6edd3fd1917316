"""The options to suggest for a table whose columns' names leave a doubt. Each can be pasted."""

import re
import shlex
from collections import defaultdict
from collections.abc import Collection, Sequence

from ....models.measures import Measure

# Too loose to act on, but good enough to suggest.
_ROLES = {
    "time": "time|date|zeit|start|begin|day",
    "intersection": "inters|junction|site|signal|node|device|station|controller|scats",
    "approach": "approach|lane|direction|loop|sensor|detector|channel|arm|leg",
    "value": "value|total|queue|length|flow|count|volume|occ|speed",
}
_MEASURES = {
    Measure.QUEUE_VEH: "queue.*veh",
    Measure.QUEUE_M: "queue|length",
    Measure.OCCUPANCY: "oc+up|^occ|beleg",
    Measure.SPEED: "speed|velo|geschw|km.?h|mph",
    Measure.COUNT: "",
}


def missing_options(
    lacking: Collection[str], free: Sequence[str], value: str | None
) -> tuple[str, str]:
    """What is unknown, and what to add. `free` are the columns that have no use yet."""
    roles, free, chosen = [role for role in _ROLES if role in lacking], [*free], {}
    *most, last = [*roles, *["measure"] * ("measure" in lacking)]
    for role in roles:
        if fitting := [name for name in free if re.search(_ROLES[role], name, re.I)]:
            free.remove(chosen.setdefault(role, fitting[0]))
    no_ids, others = {"intersection", "approach"} <= set(roles), []
    for role in roles:  # by their places: a time, an id, and then the value
        if role not in chosen and free and not (no_ids and role == "approach"):
            spare = len(free) > ("value" in roles and "value" not in chosen) or role == "value"
            if spare and not (role == "intersection" and no_ids and "approach" in chosen):
                chosen[role] = free.pop(0)
    ids = [role for role in ("intersection", "approach") if role in chosen]
    if no_ids and len(ids) == 1:
        chosen = {"detector" if role in ids else role: name for role, name in chosen.items()}
    order = "time", "detector", "intersection", "approach", "value"
    options = [f"--{role}-column {shlex.quote(chosen[role])}" for role in order if role in chosen]
    if no_ids and not ids:
        options.append("--id-pattern '{intersection}'")
        others.append("the pattern takes the detector from the file's name")
    if "measure" in lacking:
        name = chosen.get("value") or value or ""
        measure = next(m for m, hint in _MEASURES.items() if re.search(hint, name, re.I))
        options.append(f"--measure {measure}")
        others.append(f"the measures are {', '.join(Measure)}")
    if absent := [
        role for role in roles if role not in chosen and not (no_ids and role in order[2:4])
    ]:
        others.append(f"no column is left for the {absent[0]}, so export one")
    if not no_ids and {"intersection", "approach"} & set(roles):
        others.append("if one column names the detector, give it as --detector-column")
    if no_ids and "value" in roles and len(chosen) + len(free) > 1:
        others.append("if each detector has a column, give --layout wide")
    advice = [f"if this guess is right, add {' '.join(options)}"] * bool(options)
    return f"{', '.join(most)} or {last}" if most else last, "; ".join([*advice, *others])


def paired_columns(names: Sequence[str]) -> str | None:
    """`--columns`, if numbered detectors each come with the same endings, or beginnings."""
    for regex, form in (
        (r"(.*\d)(\D+)", "{{approach}}{}"),
        (r"(?=\D+(\d.*))(\D+).*", "{}{{approach}}"),
    ):
        stems = defaultdict(list)
        for match in filter(None, (re.fullmatch(regex, name) for name in names)):
            stems[match[1]].append(match[2])
        kinds = {tuple(affixes) for affixes in stems.values()}
        if len(kinds) == 1 and len(affixes := kinds.pop()) > 1:
            pairs = zip((Measure.COUNT, Measure.OCCUPANCY, Measure.SPEED), affixes, strict=False)
            return "--columns " + shlex.quote(",".join(f"{m}={form.format(a)}" for m, a in pairs))
    return None
