"""`plans review` on made-up towns, and on real feeds. "A to B" is the table, then the proposal.

Each town has three weeks of queues, with breakpoints that vary from day to day and take half an
hour. In half of them, Friday's evening peak is early. A wrong table is off by 30 to 60 minutes, and
has no Friday. On a slow rise, the proposed plan tends to start a little early. These 40 towns, and
Melbourne, were in view while the method was made.

On the real feeds, three weeks are reviewed from a table with peaks at 07:00 to 09:00 and 16:00 to
18:00. "Explained" is the share of the fourth week's variance that the plan alone explains.
"""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from datetime import date, timedelta
from functools import cached_property

import numpy as np

from modewatch.models.plans.review import Reviewer
from modewatch.models.plans.timetable import Breakpoint, Timetable
from modewatch.models.timeline import modes_at
from modewatch.services.views.plan_review import Review, modes_by_week, review
from modewatch.simulators.planted_feeds import MONDAY, SIDES
from modewatch.simulators.rig import Bench, bench
from modewatch.streaming.calendar import SiteCalendar
from modewatch.streaming.edits import AttachPlan
from modewatch.streaming.queries.hindsight import Hindsight
from modewatch.streaming.refit.backfill import add_to_history
from modewatch.streaming.ticks import Approach, Ticks

from .cities import City
from .data import markdown

TICK_S, DAYS, SEEDS = 300, 21, [*range(100, 120), *range(200, 220)]
PLANS = "Night", "AM", "Day", "PM"
WORKING = (6.5, "AM"), (9.5, "Day"), (15.5, "PM"), (18.5, "Day"), (22, "Night")
OFF = (9, "Day"), (21.5, "Night")
PEAKS = (7, "AM"), (9, "Off-peak"), (16, "PM"), (18, "Off-peak")
PLAIN = Timetable.of(Breakpoint(day, 3600 * h, plan) for day in range(5) for h, plan in PEAKS)


@dataclass(frozen=True)
class Town:
    seed: int
    change_s: int = 1800

    @property
    def early_friday(self) -> bool:
        return self.seed % 2 == 0

    def table(self, *, wrong: bool = False) -> Timetable:
        rng = np.random.default_rng(self.seed)
        minutes = 5 * rng.integers(-4, 5, 7)
        minutes += wrong * 5 * rng.integers(6, 13, 7) * rng.choice([-1, 1], 7)
        early = [0, 0, 90, 90, 0] if self.early_friday and not wrong else [0] * 5
        days = [(WORKING, minutes[:5])] * 4 + [(WORKING, minutes[:5] - early)]
        return Timetable.of(
            Breakpoint(day, int(3600 * hour + 60 * shift), plan)
            for day, (starts, shifts) in enumerate(days + [(OFF, minutes[5:])] * 2)
            for (hour, plan), shift in zip(starts, shifts, strict=True)
        )

    @cached_property
    def ticks(self) -> Ticks:
        rng, times = np.random.default_rng([self.seed, 1]), np.arange(0, DAYS * 86400, TICK_S)
        inbound = rng.random(24) < 0.5
        peaks = 1 + 2 * rng.uniform(0.5, 1.5, (2, 24)) * [inbound, ~inbound]
        day = rng.uniform(10, 40, 24)
        levels = dict(
            zip(PLANS, day * [np.full(24, 0.2), peaks[0], np.ones(24), peaks[1]], strict=True)
        )
        queues, before = np.tile(levels["Night"], (len(times), 1)), "Night"
        for week in range(DAYS // 7):
            for weekday, start_s, plan in self.table().breakpoints:
                middle = (7 * week + weekday) * 86400 + start_s + rng.normal(0, 600)
                done = np.clip((times + TICK_S / 2 - middle) / self.change_s + 0.5, 0, 1)
                queues += np.outer(done, levels[plan] - levels[before])
                before = plan
        queues *= rng.normal(1, 0.05, DAYS)[times // 86400, None] * rng.gamma(10, 0.1, queues.shape)
        approaches = tuple(Approach(f"J{n}", side) for n in range(6) for side in SIDES)
        return Ticks((MONDAY + times) // TICK_S, approaches, queues.astype(np.float32))

    @contextmanager
    def learned(self) -> Iterator[Bench]:
        with bench(tick_s=TICK_S) as site:
            site.learn(self.ticks)
            yield site

    def attach(self, site: Bench) -> None:
        """To each mode, the plan that is mostly right while it holds."""
        times, true = self.ticks.numbers * TICK_S, self.table()
        modes = np.array(modes_at(site.hindsight(), times))
        plans = np.array([true.plan_on(*divmod(t % (7 * 86400), 86400)) for t in times - MONDAY])
        for mode in site.library.areas["network"].ids:
            plan = max(PLANS, key=lambda plan: (plans[modes == mode] == plan).sum())
            AttachPlan(mode=mode, plan=plan).apply(site.store)

    def errors_min(self, proposal: Timetable) -> list[float]:
        """From each true breakpoint to the nearest start of its plan on its day, if any."""
        return [
            min(
                (
                    abs(b.start_s - start_s) / 60
                    for b in proposal.breakpoints
                    if (b.weekday, b.plan) == (day, plan)
                ),
                default=np.inf,
            )
            for day, start_s, plan in self.table().breakpoints
        ]


def reviewed(site: Bench, table: Timetable) -> Review:
    site.store.save(table)
    stays = site.library.areas["network"].stays
    return review(site.store, stays[0].start, stays[-1].end or 0)


def planted() -> None:
    results: dict[str, list[tuple[Town, Review]]] = {}
    for town in map(Town, SEEDS):
        with town.learned() as site:
            found = {"Right": reviewed(site, town.table())}
            found["Wrong"] = reviewed(site, town.table(wrong=True))
            town.attach(site)
            found["Wrong, with plans attached"] = reviewed(site, town.table(wrong=True))
        with Town(town.seed, 600).learned() as site:
            found["Wrong, traffic changes in 10 min"] = reviewed(site, town.table(wrong=True))
        for name, one in found.items():
            results.setdefault(name, []).append((town, one))
    rows = []
    for name, own in results.items():
        errors = np.concatenate([town.errors_min(one.proposed.timetable) for town, one in own])
        hours = np.mean(
            [[t.held_out_hours_off for t in (r.current, r.proposed)] for _, r in own], 0
        )
        fridays = [[bool(r.own_day) for t, r in own if t.early_friday == is_] for is_ in (1, 0)]
        rows.append(
            (
                name,
                f"{(errors <= 15).sum()} of {len(errors)}",
                f"{np.median(errors):.0f}, {errors.max():.0f}",
                "{:.1f} to {:.1f}".format(*hours),
                "-" if name == "Right" else f"{sum(fridays[0])} of {len(fridays[0])}",
                f"{sum(fridays[1])} of {len(fridays[1])}",
            )
        )
    header = "Centre's table", "Within 15 min", "Median, worst (min)", "Hours wrong a week"
    markdown((*header, "Fridays found", "Fridays invented"), rows)


def held_out_week(city: City, first: date, week: int) -> tuple[Review, list[float], list[float]]:
    """The review. Then the hours wrong and the share explained, by the plain table and its own."""
    bounds = [first + timedelta(7 * n) for n in range(5)]
    weeks = [city.between(*bounds[n : n + 2]) for n in range(4)]
    test, calendar = weeks.pop(week), SiteCalendar.of(city.site)
    numbers, values = (
        np.concatenate([getattr(w, f) for w in weeks]) for f in ("numbers", "values")
    )
    with city.bench() as site:
        library = site.learn(train := Ticks(numbers, test.approaches, values))
        found, modes = reviewed(site, PLAIN), library.areas["network"].ids
        reviewer = Reviewer(PLAIN, modes, {}, calendar.working_week)
        suits = reviewer.suits(modes_by_week(site.store, site.hindsight(), modes))
        add_to_history(site.store, site.read(test), lambda _: None)
        period = map(calendar.midnight, bounds[week : week + 2])
        seen = modes_by_week(
            site.store, Hindsight(site.store, library).area("network", *period), modes
        )

    def explained(table: Timetable) -> float:
        def working(ticks: Ticks) -> tuple[np.ndarray, np.ndarray]:
            at = calendar.locate(ticks.numbers * city.tick_s)
            plans = reviewer.running(table)[(at.day - 1) % 7, at.slot]
            return plans[at.type == 0], np.sqrt(ticks.values[at.type == 0])

        (fitted, known), (plans, roots) = working(train), working(test)
        known = np.ma.masked_invalid(known)
        means = np.array([known[fitted == n].mean(0).filled(np.nan) for n in range(3)])
        left = (roots - means[plans]) ** 2
        return 1 - np.nansum(left) / np.nansum(
            (roots - known.mean(0).filled(np.nan)) ** 2 + 0 * left
        )

    tables = PLAIN, found.proposed.timetable
    hours = [reviewer.missed(seen, suits, table).sum() / 12 for table in tables]
    return found, hours, [*map(explained, tables)]


def real() -> None:
    rows = []
    for name, city, first in (
        ("Melbourne", City.melbourne(), date(2006, 10, 1)),
        ("Muenster", City.muenster(), date(2015, 9, 1)),
    ):
        for week in range(4):
            found, hours, explained = held_out_week(city, first, week)
            starts = [row.start for row in found.proposed.rows if row.days.startswith("Mon")]
            rows.append(
                (
                    f"{name}, from {first + timedelta(7 * week)}",
                    ", ".join(starts),
                    "yes" if found.own_day else "no",
                    "{:.1f} to {:.1f}".format(*hours),
                    "{:.0%} to {:.0%}".format(*explained),
                )
            )
    markdown(
        ("Week held out", "Monday's breakpoints", "Own Friday", "Hours wrong", "Explained"), rows
    )


if __name__ == "__main__":
    planted()
    real()
