"""The routes under /api/v1 that show the site, take its files, and give its backup."""

import multiprocessing
import shutil
from collections.abc import AsyncIterator, Callable
from concurrent.futures import ProcessPoolExecutor
from contextlib import asynccontextmanager
from pathlib import Path
from tempfile import TemporaryDirectory, mkdtemp
from typing import Annotated, Any

from fastapi import APIRouter, HTTPException, Query, Request
from fastapi.responses import FileResponse
from pydantic import BaseModel
from starlette.background import BackgroundTask
from starlette.concurrency import run_in_threadpool

from ...streaming.edits import set_network
from ...streaming.errors import InputError, StorageError
from ...streaming.network import by_controller
from ...streaming.runner.refitters import serve_parent
from ...streaming.site import Site
from ...streaming.store import Store
from ...streaming.store.backup import back_up
from ...streaming.store.database import DATABASE
from ..views.site import DetectorChanges, detector_changes
from .access import caller_of
from .api import Problem, refusal

MAX_UPLOAD_BYTES = 2**30

FileName = Annotated[
    str,
    Query(
        pattern=r"^\w[\w .()+-]*$",
        max_length=60,
        description="The file's own, with its ending, such as `may.csv.gz`.",
    ),
]
UPLOAD: dict[str, Any] = {
    "max_body_size": MAX_UPLOAD_BYTES,
    "openapi_extra": {
        "requestBody": {"required": True, "content": {"application/octet-stream": {}}}
    },
    "responses": {
        409: {"model": Problem, "description": "The file is unreadable, or does not fit the site."},
        413: {"description": f"It is over {MAX_UPLOAD_BYTES:,} bytes. Use the command instead."},
        503: {"model": Problem, "description": "The state folder is busy. Try again."},
    },
}


class Done(BaseModel):
    summary: str


def site_router(folder: Path) -> APIRouter:
    router = APIRouter(prefix="/api/v1", tags=["site"])

    @router.get("/site")
    def site() -> Site:
        """The settings, which the edit `set_site` changes."""
        with Store.reading(folder) as store:
            return store.site()

    @router.get("/detectors/changes")
    def changes() -> DetectorChanges:
        """The detectors that have appeared or vanished, and the likely renames."""
        with Store.reading(folder) as store:
            return detector_changes(store)

    async def taken(request: Request, name: str, work: Callable[[Path, Path, str], str]) -> Done:
        async with _uploaded(request, name) as file:
            try:
                by = f"{caller_of(request).name} (HTTP)"
                return Done(summary=await run_in_threadpool(_apart, work, folder, file, by))
            except InputError as error:
                raise refusal(error, hide=f"{file.parent}/") from error

    @router.post("/history", **UPLOAD)
    async def learn(request: Request, name: FileName) -> Done:
        """Add a feed to history and learn from it, as `modewatch learn` does."""
        return await taken(request, name, _learn)

    @router.put("/network", **UPLOAD)
    async def network(request: Request, name: FileName) -> Done:
        """Replace the road network."""
        return await taken(request, name, _replace_network)

    @router.get("/backup", response_class=FileResponse, responses={403: {"model": Problem}})
    def backup(request: Request) -> FileResponse:
        """A consistent copy of the database. It takes the token that may edit."""
        if not caller_of(request).may_edit:
            raise HTTPException(403, "this token can only read")
        copy = Path(mkdtemp(prefix="modewatch-"), DATABASE)
        tidy = BackgroundTask(shutil.rmtree, copy.parent)
        try:
            back_up(folder, copy)
        except StorageError as error:
            shutil.rmtree(copy.parent)
            raise HTTPException(507, str(error)) from error
        return FileResponse(copy, filename=DATABASE, background=tidy)

    return router


@asynccontextmanager
async def _uploaded(request: Request, name: str) -> AsyncIterator[Path]:
    with TemporaryDirectory(prefix="modewatch-") as folder:
        with (path := Path(folder, name)).open("wb") as file:
            async for chunk in request.stream():
                file.write(chunk)
        if not path.stat().st_size:
            raise HTTPException(409, f"{name}: it is empty; send the file as the request's body")
        yield path


def _apart(work: Callable[[Path, Path, str], str], folder: Path, file: Path, by: str) -> str:
    """In a process of its own, so that no tick waits for it."""
    context = multiprocessing.get_context("spawn")
    with ProcessPoolExecutor(1, context, initializer=serve_parent) as pool:
        return pool.submit(work, folder, file, by).result()


def _learn(folder: Path, file: Path, by: str) -> str:
    from ...streaming.runner.learning import learn_upload

    return learn_upload(folder, file, by)


def _replace_network(folder: Path, file: Path, by: str) -> str:
    from ...streaming.readers.networks import read_network

    with Store.reading(folder) as store:
        joined = by_controller(store.network())
    return set_network(folder, read_network(file, by_controller=joined), file.name, by=by).summary
