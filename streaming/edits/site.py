"""Edits to the site's settings, and replacing its network."""

from dataclasses import replace
from typing import Annotated, Literal

from pydantic import Field

from ...models.measures import history_span_s
from ..calendar import check_holidays, check_timezone
from ..changes.change import SiteChange
from ..errors import StateError
from ..ids import listed
from ..limits import MAX_ZONES
from ..network import Network
from ..site import DAY_S, MIN_TICK_S, SETTINGS
from ..store import Store
from ..store.versions import Zonings
from .edit import Edit, Name


class SetSite(Edit):
    """Change the site's settings. Those that are left out stay. History and modes carry over."""

    action: Literal["set_site"] = "set_site"
    name: Name | None = None
    timezone: Name | None = None
    tick_s: Annotated[int, Field(ge=MIN_TICK_S, le=DAY_S)] | None = None
    lateness_s: Annotated[int, Field(ge=0, le=DAY_S)] | None = None
    holidays: Name | None = None
    keep_days: Annotated[int, Field(ge=1, lt=2**31)] | None = None
    zones: Annotated[int, Field(ge=1, le=MAX_ZONES)] | None = None
    anomalies_a_day: Annotated[float, Field(gt=0, allow_inf_nan=False)] | None = None

    def apply(self, store: Store) -> str:
        if not (given := self.model_dump(exclude={"action"}, exclude_none=True)):
            raise StateError("name a setting to change, such as the time zone")
        check_timezone(self.timezone or "UTC")
        check_holidays(self.holidays or "none")
        was = store.site()
        site = replace(was, **given, tick_inferred=was.tick_inferred and not self.tick_s)
        if site == was:
            return "The site has these settings already."
        said = (f"the {SETTINGS[name].label} to {SETTINGS[name].say(site)}" for name in given)
        summary, rezone = f"Set {', '.join(said)}.", site.zones != was.zones
        if (row_s := history_span_s(site.tick_s or 1)) > history_span_s(was.tick_s or DAY_S):
            summary += f" History is pooled into rows of {row_s} s."
        if rezone and Zonings(store).pinned:
            summary += " The zones are pinned, so they stay until they are unpinned."
        return SiteChange(summary, (was, site), rezone=rezone).queue(store)


def replace_network(store: Store, network: Network, name: str) -> str:
    """As an edit's `apply`. The zones are drawn again, unless they are pinned."""
    network = network.renamed(store.former_ids())
    heard, nodes = {a.intersection for a in store.approaches()}, {node.id for node in network.nodes}
    if heard and not heard & nodes:
        raise StateError(
            f'{name}: it has none of the site\'s intersections, such as "{min(heard)}"; '
            "spell the ids alike in both, or rename the detectors first"
        )
    store.save(network)
    summary = f"Replaced the network by {name}, with {len(nodes):,} nodes."
    if lost := sorted(heard - nodes):
        summary += f" In the feed but not in it: {len(lost):,} ({listed(lost)})."
    return SiteChange(summary, rezone=True).queue(store)
