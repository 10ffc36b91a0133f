"""Shapes in a room, seen by a camera and written as SVG. Later shapes cover earlier ones."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from html import escape
from typing import Self

import numpy as np

from cupula.consult.treatment.drawing.pose import ALONG, AWAY, UP, Frame, cross, swung
from cupula.records import Floats

INK, MUTED, WHITE = "#182a2e", "#55666a", "#fff"
OUTLINE = 1.6
Points = Sequence[Floats] | Floats


@dataclass
class Canvas:
    camera: Frame
    """Its front points at the viewer."""
    origin: tuple[float, float]
    """Where the room's origin falls in the picture."""
    scale: float
    shapes: list[str] = field(default_factory=list)

    @classmethod
    def from_the_front(
        cls, around: float, above: float, origin: tuple[float, float], scale: float
    ) -> Self:
        """With the camera moved by those angles to our right, and upwards."""
        return cls(Frame(swung(-AWAY, ALONG, around), UP).nodded(-above), origin, scale)

    def flat(self, points: Points) -> Floats:
        axes = np.array([cross(self.camera.top, self.camera.front), -self.camera.top])
        return np.asarray(self.origin + self.scale * np.asarray(points) @ axes.T)

    def nearness(self, points: Points) -> float:
        return float(np.mean(np.asarray(points) @ self.camera.front))

    def line(self, points: Points, colour: str, width: float, dashed: bool = False) -> None:
        """Its width is in the picture's units."""
        dashes = ' stroke-dasharray="1 6"' if dashed else ""
        self._path(self.flat(points), f'stroke="{colour}" stroke-width="{width:.1f}"{dashes}')

    def patch(self, points: Points, colour: str, edge: str = "none") -> None:
        self._path(self.flat(points), f'fill="{colour}" stroke="{edge}"', closed=True)

    def solid(self, *parts: tuple[Points, float, str], edge: str = INK) -> None:
        """Rounded parts, each with its points, thickness and colour, within one outline."""
        for margin in (2 * OUTLINE, 0):
            for points, thickness, colour in parts:
                paint, closed = edge if margin else colour, len(points) > 2
                stroke = f'stroke="{paint}" stroke-width="{thickness * self.scale + margin:.1f}"'
                fill = f' fill="{paint}"' if closed else ""
                self._path(self.flat(points), stroke + fill, closed)

    def disc(self, centre: Floats, radius: float, colour: str, edge: str = "none") -> None:
        x, y = self.flat(centre)
        self.shapes.append(
            f'<circle cx="{x:.1f}" cy="{y:.1f}" r="{radius * self.scale:.1f}" fill="{colour}" '
            f'stroke="{edge}"/>'
        )

    def arrow(self, points: Points, colour: str, width: float, both_ends: bool = False) -> None:
        path = self.flat(points)
        heads = [_arrowhead(path, width), *([_arrowhead(path[::-1], width)] if both_ends else [])]
        for paint, margin in ((WHITE, 4), (colour, 0)):
            self._path(path, f'stroke="{paint}" stroke-width="{width + margin}"')
            for head in heads:
                self._path(
                    head, f'fill="{paint}" stroke="{paint}" stroke-width="{margin + 1}"', True
                )

    def badge(self, centre: Floats, letter: str, colour: str, radius: float = 11) -> None:
        self.disc(centre, radius / self.scale, colour, edge=WHITE)
        self.text(self.flat(centre), letter, 1.35 * radius, WHITE)

    def panel(self, x: float, top: float, width: float, height: float, colour: str) -> None:
        """A rounded box in the picture, centred on `x`."""
        self.shapes.append(
            f'<rect x="{x - width / 2:.1f}" y="{top}" width="{width}" height="{height}" '
            f'rx="{min(14, height / 2)}" fill="{colour}"/>'
        )

    def text(self, at: Sequence[float] | Floats, words: str, size: float, colour: str) -> None:
        """Centred on a point of the picture."""
        self.shapes.append(
            f'<text x="{at[0]:.1f}" y="{at[1] + 0.36 * size:.1f}" font-size="{size:.1f}" '
            f'fill="{colour}">{escape(words)}</text>'
        )

    def _path(self, flat: Floats, attributes: str, closed: bool = False) -> None:
        points = " ".join(f"{x:.1f},{y:.1f}" for x, y in flat.tolist())
        tag = "polygon" if closed else "polyline"
        self.shapes.append(f'<{tag} points="{points}" {attributes}/>')


def arc(centre: Floats, start: Floats, towards: Floats, first: float, last: float) -> Floats:
    """Points from one angle to another. `start` and `towards` are at right angles."""
    angles = np.radians(np.linspace(first, last, 3 + int(abs(last - first) / 10)))[:, None]
    return np.asarray(centre + np.cos(angles) * start + np.sin(angles) * towards)


def svg(width: int, height: int, label: str, *canvases: Canvas) -> str:
    return (
        f'<svg xmlns="http://www.w3.org/2000/svg" viewBox="0 0 {width} {height}" role="img" '
        f'aria-label="{escape(label)}" fill="none" stroke-width="{OUTLINE}" stroke-linecap="round" '
        'stroke-linejoin="round" font-family="system-ui, sans-serif" font-weight="700" '
        f'text-anchor="middle"><rect width="{width}" height="{height}" rx="12" fill="{WHITE}"/>'
        f"{''.join(shape for canvas in canvases for shape in canvas.shapes)}</svg>"
    )


def _arrowhead(path: Floats, width: float) -> Floats:
    along = (path[-1] - path[-2]) / np.linalg.norm(path[-1] - path[-2])
    across = np.array([-along[1], along[0]])
    end, size = path[-1], 4 + 1.2 * width
    return np.array([end + 1.6 * size * along, end + size * across, end - size * across])
