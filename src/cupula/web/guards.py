"""Checks on every request, and the security headers of every response."""

from starlette.datastructures import Headers
from starlette.middleware.body_limit import MAX_BODY_SIZE_SCOPE_KEY
from starlette.requests import ClientDisconnect, Request
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from cupula.files import MEGABYTE
from cupula.web.log import log, without_message
from cupula.web.pages import Viewer, error_response, viewer
from cupula.web.site import Site

PAGE_POLICY = (
    "default-src 'none'; style-src 'self'; script-src 'self'; img-src 'self' data:; "
    "connect-src 'self'; form-action 'self'; base-uri 'none'; frame-ancestors 'none'"
)
DEFAULT_HEADERS = {
    b"content-security-policy": PAGE_POLICY.encode(),
    b"cache-control": b"no-store",
    b"cross-origin-opener-policy": b"same-origin",
    b"cross-origin-resource-policy": b"same-origin",
    # A patient's link is a secret. With no-referrer, our own posts would say "Origin: null".
    b"referrer-policy": b"strict-origin",
    b"x-content-type-options": b"nosniff",
}
ONLY_TLS = {b"strict-transport-security": b"max-age=31536000"}
LONGEST_PATH, LONGEST_QUERY = 1000, 4000


class _TooLarge(Exception):
    """Replaces Starlette's own 413 response, which does not name the limit."""

    def __init__(self, limit: int) -> None:
        super().__init__(
            f"That is over the limit of {limit / MEGABYTE:g} MB. Send something smaller."
        )


class Guards:
    """Refuses foreign hosts and cross-site posts, and adds the headers that a response lacks."""

    def __init__(self, app: ASGIApp, site: Site, is_clinic: bool) -> None:
        self.app, self.site = app, site
        self.headers = DEFAULT_HEADERS | ({} if site.is_local else ONLY_TLS)
        self.anonymous = Viewer() if is_clinic else None

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope["type"] != "http":
            return await self.app(scope, receive, send)

        async def send_with_headers(message: Message) -> None:
            if message["type"] == "http.response.start":
                present = dict(message["headers"])
                missing = (item for item in self.headers.items() if item[0] not in present)
                message["headers"] = [*message["headers"], *missing]
            await send(message)

        async def send_unless_too_large(message: Message) -> None:
            if message.get("status") == 413:
                raise _TooLarge(scope[MAX_BODY_SIZE_SCOPE_KEY])
            await send_with_headers(message)

        earlier = viewer.set(self.anonymous)
        try:
            app = self.app
            if refusal := _refusal(scope, self.site):
                app = error_response(Request(scope), *refusal)
            await app(scope, receive, send_unless_too_large)
        except ClientDisconnect:
            pass
        except _TooLarge as error:
            await error_response(Request(scope), 413, str(error))(scope, receive, send_with_headers)
        except Exception as error:
            log.error("%s", without_message(error))
            apology = "This is a fault in Cupula. The window that runs it shows where."
            await error_response(Request(scope), 500, apology)(scope, receive, send_with_headers)
        finally:
            viewer.reset(earlier)


def _refusal(scope: Scope, site: Site) -> tuple[int, str] | None:
    headers, method = Headers(scope=scope), scope["method"]
    host = headers.get("host", "")
    if not site.answers_to(host):
        names = "127.0.0.1 or localhost" if site.is_local else site.host
        return 400, f"Cupula answers only at {names}."
    if site.is_encrypted and scope["scheme"] != "https" and scope["path"] != "/health":
        return 403, "Cupula answers only over HTTPS. A proxy must send X-Forwarded-Proto: https."
    if len(scope["path"]) > LONGEST_PATH or len(scope["query_string"]) > LONGEST_QUERY:
        return 404, "There is no page with so long an address."
    own = f"{scope['scheme']}://{host}"
    # A browser sends at least one of these with a POST. A script sends neither, and is allowed.
    sender, origin = headers.get("sec-fetch-site", "none"), headers.get("origin", own)
    if method not in ("GET", "HEAD") and (sender not in ("same-origin", "none") or origin != own):
        return 403, "Another site sent this form, so Cupula did not read it."
    return None
