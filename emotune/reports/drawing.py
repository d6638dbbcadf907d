"""The Matplotlib style and drawing primitives of the charts. Coordinates are in pixels."""

import unicodedata
from collections.abc import Sequence
from itertools import accumulate

import numpy as np
from matplotlib.axes import Axes
from matplotlib.collections import PolyCollection
from matplotlib.colors import to_rgb
from matplotlib.figure import Figure

TEXT_COLOUR, MUTED_COLOUR, GRID_COLOUR = "#1f2630", "#626c79", "#dde1e6"
STYLE = {
    "svg.fonttype": "none",
    "text.parse_math": False,
    "text.color": TEXT_COLOUR,
    "font.family": "DejaVu Sans",
    "font.size": 13,
    "axes.edgecolor": GRID_COLOUR,
    "axes.labelcolor": MUTED_COLOUR,
    **{f"axes.spines.{side}": False for side in ("top", "right", "left")},
    **{f"{axis}tick.{name}": value for axis in "xy" for name, value in
       (("color", GRID_COLOUR), ("labelcolor", MUTED_COLOUR), ("labelsize", 12))},
    "ytick.major.size": 0,
}  # fmt: skip
CHARACTER_WIDTH = 7  # approximate, in pixels


def get_contrast_colour(colour: str) -> str:
    return TEXT_COLOUR if np.dot(to_rgb(colour), (0.3, 0.59, 0.11)) > 0.52 else "#ffffff"


def create_figure(width: int, height: int) -> tuple[Figure, Axes]:
    figure = Figure((width / 72, height / 72), 72)
    axes = figure.add_axes((0, 0, 1, 1), xlim=(0, width), ylim=(height, 0))
    axes.set_axis_off()
    return figure, axes


def add_rectangles(
    axes: Axes, boxes: Sequence[tuple[float, ...]], colours: list[str], edge_colour: str = "none"
) -> None:
    """Add (x, y, width, height) `boxes` as one artist, which renders much faster than `Axes.bar`."""
    corners = [[(x, y), (x + w, y), (x + w, y + h), (x, y + h)] for x, y, w, h in boxes]
    axes.add_collection(
        PolyCollection(corners, facecolors=colours, edgecolors=edge_colour, clip_on=False), False
    )


def draw_axis_labels(axes: Axes, names: Sequence[str], max_width: float, row_height: int) -> float:
    """Draw `names` as the left axis labels, and return the x coordinate at which the bars start."""
    truncated_names = [truncate_to_width(name, max_width) for name in names]
    right = max(sum(map(_estimate_character_width, name)) for name in truncated_names) + 4
    for index, name in enumerate(truncated_names):
        axes.text(right, (index + 0.5) * row_height, name, ha="right", va="center")
    return right + 10


def truncate_to_width(name: str, max_width: float) -> str:
    """Truncate `name` to `max_width` pixels. Remove the middle, since names often differ only at the end."""
    if sum(map(_estimate_character_width, name)) <= max_width:
        return name
    head_length, tail_length = (
        sum(end < max_width / 2 - 6 for end in accumulate(map(_estimate_character_width, characters)))
        for characters in (name, name[::-1])
    )
    return f"{name[:head_length]}…{name[-tail_length:]}"


def _estimate_character_width(character: str) -> float:
    if unicodedata.east_asian_width(character) in "WF":
        return 2.2 * CHARACTER_WIDTH
    return CHARACTER_WIDTH * (
        1.4 if character.isupper() or character in "mw@%" else 1.1 if character.isdigit() else 1
    )
