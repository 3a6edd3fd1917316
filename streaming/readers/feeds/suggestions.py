"""The options to suggest for a table whose columns' names leave a doubt. Each can be pasted."""

import re
import shlex
from collections import Counter, defaultdict
from collections.abc import Collection, Sequence

from ....models.measures import Measure

# Too loose to act on, but good enough to suggest.
_ROLES = {
    "time": "time|date|zeit|start|begin|day",
    "intersection": "inters|junction|site|signal|node|device|station|controller|scats",
    "approach": "approach|lane|direction|loop|sensor|detector|channel|arm|leg",
    "value": "value|total|queue|length|flow|count|volume|occ|speed",
}
_IDS = "intersection", "approach"
_MEASURES = {
    Measure.QUEUE_VEH: "queue.*veh",
    Measure.QUEUE_M: "queue|length",
    Measure.OCCUPANCY: "oc+up|^occ|beleg",
    Measure.SPEED: "speed|velo|geschw|km.?h|mph",
    Measure.COUNT: "",
}


def missing_options(
    lacking: Collection[str], free: Sequence[str], known: dict[str, str]
) -> tuple[str, str]:
    """What is unknown, and what to add. `free` columns have no use yet, and `known` ones a role."""
    roles, free = [role for role in _ROLES if role in lacking], [*free]
    chosen: dict[str, str] = {}
    *most, last = [*roles, *["measure"] * ("measure" in lacking)]
    for role in roles:
        if fitting := [name for name in free if re.search(_ROLES[role], name, re.I)]:
            free.remove(chosen.setdefault(role, fitting[0]))
    numbered = sum(bool(re.search(r"\d", name)) for name in free)
    if "time" in roles and "time" not in chosen and free and not re.search(r"\d", free[0]):
        chosen["time"] = free.pop(0)
    ids = [(known | chosen)[role] for role in _IDS if role in known or role in chosen]
    options, others = [], []
    if not ids and "value" in roles and "value" not in chosen and numbered > max(len(free) / 2, 1):
        options.append("--layout wide")
    else:
        if not ids and len(free) > ("value" in roles and "value" not in chosen):
            ids.append(free.pop(0))
        if "value" in roles and "value" not in chosen and free:
            chosen["value"] = free[0]
        if len(ids) == 1 and not set(_IDS).isdisjoint(roles):
            chosen = {r: name for r, name in chosen.items() if r not in _IDS} | {"detector": ids[0]}
            others.append("two columns of ids take --intersection-column and --approach-column")
        elif not ids and not set(_IDS).isdisjoint(roles):
            options.append("--id-pattern '{intersection}'")
            others.append("the pattern takes the detector from the file's name")
        if set(_IDS) <= set(roles) and "value" in roles:
            others.append("if each detector has a column, give --layout wide")
    order = "time", "detector", *_IDS, "value"
    options[:0] = [f"--{r}-column {shlex.quote(chosen[r])}" for r in order if r in chosen]
    if "measure" in lacking:
        measure = _measure_of((known | chosen).get("value", ""))
        options.append(f"--measure {measure}")
        others.append(f"the measures are {', '.join(Measure)}")
    if "time" in roles and "time" not in chosen:
        others.append("the time must be in a column, or in the file's name like 20260302-0700")
    advice = [f"if this guess is right, add {' '.join(options)}"] * bool(options)
    advice = advice or ["export it with the columns that it lacks"]
    return f"{', '.join(most)} or {last}" if most else last, "; ".join([*advice, *others])


def paired_columns(names: Sequence[str], *, by_site: bool) -> str | None:
    """`--columns`, if most detectors each come with the same endings, or beginnings.

    These must hint at a measure, unless the detectors are numbered and each row is `by_site`.
    """
    for regex, form, numbered in (
        (r"(.*\d)(\D+)", "{{approach}}{}", True),
        (r"(?=\D+(\d.*))(\D+).*", "{}{{approach}}", True),
        (r"(.+)([_ .-].+)", "{{approach}}{}", False),
        (r"(?=.+?[_ .-](.+))(.+?[_ .-]).*", "{}{{approach}}", False),
    ):
        stems = defaultdict(list)
        for match in filter(None, (re.fullmatch(regex, name) for name in names)):
            stems[match[1]].append(match[2])
        kinds = Counter(tuple(affixes) for affixes in stems.values() if len(affixes) > 1)
        for affixes, times in kinds.most_common(1):
            hinted = {_measure_of(affix.strip("_ .-")): affix for affix in affixes}
            if 2 * times * len(affixes) <= len(names):
                continue
            if len(hinted) == 1 and numbered and by_site:
                usual = Measure.COUNT, Measure.OCCUPANCY, Measure.SPEED
                hinted = dict(zip(usual, affixes, strict=False))
            if len(hinted) > 1:
                pairs = (f"{measure}={form.format(affix)}" for measure, affix in hinted.items())
                return "--columns " + shlex.quote(",".join(pairs))
    return None


def _measure_of(name: str) -> Measure:
    return next(measure for measure, hint in _MEASURES.items() if re.search(hint, name, re.I))
