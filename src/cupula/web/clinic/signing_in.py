"""Signing in and out, and one's own account."""

import math
import re
from datetime import timedelta

from starlette.concurrency import run_in_threadpool
from starlette.requests import Request
from starlette.responses import Response
from starlette.routing import Route

from cupula.errors import InputError
from cupula.registry import accounts
from cupula.registry.tables import User
from cupula.web.clinic.gate import SIGN_IN, cookie_name, get_cookie, set_cookie
from cupula.web.clinic.routing import StaffRequest, clinic_of, get, post, signed_in
from cupula.web.clinic.throttle import SignInAttempt, SignInThrottle, device_cookie
from cupula.web.pages import redirect

OWN_PAGE = re.compile(r"(/[\w.-]+)+", re.ASCII)
WRONG = "That name and password do not match an account."
STRANGER = "(not signed in)"
DEVICE_LASTS = timedelta(days=365)


class TooManyAttemptsError(InputError):
    def __init__(self, seconds: int) -> None:
        wait = f"{seconds} seconds" if seconds <= 90 else f"{math.ceil(seconds / 60)} minutes"
        super().__init__(f"There have been too many wrong passwords. Try again in {wait}.")
        self.seconds = seconds


def show(staff: StaffRequest, error: str = "", status: int = 200) -> Response:
    onward = staff.form.text("next") or staff.request.query_params.get("next", "")
    name = staff.form.text("name")
    return staff.render("sign_in", status, error=error or staff.error, name=name, next=onward)


def sign_in(staff: StaffRequest) -> Response:
    name, tx = staff.form.text("name"), staff.tx
    try:
        user = _check_password(staff, name)
    except TooManyAttemptsError as error:
        refusal = show(staff, str(error), 429)
        refusal.headers["retry-after"] = str(error.seconds)
        return refusal
    if not user:
        tx.who, account = STRANGER, accounts.find(tx, name)
        tx.log(f"failed to sign in as {account.name if account else 'an unknown name'}", often=True)
        return show(staff, WRONG, 401)
    tx.who, onward = user.name, staff.form.text("next")
    return _with_session(staff, user, onward if OWN_PAGE.fullmatch(onward) else "/patients")


async def sign_out(request: Request) -> Response:
    me, state = signed_in(), request.app.state
    for store in (state.models, state.head_impulses, state.workspace.tables):
        for item in store.owned(request):
            store.remove(item)
    await run_in_threadpool(accounts.sign_out, clinic_of(request), me.name, me.session_id)
    response = redirect(SIGN_IN)
    response.delete_cookie(cookie_name(request, "session"), secure=request.url.scheme == "https")
    response.headers["clear-site-data"] = '"cache"'  # so that Back shows no patient
    return response


def account(staff: StaffRequest) -> Response:
    own = [each for each in accounts.sessions(staff.tx) if each.user.name == staff.me.name]
    changed = "changed" in staff.request.query_params
    return staff.render("account", sessions=own, changed=changed)


def change_password(staff: StaffRequest) -> Response:
    name, fields = staff.me.name, staff.form.fields
    if fields.get("new", "") != fields.get("again", ""):
        raise InputError("The two new passwords differ.")
    if not _check_password(staff, name):
        raise InputError("That is not your current password.")
    hashed = accounts.hashed(fields.get("new", ""), name)
    accounts.set_password(staff.tx, user := accounts.named(staff.tx, name), hashed)
    return _with_session(staff, user, "/account?changed")


def sign_out_everywhere(staff: StaffRequest) -> Response:
    accounts.revoke(staff.tx, accounts.named(staff.tx, staff.me.name))
    return redirect(SIGN_IN)


def _check_password(staff: StaffRequest, name: str) -> User | None:
    """The account, if the form has its password. Every check goes through the rate limit."""
    request, clinic = staff.request, staff.tx.clinic
    throttle: SignInThrottle = request.state.throttle
    address = request.client.host if request.client else ""
    attempt = SignInAttempt(name, address)
    with clinic.reading() as tx:
        if account := accounts.find(tx, name):
            device = get_cookie(request, f"device_{account.id}")
            attempt = SignInAttempt(name, address, account.password_hash, device)
    if seconds := throttle.wait(attempt):
        raise TooManyAttemptsError(seconds)
    if user := accounts.verified(clinic, name, staff.form.fields.get("password", "")):
        throttle.succeeded(attempt)
    return user


def _with_session(staff: StaffRequest, user: User, address: str) -> Response:
    request, response = staff.request, redirect(address)
    set_cookie(request, response, "session", accounts.sign_in(staff.tx, user))
    # Staff share computers, so each account has its own device cookie.
    device = device_cookie(user.password_hash)
    set_cookie(request, response, f"device_{user.id}", device, DEVICE_LASTS)
    return response


routes = [
    get(SIGN_IN, show),
    post(SIGN_IN, sign_in, show),
    Route("/sign-out", sign_out, methods=["POST"]),
    get("/account", account),
    post("/account", change_password, account),
    post("/account/sign-out-everywhere", sign_out_everywhere),
]
