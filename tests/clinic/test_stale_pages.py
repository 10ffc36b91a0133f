"""Two clinicians and their patients press stale pages at random, across restarts and restores.

The test keeps its own account of what each page showed and what the server acknowledged.
"""

from collections import Counter
from copy import deepcopy
from dataclasses import dataclass, field
from itertools import count
from random import Random

import pytest
import sqlalchemy as sa
from starlette.testclient import TestClient

from clinic.steps import ADMINISTRATOR, CLINICIAN, check_in, link_on, sign_in
from cupula.registry import backups
from cupula.registry.database import Clinic
from cupula.registry.tables import Alarm, Visit, VisitEntry
from cupula.web.app import create_app
from web.reader import Page

STAFF = (CLINICIAN, ADMINISTRATOR)
FLAGS = (
    "focal_neurology",
    "syncope_or_chest_pain",
    "severe_head_or_neck_pain",
    "cannot_stand_unaided",
)
STEPS = 190
MUST_HAPPEN = {"alarm", "dealt with", "left unseen", "signed", "refused Papers"}
"""Or the run has proved little."""


@dataclass
class Expected:
    """What must hold of one patient's visit."""

    visit_id: int
    patient_id: int
    link: str
    lines: set = field(default_factory=set)
    pulses: dict = field(default_factory=dict)
    """Those that nobody has knowingly replaced, with who saved each."""
    signed: tuple | None = None
    flags: set = field(default_factory=set)
    may_be_closed: set = field(default_factory=set)
    has_link: bool = True


@dataclass
class Drawn:
    page: Page
    who: str
    number: str
    pulses: set
    alarms: set


class World:
    def __init__(self, folder, seed):
        self.folder, self.random, self.serial = folder, Random(seed), count(1)
        self.expected, self.pages, self.entries, self.done = {}, {}, set(), Counter()
        self.start()

        async def server(*request):
            await self.app(*request)

        names = (*STAFF, "phone")
        self.clients = {name: TestClient(server, base_url="http://127.0.0.1") for name in names}
        self.sign_in()
        self.arrive()
        self.back_up()

    def start(self):
        self.clinic = Clinic(self.folder)
        self.app = create_app(clinic=self.clinic)

    def sign_in(self):
        for name in STAFF:
            sign_in(self.clients[name], name)

    def restart(self):
        self.clinic.close()
        self.start()

    def back_up(self):
        self.backup = self.folder.with_name(f"backup-{next(self.serial)}")
        backups.back_up(self.folder, self.backup, ADMINISTRATOR)
        self.as_backed_up = deepcopy((self.expected, self.entries))

    def restore(self):
        """A patient who is lost with it has a page open, which must reach nobody else."""
        lost = Page.open(self.clients[CLINICIAN], f"/visits/{self.arrive().visit_id}")
        self.folder = self.folder.with_name(f"restored-{next(self.serial)}")
        backups.restore(self.backup, self.folder, ADMINISTRATOR)
        self.restart()
        self.sign_in()
        self.expected, self.entries = deepcopy(self.as_backed_up)
        for expected in self.expected.values():
            expected.has_link = False
        for _ in range(2):
            self.arrive()
        assert lost.submit("None of these").status_code == 404

    def arrive(self):
        number = f"{next(self.serial):03}" * 3
        link = link_on(check_in(self.clients[CLINICIAN], number))
        with self.clinic.reading() as tx:
            visit = tx.db.scalar(sa.select(Visit).order_by(Visit.id.desc()))
            self.expected[number] = Expected(visit.id, visit.patient_id, link)
        self.pages.setdefault("phone", []).append((number, link))
        return self.expected[number]

    def draw(self, kind):
        """Any page of this kind that is still open somewhere, or a fresh one."""
        if self.pages.get(kind) and self.random.random() < 0.5:
            return self.random.choice(self.pages[kind][-3:])
        number, who = self.random.choice(list(self.expected)[-2:]), self.random.choice(STAFF)
        expected, client = self.expected[number], self.clients[who]
        address = {
            "patient": f"/patients/{expected.patient_id}",
            "record": f"/visits/{expected.visit_id}/record",
        }.get(kind, f"/visits/{expected.visit_id}")
        page = Page.open(client, address)
        if kind.istitle():
            if not page.html.xpath("//form[@id='visit']"):
                button = "Reopen" if "Reopen it" in page.text else "Begin an"
                page = page.press(button, {"reason": "More"} if button == "Begin an" else {})
            if kind == "Papers":
                page = page.press("Danger").press("None of these").press("Plan")
                page = page.press("On to the", {"diagnosis": "bppv"})
                if "Choose" in page.text:
                    return self.settle(expected, page)
            else:
                page = page.press(kind)
        with self.clinic.reading() as tx:
            own = tx.db.scalars(sa.select(Alarm).filter_by(patient_id=expected.patient_id))
            alarms = {alarm.id for alarm in own if alarm.is_open and alarm.sign in page.text}
        drawn = Drawn(page, who, number, set(expected.pulses), alarms)
        self.pages.setdefault(kind, []).append(drawn)
        return drawn

    def settle(self, expected, page):
        review, field = page.go("Choose"), "keep:answers:pulse"
        if options := review.html.xpath(f"//input[@name='{field}']"):
            option = self.random.choice(options)
            review.press("Confirm these", {field: option.get("value")})
            chosen = int(option.getparent().text_content().split()[0])
            assert chosen in expected.pulses
            expected.pulses = {chosen: page.html.xpath("//a[@href='/account']")[0].text}
            self.done["settled"] += 1

    def press(self, kind, button, fields=lambda page: {}):
        """The page and what is expected of its patient, if the press was taken."""
        drawn = self.draw(kind)
        if not drawn or not any(button in b.text_content() for b in drawn.page.html.iter("button")):
            return None
        expected = self.expected.get(drawn.number)
        if expected and kind in ("patient", "Papers") and self.random.random() < 0.6:
            for flag in sorted({*FLAGS} - expected.flags)[:1]:  # while they read the page
                self.send_tick(drawn.number, expected.link, flag, True)
        answer = drawn.page.press(button, fields(drawn.page))
        if not expected:
            assert answer.response.status_code == 404
        elif answer.response.status_code == 200:
            return drawn, expected
        else:
            assert answer.response.status_code in (400, 409)
            self.done[f"refused {kind}"] += 1
        return None

    def examine(self):
        pulse = 60 + next(self.serial) % 40
        if any(pulse in each.pulses for each in self.expected.values()):
            return

        def typed(page):
            return {} if page.html.xpath(f"//*[@value='{pulse}']") else {"answer:pulse": str(pulse)}

        if (taken := self.press("Exam", "See the result", typed)) and typed(taken[0].page):
            drawn, expected = taken
            kept = expected.pulses.items()
            expected.pulses = {
                x: who for x, who in kept if x not in drawn.pulses and who != drawn.who
            }
            expected.pulses[pulse] = drawn.who

    def write(self):
        line = f"Line {next(self.serial)}"

        def typed(page):
            return {"comment": f"{page.html.get_element_by_id('visit').fields['comment']}\n{line}"}

        if taken := self.press("Plan", "On to the note", typed):
            taken[1].lines.add(line)

    def tick(self):
        number, link = self.random.choice(self.pages["phone"][-2:])
        self.send_tick(number, link, self.random.choice(FLAGS), self.random.random() < 0.6)

    def send_tick(self, number, link, flag, is_ticked):
        sent = {"page": "ticks:screen", "go": "live", f"answer:{flag}": "yes" if is_ticked else ""}
        before = self.open_alarms()
        answer = self.clients["phone"].post(link, data=sent)
        expected = self.expected.get(number)
        if not (expected and expected.has_link):
            assert answer.status_code == 404 and "has not received" in answer.text
            return
        assert answer.status_code == 200
        if is_ticked and flag not in expected.flags:
            assert expected.patient_id in self.open_alarms().values()
            self.done["alarm"] += self.open_alarms() != before
        expected.flags = expected.flags | {flag} if is_ticked else expected.flags - {flag}

    def deal_with(self):
        if taken := self.press("patient", "dealt with"):
            taken[1].may_be_closed |= taken[0].alarms
            self.done["dealt with"] += 1
            self.done["left unseen"] += taken[1].patient_id in self.open_alarms().values()

    def sign(self):
        revisions = self.revisions()
        if (taken := self.press("Papers", "Sign the")) and self.revisions() > revisions:
            drawn, expected = taken
            assert set(expected.pulses) == drawn.pulses
            assert all(line in drawn.page.text for line in expected.lines)
            expected.may_be_closed |= drawn.alarms
            expected.signed = deepcopy((expected.lines, expected.pulses))
            expected.has_link = False
            self.done["signed"] += 1

    def set_aside(self):
        button = self.random.choice(["Close it", "Drop the"])
        states = self.states()
        if (taken := self.press("record", button)) and self.states() != states:
            drawn, expected = taken
            assert all(line in drawn.page.text for line in expected.lines)
            if expected.signed:
                expected.lines, expected.pulses = deepcopy(expected.signed)
            expected.has_link = False

    def look(self):
        self.draw(self.random.choice(["patient", "record", "Exam", "Plan", "Papers"]))

    def query(self, query):
        with self.clinic.reading() as tx:
            return tx.db.execute(query).all()

    def open_alarms(self):
        return dict(self.query(sa.select(Alarm.id, Alarm.patient_id).filter_by(is_open=True)))

    def revisions(self):
        return self.query(sa.text("SELECT count(*) FROM revisions"))

    def states(self):
        return self.query(sa.select(Visit.id, Visit.state))

    def check(self):
        entries = {str(row) for row in self.query(sa.select(*VisitEntry.__table__.columns))}
        assert entries >= self.entries
        self.entries = entries
        closed = self.query(sa.select(Alarm.patient_id, Alarm.id).filter_by(is_open=False))
        allowed = {(e.patient_id, each) for e in self.expected.values() for each in e.may_be_closed}
        assert {*map(tuple, closed)} <= allowed
        with self.clinic.reading() as tx:
            for number, expected in self.expected.items():
                visit = tx.get(Visit, expected.visit_id)
                ledger, key = visit.ledger, "answers:pulse"
                assert visit.patient.number == number
                assert {*ledger.content.decision.comment.splitlines()} >= expected.lines
                standing = {entry.given[key] for entry in ledger.versions.get(key, ())}
                assert standing >= set(expected.pulses)

    def check_the_worklist(self):
        shown = Page.open(self.clients[CLINICIAN], "/patients").html.get_element_by_id("alarms")
        calling = {
            n for n, e in self.expected.items() if e.patient_id in self.open_alarms().values()
        }
        assert calling == set(shown.xpath(".//strong/text()"))


@pytest.mark.parametrize("seed", [1])
def test_no_warning_is_closed_unseen_and_no_saved_entry_vanishes(folder, quick_hasher, seed):
    world = World(folder, seed)
    weights = {
        world.tick: 18,
        world.examine: 14,
        world.write: 12,
        world.look: 12,
        world.deal_with: 16,
        world.sign: 9,
        world.set_aside: 5,
        world.check_the_worklist: 4,
        world.arrive: 4,
        world.restart: 2,
    }
    try:
        for step in range(1, STEPS):
            if step % 100 in (50, 75):
                world.back_up() if step % 100 == 50 else world.restore()
            world.random.choices(list(weights), list(weights.values()))[0]()
            world.check()
        world.check_the_worklist()
    finally:
        world.clinic.close()
    assert set(+world.done) >= MUST_HAPPEN, world.done
