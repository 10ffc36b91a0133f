"""Treating the wrong ear is a hazard, so the sides are checked against anatomy and the sources."""

import math
import re
from collections import Counter
from xml.etree import ElementTree

import pytest

from cupula.consult.treatment.drawing.figure import AFFECTED
from cupula.consult.treatment.drawing.pictures import WIDTH
from cupula.consult.treatment.manoeuvres import MANOEUVRES, Attempt, manoeuvres_for, what_next
from cupula.consult.views.sheets import guide
from cupula.errors import InputError

SIDES = ("left", "right")
SVG = "{http://www.w3.org/2000/svg}"
each_manoeuvre = pytest.mark.parametrize("name", MANOEUVRES)

# The directions in each step for the RIGHT ear, from Bhattacharyya 2017 (Epley, Semont, Lempert),
# doi:10.15441/ceem.15.026 (Gufoni, geotropic) and Kim 2012 (Gufoni, apogeotropic).
PUBLISHED = {
    "epley": ["right", "right", "left", "left floor", ""],
    "semont": ["left", "right ceiling", "left floor", ""],
    "lempert": ["right", "ceiling", "left", "left floor", "right", ""],
    "gufoni_geotropic": ["", "left", "left floor", ""],
    "gufoni_apogeotropic": ["", "right", "left ceiling", ""],
}
# Where gravity must pull in each lying position, in degrees round the affected canal, away from its
# ampulla. The posterior canal runs from below, backwards and outwards, and over the top. The
# horizontal canal runs from in front, outwards, and round the back.
ROUND_THE_CANAL = {
    "epley": [110, 180, 270],
    "semont": [90, 270],
    "lempert": [90, 180, 270, 0, 90],
    "gufoni_geotropic": [270, 315],
    "gufoni_apogeotropic": [90, 135],
}


def directions(step):
    return " ".join(re.findall(r"\b(?:left|right|ceiling|floor)\b", step.text))


def opposite(text):
    swap = {"left": "right", "right": "left", "L": "R", "R": "L"}
    return re.sub(r"\b(left|right|L|R)\b", lambda found: swap[found[0]], text)


@each_manoeuvre
def test_the_words_are_the_published_ones_for_either_ear(name):
    assert list(map(directions, guide(name, "right"))) == PUBLISHED[name]
    assert list(map(directions, guide(name, "left"))) == list(map(opposite, PUBLISHED[name]))
    assert list(map(directions, guide(name, "right", at_home=True))) == PUBLISHED[name]


@each_manoeuvre
@pytest.mark.parametrize("side", SIDES)
def test_gravity_carries_the_crystals_round_the_affected_canal(name, side):
    manoeuvre, angles = MANOEUVRES[name], []
    for step in manoeuvre.steps:
        if step.pose.is_down:
            head = step.pose.for_ear(side).head
            outwards = head.right if side == "right" else -head.right
            start, quarter = head.front, outwards
            if manoeuvre.variant == "posterior":
                start, quarter = -head.top, (outwards - head.front) / math.sqrt(2)
            angles.append(round(math.degrees(math.atan2(-quarter[2], -start[2]))) % 360)
    assert angles == ROUND_THE_CANAL[name]


@each_manoeuvre
def test_no_direction_is_typed_into_a_step(name):
    for step in MANOEUVRES[name].steps:
        typed = f"{step.title} {step.text} {step.at_home} {step.tip}"
        assert not re.search(r"\b(left|right|ceiling|floor)\b", typed, re.IGNORECASE)


def shapes(picture, mirrored):
    """Each shape's look, and the points that it passes through."""
    for shape in ElementTree.fromstring(picture):
        look = dict(shape.attrib)
        if "points" in look:
            points = [tuple(map(float, p.split(","))) for p in look.pop("points").split()]
        elif "cx" in look:
            points = [(float(look.pop("cx")), float(look.pop("cy")))]
        else:
            x, y = float(look.pop("x", 0)), float(look.pop("y", 0))
            points = [(x + float(look.get("width", 0)) / 2, y)]
        xs = [WIDTH - x if mirrored else x for x, _ in points]
        text = opposite(shape.text or "") if mirrored else shape.text or ""
        yield (shape.tag, str(look), text), (min(xs), max(xs), sum(y for _, y in points) / len(xs))


@each_manoeuvre
@pytest.mark.parametrize("at_home", [False, True])
def test_each_left_picture_is_the_mirror_of_the_right(name, at_home):
    steps = (guide(name, side, at_home=at_home) for side in SIDES)
    for left, right in zip(*steps, strict=True):
        mirror, drawn = list(shapes(left.picture, True)), list(shapes(right.picture, False))
        assert Counter(look for look, _ in mirror) == Counter(look for look, _ in drawn)
        for look, place in mirror:
            # The clock's hands are not mirrored, and neither is the time beside them.
            is_clock = place[2] < 40 and (place[0] > WIDTH / 2) == (clock_x(right) > WIDTH / 2)
            assert is_clock or any(
                look == other and math.dist(place, there) < 0.3 for other, there in drawn
            )


def clock_x(step):
    texts = ElementTree.fromstring(step.picture).iter(f"{SVG}text")
    times = (float(text.get("x")) for text in texts if re.fullmatch(r"\d+ (s|min)", text.text))
    return next(times, math.nan)


def badges(step):
    """The letters on the patient's shoulders, each with its place and colour."""
    found = list(ElementTree.fromstring(step.picture))
    return {
        shape.text: (float(shape.get("x")), float(shape.get("y")), found[index - 1].get("fill"))
        for index, shape in enumerate(found)
        if shape.text in ("L", "R")
    }


@pytest.mark.parametrize("side", SIDES)
def test_the_letters_are_the_patients_own_sides(side):
    facing_us = badges(guide("semont", side)[0])
    assert facing_us["R"][0] < facing_us["L"][0]
    for name in MANOEUVRES:
        for step in guide(name, side):
            marks = badges(step)
            assert [letter for letter in marks if marks[letter][2] == AFFECTED] == [side[0].upper()]
            if lying_on := re.search(r"your (left|right) side", step.text):
                lowest = max(marks, key=lambda letter: marks[letter][1])
                assert lowest == lying_on[1][0].upper()


def test_each_variant_has_its_manoeuvres():
    assert manoeuvres_for("posterior", {}) == ("epley", "semont")
    assert manoeuvres_for("geotropic", {}) == ("lempert", "gufoni_geotropic")
    assert manoeuvres_for("apogeotropic", {}) == ("gufoni_apogeotropic",)


@pytest.mark.parametrize(
    ("done", "expected"),
    [
        ([("epley", None)], ("retest", None)),
        ([("epley", "resolved")], ("done", None)),
        ([("epley", "posterior")], ("repeat", "epley")),
        ([("epley", "posterior")] * 2, ("change", "semont")),
        ([("epley", "posterior")] * 3, ("refer", None)),
        ([("epley", "geotropic")], ("change", "lempert")),
        ([("epley", "atypical")], ("refer", None)),
        ([("gufoni_apogeotropic", "geotropic")], ("change", "lempert")),
        ([("gufoni_apogeotropic", "apogeotropic")] * 2, ("repeat", "gufoni_apogeotropic")),
        ([("gufoni_apogeotropic", "geotropic"), ("lempert", "geotropic")], ("repeat", "lempert")),
    ],
)
def test_the_retest_decides_what_follows(done, expected):
    following = what_next([Attempt(name, "left", retest) for name, retest in done], {})
    assert (following.code, following.manoeuvre) == expected
    assert following.side == ("left" if following.manoeuvre else None)


@pytest.mark.parametrize(("name", "side"), [("eply", "left"), ("epley", "both"), ("epley", None)])
def test_a_guide_needs_a_known_manoeuvre_and_one_ear(name, side):
    with pytest.raises(InputError):
        guide(name, side)
