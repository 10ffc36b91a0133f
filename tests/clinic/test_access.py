"""Who can reach what. The app is called in this process, or on its own loopback port."""

import re
import ssl
import unicodedata

import httpx2
import pytest
import trustme
from starlette.routing import Mount
from starlette.testclient import TestClient
from uvicorn.middleware.proxy_headers import ProxyHeadersMiddleware

from clinic.steps import (
    ADMINISTRATOR,
    CLINICIAN,
    PASSWORD,
    check_in,
    fill_disk,
    link_on,
    seen,
    serving,
    sign_in,
)
from cupula.registry import accounts
from cupula.web.app import create_app
from cupula.web.clinic import throttle
from cupula.web.server import server_for
from cupula.web.site import Site
from web.reader import Page

OPEN = {"/health", "/sign-in", "/static", "/static/sheet.css", "/form/{token}", "/diary/{token}"}


def every_request(app, but=OPEN, value="1"):
    assert {route.path for route in app.routes if isinstance(route, Mount)} == {"/static"}
    routes = [route for route in app.routes if route.path not in but]
    return [(method, re.sub("{.*?}", value, r.path)) for r in routes for method in r.methods]


def reached(client, requests):
    answers = {each: client.request(*each, follow_redirects=False) for each in requests}
    return [
        request
        for request, answer in answers.items()
        if answer.status_code != 401
        and not answer.headers.get("location", "").startswith("/sign-in?")
    ]


def test_every_route_needs_sign_in(app, visitor, doctor):
    check_in(doctor)
    requests = every_request(app)
    assert len(requests) > 100 and ("POST", "/api/assess") in requests
    assert reached(visitor(), requests) == []
    assert {route.path for route in app.routes} >= OPEN
    for path in ("/health", "/sign-in", "/static/base.css"):
        assert visitor().get(path, follow_redirects=False).status_code == 200


def test_a_signed_out_session_reaches_nothing(app, doctor, visitor):
    check_in(doctor)
    copy = visitor()
    copy.cookies.update(doctor.cookies)
    assert "A-100" in copy.get("/patients/1").text
    doctor.post("/sign-out")
    assert {path for _, path in reached(copy, every_request(app))} == {"/alarms"}
    assert copy.get("/alarms").json() == {"count": 0, "newest": 0, "signed_in": False}


def test_one_patients_link_reaches_nothing_else(app, clinic, doctor, phone):
    with clinic.writing(CLINICIAN) as tx:
        seen(tx, "A-100", sign=False, diabetes=True, age=57)
    link = link_on(check_in(doctor))
    other = link_on(check_in(doctor, "B-200"))
    Page.open(phone, other).press("None of these", {"answer:fumes": "yes"})
    first = Page.open(phone, link)
    pages = first, first.press("None of these")
    for page in pages:
        assert not page.html.xpath("//a | //input[@checked]")
        assert not re.search(r"A-100|B-200|1968|\b57\b|BPPV|positional", page.text)
    assert not phone.cookies
    token = link.rpartition("/")[2]
    phone.cookies.set("cupula_session", token)
    assert (
        reached(phone, every_request(app)) == reached(phone, every_request(app, value=token)) == []
    )
    assert phone.get(f"/diary/{token}").status_code == phone.get(link[:-1]).status_code == 404
    for name in ("clinician_diagnosis", "skew"):
        assert phone.post(link, data={f"answer:{name}": "no"}).status_code == 400
    assert token.encode() not in b"".join(p.read_bytes() for p in clinic.file.parent.iterdir())


def test_only_an_administrator_administers(app, doctor, chief):
    check_in(doctor)
    requests = [each for each in every_request(app) if each[1].startswith("/admin")]
    assert len(requests) > 8
    assert {doctor.request(*each).status_code for each in requests} == {403}
    assert chief.get("/admin").status_code == 200


def test_a_session_ends_when_idle_however_often_the_worklist_refreshes(doctor, chief, later):
    for _ in range(2):
        later(minutes=20)
        doctor.get("/patients?refresh")
        assert Page.open(chief, "/patients").heading == "Worklist"
    assert Page.open(doctor, "/patients").heading == "Sign in"
    for _ in range(24):
        later(minutes=29)
        heading = Page.open(chief, "/patients").heading
    assert heading == "Sign in"


@pytest.mark.parametrize("change", ["revoke", "disable", "password"])
def test_an_administrator_ends_a_session_at_once(doctor, chief, change):
    chief.post("/admin/users/2", data={"change": change, "password": "some other few words"})
    assert Page.open(doctor, "/patients").heading == "Sign in"
    assert sign_in(doctor, CLINICIAN).heading == ("Worklist" if change == "revoke" else "Sign in")


def test_the_last_administrator_stays(chief):
    for change in ("disable", "clinician"):
        assert "no administrator" in chief.post("/admin/users/1", data={"change": change}).text
    assert chief.get("/admin").status_code == 200


def test_a_new_password_ends_the_other_sessions(doctor, visitor):
    elsewhere, new = (
        visitor(CLINICIAN),
        {"new": "some other few words", "again": "some other few words"},
    )
    assert "not your current" in doctor.post("/account", data=new | {"password": "x"}).text
    assert "is changed" in doctor.post("/account", data=new | {"password": PASSWORD}).text
    assert Page.open(elsewhere, "/patients").heading == "Sign in"
    assert sign_in(elsewhere, " Doctor ", new["new"]).heading == "Worklist"


@pytest.mark.parametrize("name", [CLINICIAN, "nobody"])
def test_guessing_is_slowed_whether_or_not_the_account_exists(phone, monkeypatch, name):
    clock = [1000]
    monkeypatch.setattr(throttle, "monotonic", lambda: clock[0])
    assert [sign_in(phone, name, "x").response.status_code for _ in range(5)] == [401] * 5
    for wait in (5, 10, 20):
        assert f"Try again in {wait} seconds" in sign_in(phone, name).text
        clock[0] += wait
        assert "do not match" in sign_in(phone, name, "x").text
    assert sign_in(phone, ADMINISTRATOR).heading == "Worklist"


def test_trying_many_names_or_from_many_addresses_is_slowed():
    guesses, attempt = throttle.SignInThrottle(), throttle.SignInAttempt
    guesses.succeeded(attempt("name", "own desk"))
    for tries in (
        [attempt(f"name {number}", "here") for number in range(31)],
        [attempt(f"other {number}", f"2001:db8::{number}") for number in range(31)],
        [attempt("name", f"address {number}") for number in range(31)],
    ):
        assert [*map(guesses.wait, tries)] == [0] * 30 + [5]
    assert guesses.wait(attempt("another", "there")) == 0
    assert guesses.wait(attempt("name", "own desk")) == 0


def test_a_day_of_guessing_does_not_lock_the_doctor_out(app, doctor, chief, phone, monkeypatch):
    """The guesser shares an address with the doctor's usual browser."""
    clock = [throttle.monotonic()]
    monkeypatch.setattr(throttle, "monotonic", lambda: clock[0])
    phone.cookies.set("cupula_device_2", throttle.device_cookie("made up"))
    for _ in range(60):
        clock[0] += throttle.LONGEST_WAIT
        assert sign_in(phone, CLINICIAN, "x").response.status_code == 401
    assert sign_in(phone, CLINICIAN).response.status_code == 429
    doctor.post("/sign-out")
    elsewhere = TestClient(app, base_url="http://127.0.0.1", client=("127.0.0.2", 1))
    assert sign_in(doctor, CLINICIAN).heading == sign_in(elsewhere, CLINICIAN).heading == "Worklist"
    chief.post("/admin/users/2", data={"change": "password", "password": "some other few words"})
    assert sign_in(phone, CLINICIAN, "some other few words").heading == "Worklist"


def test_a_weak_hash_is_replaced_at_sign_in(clinic):
    assert not accounts.verified(clinic, CLINICIAN, "wrong")
    stronger = accounts.verified(clinic, CLINICIAN, PASSWORD).password_hash
    assert stronger.startswith("$argon2id$v=19$m=65536,t=3")
    assert accounts.verified(clinic, CLINICIAN, PASSWORD).password_hash == stronger


def test_a_full_disk_shows_in_health_and_does_not_stop_signing_out(clinic, doctor, visitor):
    (copy := visitor()).cookies.update(doctor.cookies)
    assert doctor.get("/health").status_code == 200
    fill_disk(clinic)
    assert doctor.post("/sign-out").url.path == copy.get("/account").url.path == "/sign-in"
    assert doctor.get("/health").status_code == 503
    clinic.writer.dispose()  # which empties the disk
    assert sign_in(doctor).heading == "Worklist" and doctor.get("/health").status_code == 200


def test_no_long_run_of_accents_is_ever_normalised(doctor, phone, monkeypatch):
    """Python sorts them in quadratic time, and no other request runs meanwhile."""
    runs, normalize = [], unicodedata.normalize

    def watched(form, text):
        runs.extend(map(len, re.findall("[\u0301\u0316]+", text)))
        return normalize(form, text)

    monkeypatch.setattr(unicodedata, "normalize", watched)
    link = link_on(check_in(doctor))
    for pairs in (5_000, 25_000):
        text = "a" + "\u0301\u0316" * pairs
        answers = [
            phone.post("/sign-in", data={"name": text, "password": text}),
            phone.post(link, data={"answer:fumes": text}),
            doctor.post("/patients", data={"number": text, "born": "1968"}),
            doctor.post("/api/assess", json={"fumes": text}),
        ]
        assert {answer.status_code for answer in answers} <= {400, 401}
    assert max(runs, default=0) <= 30


def test_every_address_gives_a_page_on_back_or_reload(app, chief):
    check_in(chief)
    posted = {path for method, path in every_request(app) if method == "POST"}
    pages = {path: chief.get(path) for path in posted if not path.startswith("/api/")}
    assert not [path for path, page in pages.items() if page.status_code == 405]
    assert pages["/patients/1/link"].url.path == "/patients/1"
    assert pages["/patients/search"].url.path == "/patients"
    assert pages["/admin/patients/1/erase"].url.path == "/patients/1"
    assert chief.get("/admin/patients/2/erase").url.path == "/patients"
    assert chief.get("/patients/" + "9" * 5000).status_code == 404


def test_sign_in_leads_on_only_to_our_own_pages(phone):
    for onward, reached in (
        ("/account", "/account"),
        ("//elsewhere", "/patients"),
        ("/\\x", "/patients"),
    ):
        sent = {"name": CLINICIAN, "password": PASSWORD, "next": onward}
        assert (
            phone.post("/sign-in", data=sent, follow_redirects=False).headers["location"] == reached
        )


def test_an_upload_ends_with_its_session(app, doctor):
    results = doctor.post("/vhit", data={"example": "yes"}).url
    assert doctor.get(results).status_code == 200
    doctor.post("/sign-out")
    sign_in(doctor, ADMINISTRATOR)
    assert doctor.get(results).status_code == 404 and not app.state.head_impulses._items


def test_the_log_says_who_saw_and_changed_what_and_nothing_clinical(clinic, doctor, chief):
    sign_in(chief, "a password in the wrong box")
    visit = check_in(doctor, button="Take the history")
    visit.press("None of these", {"answer:fumes": "yes"})
    chief.get("/patients/1")
    shown = Page.open(chief, "/admin/log").text
    for line in (
        "doctor changed the visit A-100",
        "chief saw the patient A-100",
        "an unknown name",
    ):
        assert line in shown
    with clinic.reader.connect() as database:
        stored = str(database.exec_driver_sql("SELECT * FROM log").all())
    assert not re.search("fumes|emergency|A-100|wrong box", stored)


def test_passwords_are_kept_as_argon2id():
    assert accounts.hashed(PASSWORD, CLINICIAN).startswith("$argon2id$v=19$m=65536,t=3")


@pytest.fixture(scope="module")
def tls(tmp_path_factory):
    """The options that give a certificate for localhost, and a client's context that trusts it."""
    folder, authority = tmp_path_factory.mktemp("tls"), trustme.CA()
    issued, context = authority.issue_cert("localhost"), ssl.create_default_context()
    issued.cert_chain_pems[0].write_to_path(folder / "cert.pem")
    issued.private_key_pem.write_to_path(folder / "key.pem")
    authority.configure_trust(context)
    return ["--cert", folder / "cert.pem", "--key", folder / "key.pem"], context


def test_it_serves_over_real_tls(folder, tls):
    options, context = tls
    with (
        serving(folder, "--host", "localhost", *options) as (server, address),
        httpx2.Client(base_url=address, verify=context, trust_env=False, timeout=60) as client,
    ):
        assert address.startswith("https://localhost:")
        sent = {"name": CLINICIAN, "password": PASSWORD}
        cookie = client.post("/sign-in", data=sent, headers={"origin": address}).headers[
            "set-cookie"
        ]
        assert cookie.startswith("__Host-") and "Secure" in cookie and "HttpOnly" in cookie
        assert link_on(check_in(client)).startswith(f"{address}/form/")
        with pytest.raises(httpx2.TransportError):
            client.get(address.replace("https", "http"))
        server.terminate()
        assert not re.search("A-100|/form/", server.stdout.read())
    assert [path.name for path in folder.iterdir()] == ["clinic.sqlite"]


def test_the_network_is_refused_without_sign_in_and_tls(run, folder, tls):
    named, clinic = ["--host", "clinic.example"], ["--clinic", folder]
    for options in (named, named + clinic, named + tls[0], ["--proxy", "127.0.0.1"]):
        assert "needs sign-in and TLS" in run("serve", *options, status=2).output
    for words, options in {
        "together": tls[0][:2],
        "not a certificate and its key": [*tls[0][:3], tls[0][1]],
        "own IP address": ["--proxy", "*"],
        "name that people will type": ["--host", "https://clinic.example", *tls[0]],
    }.items():
        assert words in run("serve", *clinic, *options, status=2).output


def test_only_the_named_proxy_is_believed(clinic):
    site = Site("clinic.example", proxy="127.0.0.1")
    app = server_for(create_app(clinic=clinic, site=site), site).config.loaded_app
    assert site.listens_at == "127.0.0.1" and isinstance(app, ProxyHeadersMiddleware)

    def asked(sender="127.0.0.1", host="clinic.example", scheme="https"):
        client = TestClient(app, base_url=f"http://{host}", client=(sender, 1))
        return client.get("/sign-in", headers={"x-forwarded-proto": scheme})

    assert asked().status_code == 200 and "strict-transport-security" in asked().headers
    assert asked(sender="127.0.0.2").status_code == asked(scheme="http").status_code == 403
    assert asked(host="other.example").status_code == 400
