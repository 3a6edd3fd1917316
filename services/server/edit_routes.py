"""The routes under /api/v1 that take edits, and show the decisions in force."""

from collections.abc import Callable
from pathlib import Path
from typing import Annotated, Any

from fastapi import APIRouter, HTTPException, Query, Request

from ...streaming.edits import AnyEdit, make_edit
from ...streaming.errors import InputError, StateError
from ...streaming.store import Store
from ...streaming.store.versions import Edits
from ..views.controls import (
    Controls,
    Difference,
    LoggedEdit,
    controls,
    library_rollback,
    zoning_rollback,
)
from .access import caller_of
from .api import Problem, refusal

MAX_EDIT_BYTES = 2**22  # holds new ids for the detectors of 10,000 intersections

REFUSALS: dict[int | str, dict[str, Any]] = {
    400: {"model": Problem, "description": "The body is not JSON."},
    409: {"model": Problem, "description": "The edit does not apply, such as to no known mode."},
    413: {"description": f"The body is over {MAX_EDIT_BYTES:,} bytes."},
    503: {"model": Problem, "description": "The state folder is busy. Try again."},
}
NOT_KEPT: dict[int | str, dict[str, Any]] = {
    404: {"model": Problem, "description": "No such version is kept."}
}


def edit_router(folder: Path) -> APIRouter:
    router = APIRouter(prefix="/api/v1", tags=["controls"])

    @router.get("/controls")
    def decisions(request: Request) -> Controls:
        """The decisions in force, and the proposal that waits for approval."""
        with Store.reading(folder) as store:
            name, may_edit, signed_in = caller_of(request)
            return controls(store, may_edit=may_edit, user=name if signed_in else None)

    @router.get("/edits")
    def log(limit: Annotated[int, Query(ge=1, le=10_000)] = 100) -> list[LoggedEdit]:
        """The latest edits, the latest first."""
        with Store.reading(folder) as store:
            timezone = store.site().timezone
            return [LoggedEdit.of(logged, timezone) for logged in Edits(store).log(limit=limit)]

    @router.post("/edits", responses=REFUSALS, max_body_size=MAX_EDIT_BYTES)
    def edit(edit: AnyEdit, request: Request) -> LoggedEdit:
        """Make one edit. It is stored when this answers, and in force from the next tick."""
        try:
            logged = make_edit(folder, edit, by=f"{caller_of(request).name} (HTTP)")
        except InputError as error:
            raise refusal(error) from error
        with Store.reading(folder) as store:
            return LoggedEdit.of(logged, store.site().timezone)

    def preview(rollback: Callable[[Store, int], Difference], version: int) -> Difference:
        with Store.reading(folder) as store:
            try:
                return rollback(store, version)
            except StateError as error:
                raise HTTPException(404, str(error)) from error

    @router.get("/libraries/{version}/difference", responses=NOT_KEPT)
    def to_library(version: int) -> Difference:
        """What going back to this library would change."""
        return preview(library_rollback, version)

    @router.get("/zonings/{version}/difference", responses=NOT_KEPT)
    def to_zoning(version: int) -> Difference:
        """What going back to this zoning would change."""
        return preview(zoning_rollback, version)

    return router
