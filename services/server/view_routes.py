"""The routes under /api/v1 that only read, and that the page draws its map and history from."""

from collections.abc import Callable
from datetime import date, datetime
from typing import Annotated, Any

from fastapi import APIRouter, HTTPException, Query, Response
from pydantic import BaseModel

from ...streaming.errors import InputError
from ...streaming.events import NETWORK
from ...streaming.queries.snapshot import Snapshot
from ...streaming.store import Store
from ...streaming.store.checkpoints import Communities
from ...streaming.store.history import History
from ..views.cards import Cards, mode_cards
from ..views.history import (
    NEWSWORTHY,
    Day,
    Entry,
    IntersectionDay,
    Moment,
    Topic,
    area_day,
    intersection_day,
    latest_events,
    moment_at,
    present,
)
from ..views.map import MapView, map_view
from ..views.scene import StatusSource
from ..views.window_plot import Method, WindowMap, window_map
from .api import Problem
from .latest import Latest

YEARS = range(1970, 2200)  # any other holds no readings, and may be beyond a time zone's rules
LAST_SEQUENCE = 2**53

Scope = Annotated[str, Query(max_length=200, description="`network`, or a zone's id.")]
Date = Annotated[date | None, Query(alias="date", description="Local; by default the latest.")]


def _missing(what: str) -> dict[int | str, dict[str, Any]]:
    return {404: {"model": Problem, "description": what}}


def _answer(latest: Latest[str], key: object, make: Callable[[], BaseModel]) -> Response:
    body = latest.get(key, lambda: make().model_dump_json())
    return Response(body, media_type="application/json")


def view_router(source: StatusSource) -> APIRouter:
    router, maps, windows = APIRouter(prefix="/api/v1"), Latest[str](), Latest[str]()

    @router.get("/map", response_model=MapView)
    def street_map() -> Response:
        """Roads, zones, intersections and approaches, until the status's `layout` changes."""
        snapshot = source.snapshot()
        with Store.reading(source.folder) as store:
            return _answer(
                maps, (snapshot.layout, store.load(Communities)), lambda: map_view(store, snapshot)
            )

    @router.get("/moment", responses=_missing("That time has not come, or is out of range."))
    def moment(
        at: Annotated[datetime | None, Query(description="Without an offset, local.")] = None,
    ) -> Moment:
        """Each approach's value now; or at a past time, with its modes and episodes."""
        snapshot = source.snapshot()
        if at is None:
            return present(snapshot)
        _check_year(at)
        time = int(at.replace(tzinfo=at.tzinfo or snapshot.timezone).timestamp())
        with Store.reading(source.folder) as store:
            history = History(store, snapshot.site.tick_s)
            if time > (snapshot.time or 0) and not history.goes_on_after(time):
                raise HTTPException(404, "the readings have not reached that time")
            return moment_at(store, snapshot, time)

    @router.get("/day", responses=_missing("There is no such scope or day."))
    def day(scope: Scope = NETWORK, day: Date = None) -> Day:
        """A day's timeline of the network or a zone, beside a usual day."""
        snapshot = source.snapshot()
        if scope != NETWORK and not snapshot.announced.get(scope):
            _check_modes(snapshot, scope)
        with Store.reading(source.folder) as store:
            return area_day(store, snapshot, scope, _chosen(snapshot, day))

    @router.get("/intersection", responses=_missing("There is no such intersection or day."))
    def intersection(
        id_: Annotated[str, Query(alias="id", max_length=2000)], day: Date = None
    ) -> IntersectionDay:
        """A day of one intersection: its states, and the values on each approach."""
        snapshot = source.snapshot()
        if not any(approach.intersection == id_ for approach in snapshot.approaches):
            raise HTTPException(404, "no intersection of that id has reported")
        with Store.reading(source.folder) as store:
            return intersection_day(store, snapshot, id_, _chosen(snapshot, day))

    @router.get("/cards", responses=_missing("The scope has no modes."))
    def cards(scope: Scope = NETWORK) -> Cards:
        """What each mode of the network or a zone is like, and the transition matrix."""
        _check_modes(snapshot := source.snapshot(), scope)
        with Store.reading(source.folder) as store:
            return mode_cards(store, scope, snapshot.library)

    @router.get(
        "/windows",
        response_model=WindowMap,
        responses=_missing("The scope has no modes, or UMAP is not installed."),
    )
    def map_of_windows(scope: Scope = NETWORK, method: Method = "pca") -> Response:
        """The windows that the modes were learned from, in two dimensions."""
        _check_modes(snapshot := source.snapshot(), scope)
        library = snapshot.library
        key = scope, method, library and library.version, source.status().edits
        with Store.reading(source.folder) as store:
            try:
                return _answer(
                    windows, key, lambda: window_map(store, scope, library, method=method)
                )
            except InputError as error:
                raise HTTPException(404, str(error)) from error

    @router.get("/events")
    def events(
        topic: Annotated[tuple[Topic, ...], Query(max_length=10)] = NEWSWORTHY,
        scope: Annotated[str | None, Query(max_length=2000)] = None,
        zone: Annotated[
            str | None, Query(max_length=200, description="With its intersections.")
        ] = None,
        day: Annotated[date | None, Query(alias="date", description="Local.")] = None,
        before: Annotated[int, Query(ge=0, le=LAST_SEQUENCE)] = LAST_SEQUENCE,
        limit: Annotated[int, Query(ge=1, le=500)] = 100,
    ) -> list[Entry]:
        """Stored events, the latest first. The topic `intersections` is their changes of state."""
        if day:
            _check_year(day)
        with Store.reading(source.folder) as store:
            return latest_events(
                store,
                source.snapshot(),
                set(topic),
                scope=scope,
                zone=zone,
                day=day,
                before=before,
                limit=limit,
            )

    return router


def _check_modes(snapshot: Snapshot, scope: str) -> None:
    if not snapshot.library or scope not in snapshot.library.areas:
        raise HTTPException(404, "that scope has no modes; see the status for those that have")


def _check_year(day: date) -> None:
    if day.year not in YEARS:
        raise HTTPException(404, f"give a year from {YEARS[0]} to {YEARS[-1]}")


def _chosen(snapshot: Snapshot, day: date | None) -> date:
    if day is not None:
        _check_year(day)
        return day
    if snapshot.time is None:
        raise HTTPException(404, "no readings have come yet; give a date")
    return snapshot.local(snapshot.time).date()
