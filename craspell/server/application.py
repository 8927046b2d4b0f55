"""Assembles the web application, and the uvicorn server that runs it."""

import asyncio
import mimetypes
import socket
from collections.abc import Sequence
from importlib.metadata import version
from pathlib import Path
from typing import Any

import uvicorn
from fastapi import APIRouter, FastAPI, Request, Response
from fastapi.exceptions import RequestValidationError
from fastapi.responses import FileResponse, JSONResponse
from fastapi.staticfiles import StaticFiles
from fastapi_offline import FastAPIOffline
from starlette.middleware.cors import CORSMiddleware
from starlette.middleware.trustedhost import TrustedHostMiddleware
from starlette.requests import ClientDisconnect

from craspell.server import correction, documents, languagetool
from craspell.server.limits import MAX_REQUEST_BYTES
from craspell.server.scheduling import Scheduler, get_scheduler

SHUTDOWN_GRACE_SECONDS = 2
_PAGE_DIRECTORY = Path(__file__).parent / "page"
_PAGE_HEADERS = {
    "Cache-Control": "no-cache",  # after an upgrade, a cached module would not match the others
    "Content-Security-Policy": "default-src 'self'; img-src data:",
}
_NO_TELEMETRY = dict.fromkeys(("tracing", "metrics", "logs", "operation_spans", "auto_configure"), False)
_MAX_REPORTED_ERRORS = 20

router = APIRouter()


@router.get("/health")
async def get_health(request: Request) -> dict[str, str | int]:
    """Responds immediately, even while the model is busy."""
    return {"status": "ok", "queued_requests": get_scheduler(request).job_count}


@router.get("/", include_in_schema=False)
async def get_page() -> FileResponse:
    return FileResponse(_PAGE_DIRECTORY / "index.html", headers=_PAGE_HEADERS)


class _PageFiles(StaticFiles):
    def file_response(self, *args: Any, **kwargs: Any) -> Response:
        response = super().file_response(*args, **kwargs)
        response.headers.update(_PAGE_HEADERS)
        return response


async def _handle_validation_error(_: Request, error: Exception) -> JSONResponse:
    """FastAPI's own response repeats the input, and fails if that cannot be written as JSON."""
    assert isinstance(error, RequestValidationError)
    problems = error.errors()[:_MAX_REPORTED_ERRORS]
    return JSONResponse({"detail": [{key: item[key] for key in ("loc", "msg", "type")} for item in problems]}, 422)


def create_app(scheduler: Scheduler, origins: Sequence[str] = (), hosts: Sequence[str] = ("*",)) -> FastAPI:
    """`origins` may read responses from a browser. A request whose Host header is not in `hosts` gets status 400."""
    mimetypes.add_type("text/javascript", ".js")  # the Windows registry may say text/plain, which blocks modules
    app = FastAPIOffline(
        title="CRASpell",
        version=version("craspell"),
        redoc_url=None,
        swagger_ui_parameters={"validatorUrl": None},
        telemetry=_NO_TELEMETRY,
        max_body_size=MAX_REQUEST_BYTES,
    )
    app.state.scheduler = scheduler
    for included_router in (correction.router, router, documents.router):
        app.include_router(included_router)
    app.include_router(languagetool.router, prefix="/v2")
    app.include_router(languagetool.router, include_in_schema=False)  # LibreOffice appends only /check to the address
    app.mount("/page", _PageFiles(directory=_PAGE_DIRECTORY))
    app.add_exception_handler(RequestValidationError, _handle_validation_error)
    app.add_exception_handler(ClientDisconnect, lambda *_: Response(status_code=400))  # not worth a traceback
    if origins:
        app.add_middleware(CORSMiddleware, allow_origins=origins, allow_methods=["GET", "POST"], allow_headers=["*"])
    app.add_middleware(TrustedHostMiddleware, allowed_hosts=hosts, www_redirect=False)
    return app


class Server(uvicorn.Server):
    """On shutdown, gives requests `SHUTDOWN_GRACE_SECONDS` to finish and then answers them with status 503."""

    def __init__(self, app: FastAPI) -> None:
        config = uvicorn.Config(
            app,
            http="h11",  # httptools discards the body of a request with `Upgrade: h2c`, which Java clients send
            ws="none",
            access_log=False,  # LanguageTool clients may put their text in the query string
            log_level="error",  # uvicorn logs a warning for each `Upgrade` header
            timeout_graceful_shutdown=2 * SHUTDOWN_GRACE_SECONDS,
        )
        super().__init__(config)
        self._scheduler: Scheduler = app.state.scheduler

    async def shutdown(self, sockets: list[socket.socket] | None = None) -> None:
        asyncio.get_running_loop().call_later(SHUTDOWN_GRACE_SECONDS, self._scheduler.close)
        try:
            await super().shutdown(sockets)
        finally:
            self._scheduler.close()
