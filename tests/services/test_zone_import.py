"""A centre's own control groups as its zones."""

import httpx
import pytest

from modewatch.streaming.edits import ImportZones, RenameZone, UnpinZones, make_edit
from modewatch.streaming.edits.modes import AttachPlan
from modewatch.streaming.edits.zone_import import read_groups
from modewatch.streaming.errors import InputError
from modewatch.streaming.runner.as_decided import refit_as_decided
from modewatch.streaming.store import Store
from modewatch.streaming.store.versions import Edits, Zonings, library_in_force
from tests.services.running import serving, status, until
from tests.services.town import PAST, TODAY, at, found, opened

LOW, HIGH = ["J0", "J1", "J2"], ["J3", "J4", "J5"]


def imported(folder, zones):
    """What the edit says, and the zoning, once its modes have been learned."""
    summary = make_edit(folder, ImportZones(zones=zones), by="a test").summary
    with Store.writing(folder) as store:
        refit_as_decided(store)
        return summary, Zonings(store).get()


def library(folder):
    with Store.reading(folder) as store:
        return library_in_force(store)


def test_labels_become_names_and_the_zones_get_modes_and_are_pinned(town_folder):
    summary, zoning = imported(town_folder, {"<b>A.1/2</b>": LOW, "network": ["J3"], "7": ["J5"]})
    assert zoning.names == {"Z3": "7", "Z4": "<b>A.1/2</b>", "Z5": "network"}
    assert zoning.zone_of == dict.fromkeys(LOW, "Z4") | {"J3": "Z5", "J5": "Z3"}
    assert set(library(town_folder).areas) == {"network", "Z3", "Z4", "Z5"}
    assert "Zones that end: Z1, Z2." in summary
    assert "left out, and so in no zone: 1 (J4)." in summary
    with opened(town_folder) as town:
        town.rezone(2)
        assert Zonings(town.store).get() == zoning


def test_a_label_keeps_its_id_modes_and_plan_in_a_later_import(town_folder):
    imported(town_folder, {"Low": LOW, "High": HIGH})
    make_edit(town_folder, AttachPlan(mode="Z4.M2", plan="Plan 7"), by="a test")
    make_edit(town_folder, RenameZone(zone="Z3", name="Uptown"), by="a test")
    _, zoning = imported(town_folder, {"East": ["J5"], "Uptown": ["J3"], "Low": [*LOW, "J4"]})
    assert zoning.names == {"Z3": "Uptown", "Z4": "Low", "Z5": "East"}
    modes = library(town_folder).areas["Z4"].modes
    assert [mode.id for mode in modes if mode.plan] == ["Z4.M2"]


def test_a_label_that_was_gone_comes_back_under_its_id(town_folder):
    imported(town_folder, {"Low": LOW, "High": HIGH})
    imported(town_folder, {"All": LOW + HIGH})
    assert imported(town_folder, {"Low": LOW})[1].names == {"Z4": "Low"}


def test_ids_stay_ids_and_no_other_label_takes_one(town_folder):
    _, zoning = imported(town_folder, {"Z9": LOW, "Z03": ["J3"], "z1": ["J4"]})
    assert (zoning.names, zoning.issued) == ({"Z9": "Z9", "Z10": "Z03", "Z11": "z1"}, 11)


def test_an_id_given_to_another_place_takes_no_mode_or_plan_along(town_folder):
    imported(town_folder, {"Z5": LOW, "Z6": HIGH})
    make_edit(town_folder, AttachPlan(mode="Z5.M2", plan="Plan 7"), by="a test")
    before = {mode.id for mode in library(town_folder).areas["Z5"].modes}
    for _ in range(2):
        imported(town_folder, {"Z5": HIGH, "Z6": LOW})
        modes = library(town_folder).areas["Z5"].modes
        assert (len(modes), [m.id for m in modes if m.plan or m.id in before]) == (3, [])
        with opened(town_folder) as town:
            town.rezone(2)


def test_a_zone_left_without_a_detector_never_gets_its_old_modes_back(town_folder):
    imported(town_folder, {"Low": LOW, "High": HIGH})
    summary, _ = imported(town_folder, {"Low": LOW, "High": ["planned"]})
    imported(town_folder, {"Low": LOW[:2], "High": ["planned"]})
    assert "network so far: 1 (planned). Zones with no detector so far" in summary
    assert set(library(town_folder).areas) == {"network", "Z4"}


def test_unpinned_groups_are_the_start_of_the_daily_partition(town_folder):
    _, given = imported(town_folder, {"Low": LOW, "High": HIGH[:2]})
    make_edit(town_folder, UnpinZones(), by="a test")
    with opened(town_folder) as town:
        town.rezone(None)
        drawn = Zonings(town.store).get()
    assert (drawn.names, sorted(drawn.zone_of), drawn.imported) == (given.names, LOW + HIGH, False)


def test_a_folder_with_no_network_and_no_data_yet_gets_the_zones_with_its_first_modes(tmp_path):
    imported(found(tmp_path, network=None, past=None), {"Low": LOW, "High": HIGH})
    with opened(tmp_path) as town:
        town.learn(PAST)
        town.run_until(at(7), TODAY)
        with town.served() as url:
            now = httpx.get(f"{url}/api/v1/status", trust_env=False).json()
    assert now["zone_names"] == {"Z1": "High", "Z2": "Low"}
    assert [zone["mode"] for zone in now["zones"]] == ["Z1.M2", "Z2.M2"]


@pytest.mark.parametrize(
    ("zones", "message"),
    [
        ({"A": ["J0"], "B": ["J0"]}, 'node "J0" is in both "A" and "B"'),
        ({"A": ["x", "y"]}, 'none of these nodes, such as "x"; spell them like its own'),
        ({"A": ["J0", "j1"]}, 'no node "j1", but has "J1"'),
        ({"A": ["J0", "0J1"]}, "format the column as text"),
    ],
)
def test_groups_that_do_not_fit_the_site_change_nothing(town_folder, zones, message):
    with pytest.raises(InputError, match=message):
        imported(town_folder, zones)
    with Store.reading(town_folder) as store:
        zonings = Zonings(store)
        assert (zonings.versions(), zonings.pinned, Edits(store).count()) == ([1], False, 0)


def test_a_table_from_a_spreadsheet_keeps_its_text(tmp_path):
    rows = "Groups 2026\nZone;Street;NODE\n07;a;010\nSüd, 2;b;'-x\n-;c;3\n;d;4\nNA;e;5\n07;f;010\n"
    (path := tmp_path / "groups.csv").write_text(rows, "utf-8-sig", newline="\r\n")
    assert read_groups(path) == {"07": ["010"], "Süd, 2": ["-x"], "NA": ["5"]}
    path.write_text(rows, "cp1252")
    assert "Süd, 2" in read_groups(path, encoding="cp1252")


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("node,zone\na,1\nb,1\na,2", 'line 4: node "a" is in "2" here, and in "1" on line 2'),
        ("node,group\na,1", 'line 1: there is no column "zone"'),
        ("node,zone\n,1", 'line 2: "node" is empty'),
        ("node,zone\na,\nb,-", '"zone" is empty in every row'),
        ("node,zone\na," + "x" * 81, 'line 2: mend the cell "zone".* 80 characters'),
        ('node,zone\na,"x\ny"', "one line"),
        ("node,zone\n" + "".join(f"{n},{n}\n" for n in range(501)), "501 zones"),
    ],
    ids=["twice", "column", "no node", "no zone", "long", "two lines", "too many"],
)
def test_a_faulty_table_says_where(tmp_path, text, message):
    (path := tmp_path / "groups.csv").write_text(text)
    with pytest.raises(InputError, match=f"groups.csv.*{message}"):
        read_groups(path)


def test_an_export_imports_back_unchanged_and_a_running_service_takes_up_imports(
    modewatch, town_folder, tmp_path
):
    def run(*arguments):
        return modewatch(*arguments, "--state", town_folder).stdout

    table = tmp_path / "zones.csv"
    table.write_text(exported := run("export", "zones"))
    assert run("zones", "import", table) == "These are the zones of zoning 1. Pinned it.\n"
    assert run("export", "zones") == exported
    with opened(town_folder) as town:
        town.run_until(at(7))
    with serving(modewatch, "serve", "--state", town_folder, "--freeze") as (_, client):
        table.write_text("node,zone\nJ0,Ring Nord\nJ1,Ring Nord\n")
        run("zones", "import", table)
        until(lambda: status(client)["zone_names"] == {"Z3": "Ring Nord"})
        many = [f"planned-{n}" for n in range(5000)]
        edit = {"action": "import_zones", "zones": {"Ring Nord": LOW + many, "7": HIGH}}
        client.post("/api/v1/edits", json=edit).raise_for_status()
        until(lambda: status(client)["zone_names"] == {"Z3": "Ring Nord", "Z4": "7"})
    assert "Zoning 3 (pinned), imported." in run("zones", "list")
    assert ["J5", "-", "Z4"] in [line.split() for line in run("zones", "diff").splitlines()]
