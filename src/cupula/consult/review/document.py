"""What the review document holds, read from the knowledge files and from a site's changes."""

import re
from collections.abc import Iterator
from typing import Any

from msgspec.structs import replace

from cupula import knowledge
from cupula.consult.local import LocalKnowledge
from cupula.consult.review import tables
from cupula.consult.review.conditions import in_words, term
from cupula.consult.review.layout import Article, Bullet, Chapter, Document
from cupula.consult.review.tables import Table, item, items, point
from cupula.consult.treatment.regimens import Regimen
from cupula.consult.views.text import capital
from cupula.forms.catalogue import DECLARED, ENTRIES, LANGUAGE, QUESTIONS
from cupula.version import VERSION

PREFACE = (
    f"This is what Cupula {VERSION} holds about the care of a dizzy adult. A language model "
    "compiled it, and Cupula’s makers have had no clinician review it. Start with the safety "
    "rules, the diagnoses, the plans and the drugs.",
    "“Confirmed” means that the source, or a published summary of it, was read. “Recalled” is from "
    "memory of the source, and was not checked. “Assumed” is our own judgement, as is anything "
    "with no status.",
    "An answer that is not known is never taken as no: a condition that turns on it stays open. "
    "The exception is “a record of”, which needs a known yes. A ‹term› is defined in the chapter "
    "of terms. A name in [brackets] is the one that a site’s changes use.",
)
PLAIN_FILES = {
    "examination": ("The examination", "The syndromes, and the tests that each calls for."),
    "falls": ("Falls", "Who is graded, the levels, and the steps of each."),
    "manoeuvres": ("Manoeuvres", "Left and right, in {braces}, follow the affected ear."),
    "exercises": ("Exercises", "The programmes for home."),
    "medicines/classes": ("Medicines that cause dizziness", "Their effects, and when to suspect."),
    "audiogram": ("Audiograms", "Levels are in dB HL, and frequencies in Hz."),
    "prognosis": ("The prognosis", "When the model of recovery is used, and when it is withheld."),
    "thresholds": ("Thresholds", "When the consultation acts on a ranking, and stops asking."),
    "overruling": ("Overruling", "When a clinician’s overruling of a warning lapses."),
    "clinic": ("A clinic’s records", "What a return visit starts from, and what is charted."),
    "tools": ("The quick tools", "Their verdicts."),
    "vhit": ("Head impulse tests", "The cut-offs by which a recording is read."),
    "handout": ("The handout", "What every patient may read. The rest stands with each plan."),
}
SHARED = {
    "steps": "Whatever the diagnosis",
    "driving": "Driving",
    "shared": "Steps that plans share",
}
WITH_OWN_CHAPTER = {"safety", "regimens", "plan", "terms", "questions", "history"}
NOT_CLINICAL = {"history_categories"}


def document(site: LocalKnowledge) -> Document:
    chapters = [
        *([_site(site)] if site.folder else []),
        _safety(site),
        Chapter("Diagnoses", "Criteria, and how urgent each cause is.", tuple(_disorders())),
        Chapter("Plans", "What each diagnosis suggests. Its drugs follow.", tuple(_plans(site))),
        _drugs(site),
        _shared(site),
        *_plain_files(),
        _formulary(),
        Chapter("Terms", "The shorthand that conditions use.", tuple(_terms())),
        Chapter("Questions", "The wording behind each label.", tuple(_questions())),
        _ranking(),
    ]
    preface = (*filter(None, [site.statement]), *PREFACE)
    return Document(site.version, site.name, preface, tuple(chapters))


def changes(site: LocalKnowledge) -> tuple[str, ...]:
    """A line for each change that a site has made."""
    settings, ours = site.settings, knowledge.read("regimens")["regimens"]
    lines = [f"Emergency number: {site.emergency_number}"] if site.emergency_number else []
    lines += [f"Service {code}: {name}" for code, name in settings.services.items()]
    for name, rule in settings.rules.items():
        urgency = f" Always {rule.urgency}." if rule.urgency else ""
        lines.append(f"Rule {name}: {rule.instruction}{urgency}")
    for name, change in settings.regimens.items():
        was = f" (Cupula’s: {ours[name].get('dose', 'none')})" if name in ours else ""
        said = (
            f"{tables.label(key).lower()}: {_flat(value)}{was if key == 'dose' else ''}"
            for key, value in change.items()
        )
        lines.append(f"{'Regimen' if name in ours else 'New regimen'} {name}: {'; '.join(said)}")
    lines += [f"New purpose {name}: {_flat(each)}" for name, each in settings.purposes.items()]
    lines += [f"New risk {name}: {_flat(each)}" for name, each in settings.risks.items()]
    if site.folder:
        lines += [f"Translation: {path.name}" for path in sorted(site.folder.glob("*.po"))]
    return tuple(lines)


def _flat(value: object) -> str:
    if isinstance(value, dict):
        return ", ".join(f"{key}: {_flat(each)}" for key, each in value.items())
    return ", ".join(map(_flat, value)) if isinstance(value, list) else str(value)


def _site(site: LocalKnowledge) -> Chapter:
    reviews = [f"{each.by}, on {each.on}: version {each.version}" for each in site.reviews]
    rows = (("Changes", _bullets(changes(site))), ("Reviews", _bullets(reviews)))
    lead = "The chapters that follow include these changes."
    return Chapter("This site’s changes", lead, (Article(site.name, "", rows),))


def _safety(site: LocalKnowledge) -> Chapter:
    book = dict(knowledge.read("safety"))
    rules = []
    for name, rule in book.pop("rules").items():
        if change := site.settings.rules.get(name):
            always = f" It is always {change.urgency}." if change.urgency else ""
            rule = rule | {"at this site": change.instruction + always}
        rules.append(item(name, rule))
    lead = "A rule that holds raises its alarm. One that is open makes the assessment incomplete."
    return Chapter("Safety rules", lead, (*rules, *items(book)))


def _disorders() -> Iterator[Article]:
    for name, disorder in knowledge.read_all("disorders").items():
        listed = item(name, disorder, without=("short", "profiles", "questions", "criteria"))
        criteria = [(c["title"], point("", c["items"])) for c in disorder.get("criteria", ())]
        yield replace(listed, rows=(*listed.rows, *criteria))


def _plans(site: LocalKnowledge) -> Iterator[Article]:
    driving = knowledge.read("plan")["driving"]
    for name, care in knowledge.read_all("care").items():
        plan = care["plan"] | {"driving": driving[care["plan"]["driving"]]["text"]}
        title = knowledge.read(f"disorders/{name}")["title"]
        listed = item("", plan, title, without=("steps", "has_side", "tried"))
        drugs = [r.drug for r in site.formulary.regimens.values() if name in r.diagnoses]
        told = [care["patient"]["explanation"], *care["patient"].get("self_care", ())]
        rows = [_steps(plan["steps"], site)]
        if drugs:
            rows.append(("Drugs", Bullet("; ".join(drugs))))
        yield replace(listed, rows=(*rows, ("The patient reads", _bullets(told)), *listed.rows))


def _steps(steps: Table, site: LocalKnowledge) -> tuple[str, Bullet]:
    return "Steps", Bullet("", tuple(_step(step, site) for step in steps.values()))


def _step(step: Table, site: LocalKnowledge) -> Bullet:
    plan = knowledge.read("plan")
    rest = {key: value for key, value in step.items() if key not in ("text", "uses")}
    text = "; ".join(plan["shared"][name]["text"] for name in step.get("uses", ()))
    if refer := dict(rest.pop("refer", {})):
        code = refer.pop("to")
        to = site.settings.services.get(code, plan["services"][code]["name"])
        text, rest = f"Refer to {to} {refer.pop('when')}", rest | refer
    return _with_details(text or step["text"], rest)


def _with_details(text: str, table: Table) -> Bullet:
    details = (Bullet(f"{name}: {each.text}", each.parts) for name, each in tables.rows(table))
    return Bullet(text, tuple(details))


def _drugs(site: LocalKnowledge) -> Chapter:
    own, ours = site.settings, knowledge.read("regimens")
    regimens = [
        _regimen(name, regimen, ours["regimens"].get(name, {}) | own.regimens.get(name, {}), site)
        for name, regimen in site.formulary.regimens.items()
    ]
    risks = [
        (f"{risk['text']} [{name}]", _risk(risk))
        for name, risk in (ours["risks"] | own.risks).items()
    ]
    lead = (
        "Doses are for adults, and by mouth unless stated. No drug is chosen in advance. The "
        "status is that of the dose: the risks, the follow-up and the evidence are recalled. A "
        "risk that is not known is shown to the clinician, to check."
    )
    shown = Article("How each risk is read from the record", "", tuple(risks), "recalled")
    return Chapter("Drugs", lead, (*regimens, shown))


def _regimen(name: str, regimen: Regimen, written: Table, site: LocalKnowledge) -> Article:
    purpose, titles = site.formulary.purposes[regimen.purpose], QUESTIONS["clinician_diagnosis"]

    def risks(names: tuple[str, ...]) -> list[str]:
        advice = {risk: f". {text}" for risk, text in regimen.instead.items()}
        return [capital(site.formulary.risks[each].text) + advice.get(each, "") for each in names]

    stages = written.get("stage", {})
    diagnoses = [
        [titles.labels[d], stages[d]] if d in stages else titles.labels[d]
        for d in regimen.diagnoses
    ]
    table: dict[str, Any] = {
        "not used here": regimen.unavailable,
        "dose": regimen.dose or "None was checked, so none is shown.",
        "time-critical": purpose.window,
        "purpose": f"[{regimen.purpose}], line {regimen.line}",
        "for": diagnoses,
        "also offered when": written.get("finding"),
        "only after": written.get("after"),
        "withheld with": risks(regimen.withhold),
        "or an allergy to": "; ".join((regimen.medicine, *regimen.cross_reacts)).replace("_", " "),
        "caution with": risks(regimen.caution),
        "if already taken": regimen.if_taken,
        "follow-up": regimen.follow_up,
        "evidence": regimen.evidence,
        "for_patient": regimen.for_patient,
        "source": regimen.citation,
    }
    checked = "dose confirmed, risks recalled" if regimen.seen else "recalled"
    status = "the site’s own" if regimen.set_by else checked
    rows = tables.rows({key: value for key, value in table.items() if value})
    return Article(f"{regimen.drug}. {purpose.title}", name, rows, status)


def _risk(risk: Table) -> Bullet:
    if "when" not in risk:
        return Bullet("Never recorded, so always listed to check.")
    shown = in_words(risk["when"])
    if risk.get("asked", True):
        return shown
    return Bullet(f"never excluded; taken from {shown.text}", shown.parts)


def _shared(site: LocalKnowledge) -> Chapter:
    plan = dict(knowledge.read("plan"))
    steps = [Article(title, "", (_steps(plan.pop(key), site),)) for key, title in SHARED.items()]
    services = tuple(
        (f"[{code}]", Bullet(site.settings.services.get(code, service["name"])))
        for code, service in plan.pop("services").items()
    )
    lead = "Steps that no one diagnosis owns, and where a warning sends the patient."
    return Chapter(
        "Steps and referrals", lead, (*steps, Article("Services", "", services), *items(plan))
    )


def _plain_files() -> Iterator[Chapter]:
    """A file that is added to the knowledge is printed too, under its own name."""
    names = {path.stem for path in knowledge.FOLDER.glob("*.toml")}
    others = sorted(names - WITH_OWN_CHAPTER - NOT_CLINICAL - PLAIN_FILES.keys())
    for name in (*PLAIN_FILES, *others):
        title, lead = PLAIN_FILES.get(name, (tables.label(name), ""))
        yield Chapter(title, lead, tuple(items(knowledge.read(name))))
    scores = (item(name, score) for name, score in knowledge.read_all("scores").items())
    yield Chapter("Scores", "A score never lowers the urgency.", tuple(scores))


def _formulary() -> Chapter:
    formulary = knowledge.read("medicines/formulary")
    groups = []
    for name, group in formulary["groups"].items():
        generics = re.split(r"\s*[;\n]\s*", re.sub(r"\s*\([^)]*\)", "", group["names"]).strip())
        groups.append(item(name, group | {"names": ", ".join(filter(None, generics))}))
    lead = f"{formulary['source']} ({formulary['status']}). Brand names are left out here."
    return Chapter("The classes of each medicine", lead, tuple(groups))


def _terms() -> Iterator[Article]:
    terms = sorted(LANGUAGE.definitions.items())
    yield Article("In alphabetical order", "", tuple((term(n), in_words(str(c))) for n, c in terms))


def _questions() -> Iterator[Article]:
    for group in dict.fromkeys(entry.group for entry in ENTRIES.values()):
        rows = []
        for name in (name for name, entry in ENTRIES.items() if entry.group == group):
            logic = {k: v for k, v in DECLARED[name].items() if k in ("applies", "implied")}
            text = f"{QUESTIONS[name].text} {QUESTIONS[name].help}".strip()
            rows.append((ENTRIES[name].label, _with_details(text, logic)))
        yield Article(tables.label(group), "", tuple(rows))


def _ranking() -> Chapter:
    history = {k: v for k, v in knowledge.read("history").items() if k != "model"}
    disorders = knowledge.read_all("disorders").values()
    profiles = (_figures(each["title"], each["profiles"]) for each in disorders)
    lead = (
        "How common each cause is, and how often its patients give each answer. A figure with no "
        "source is assumed. These order the differential, and never lower the urgency."
    )
    return Chapter("The ranking", lead, (_figures("For all causes", history), *profiles))


def _figures(title: str, table: Table) -> Article:
    rows = ((tables.label(key), Bullet(_cells(value))) for key, value in table.items())
    return Article(title, "", tuple(rows))


def _cells(value: object) -> str:
    if not isinstance(value, dict):
        return str(value).replace("_", " ")
    return "; ".join(
        f"{tables.label(key)} ({_cells(each)})"
        if isinstance(each, dict)
        else f"{tables.label(key)}: {_cells(each)}"
        for key, each in value.items()
    )


def _bullets(lines: Any) -> Bullet:
    return Bullet("" if lines else "None", tuple(map(Bullet, lines)))
