"""The dashboard and the API's reference page: static files, which call only the public API."""

from pathlib import Path

from fastapi import FastAPI
from fastapi.responses import FileResponse
from starlette.responses import Response
from starlette.staticfiles import StaticFiles
from starlette.types import Scope

_STATIC = Path(__file__).with_name("static")
# Starlette asks `mimetypes`, which on Windows learns from the registry, where scripts are often plain text.
_MEDIA_TYPES = {
    ".css": "text/css; charset=utf-8",
    ".html": "text/html; charset=utf-8",
    ".js": "text/javascript; charset=utf-8",
    ".md": "text/markdown; charset=utf-8",
    ".svg": "image/svg+xml",
    ".txt": "text/plain; charset=utf-8",
}
_HEADERS = {
    # Nothing is loaded from elsewhere, and no text on a page can become a script.
    "Content-Security-Policy": "default-src 'self'; style-src 'self' 'unsafe-inline'; img-src 'self' data:; "
    "base-uri 'none'; frame-ancestors 'none'",
    "X-Content-Type-Options": "nosniff",
    # The browser asks again each time, so that an upgrade never leaves it with a mix of two releases.
    "Cache-Control": "no-cache",
}


class _Assets(StaticFiles):
    async def get_response(self, path: str, scope: Scope) -> Response:
        response = await super().get_response(path, scope)
        response.headers.update(_headers_for(path))
        return response


def _headers_for(path: str) -> dict[str, str]:
    return _HEADERS | {"Content-Type": _MEDIA_TYPES.get(Path(path).suffix, "application/octet-stream")}


def add_pages(app: FastAPI) -> None:
    """They hold no data, so they need no key."""

    @app.get("/", include_in_schema=False)
    def dashboard() -> FileResponse:
        return FileResponse(_STATIC / "index.html", headers=_headers_for("index.html"))

    @app.get("/docs", include_in_schema=False)
    def reference() -> FileResponse:
        return FileResponse(_STATIC / "docs.html", headers=_headers_for("docs.html"))

    app.mount("/static", _Assets(directory=_STATIC))
