"""Sign-in, in front of every address that is not named here. A new route is private by default.

A browser that has shown the worklist gets a "watch" cookie. With it, the browser can still count
the open alarms after its session ends, until the account is disabled or its password is changed.
"""

from contextlib import suppress
from datetime import timedelta
from hmac import compare_digest
from urllib.parse import urlencode

from starlette.concurrency import run_in_threadpool
from starlette.requests import Request
from starlette.responses import Response
from starlette.types import ASGIApp, Receive, Scope, Send

from cupula.registry import accounts, alarms
from cupula.registry.database import Clinic, StorageError, Transaction
from cupula.registry.tables import User
from cupula.web import visitors
from cupula.web.clinic.throttle import SignInThrottle
from cupula.web.pages import Viewer, as_json, error_response, redirect, render, viewer

SIGN_IN, ALARMS, ADMINISTRATION = "/sign-in", "/alarms", "/admin"
OPEN, OPEN_BELOW = ("/health", SIGN_IN, ALARMS), ("/static/", "/form/", "/diary/")
SIGNED_OUT = (
    "You are signed out, so that was not saved. To keep what you entered, sign in in another tab, "
    "and then send it again."
)
NOTHING_LOST = (
    "What you just did was not saved, and everything saved before it is safe. Tell whoever runs "
    "this server, then go back and try again."
)
TOUCH_EVERY, WATCH_LASTS = timedelta(minutes=1), timedelta(days=30)


def cookie_name(request: Request, kind: str) -> str:
    """A browser keeps a __Host- cookie from every other site and from plain HTTP."""
    return f"__Host-cupula_{kind}" if request.scope["scheme"] == "https" else f"cupula_{kind}"


def get_cookie(request: Request, kind: str) -> str:
    return request.cookies.get(cookie_name(request, kind), "")


def set_cookie(
    request: Request, response: Response, kind: str, value: str, lasts: timedelta | None = None
) -> None:
    max_age = int(lasts.total_seconds()) if lasts else None
    secure = request.scope["scheme"] == "https"
    response.set_cookie(cookie_name(request, kind), value, max_age, secure=secure, httponly=True)


def watch_token(user: User) -> str:
    """The hash has a random salt, so this can be neither guessed nor used to try passwords."""
    return accounts.digest(f"watch {user.password_hash}")


def _may_watch(request: Request, tx: Transaction) -> bool:
    if not (sent := get_cookie(request, "watch").encode()):
        return False
    tokens = (watch_token(user).encode() for user in tx.rows(User, active=True))
    return any(compare_digest(sent, token) for token in tokens)


def count_alarms(request: Request) -> Response:
    """It writes nothing, so it answers on a full disk and keeps no session alive."""
    with request.app.state.clinic.reading() as tx:
        is_signed_in = accounts.session_of(tx, get_cookie(request, "session")) is not None
        if not (is_signed_in or _may_watch(request, tx)):
            return as_json({"error": "Sign in first."}, 401)
        count, newest = alarms.summary(tx)
    return as_json({"count": count, "newest": newest, "signed_in": is_signed_in})


class RequireSignIn:
    def __init__(self, app: ASGIApp, clinic: Clinic) -> None:
        self.app, self.clinic, self.throttle = app, clinic, SignInThrottle()

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope["type"] != "http":
            return await self.app(scope, receive, send)
        request = Request(scope)
        request.state.throttle = self.throttle
        try:
            if scope["path"] == SIGN_IN:
                viewer.set(await run_in_threadpool(self._watcher, request))
            is_open = scope["path"] in OPEN or scope["path"].startswith(OPEN_BELOW)
            refusal = None if is_open else await self._refusal(request)
            await (refusal or self.app)(scope, receive, send)
        except StorageError as error:
            await error_response(request, 507, f"{error} {NOTHING_LOST}")(scope, receive, send)

    async def _refusal(self, request: Request) -> Response | None:
        path, token = request.scope["path"], get_cookie(request, "session")
        if not (known := await run_in_threadpool(self._recognise, request, token)):
            if path.startswith("/api/"):
                return error_response(request, 401, "Sign in first, and send the session cookie.")
            if request.method in ("GET", "HEAD"):
                return redirect(f"{SIGN_IN}?{urlencode({'next': path})}")
            return render("clinic/sign_in.html", 401, error=SIGNED_OUT, name="", next="")
        viewer.set(known)
        # An upload belongs to the session, and not to a browser that the next person will use.
        request.scope[visitors.COOKIE] = accounts.digest(f"visitor {token}")
        if path.startswith(ADMINISTRATION) and not known.is_administrator:
            return error_response(request, 403, "Only an administrator can do that.")
        return None

    def _watcher(self, request: Request) -> Viewer:
        with self.clinic.reading() as tx:
            return Viewer(alarms=alarms.summary(tx)[0] if _may_watch(request, tx) else 0)

    def _recognise(self, request: Request, token: str) -> Viewer | None:
        with self.clinic.reading() as tx:
            session = accounts.session_of(tx, token)
            if session is None:
                return None
            user, is_stale = session.user, tx.now - session.last_seen > TOUCH_EVERY
            is_administrator, (count, _) = user.role == "administrator", alarms.summary(tx)
            known = Viewer(user.name, is_administrator, session.id, count, tx.settings.is_example)
        # An automatic refresh does not keep the session alive.
        if is_stale and "refresh" not in request.query_params:
            with suppress(StorageError), self.clinic.writing(known.name) as tx:
                accounts.touch(tx, known.session_id)
        return known
