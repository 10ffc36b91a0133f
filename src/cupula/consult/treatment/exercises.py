"""The exercise programmes, and a picture of each exercise."""

from typing import Literal

import numpy as np

from cupula import knowledge
from cupula.consult.sources import Sourced
from cupula.consult.treatment.drawing.canvas import INK, MUTED, WHITE, Canvas, arc, svg
from cupula.consult.treatment.drawing.figure import HEAD, Figure
from cupula.consult.treatment.drawing.pictures import EDGE, MOVEMENT, OUTLINE, PANEL, TOP
from cupula.consult.treatment.drawing.pose import ALONG, AWAY, UP, Body, Frame, Pose
from cupula.forms.catalogue import load_file
from cupula.records import Record

WIDTH, HEIGHT, FLOOR = 340, 330, -82


class Scene(Record, frozen=True):
    body: Body
    prop: Literal["card", "screen", "table", "path"] | None = None
    head: Literal["turns", "nods"] | None = None

    def picture(self, label: str) -> str:
        is_seated = self.body in ("holding_card", "sitting_on_edge")
        origin, scale = (170, 305), 2.7
        if is_seated:
            origin, scale = (235, 215), 2.05
        elif self.prop:
            origin, scale = (180, 178), 1.55
        canvas = Canvas.from_the_front(62 if self.prop else 0, 12, origin, scale)
        turn = -35 if self.head == "turns" and self.prop != "card" else 0
        figure = Figure(Pose(self.body, turn=turn), np.zeros(3))
        if self.prop == "table":
            _paint_table(canvas)
        if self.prop == "path":
            _paint_path(canvas)
        if is_seated:
            _paint_chair(canvas)
        figure.paint(canvas)
        if self.prop in ("card", "screen"):
            _paint_target(canvas, figure, self.prop)
        across, reach = canvas.camera.right, HEAD + 9
        if self.head == "turns":
            path = arc(figure.head + (reach - 2) * UP, 7 * UP, reach * across, -55, 55)
            canvas.arrow(path, MOVEMENT, 5, both_ends=True)
        if self.head == "nods":
            path = arc(figure.head, -reach * across, reach * UP, -32, 32)
            canvas.arrow(path, MOVEMENT, 5, both_ends=True)
        insets = [_footprints()] if self.body == "heel_to_toe" else []
        return svg(WIDTH, HEIGHT, label, canvas, *insets)


class Exercise(Record, frozen=True):
    title: str
    text: str
    scene: Scene


class Programme(Sourced, frozen=True):
    title: str
    lead: str
    doses: dict[str, str]
    """By exercise, in order."""
    progress: tuple[str, ...]


DATA = knowledge.read("exercises")
EXERCISES = load_file("exercises", dict[str, Exercise], "exercises")
PROGRAMMES = load_file("exercises", dict[str, Programme], "programmes")
WHEN_TO_STOP: tuple[str, ...] = tuple(DATA["when_to_stop"])


def _paint_target(canvas: Canvas, figure: Figure, prop: str) -> None:
    """A card or screen, turned towards the viewer to show what is on it."""
    centre, across = figure.at(-10, 67, 68), canvas.camera.right
    for side in (-1, 1):
        eye = figure.head + figure.trunk.point(6 * side, HEAD, 3)
        canvas.line([eye, centre], MUTED, 2.5, dashed=True)
    wide, high = (9, 11) if prop == "card" else (17, 14)
    corners = [
        centre + x * wide * across + z * high * UP for x, z in ((-1, -1), (1, -1), (1, 1), (-1, 1))
    ]
    canvas.solid((corners, 2, WHITE))
    if prop == "card":
        canvas.text(canvas.flat(centre), "X", 34, INK)
        return
    for stripe in np.linspace(-0.75, 0.75, 4):
        middle = centre + stripe * wide * across
        canvas.line([middle - (high - 2) * UP, middle + (high - 2) * UP], INK, 10)
    below = centre - (high + 9) * UP
    canvas.arrow([below - 10 * across, below + 10 * across], MOVEMENT, 5, both_ends=True)


def _paint_chair(canvas: Canvas) -> None:
    seat = np.array([(-20, -26, -11), (20, -26, -11), (20, 16, -11), (-20, 16, -11)])
    for corner in seat:
        canvas.solid(([corner, corner - 37 * UP], 4, EDGE), edge=OUTLINE)
    canvas.solid(([*seat[2:], *(seat[:1:-1] + 50 * UP)], 5, TOP), edge=OUTLINE)
    canvas.solid((seat, 5, TOP), edge=OUTLINE)


def _paint_table(canvas: Canvas) -> None:
    corners = np.array([(-72, -40, -6), (-28, -40, -6), (-28, 35, -6), (-72, 35, -6)])
    for corner in corners:
        canvas.solid(([corner, corner + (FLOOR + 6) * UP], 4, EDGE), edge=OUTLINE)
    canvas.solid((corners, 5, TOP), edge=OUTLINE)


def _footprints() -> Canvas:
    """One foot in front of the other, seen from above."""
    floor = Canvas(Frame(UP, AWAY), (290, 240), 2)
    floor.panel(290, 165, 70, 150, PANEL)
    for heel, inwards in ((3 * AWAY, ALONG), (-27 * AWAY, -ALONG)):
        ball = heel + 17 * AWAY + inwards
        sole = [heel + 2 * AWAY, ball]
        floor.solid((sole, 9, WHITE), ([ball - 4 * AWAY, ball + AWAY], 12, WHITE))
    return floor


def _paint_path(canvas: Canvas) -> None:
    corners = np.array([(-26, -85, FLOOR), (26, -85, FLOOR), (26, 75, FLOOR), (-26, 75, FLOOR)])
    canvas.patch(corners, TOP)
    start = FLOOR * UP - 48 * AWAY + 4 * ALONG
    canvas.arrow([start, start - 28 * AWAY], MOVEMENT, 5)
