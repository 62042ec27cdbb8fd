"""The checks that every request passes before its handler sees it."""

from collections.abc import Iterable, Mapping
from functools import lru_cache

from aiohttp import hdrs, web
from aiohttp.typedefs import Handler, Middleware

from csisurvey.errors import SurveyError
from csisurvey.service.web import limits
from csisurvey.service.web.hosts import is_own_host, is_same_origin, own_names
from csisurvey.service.web.pages import Pages
from csisurvey.service.web.tokens import ROLE, Role, role_of

HEALTH_PATH = "/health"
READING_METHODS = (hdrs.METH_GET, hdrs.METH_HEAD)
MOST_HOSTS = 1024  # whose allowances are remembered


def guard(tokens: Mapping[str, Role], pages: Pages, other_names: Iterable[str]) -> Middleware:
    names = own_names(other_names)

    @lru_cache(MOST_HOSTS)
    def allowance(host: str | None) -> limits.Allowance:
        return limits.Allowance()

    @web.middleware
    async def check(request: web.Request, handler: Handler) -> web.StreamResponse:
        if not allowance(request.remote).take():
            raise web.HTTPTooManyRequests(text="Too many requests. Ask less often.", headers={hdrs.RETRY_AFTER: "1"})
        host = request.headers.get(hdrs.HOST, "")
        if not is_own_host(host, names):
            raise web.HTTPForbidden(text="That name is not this machine's. Use its IP address or its host name.")
        if hdrs.ORIGIN in request.headers and not is_same_origin(request.headers[hdrs.ORIGIN], host):
            raise web.HTTPForbidden(text="Pages from other sites may not use this server.")
        if (size := request.content_length or 0) > limits.LARGEST_MESSAGE:
            raise web.HTTPRequestEntityTooLarge(limits.LARGEST_MESSAGE, size)
        reading = request.method in READING_METHODS
        if reading and (request.path == HEALTH_PATH or pages.opens(request)):
            return await handler(request)
        if (role := role_of(request, tokens)) is None:
            if "text/html" in request.headers.get(hdrs.ACCEPT, ""):
                return pages.sign_in()
            advice = "The token is missing or wrong. Send it as: Authorization: Bearer TOKEN"
            raise web.HTTPUnauthorized(text=advice, headers={hdrs.WWW_AUTHENTICATE: "Bearer"})
        if not reading and role is not Role.EDIT:
            raise web.HTTPForbidden(text="This token is only for viewing.")
        request[ROLE] = role
        try:
            return await handler(request)
        except SurveyError as error:
            raise web.HTTPUnprocessableEntity(text=str(error)) from error

    return check
