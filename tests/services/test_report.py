"""The report, read in Chromium as its users read it."""

import csv
from dataclasses import replace
from datetime import date

import pytest

from modewatch.services.cli.export import report
from modewatch.services.report.period import Period
from modewatch.streaming.errors import InputError
from modewatch.streaming.events import TYPES
from modewatch.streaming.network import Network, Node
from modewatch.streaming.store import Store
from modewatch.streaming.store.events import EventLog
from modewatch.streaming.store.versions import Edits
from tests.services.town import at as wednesday
from tests.services.town import opened
from tests.streaming.weeks import at, ids_of, learned, town

HOSTILE = "<img src=//x.invalid onerror=alert(1)>\"'></title></svg>{{7*7}}=1+1"
MONDAY, TUESDAY = date(2026, 3, 23), date(2026, 3, 24)


def detector(type_, hour, approach, **details):
    details |= {"intersection": "J0", "approach": approach}
    return TYPES[type_](at(MONDAY, hour), 1, 0, "intersection", "J0", **details)


@pytest.fixture(scope="module")
def site():
    """Three weeks learned and three days followed, by a writer that is still there."""
    with learned() as site:
        site.replay(town(MONDAY, 3, ("morning", at(TUESDAY, 2), at(TUESDAY, 4))), freeze=True)
        store, peak = site.store, ids_of(site.library.areas["network"])["morning"]
        events = [
            detector("detector_fault", 1, "east", fault="stuck"),
            detector("detector_recovered", 3, "east", fault="stuck"),
            detector("detector_fault", 5, "west", fault="missing"),
            detector("detector_fault", 25, "east", fault="stuck"),
            detector("detector_recovered", 26, "east", fault="stuck"),
            detector("detector_fault", 27, "north", fault="stuck"),
            detector("incident_started", 28, HOSTILE, began_at=at(MONDAY, 27.9), value=120.0),
            detector("incident_ended", 28.5, HOSTILE, began_at=at(MONDAY, 27.9), value=120.0),
        ]
        EventLog(store).add(events)
        store.save(Network((Node("J0", name=HOSTILE),), ()))
        Edits(store).decide(replace(Edits(store).decisions(), names={peak: HOSTILE}))
        store.commit()
        yield site


@pytest.fixture
def read(site, page, tmp_path):
    def read(*period):
        report(site.store.folder, tmp_path / "report.html", *period)
        page.goto((tmp_path / "report.html").as_uri())
        return lambda where: [" ".join(t.split()) for t in page.locator(where).all_inner_texts()]

    return read


@pytest.mark.parametrize("period", [(), ("2026-03-24T00:00", "2026-03-24T12:00")])
def test_hostile_names_stay_text_and_nothing_is_fetched(read, page, period):
    requests, errors = [], []
    page.route("http*://**", lambda route: route.abort())
    page.on("request", lambda request: requests.append(request.url))
    page.on("console", lambda message: errors.append(message.text))
    texts = read(*period)
    for section in "calendar", "unusual", "incidents", "faults", "timetable", "cards":
        assert HOSTILE in texts(f"#{section}")[0]
    assert page.locator("img, script, [onerror], [src]").count() == 0
    assert (requests, errors) == ([page.url], [])
    assert page.evaluate("document.documentElement.scrollWidth <= innerWidth")


def test_a_month_tells_what_happened(read):
    texts = read()
    assert texts("h1") == ["Mon 2 March 2026 to Wed 25 March 2026"]
    assert len(texts("#calendar .label")) == 24
    (episode,) = texts("#unusual tbody tr")
    assert episode.startswith("Tue 24 Mar 02:00 2 h 15 min Network")
    assert texts("#incidents tbody tr")[0].startswith("Tue 24 Mar 03:54 36 min")
    assert texts("#timetable tbody tr")[0].startswith("Tue 24 Mar 02:00 2 h 00 min")
    assert len(texts("#forecast tbody tr")) == 3
    assert len(texts("article")) == 4


def test_faults_are_new_recurring_or_standing_by_the_period(read):
    texts = read("2026-03-24", "2026-03-24")
    assert [text.split()[:2] for text in texts("#faults h3")] == [
        ["1", "new"],
        ["1", "recurring"],
        ["1", "standing"],
    ]
    _, recurring, standing = texts("#faults tbody tr")
    assert recurring.endswith("east stuck Mon 23 Mar 01:00 1 + 1 before 1 h 00 min")
    assert standing.endswith("west missing open Mon 23 Mar 05:00 1 24 h 00 min")


def test_days_that_were_only_learned_claim_no_watch_and_no_forecast(read):
    texts = read("2026-03-09", "2026-03-15")
    assert "never followed live" in texts("#unusual")[0]
    assert "No forecasts were made" in texts("#forecast")[0]
    assert texts(".figures dd") == ["100%", "29", "100%", "–", "–", "–", "–"]


@pytest.mark.parametrize(
    ("since", "until", "hours"),
    [
        ("2026-03-24", "2026-03-24", (0, 24)),
        ("2026-03-24 22:00", "2026-03-24T24:00", (22, 24)),
        ("2026-03-24T05:00Z", None, (6, 48)),
        ("2026-03-24", "9999-12-31", (0, 48)),
    ],
)
def test_a_period_is_local_and_includes_its_last_date(site, since, until, hours):
    period = Period.of(site.store, since, until)
    assert [period.start, period.end] == [at(TUESDAY, hour) for hour in hours]


@pytest.mark.parametrize(
    ("since", "until", "message"),
    [
        ("3/4/2026", None, "write it as 2026-03-02"),
        ("2026-03-05", "2026-03-04", "give the earlier first"),
        ("2027-01-01", None, "between 2026-03-02 00:00 and 2026-03-26 00:00"),
        (None, "2020-01-01", "no history then"),
        (None, "9999-12-31T24:00", "no date or time"),
    ],
)
def test_a_bad_period_is_refused_with_the_remedy(site, since, until, message):
    with pytest.raises(InputError, match=message):
        Period.of(site.store, since, until)


def test_places_go_by_their_streets_and_the_site_by_its_name(tmp_path, town_folder, page):
    with opened(town_folder) as running:
        running.run_until(wednesday(7))
        running.block(wednesday(6, 30), wednesday(6, 50))
        where = {"intersection": "J4", "approach": "south", "fault": "stuck"}
        running.announce("detector_fault", wednesday(6), "intersection", "J4", **where)
        for name, shown in (None, "town"), ("Pune <b>", "Pune <b>"):
            running.store.save(replace(running.store.site(), name=name))
            running.store.commit()
            report(town_folder, tmp_path / "report.html")
            page.goto((tmp_path / "report.html").as_uri())
            assert page.title().startswith(shown)
            assert shown in page.locator("header").inner_text().splitlines()
    assert "High St / Mid Ave\tHigh St from the west" in page.inner_text("#incidents")
    assert "Mid Ave from the south" in page.inner_text("#faults")
    assert all("from the" in row for row in page.locator("#cards tbody tr").all_inner_texts())


def test_a_shift_fits_a_phone_with_its_zones_names_whole(tmp_path, town_folder, page):
    report(town_folder, tmp_path / "report.html", "2026-03-03", "2026-03-03")
    page.set_viewport_size({"width": 390, "height": 844})
    page.goto((tmp_path / "report.html").as_uri())
    labels = page.locator("#calendar .label", has_text="Around")
    assert labels.evaluate_all("all => all.map(x => x.scrollWidth - x.clientWidth)") == [0, 0]
    assert page.evaluate("document.documentElement.scrollWidth") == 390


def test_the_command_reports_on_ten_minutes_without_modes(modewatch, tmp_path):
    feed, state, out = tmp_path / "feed.csv", tmp_path / "state", tmp_path / "report.html"
    rows = [(at(MONDAY) + 10 * i, "J1", "north", i % 7) for i in range(60)]
    with feed.open("w", newline="") as file:
        csv.writer(file).writerows([("time", "intersection", "approach", "queue_m"), *rows])
    modewatch("replay", feed, "--state", state)
    with Store.writing(state):
        modewatch("report", "--state", state, "--out", out)
    assert "None has been learned yet" in out.read_text(encoding="utf-8")
