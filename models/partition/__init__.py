"""Zones by the semi-relaxed fused Gromov–Wasserstein (srFGW) partitioning of attributed graphs."""

from .attributes import Attribute, attribute_distances, rescale
from .graph import AttributedGraph, connectivity, objective, tvn
from .solver import Solution, srfgw

__all__ = [
    "Attribute",
    "AttributedGraph",
    "Solution",
    "attribute_distances",
    "connectivity",
    "objective",
    "rescale",
    "srfgw",
    "tvn",
]
