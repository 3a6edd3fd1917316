"""From a connected attributed graph to its zones: how many, at which α, and how they change."""

from collections.abc import Callable, Iterator, Sequence, Sized
from dataclasses import dataclass
from itertools import product

import numpy as np
from scipy.sparse import csr_array
from scipy.sparse.csgraph import min_weight_full_bipartite_matching

from ..arrays import Floats, Ints
from ..reductions import in_parallel
from .blocks import Blocks
from .distances import Exact, Sketch
from .graph import AttributedGraph, connectivity
from .search import Goal, Search
from .solver import Solver

ALPHAS = (0.1, 0.3, 0.5, 0.7, 0.9)  # the paper's range
KICKED_BLOCKS = 80_000  # kicks from each start × blocks, so that small graphs get more kicks
LONG_RUN, SHORT_RUNS = 500, 6  # kicks; and how many runs replace one, at twice its cost
TVN_TOLERANCE = 1.02  # more compact zones are worth this much more variance than the least
MOST_CHOSEN = 16  # zones; more than an operator can keep in mind
CLIFF = 3  # a fall in the gain per zone that a continuum does not show
MIN_SIZE_SHARE = 0.2  # of the mean zone
WORTH_A_CHANGE = 1.02  # in TVn; less is only what the zones in force gave up to be compact
ROUNDING = 1e-11  # of a TVn
SWITCH_PRICE = 0.1
"""What moving a node must save, in variances per node. Noise saves less, and a real change more."""


def default_min_size(nodes: int, k: int) -> int:
    return max(1, min(nodes // k, 2), round(MIN_SIZE_SHARE * nodes / k))


def choose_k(blocks: Blocks, min_size: int | None, seed: int) -> int:
    """The knee of TVn over k, where it lies farthest below the line between its ends.

    A later k wins if its last zone explains several times as much as any further one.
    """
    nodes = int(blocks.mass.sum())
    most = min(MOST_CHOSEN, nodes // (min_size or 2))
    if most <= 2:
        return max(most, 1)
    search, cuts = Search(blocks), blocks.ward(most)

    def least_tvn(k: int) -> float:
        goal = Goal(scatter=1, min_size=min_size or default_min_size(nodes, k))
        return blocks.tvn(search.improve(cuts[k], goal, _kicks(blocks) // 4, seed)[1])

    curve = np.array([1, *in_parallel(least_tvn, range(2, most + 1))])
    below = np.linspace(1, curve[-1], most) - curve
    gain = -np.diff(curve)  # of zone 2, 3, ...
    further = np.maximum.accumulate(gain[::-1])[::-1]
    cliffs = np.flatnonzero(gain[:-3] > CLIFF * further[1:-2] + 1e-3)
    return 2 + int(max((below[1:-1].argmax(), *cliffs)))


def fresh_zones(
    blocks: Blocks, k: int, alpha: float | None, min_size: int, seed: int
) -> tuple[Ints, float]:
    """The labels, and α.

    Left open, α is the largest whose TVn is near the least of any α, and no greater than Ward's. If
    there is none, equation 1 is minimised with Ward's TVn as a bound.
    """
    search, ward, compact = Search(blocks), blocks.ward(k)[k], blocks.ward(k, leaning=0.9)[k]
    uniform = _best(search, (ward, compact), Goal(scatter=1, min_size=min_size), seed)

    def solve(alpha: float, max_tvn: float | None = None) -> Ints:
        goal = _equation_one(blocks, alpha, min_size, max_tvn)
        return _best(search, (uniform, compact), goal, seed)

    if alpha is not None:
        return solve(alpha), alpha
    ceiling = blocks.tvn(ward) + ROUNDING
    if blocks.tvn(uniform) > ceiling:  # Ward owes its TVn to zones that are too small
        ceiling = TVN_TOLERANCE * blocks.tvn(uniform)
    found: list[tuple[float, Ints, float]] = []
    least = np.inf
    for alpha in ALPHAS:
        tvn = blocks.tvn(labels := solve(alpha))
        if tvn > TVN_TOLERANCE * (least := min(least, tvn)):
            break  # a larger α only adds to it
        found.append((tvn, labels, alpha))
    good = [(c, alpha) for tvn, c, alpha in found if tvn <= min(TVN_TOLERANCE * least, ceiling)]
    return good[-1] if good else (solve(ALPHAS[0], ceiling), ALPHAS[0])


def switch_price(blocks: Blocks, alpha: float) -> float:
    """In the units of N times equation 1."""
    return (1 - alpha) * SWITCH_PRICE * blocks.scatter / float(blocks.mass.sum())


def worth_a_change(tvn_before: float, tvn_after: float, *, moved: float) -> bool:
    """`moved` is the share of the nodes that change zone."""
    return (tvn_after + SWITCH_PRICE * moved) * WORTH_A_CHANGE < tvn_before


def updated_zones(
    blocks: Blocks, home: Ints, alpha: float | None, min_size: int, seed: int
) -> tuple[Ints, float]:
    """The labels, and α. They are `home` itself unless a change pays for every node that it moves.

    One start is `home`, which follows a border that crept. The other is a fresh solution, which
    finds a district that changed altogether. Left open, α is the least, and may add no variance.
    """
    k, search = int(home.max()) + 1, Search(blocks, home)
    goal = Goal(scatter=1, min_size=min_size)
    fresh = search.improve(blocks.ward(k)[k], goal, _kicks(blocks), seed)[1]
    goal = goal._replace(switch=switch_price(blocks, 0))
    uniform = _best(search, (home, matching(fresh, home, blocks.mass)[fresh]), goal, seed)

    def pays(labels: Ints) -> bool:
        moved = float(np.average(labels != home, weights=blocks.mass))
        return worth_a_change(blocks.tvn(home), blocks.tvn(labels), moved=moved)

    max_tvn = blocks.tvn(uniform) + ROUNDING if alpha is None else None
    alpha = ALPHAS[0] if alpha is None else alpha
    if not pays(uniform):  # as on most days
        return home, alpha
    goal = _equation_one(blocks, alpha, min_size, max_tvn)
    labels = _best(search, (home, uniform), goal._replace(switch=switch_price(blocks, alpha)), seed)
    return (labels if pays(labels) else uniform if max_tvn else home), alpha


def matching(labels: Ints, previous: Ints, weights: Floats | None = None) -> Ints:
    """For each zone the previous one that it continues, or -1, so that most nodes keep theirs."""
    overlap = np.ones((labels.max() + 1, previous.max() + 1))  # a zero would be no edge
    np.add.at(overlap, (labels, previous), 1 if weights is None else weights)
    rows, columns = min_weight_full_bipartite_matching(csr_array(overlap), maximize=True)
    match = np.full(len(overlap), -1)
    match[rows] = columns
    return match


def _kicks(blocks: Sized) -> int:
    return min(max(KICKED_BLOCKS // len(blocks), 100), 20 * len(blocks))


def _equation_one(blocks: Blocks, alpha: float, min_size: int, max_tvn: float | None) -> Goal:
    goal = Goal(medoids=1 - alpha, structure=alpha / blocks.mass.sum(), min_size=min_size)
    return goal if max_tvn is None else goal._replace(max_scatter=max_tvn * blocks.scatter)


def _best(search: Search, starts: tuple[Ints, ...], goal: Goal, seed: int) -> Ints:
    kicks = _kicks(starts[0])
    if kicks > LONG_RUN:  # a run gets stuck early, so several short ones beat one long one
        starts, kicks = starts * SHORT_RUNS, kicks // 3

    def run(start: int) -> tuple[float, Ints]:
        return search.improve(starts[start], goal, kicks, len(starts) * seed + start)

    return min(in_parallel(run, range(len(starts))), key=lambda found: found[0])[1]


MOST_EXACT = 600  # nodes; above, no N×N matrix is built

OnProgress = Callable[[float], None]
"""Told about what share of the work is done."""


def quietly(share: float) -> None:
    pass


@dataclass(frozen=True, kw_only=True)
class Settings:
    """What is None is chosen."""

    k: int | None = None
    alpha: float | None = None
    connected: bool = True
    min_size: int | None = None
    """Of connected zones, in nodes."""
    seed: int = 0
    solver: Solver = "tuned"
    """Of zones that need not be connected."""
    follow_traffic: bool = True
    """Whether zones in force may move for the traffic's sake, and not only for the roads'."""


@dataclass(frozen=True)
class Zones:
    labels: Ints  # (node,) from 0; no zone is empty
    medoids: Ints  # (zone,)
    alpha: float
    min_size: int
    objective: float
    tvn: float
    connectivity: float

    @property
    def k(self) -> int:
        return len(self.medoids)


def find_zones(
    graph: AttributedGraph,
    settings: Settings = Settings(),
    *,
    home: Ints | None = None,
    progress: OnProgress = quietly,
) -> Zones:
    """Partition a connected graph. One without attributes is split by its structure, at α = 1.

    `home` holds the labels of connected zones that are in force. They are then kept, with their
    number and numbering, except where the attributes have really changed.
    """
    progress(0.05)
    return _solve(_distances(graph), settings, home, progress)


def sweep(
    graph: AttributedGraph, ks: Sequence[int], min_size: int | None = None
) -> Iterator[tuple[int, bool, Zones]]:
    """Each k, whether zones are held connected, and the zones at each α."""
    distances = _distances(graph)
    for k, connected, alpha in product(ks, (False, True), ALPHAS):
        asked = Settings(k=k, alpha=alpha, connected=connected, min_size=min_size)
        yield k, connected, _solve(distances, asked, None, quietly)


def _distances(graph: AttributedGraph) -> Exact | Sketch:
    return Exact(graph) if len(graph) <= MOST_EXACT else Sketch(graph)


def _solve(
    distances: Exact | Sketch, settings: Settings, home: Ints | None, progress: OnProgress
) -> Zones:
    graph, seed = distances.graph, settings.seed
    alpha = settings.alpha if graph.attributes else 1.0
    k = settings.k if home is None else int(home.max()) + 1
    if settings.connected or k is None:
        progress(0.5)
        coarse = distances.coarse(k or MOST_CHOSEN, home)
    k = min(k or choose_k(coarse.blocks, settings.min_size, seed), len(graph))
    min_size = min(settings.min_size or default_min_size(len(graph), k), len(graph) // k)
    if home is not None:
        min_size = min(min_size, int(np.bincount(home).min()))

    progress(0.6)
    if not settings.connected:
        (labels, alpha), min_size = _unconstrained(distances, k, alpha, settings), 1
    elif home is None:
        labels, alpha = fresh_zones(coarse.blocks, k, alpha, min_size, seed)
        labels = coarse.refine(labels, alpha, min_size, 0.0)
    elif not settings.follow_traffic:
        labels, alpha = home, ALPHAS[0] if alpha is None else alpha
    else:
        before = np.empty(len(coarse.blocks), np.int64)
        before[coarse.block_of] = home
        after, alpha = updated_zones(coarse.blocks, before, alpha, min_size, seed)
        price = switch_price(coarse.blocks, alpha)
        labels = home if after is before else coarse.refine(after, alpha, min_size, price)

    progress(0.9)
    objective, medoids = distances.score(labels, alpha)
    whole = connectivity(labels, graph.adjacency, graph.lengths)
    return Zones(labels, medoids, alpha, min_size, objective, distances.tvn(labels), whole)


def _unconstrained(
    distances: Exact | Sketch, k: int, alpha: float | None, settings: Settings
) -> tuple[Ints, float]:
    """Left open, α is the paper's choice: connectivity and TVn count equally over their range."""
    alphas = ALPHAS[::-1] if alpha is None else (alpha,)
    found = [distances.unconstrained(k, alpha, settings.seed, settings.solver) for alpha in alphas]
    adjacency, lengths = distances.graph.adjacency, distances.graph.lengths
    merits = np.array([(connectivity(c, adjacency, lengths), -distances.tvn(c)) for c in found])
    best = (merits / np.maximum(np.ptp(merits, axis=0), 1e-9)).sum(1).argmax()
    return found[best], alphas[best]
