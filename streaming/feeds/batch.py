"""The contract of every reader: it takes a table and a `Context`, and yields `Batch`es."""

import datetime as dt
from dataclasses import dataclass, field

import numpy as np

from ...models.measures import Measure
from ..binning.rows import Integers, Rows
from ..feed_mapping import FeedMapping
from ..network import Network
from ..outcomes import Rejection
from ..site import Site
from .names import Names
from .tables.table import Lines
from .times import Clock


@dataclass(frozen=True)
class Batch:
    """A bounded piece of a table, in any order. Values are in the measure's own unit."""

    rows: Rows
    lines: Lines
    unreadable_ms: Integers = field(default_factory=lambda: np.zeros(0, np.int64))
    """For each row that could not be read, the time of one beside it."""
    rejections: tuple[Rejection, ...] = ()
    """The first unreadable rows."""


@dataclass(frozen=True, kw_only=True)
class Context:
    """What all tables of a feed share."""

    site: Site
    measure: Measure | None
    """The one that was given or is remembered."""
    mapping: FeedMapping
    network: Network | None
    date: dt.date | None
    clock: Clock
    names: Names
