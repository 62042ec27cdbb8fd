"""The files in resources/web, and how a browser comes to be let in.

A link holds its token after the `#`, which a browser sends to nobody. Opening it is refused like any request without a
token, but the refusal is the sign-in page. That keeps the token in the browser's storage for this origin, and trades it
for the address of the real page. The address holds a random key, which opens these files and nothing else. No cookie is
used, since a browser would send that to every other port of the machine.
"""

import base64
import hashlib
import re
from importlib.resources import files
from pathlib import PurePath

from aiohttp import hdrs, web

from csisurvey.service.web.tokens import new_token, same_secret

TYPES = {".html": "text/html", ".js": "text/javascript", ".css": "text/css"}
POLICY = (
    "default-src 'none'; connect-src 'self'; img-src blob: data:; "
    "base-uri 'none'; form-action 'none'; frame-ancestors 'none'"
)
HEADERS = {
    "Content-Security-Policy": f"{POLICY}; script-src 'self'; style-src 'self'",
    "X-Content-Type-Options": "nosniff",
    "Referrer-Policy": "no-referrer",
    "Cross-Origin-Resource-Policy": "same-origin",
    "Cache-Control": "no-store",
}
SIGN_IN = "sign-in.html"


class Pages:
    def __init__(self, first: str) -> None:
        folder = files("csisurvey.resources") / "web"
        self._texts = {file.name: file.read_text("utf-8") for file in folder.iterdir() if _type(file.name)}
        self._key = new_token()
        self._first = first

    def routes(self) -> list[web.RouteDef]:
        return [
            web.get("/", self._go_to_first),
            web.get("/api/page", self._name_first),
            web.get("/page/{page_key}/{name}", self._file),
        ]

    def opens(self, request: web.Request) -> bool:
        """Say whether this asks for a file, with the key to the files."""
        return same_secret(request.match_info.get("page_key", ""), self._key)

    def sign_in(self) -> web.Response:
        """The page's script and style are inline, since it can load no file, and are allowed by their hashes."""
        page = self._texts[SIGN_IN].replace("{first}", self._first)
        inline = re.findall(r"<(script|style)[^>]*>(.*?)</\1>", page, re.DOTALL)
        allowed = "; ".join(f"{kind}-src 'sha256-{_digest(text)}'" for kind, text in inline)
        headers = {"Content-Security-Policy": f"{POLICY}; {allowed}", hdrs.WWW_AUTHENTICATE: "Bearer"}
        return web.Response(status=401, text=page, content_type="text/html", headers=headers)

    @property
    def _first_path(self) -> str:
        return f"/page/{self._key}/{self._first}"

    async def _go_to_first(self, request: web.Request) -> web.Response:
        raise web.HTTPFound(self._first_path)

    async def _name_first(self, request: web.Request) -> web.Response:
        return web.json_response({"page": self._first_path})

    async def _file(self, request: web.Request) -> web.Response:
        if (name := request.match_info["name"]) not in self._texts:
            raise web.HTTPNotFound
        return web.Response(text=self._texts[name], content_type=_type(name))


def _type(name: str) -> str | None:
    return TYPES.get(PurePath(name).suffix)


def _digest(text: str) -> str:
    return base64.b64encode(hashlib.sha256(text.encode()).digest()).decode()
