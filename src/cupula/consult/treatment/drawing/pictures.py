"""A step of a manoeuvre as a picture: the patient on the couch, and a close-up of the head."""

import math
from typing import Literal, NamedTuple

import numpy as np
from msgspec.structs import replace

from cupula.consult.decision import Side
from cupula.consult.translation import Translator
from cupula.consult.treatment.drawing.canvas import INK, MUTED, WHITE, Canvas, arc, svg
from cupula.consult.treatment.drawing.figure import AFFECTED, SHIRT, SHOULDERS, Figure, paint_head
from cupula.consult.treatment.drawing.pose import ALONG, AWAY, SIGNS, UP, Frame, Pose
from cupula.records import Floats

Furniture = Literal["couch", "short_couch", "bed_with_pillow"]

WIDTH, HEIGHT = 480, 400
MOVEMENT, WEDGE, PLAIN_SIDE, PANEL = "#1a62c9", "#fbe3a1", "#3d4f53", "#f1f5f5"
TOP, EDGE, OUTLINE = "#efe9dc", "#d9cfba", "#9a917e"
HALF_WIDTH, PILLOW, ELBOWS = 31, 13, 12


class Move(NamedTuple):
    before: Pose | None
    pose: Pose
    quickly: bool
    seconds: int


def picture(move: Move, furniture: Furniture, around: int, label: str, _: Translator) -> str:
    """`around` is how far the viewer stands towards the patient's feet, in degrees."""
    pose, sign = move.pose, move.pose.sign
    level = 284
    if pose.body == "sitting_along" and pose.turn:
        around, level = 58, 262  # from the side, a head that is turned away would show no face
    room = Canvas.from_the_front(-sign * around, 26, (WIDTH / 2 + sign * around / 3, level), 2.15)
    figure = _placed(pose, furniture)
    start = _placed(move.before, furniture) if move.before else None
    _paint_furniture(room, furniture, sign)
    if start and _swings(start.pose, pose):
        start.paint_ghost(room)
    figure.paint(room, pose.ear)
    for side in SIGNS:
        _paint_side(room, figure.at(15 * SIGNS[side], 0, SHOULDERS - 6), side, pose.ear, _)
    _paint_movement(room, start or _placed(replace(pose, turn=0), furniture), figure)
    if furniture == "short_couch" and pose.nod < 0:
        _paint_tilt(room, figure)
    # The close-up goes over the feet, where nothing happens.
    lying = pose if pose.is_down else move.before
    head_end = round(float(lying.trunk.top @ ALONG)) if lying else sign
    if move.quickly:
        room.text((WIDTH / 2 + head_end * 166, 70), _("Quickly"), 19, MOVEMENT)
    clock = [_clock(WIDTH / 2 + head_end * 166, move.seconds)] if move.seconds else []
    close_up = _close_up(WIDTH / 2 - head_end * 146, pose, _)
    return svg(WIDTH, HEIGHT, label, close_up, room, *clock)


def _placed(pose: Pose, furniture: Furniture) -> Figure:
    on_pillow = furniture == "bed_with_pillow" and pose.is_down
    lift = PILLOW if on_pillow else ELBOWS if pose.roll % 360 == 180 else 0
    return Figure(pose, UP * (17 if pose.roll % 180 else 10), lift)


def _swings(before: Pose, pose: Pose) -> bool:
    return bool(before.trunk.top @ pose.trunk.top < 0.5)


def _paint_furniture(room: Canvas, furniture: Furniture, sign: int) -> None:
    head_end = SHOULDERS + 5 if furniture == "short_couch" else 92
    foot, head = -92 * sign * ALONG, head_end * sign * ALONG
    near, far = -HALF_WIDTH * AWAY, HALF_WIDTH * AWAY
    for corner in (foot + far, foot + near, head + near):
        leg = 0.9 * corner
        room.solid(([leg - 8 * UP, leg - 22 * UP], 4, EDGE), edge=OUTLINE)
    for a, b in ((foot + far, foot + near), (foot + near, head + near)):
        room.patch([a, b, b - 9 * UP, a - 9 * UP], EDGE, OUTLINE)
    room.patch([foot + near, head + near, head + far, foot + far], TOP, OUTLINE)
    if furniture == "bed_with_pillow":
        corners = np.array([(30, -23, 6), (45, -23, 6), (45, 23, 6), (30, 23, 6)]) * (sign, 1, 1)
        room.solid((corners, PILLOW, WHITE), edge=OUTLINE)


def _paint_movement(room: Canvas, start: Figure, end: Figure) -> None:
    old, new = start.pose, end.pose
    if old == new:
        return
    if _swings(old, new):
        right_over = old.is_down and new.is_down
        towards, reach = UP if old.is_down else new.trunk.top, SHOULDERS + 22 - 12 * right_over
        angles = (34, 140) if right_over else (24, 60) if old.is_down else (22, 56)
        path = arc(end.hips, reach * old.trunk.top, reach * towards, *angles)
    else:
        onwards = math.copysign(1, new.sign * (new.roll + new.turn - old.roll - old.turn))
        if old.roll != new.roll:  # over the waist
            over = Frame(UP, new.trunk.top)
            path = arc(end.at(0, 0, 8), 32 * over.front, 32 * onwards * over.right, -60, 70)
        else:  # across the front, and bowed out past the crown so as not to hide the face
            front, right = 24 * new.trunk.front, 24 * onwards * new.trunk.right
            path = arc(end.head, front, right, -50, 50)
            path += np.outer(20 + 7 * np.sin(np.linspace(0, math.pi, len(path))), new.trunk.top)
    room.arrow(path, MOVEMENT, 6)


def _paint_tilt(room: Canvas, figure: Figure) -> None:
    """How far the head hangs, drawn as an angle beneath it."""
    corner, level = figure.at(0, 0, SHOULDERS + 14) - 36 * UP, 30 * figure.trunk.top
    slope = arc(corner, level, 30 * UP, 0, figure.pose.nod)
    room.patch([corner, *slope], WEDGE)
    room.line([corner, corner + level], MUTED, 2, dashed=True)
    room.line([corner, slope[-1]], INK, 3)
    room.text(room.flat(corner + 0.45 * level - 13 * UP), f"{-figure.pose.nod}°", 17, INK)


def _clock(x: float, seconds: int) -> Canvas:
    face = Canvas(Frame(-AWAY, UP), (x - 42, 29), 1)
    face.panel(x, 8, 132, 42, PANEL)
    face.disc(0 * UP, 12, WHITE, INK)
    face.line([7 * UP, 0 * UP, 5 * ALONG - 3 * UP], INK, 2.2)
    time = f"{seconds // 60} min" if seconds % 60 == 0 else f"{seconds} s"
    face.text((x + 16, 29), time, 22, INK)
    return face


def _close_up(x: float, pose: Pose, _: Translator) -> Canvas:
    """The head and shoulders from the top, where the head's turn is seen at its true angle."""
    trunk, centre, turn = pose.trunk, np.zeros(3), pose.sign * pose.turn
    camera = Frame(trunk.top, UP if pose.is_down else -trunk.front)
    view = Canvas(camera, (x, 100), 1.6)
    view.origin = tuple(view.flat(-9 * trunk.front))
    view.panel(x, 8, 172, 166, PANEL)
    view.text((x, 22), _("From the head end") if pose.is_down else _("From above"), 12.5, MUTED)
    if pose.is_down:
        view.panel(x, 160, 156, 8, EDGE)
    if turn:
        view.patch([centre, *arc(centre, 43 * trunk.front, 43 * trunk.right, 0, turn)], WEDGE)
        view.line([centre, 43 * trunk.front], MUTED, 2, dashed=True)
        view.text(view.flat(33 * trunk.turned(turn / 2.1).front), f"{abs(turn)}°", 13.5, INK)
    head, back = trunk.turned(turn), -7 * trunk.front
    view.solid(([back - 22 * trunk.right, back + 22 * trunk.right], 17, SHIRT))
    view.arrow([23 * head.front, 37 * head.front], INK, 3)
    paint_head(view, centre, head.nodded(-14), pose.ear)
    for side, sign in SIGNS.items():
        _paint_side(view, 1.3 * back + sign * 27 * trunk.right, side, pose.ear, _)
    return view


def _paint_side(canvas: Canvas, at: Floats, side: Side, affected: Side, _: Translator) -> None:
    canvas.badge(at, initial(side, _), AFFECTED if side == affected else PLAIN_SIDE, 12)


def initial(side: Side, _: Translator) -> str:
    """The letter that marks a side."""
    return _("L") if side == "left" else _("R")
