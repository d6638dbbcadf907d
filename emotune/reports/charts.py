"""Matplotlib charts as inline SVG with text elements. Each is rendered at desktop and at mobile width."""

import io
import re
import warnings
from collections import Counter
from collections.abc import Callable, Sequence
from itertools import accumulate, count

import numpy as np
from markupsafe import Markup
from matplotlib import style
from matplotlib.figure import Figure
from matplotlib.ticker import PercentFormatter

from emotune.metrics.classification import compute_wilson_interval
from emotune.reports.drawing import (
    CHARACTER_WIDTH,
    GRID_COLOUR,
    MUTED_COLOUR,
    STYLE,
    add_rectangles,
    create_figure,
    draw_axis_labels,
    get_contrast_colour,
    truncate_to_width,
)
from emotune.reports.formatting import format_percent
from emotune.reports.palette import Band
from emotune.reports.scores import CalibrationBin

MIN_SAMPLE_SIZE = 10
_FULL_WIDTH, _HALF_WIDTH, _MOBILE_WIDTH = 880, 420, 326  # pixels, the figures' unit


class Charts:
    """Renders the charts of one page, with SVG element ids that are unique in that page."""

    def __init__(self) -> None:
        self._id_salts = count()

    def render_distribution(self, bars: Sequence[tuple[str, str, int]], total_count: int) -> Markup:
        """Render one horizontal bar for each (name, colour, count) in `bars`."""

        def draw_figure(width: int) -> Figure:
            row_height = 30 if len(bars) <= 12 else 22
            figure, axes = create_figure(width, row_height * len(bars))
            left = draw_axis_labels(axes, [name for name, _, _ in bars], width * 0.36, row_height)
            scale = (width - left - 100) / max(text_count for _, _, text_count in bars)
            for index, (_, _, text_count) in enumerate(bars):
                x, y = left + max(text_count * scale, 1) + 6, (index + 0.5) * row_height
                axes.text(
                    x,
                    y,
                    f"{format_percent(text_count / total_count)} · {text_count:,}",
                    va="center",
                    size=12,
                    color=MUTED_COLOUR,
                )
            boxes = [
                (left, (index + 0.14) * row_height, max(bar[2] * scale, 1), row_height * 0.72)
                for index, bar in enumerate(bars)
            ]
            add_rectangles(axes, boxes, [colour for _, colour, _ in bars])
            return figure

        return self._render_svg(draw_figure, _FULL_WIDTH, "The share of texts with each emotion")

    def render_stacked_bars(
        self, names: Sequence[str], group_counts: Sequence[Counter[str]], bands: list[Band]
    ) -> Markup:
        """Render one stacked bar for each group. At mobile width, the group name is above its bar."""

        def draw_figure(width: int) -> Figure:
            is_name_above = width == _MOBILE_WIDTH
            row_height = 46 if is_name_above else 32
            figure, axes = create_figure(width, row_height * len(names))
            left = 0 if is_name_above else draw_axis_labels(axes, names, width * 0.28, row_height)
            bar_width = width - left - (0 if is_name_above else 80)
            boxes, colours = [], []
            for index, (name, counts) in enumerate(zip(names, group_counts, strict=True)):
                top = index * row_height + (18 if is_name_above else 4)
                text_y = top - 9 if is_name_above else top + 12
                if is_name_above:
                    axes.text(0, text_y, truncate_to_width(name, width - 90), va="center")
                axes.text(
                    width,
                    text_y,
                    f"n = {counts.total():,}",
                    ha="right",
                    va="center",
                    size=12,
                    color=MUTED_COLOUR,
                )
                shares = [band.count_labels(counts) / max(1, counts.total()) for band in bands]
                for band, share, end in zip(bands, shares, accumulate(shares), strict=True):
                    if share:
                        boxes.append((left + (end - share) * bar_width, top, share * bar_width, 24))
                        colours.append(band.colour)
                    if share * bar_width > (38 if share == 1 else 30):
                        x, text_colour = (
                            left + (end - share / 2) * bar_width,
                            get_contrast_colour(band.colour),
                        )
                        axes.text(
                            x,
                            top + 12.5,
                            format_percent(share),
                            ha="center",
                            va="center",
                            size=11,
                            color=text_colour,
                        )
            add_rectangles(axes, boxes, colours, "white")
            return figure

        return self._render_svg(draw_figure, _FULL_WIDTH, "The mix of emotions in each group")

    def render_timeline(
        self, names: Sequence[str], group_counts: Sequence[Counter[str]], bands: list[Band]
    ) -> Markup:
        """Render one stacked bar for each period, below a bar chart of the text counts."""
        text_counts = np.array([counts.total() for counts in group_counts])
        shares = np.array(
            [[band.count_labels(counts) for counts in group_counts] for band in bands]
        ) / text_counts.clip(1)

        def draw_figure(width: int) -> Figure:
            height = 290 if width == _MOBILE_WIDTH else 330
            figure = Figure((width / 72, height / 72), 72)
            margins = {"left": 52 / width, "right": 1, "top": 1 - 18 / height, "bottom": 26 / height}
            volume_axes, axes = figure.subplots(
                2, height_ratios=(1, 5), gridspec_kw={**margins, "hspace": 0.14}
            )
            add_rectangles(
                volume_axes,
                [(index + 0.06, 0, 0.88, size) for index, size in enumerate(text_counts.tolist())],
                ["#c3c9d1"],
            )
            volume_axes.set(xlim=(0, len(names)), ylim=(0, max(1, int(text_counts.max()))), xticks=[])
            volume_axes.set_yticks([0.5 * max(1, int(text_counts.max()))], ["texts"])
            peak_index = int(text_counts.argmax())
            alignment = "left" if peak_index < 2 else "right" if peak_index > len(names) - 3 else "center"
            x = peak_index + {"left": 0.06, "center": 0.5, "right": 0.94}[alignment]
            volume_axes.text(
                x,
                text_counts[peak_index],
                f"{text_counts[peak_index]:,}",
                ha=alignment,
                va="bottom",
                size=12,
                color=MUTED_COLOUR,
            )
            bottoms, (band_indexes, period_indexes) = shares.cumsum(axis=0) - shares, shares.nonzero()
            boxes = [
                (index + 0.06, bottoms[band_index, index], 0.88, shares[band_index, index])
                for band_index, index in zip(band_indexes, period_indexes, strict=True)
            ]
            alpha_suffixes = ["70" if is_small else "" for is_small in flag_small_samples(group_counts)]
            add_rectangles(
                axes,
                boxes,
                [
                    bands[band_index].colour + alpha_suffixes[index]
                    for band_index, index in zip(band_indexes, period_indexes, strict=True)
                ],
            )
            axes.set(xlim=(0, len(names)), ylim=(0, 1), yticks=[0, 0.25, 0.5, 0.75, 1])
            axes.yaxis.set_major_formatter(PercentFormatter(1))
            label_width, period_width = (
                max(map(len, names)) * CHARACTER_WIDTH + 10,
                (width - 52) / len(names),
            )
            ticks = [
                index
                for index in range(0, len(names), int(label_width // period_width) + 1)
                if (len(names) - index - 0.5) * period_width > label_width / 2 - 8
            ]
            axes.set_xticks([index + 0.5 for index in ticks], [names[index] for index in ticks])
            return figure

        return self._render_svg(draw_figure, _FULL_WIDTH, "The mix of emotions over time")

    def render_calibration(self, bins: Sequence[CalibrationBin]) -> Markup:
        def draw_figure(width: int) -> Figure:
            figure = Figure((width / 72, 320 / 72), 72)
            axes = figure.add_axes((62 / width, 0.15, 1 - 82 / width, 0.82))
            axes.plot([0, 1], [0, 1], color=MUTED_COLOUR, linestyle="--", linewidth=1)
            confidences, accuracies = (
                [bin_.confidence for bin_ in bins],
                [bin_.correct_count / bin_.row_count for bin_ in bins],
            )
            low, high = zip(
                *(compute_wilson_interval(bin_.correct_count, bin_.row_count) for bin_ in bins), strict=True
            )
            axes.vlines(confidences, low, high, color="#b4cdee", linewidth=4)
            axes.plot(confidences, accuracies, "o-", color="#244478", markersize=7, clip_on=False)
            axes.set(xlim=(0, 1), ylim=(0, 1), xlabel="confidence", ylabel="answers that were right")
            axes.grid(color=GRID_COLOUR, linewidth=0.6)
            axes.set_axisbelow(True)
            for axis in (axes.xaxis, axes.yaxis):
                axis.set_major_formatter(PercentFormatter(1))
            return figure

        return self._render_svg(draw_figure, _HALF_WIDTH, "How often answers of each confidence were right")

    def _render_svg(self, draw_figure: Callable[[int], Figure], desktop_width: int, title: str) -> Markup:
        svg_elements = []
        for css_class, width in (("wide", desktop_width), ("narrow", _MOBILE_WIDTH)):
            salt = {"svg.hashsalt": str(next(self._id_salts))}
            with style.context(["default", STYLE, salt]), warnings.catch_warnings(), io.StringIO() as buffer:
                # The browser renders the glyphs, so Matplotlib's font need not contain them.
                warnings.filterwarnings("ignore", "Glyph|Matplotlib currently")
                figure = draw_figure(width)
                metadata = dict.fromkeys(("Date", "Creator", "Format", "Type"))
                figure.savefig(buffer, format="svg", transparent=True, metadata=metadata)
                svg_body = re.sub(r'<g id="[^"]*"', "<g", buffer.getvalue().partition("</defs>")[2])
            view_box = f"0 0 {width} {figure.bbox.height:.0f}"
            svg_elements.append(
                f'<svg class="{css_class}" viewBox="{view_box}" role="img" aria-label="{title}">{svg_body}'
            )
        return Markup(re.sub(r"\s*\n\s*", " ", "".join(svg_elements)))


def flag_small_samples(group_counts: Sequence[Counter[str]]) -> list[bool]:
    """Flag the periods whose sample is too small to compare with the others. Their bars are translucent."""
    max_count = max(counts.total() for counts in group_counts)
    return [
        0 < counts.total() < MIN_SAMPLE_SIZE and max_count >= 3 * MIN_SAMPLE_SIZE for counts in group_counts
    ]
