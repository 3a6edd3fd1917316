"""A preview says what its edit will do: all of it, and nothing else."""

import random
from contextlib import suppress
from dataclasses import replace

import pytest

from modewatch.services.views.controls import controls, library_rollback, zoning_rollback
from modewatch.streaming import edits
from modewatch.streaming.errors import StateError
from modewatch.streaming.refit.apply import CHOSEN_ZONING
from modewatch.streaming.refit.job import learn
from modewatch.streaming.store import Store
from modewatch.streaming.store.versions import Zonings, library_in_force
from tests.services.town import at


def seen(store):
    """What an operator can see, by no code that a preview uses."""
    library, zoning, now = library_in_force(store), Zonings(store).get(), controls(store)
    modes = [*(m for area in library.areas.values() for m in area.modes), *library.local.modes]
    areas = (area for scope, area in library.areas.items() if scope in ("network", *zoning.names))
    return {
        "modes": {mode.id: (mode.name, mode.share) for mode in modes},
        "zones": Zonings(store).names(zoning),
        "zone_of": zoning.zone_of,
        "plans": {m.id: m.plan.name for area in areas for m in area.modes if m.plan},
        "waiting": now.waiting and now.waiting.proposal,
    }


def foretold(before, preview):
    modes, zones, zone_of = dict(before["modes"]), dict(before["zones"]), dict(before["zone_of"])
    for one in preview.modes:
        assert modes.pop(one.mode, (None, None)) == (one.name_before, one.share_before)
        modes |= {} if one.change == "gone" else {one.mode: (one.name_after, one.share_after)}
    zones |= {one.zone: one.name_after for one in preview.renamed_zones}
    zone_of |= {move.node: move.zone_after for move in preview.moves}
    names = {z: name for z, name in zones.items() if z not in preview.ended_zones}
    return modes, names | dict.fromkeys(preview.new_zones), zone_of


@pytest.mark.parametrize("seed", range(2))
def test_after_any_run_of_edits_each_preview_is_its_result(town_folder, seed):
    def make(edit):
        return edits.make_edit(town_folder, edit, by="test").summary

    def refit(*request, zones=None):
        with Store.editing(town_folder) as store:
            store.save(replace(store.site(), zones=zones or store.site().zones))
            learn(store, *request).apply(store)

    rng, changes = random.Random(seed), 0
    for step in range(10):
        with Store.reading(town_folder) as store:
            a, b = rng.sample(sorted(m for m in seen(store)["modes"] if "L" not in m), 2)
        start = at(-48) + 3600 * rng.choice([6, 15, 30, 39])
        for edit in rng.sample(
            [
                edits.AttachPlan(mode=a, plan=f"P{step}"),
                edits.AttachPlan(mode=b, plan=f"Q{step}"),
                edits.RenameMode(mode=a, name=f"Name {step}"),
                edits.Merge(mode=a, into=b),
                edits.Exclude(start=start, end=start + 6 * 3600),
                edits.Include(start=at(-48), end=at(0)),
                edits.UnpinZones(),
                edits.Release(),
            ],
            4,
        ):
            with suppress(StateError):
                make(edit)
        refit(zones=rng.randint(1, 3))
        with Store.reading(town_folder) as store:
            before, now = seen(store), controls(store)
            library, zoning = rng.choice(now.libraries[:-1] or [0]), rng.choice(now.zonings)
            choices = [(edits.RollBackZones(version=zoning), zoning_rollback(store, zoning))]
            if library:
                choices.append(
                    (edits.RollBackModes(version=library), library_rollback(store, library))
                )
            if now.waiting:
                choices.append(
                    (edits.Approve(proposal=now.waiting.proposal), now.waiting.difference)
                )
            assert [*now.library_times] == now.libraries
        edit, preview = rng.choice(choices)
        summary = make(edit)
        with Store.reading(town_folder) as store:
            after = seen(store)
        modes, zones, zone_of = foretold(before, preview)
        assert {id_: mode[0] for id_, mode in after["modes"].items()} == {
            id_: mode[0] for id_, mode in modes.items()
        }
        assert all(abs(after["modes"][id_][1] - share) < 0.02 for id_, (_, share) in modes.items())
        assert {z: name and after["zones"][z] for z, name in zones.items()} == zones
        assert (after["zones"].keys(), after["zone_of"]) == (zones.keys(), zone_of)
        assert preview.ended_plans == {
            m: p for m, p in before["plans"].items() if m not in after["plans"]
        }
        assert all(f'"{plan}" of {mode}' in summary for mode, plan in preview.ended_plans.items())
        dropped = None if after["waiting"] or edit.action == "approve" else before["waiting"]
        assert preview.dropped_proposal == dropped
        assert ("is dropped" in summary) == bool(dropped)
        changes += any(dict(preview).values())
        refit(CHOSEN_ZONING)
    assert changes >= 3
