"""The HTTP API and the page that uses it."""

import mimetypes
from importlib.metadata import version
from pathlib import Path

from fastapi import Depends, FastAPI, Request
from fastapi.exceptions import RequestValidationError
from fastapi.responses import FileResponse, JSONResponse
from fastapi.security import HTTPBearer
from fastapi.staticfiles import StaticFiles

from longdesk.agent.daemon.api import (
    batches,
    files,
    listing,
    reading,
    reviewing,
    routines,
    schedules,
    starting,
    steering,
    streams,
)
from longdesk.agent.daemon.api.context import SMALL_BODY, Context, Problem
from longdesk.agent.daemon.api.guard import Guard
from longdesk.agent.daemon.following import NotFound
from longdesk.agent.runs.run import Outdated, RunBusy
from longdesk.core.errors import LongdeskError, ToolError, UsageError
from longdesk.core.text import one_line

STATIC = Path(__file__).parent.parent / "static"
ABOUT = (
    "Send the link's token as `Authorization: Bearer TOKEN`, or as `?token=`. An error is "
    '`{"detail": "one line"}`. A body may have 90 MB where it can hold files, and 64 KiB '
    "elsewhere. No route takes a secret's value, a model's server, or the settings `output`, "
    "`apply` and `notify`."
)
STATUS_CODES: dict[type[Exception], int] = {
    NotFound: 404,
    RunBusy: 409,
    Outdated: 409,
    UsageError: 422,
    ToolError: 422,
    LongdeskError: 503,
    OSError: 503,
}
PROBLEMS = {
    400: "The body cannot be read.",
    401: "The token is missing or wrong.",
    403: "The Host or Origin is not this server's.",
    404: "There is no such thing.",
    409: "The run's status does not allow it.",
    413: "The body is too large.",
    422: "A value is wrong.",
}


def create_app(context: Context, token: str) -> FastAPI:
    app = FastAPI(
        title="longdesk",
        summary="Start, watch and steer runs.",
        description=ABOUT,
        version=version("longdesk"),
        docs_url=None,  # These pages would load their scripts from the network.
        redoc_url=None,
        redirect_slashes=False,
        generate_unique_id_function=lambda route: route.name,
        max_body_size=SMALL_BODY,
        telemetry={"auto_configure": False},
    )
    app.state.context = context
    of_runs = (listing, reading, starting, steering, files, reviewing, streams)
    for module in (*of_runs, batches, routines, schedules):
        app.include_router(
            module.router,
            prefix="/api",
            dependencies=[Depends(HTTPBearer(auto_error=False))],  # The guard is what checks it.
            responses={
                code: {"model": Problem, "description": text} for code, text in PROBLEMS.items()
            },
        )
    app.add_api_websocket_route("/api/runs/{run_id}/screen", streams.screen)
    app.add_api_websocket_route("/api/runs/{run_id}/changes", streams.changes)
    app.add_api_route("/", _page, include_in_schema=False)
    mimetypes.add_type("text/javascript", ".js")  # Windows' registry often calls it plain text.
    app.mount("/static", StaticFiles(directory=STATIC, follow_symlink=True))
    for kind in (*STATUS_CODES, RequestValidationError):
        app.add_exception_handler(kind, _explain)
    app.add_middleware(Guard, token=token)
    return app


def _page() -> FileResponse:
    """It names every script at once, which a browser would else find one import at a time."""
    scripts = (f"</static/{file.name}>; rel=modulepreload" for file in STATIC.glob("*.js"))
    return FileResponse(STATIC / "index.html", headers={"link": ", ".join(scripts)})


def _explain(request: Request, error: Exception) -> JSONResponse:
    if isinstance(error, RequestValidationError):
        problem = error.errors()[0]
        where = ".".join(map(str, problem["loc"][1:])) or problem["loc"][0]
        error = UsageError(f"Bad {where}: {problem['msg'].removeprefix('Value error, ')}.")
    code = next(code for kind, code in STATUS_CODES.items() if isinstance(error, kind))
    return JSONResponse({"detail": one_line(str(error), 1000)}, code)
