"""Editing on the page."""

from dataclasses import replace

import numpy as np
import pytest
from playwright.sync_api import expect

from modewatch.streaming.edits import make_edit
from modewatch.streaming.edits.modes import AttachPlan, RenameMode
from modewatch.streaming.edits.zones import RenameZone
from modewatch.streaming.refit.job import learn
from modewatch.streaming.runner.refit_due import RefitSchedule
from modewatch.streaming.store.checkpoints import Communities
from modewatch.streaming.store.versions import Edits, learned_library, put_in_force
from modewatch.streaming.ticks import Approach, Ticks
from tests.services.running import until
from tests.services.town import NETWORK, TODAY, at

HOSTILE = "<img src=x onerror=alert(1)>"


@pytest.fixture
def edit(wall, town):
    """Click a button, fill in and confirm its dialog if it has one, and let the engine heed it."""

    def edit(within, button, confirm=None, **fields):
        before = Edits(town.store).count()
        within.get_by_role("button", name=button, exact=True).first.click()
        for label, value in fields.items():
            control = wall.locator("dialog").get_by_label(label).first
            (control.select_option if label == "Into" else control.fill)(value)
        if confirm:
            wall.locator("dialog").get_by_role("button", name=confirm).click()
        until(lambda: Edits(town.store).count() > before, timeout_s=60)
        town.show()
        expect(wall.locator("dialog")).to_be_hidden()

    return edit


def decisions(town):
    return Edits(town.store).decisions()


def test_modes_are_given_plans_merged_retired_and_restored(wall, town, edit):
    wall.keyboard.press("2")
    cards = wall.locator(".card")
    edit(cards.first, "Signal plan", "Attach", Plan="Off peak", Minutes="45")
    edit(cards.last, "Merge", "Merge", Into="M2")
    expect(cards).to_have_count(2)
    edit(cards.last, "Retire", "Retire")
    expect(cards).to_have_count(1)
    assert (decisions(town).merged, decisions(town).retired) == ({"M3": "M2"}, ("M2",))
    wall.keyboard.press("4")
    edit(wall.locator(".row", has_text="Retired"), "Restore")
    expect(wall.locator("#controls-view tbody tr")).to_have_count(4)
    wall.keyboard.press("1")
    town.run_until(at(7, 30))
    town.run_until(at(10, 20))
    expect(wall.locator("#now .advisory")).to_contain_text("Off peakuntil 10:")


def test_a_detector_is_muted_and_a_period_excluded_in_site_time(wall, town, edit):
    wall.evaluate("location.hash = 'wall?intersection=J4'")
    west = wall.locator(".approach", has_text="from the west")
    edit(west, "Mute", "Mute", Until="2026-03-04T12:00")
    assert decisions(town).mutes == (("J4", "west", at(12)),)
    town.run_until(at(7, 5))
    expect(west).to_contain_text("muted")
    wall.locator("#tabs").get_by_text("Controls").click()
    edit(wall, "Exclude a period", "Exclude", From="2026-03-04T01:00", Until="2026-03-04T02:00")
    assert decisions(town).excluded == ((at(1), at(2)),)
    edit(wall, "Include")
    edit(wall, "Unmute")
    assert decisions(town).mutes == decisions(town).excluded == ()


def test_a_held_library_is_shown_as_a_difference_approved_and_rolled_back(wall, town, edit):
    wall.keyboard.press("4")
    edit(wall, "Hold for approval")
    edit(wall, "Exclude a period", "Exclude", From="2026-03-02T15:00", Until="2026-03-03T21:00")
    RefitSchedule(town.pipeline).adopt(learn(town.store))  # both evening peaks are left out
    town.show()
    wall.keyboard.press("1")
    wall.locator(".alert.held").click()
    expect(wall.locator(".proposal tr", has_text="Gone").first).to_contain_text("M3")
    edit(wall, "Approve")
    assert town.pipeline.in_force.library.areas["network"].ids in (["M1", "M2"], ["M2", "M1"])
    wall.get_by_role("button", name="Roll back").first.click()
    expect(wall.locator(".preview tr", has_text="New").first).to_contain_text("M3")
    wall.keyboard.press("Escape")
    edit(wall, "Roll back", "Roll back")
    assert "M3" in town.pipeline.in_force.library.areas["network"].ids


def test_a_refusal_is_shown_in_the_dialog(town, watched):
    with town.served() as url, watched(url, excused=["409"]) as page:
        page.locator("#tabs").get_by_text("Controls").click()
        page.get_by_role("button", name="Exclude a period").click()
        page.get_by_label("Until").fill("2026-01-01T00:00")
        page.keyboard.press("Enter")
        expect(page.locator(".refusal")).to_contain_text("must end after it starts")


def test_names_stay_text_in_every_view(town, watched):
    nodes = tuple(node._replace(name=HOSTILE) for node in NETWORK.nodes)
    town.store.save(replace(NETWORK, nodes=nodes))
    town.store.save(Communities(dict.fromkeys(NETWORK.names, 1), (HOSTILE,)))
    town.show()
    for edit in (
        RenameMode(mode="M1", name=HOSTILE),
        RenameZone(zone="Z1", name=HOSTILE),
        AttachPlan(mode="M1", plan=HOSTILE),
    ):
        make_edit(town.folder, edit, by=HOSTILE)
    town.run_until(at(10, 20))
    town.block(at(10, 20))
    with town.served() as url, watched(url) as page:
        page.locator("#layer").click()
        page.locator("#find").fill("img")
        wall = "#mode", ".advisory", ".why", "#zones", "#attention", "#timeline", "#pins", "#found"
        views = {"wall": wall, "modes": ["#cards"], "log": ["#entries"], "controls": ["tbody"]}
        for view, panels in views.items():
            page.evaluate("view => (location.hash = view)", view)
            for panel in panels:
                expect(page.locator(panel).last).to_contain_text(HOSTILE)
        expect(page.locator("img")).to_have_count(1)  # the logo


@pytest.mark.parametrize(("token", "may_edit"), [("s3cret:word", True), ("wall", False)])
def test_a_browser_signs_in_and_a_walls_token_is_offered_no_edit(browser, town, token, may_edit):
    with (
        town.served(MODEWATCH_TOKEN="s3cret:word", MODEWATCH_READ_TOKEN="wall") as url,
        browser.new_context() as context,
    ):
        page = context.new_page()
        page.goto(url.replace("//", f"//ann:{token.replace(':', '%3A')}@") + "/#controls")
        expect(page.locator("#controls-view")).to_contain_text("Library 1")
        expect(page.locator("#state")).to_have_text("Replay")
        assert (page.locator("[data-edit]").count() > 0) == may_edit
        assert page.locator(".read-only").is_visible() != may_edit


def test_a_better_name_is_offered_on_its_card_and_taken_with_a_click(wall, town, edit):
    learned = learned_library(town.store)
    area = learned.areas["network"]
    modes = tuple(replace(m, offer="Dawn & <dusk>" if m.id == "M2" else None) for m in area.modes)
    areas = learned.areas | {"network": replace(area, modes=modes)}
    put_in_force(town.store, replace(learned, version=learned.version + 1, areas=areas))
    town.store.commit()
    town.pipeline.reload()
    town.show()
    wall.keyboard.press("2")
    expect(wall.locator(".offer")).to_contain_text("A better name now: Dawn & <dusk>")
    edit(wall.locator(".offer"), "Take it", "Rename")
    assert decisions(town).names == {"M2": "Dawn & <dusk>"}
    expect(wall.locator(".offer")).to_have_count(0)


def test_a_plan_for_the_present_mode_is_advised_at_once(wall, town, edit):
    wall.keyboard.press("2")
    mode = wall.request.get(wall.url.partition("#")[0] + "api/v1/status").json()["network"]["name"]
    edit(
        wall.locator(".card", has=wall.get_by_role("heading", name=mode)),
        "Signal plan",
        "Attach",
        Plan="Plan 7",
    )
    wall.keyboard.press("1")
    expect(wall.locator("#now .advisory")).to_contain_text("Plan 7in this mode")


def test_a_zones_advice_is_on_the_main_wall(wall, town):
    zone = town.status_builder.status().zones[0]
    make_edit(town.folder, AttachPlan(mode=zone.mode, plan="Ring road AM"), by="test")
    town.show()
    expect(wall.locator("#zones")).to_contain_text(f"Advised in {zone.scope}Ring road AM")


def test_a_double_click_makes_one_edit(wall, town):
    def engine_heeds(route):
        route.fulfill(response=route.fetch())
        town.show()

    wall.keyboard.press("4")
    wall.route("**/edits", engine_heeds)
    button = wall.locator("#controls-view .row button").first
    expect(button).to_have_text("Hold for approval")
    button.hover()
    for count in (1, 2):
        wall.mouse.down(click_count=count)
        wall.mouse.up(click_count=count)
        expect(button).to_have_text("Stop holding")
    wall.get_by_role("button", name="Pin", exact=True).click()
    until(lambda: wall.wait_for_timeout(10) or Edits(town.store).count() > 1, timeout_s=60)
    assert [one.edit["action"] for one in Edits(town.store).log()] == ["pin_zones", "hold"]


def test_a_name_is_taken_back(wall, town, edit):
    learned = town.status_builder.status().network.name
    make_edit(town.folder, RenameMode(mode="M2", name="Mistake"), by="test")
    town.show()
    wall.keyboard.press("4")
    edit(wall.locator(".row", has_text="Mistake"), "Take back")
    assert town.status_builder.status().network.name == learned


def test_new_ids_are_announced_offered_and_taken_and_the_site_is_set(wall, town, edit):
    ids = tuple(
        a._replace(name=a.name[0]) if a.intersection == "J4" else a for a in TODAY.approaches
    )
    town.run_until(at(7, 30), replace(TODAY, approaches=ids))
    wall.locator(".alert", has_text="4 appeared, 4 vanished").click()
    expect(wall.locator(".proposal")).to_contain_text("J4 / west → J4 / w")
    edit(wall, "Rename all", "Rename")
    expect(wall.locator(".proposal")).to_have_count(0)
    edit(wall, "Settings", "Save", Name="Pune", **{"Time zone": "UTC"})
    expect(wall.locator("#top")).to_contain_text("Pune")
    expect(wall.locator("#clock b")).to_have_text("02:00")
    wall.evaluate("location.hash = 'wall?intersection=J4'")
    edit(wall.locator(".approach", has=wall.locator("""[data-edit*='"w"']""")), "Retire", "Retire")
    expect(wall.locator(".approach")).to_have_count(3)
    assert decisions(town).retired_detectors == {("J4", "w")}


def test_a_change_is_marked_listed_and_taken_back(wall, town, edit):
    wall.keyboard.press("4")
    edit(
        wall,
        "Mark a change",
        "Mark",
        Name=HOSTILE,
        When="2026-03-03T10:00",
        **{"Ids with": "J1, J2"},
    )
    assert [mark[1:] for mark in decisions(town).marks] == [(HOSTILE, "J1, J2", ("J1", "J2"))]
    listed = wall.locator(".row", has_text=HOSTILE)
    expect(listed).to_contain_text("10:00 · J1, J2")
    edit(listed, "Take back")
    assert decisions(town).marks == ()


def test_the_running_plan_stands_beside_the_advised_one(wall, town):
    make_edit(town.folder, AttachPlan(mode="M2", plan="Inbound <AM>"), by="test")
    named = tuple(Approach(f"J{n}", "Base" if n else "Inbound <AM>") for n in range(6))
    plans = Ticks(np.array([at(7) // 60]), named, np.ones((1, 6), np.float32))
    town.run_until(at(7, 5), replace(TODAY, others={"plan": plans}))
    expect(wall.locator("#now .advisory")).to_contain_text("Advised planInbound <AM>")
    expect(wall.locator("#now .running.differs")).to_contain_text("Baseat 83% of signals")
    town.show(stale=True)
    expect(wall.locator("#now .running")).to_contain_text("No advice")
