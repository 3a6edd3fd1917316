"""What each measure is called, and its unit as it is shown."""

from ...models.measures import RULES, Measure
from ...streaming.site import Site

NOUNS = {
    Measure.QUEUE_M: "queues",
    Measure.QUEUE_VEH: "queues",
    Measure.COUNT: "counts",
    Measure.OCCUPANCY: "occupancies",
    Measure.SPEED: "speeds",
}


def unit_of(site: Site, measure: Measure | None = None, *, hourly: bool = False) -> str:
    """By default of the site's own measure. Counts are by the tick, unless `hourly`."""
    measure = measure or site.measure
    rate = " an hour" * (hourly and measure == Measure.COUNT)
    return RULES[measure].unit + rate + " (est.)" * (site.estimated and measure.is_queue)


def amount(value: float | None) -> str:
    return "-" if value is None else f"{value:,.0f}" if value >= 100 else f"{value:.1f}"
