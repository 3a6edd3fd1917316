"""The part of a site that a question or a mark is about."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from itertools import pairwise

from ..models.measures import PLAN
from .errors import InputError
from .ids import folded, listed
from .network import Network
from .store import Store
from .store.versions import Zonings
from .ticks import Approach

WHOLE_SITE = "the whole site"


@dataclass(frozen=True)
class Places:
    label: str = WHOLE_SITE
    intersections: tuple[str, ...] = ()
    """Empty for the whole site."""
    approaches: tuple[str, ...] = ()
    """The names of those that are meant, unless all are."""

    def has_intersection(self, id_: str) -> bool:
        return not self.intersections or id_ in self.intersections

    def __contains__(self, approach: Approach) -> bool:
        named = not self.approaches or approach.name in self.approaches
        return named and self.has_intersection(approach.intersection)


def find_places(
    store: Store,
    *,
    zone: str | None = None,
    intersections: Sequence[str] = (),
    corridor: str | None = None,
    approaches: Sequence[str] = (),
) -> Places:
    """A zone goes by its id or name. A corridor is a street's name, or the ids of its two ends
    with a comma between them, and of any intersections that it must pass."""
    known = {a for measure in {*store.measures()} - {PLAN} for a in store.approaches(measure)}
    ids, label = {approach.intersection for approach in known}, WHOLE_SITE
    if sum(map(bool, (zone, intersections, corridor))) > 1:
        raise InputError("give a zone, intersections or a corridor, but only one of them")
    if zone:
        label, chosen = _zone(store, zone)
    elif corridor:
        label, chosen = _corridor(store, corridor)
    elif chosen := [*map(store.former_ids().intersection, _items(intersections, ids))]:
        if unknown := [id_ for id_ in chosen if id_ not in ids]:
            raise InputError(
                f'no reading has come from an intersection "{unknown[0]}"; '
                f"the ids are {listed(sorted(ids))}"
            )
        label = listed(chosen)
    measured = tuple(id_ for id_ in dict.fromkeys(chosen) if id_ in ids)
    if (zone or corridor) and not measured:
        raise InputError(f"{label} has no detector")
    names = {a.name for a in known if not measured or a.intersection in measured}
    wanted = _items(approaches, names)
    if unknown := [name for name in wanted if name not in names]:
        raise InputError(
            f'{label} has no approach "{unknown[0]}"; the names are {listed(sorted(names))}'
        )
    return Places(label + f" ({listed(wanted)})" * bool(wanted), measured, tuple(wanted))


def _items(typed: Iterable[str], known: set[str]) -> list[str]:
    """Each may be a list with commas, unless it is an id as it stands."""
    lists = ([text] if text in known else text.split(",") for text in typed)
    return [item.strip() for items in lists for item in items]


def _zone(store: Store, typed: str) -> tuple[str, list[str]]:
    zoning = Zonings(store).get()
    names = Zonings(store).names(zoning)
    for zone, name in names.items():
        if folded(typed) in (folded(zone), folded(name)):
            return f"zone {zone} ({name})", [
                node for node, own in zoning.zone_of.items() if own == zone
            ]
    raise InputError(f'there is no zone "{typed}"; choose one of {", ".join(names)}')


def _corridor(store: Store, typed: str) -> tuple[str, list[str]]:
    if not (network := store.network()):
        raise InputError("a corridor needs the road network; name its intersections instead")
    streets: dict[str, list[str]] = {}
    for node, name in network.names.items():
        for street in name.split(" / "):
            streets.setdefault(street, []).append(node)
    if alike := [street for street in streets if folded(street) == folded(typed.strip())]:
        return alike[0], [node for street in alike for node in streets[street]]
    stops = [store.former_ids().intersection(id_.strip()) for id_ in typed.split(",")]
    if len(stops) < 2:
        choice = f"a street, such as {listed(sorted(streets))}, or " * bool(streets)
        raise InputError(
            f'there is no street "{typed}"; give {choice}the ids of both ends with a comma between'
        )
    ends = (network.names.get(id_, id_) for id_ in (stops[0], stops[-1]))
    return " to ".join(ends), _route(network, stops)


def _route(network: Network, stops: list[str]) -> list[str]:
    import networkx as nx

    roads, closed = nx.Graph(), set(network.closed_to_cars)
    links = (link for link in network.links if link.id not in closed)
    roads.add_weighted_edges_from((k.source, k.target, k.length_m or 1) for k in links)
    if unknown := [id_ for id_ in stops if id_ not in roads]:
        raise InputError(f'no road of the network reaches an intersection "{unknown[0]}"')
    try:
        return [n for pair in pairwise(stops) for n in nx.shortest_path(roads, *pair, "weight")]
    except nx.NetworkXNoPath:
        raise InputError(f"no road joins {listed(stops)}; name the intersections instead") from None
