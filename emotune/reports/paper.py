"""Writes the results of a reproduction as Markdown, JSON and PNG plots."""

import json
import re
from collections.abc import Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from matplotlib.figure import Figure

from emotune.metrics.intervals import Estimate

MARKDOWN_FILE, JSON_FILE = "results.md", "results.json"
_MARKDOWN_SYNTAX = re.compile(r"[\\`*_\[\]<>|&]")


@dataclass
class ResultTable:
    title: str
    note: str
    header: Sequence[str]
    rows: list[Sequence[object]] = field(default_factory=list)


@dataclass
class Panel:
    """A subplot. Each series has, at each of `ticks`, a measured Estimate, a published float or None."""

    title: str
    ticks: Sequence[object]
    series: dict[str, Sequence[Estimate | float | None]]
    connect_points: bool = True


@dataclass
class Plot:
    name: str
    metric_name: str
    panels: list[Panel]


ResultItem = ResultTable | Plot


def write_results(output_directory: Path, title: str, description: str, items: Sequence[ResultItem]) -> None:
    blocks, tables = [f"# {title}", description], {}
    for item in items:
        if isinstance(item, Plot):
            _draw_plot(item).savefig(output_directory / f"{item.name}.png", dpi=110)
            blocks.append(f"![{item.name}]({item.name}.png)")
        else:
            lines = [item.header, ["---"] * len(item.header), *item.rows]
            markdown_table = "\n".join(f"| {' | '.join(map(_format_cell, cells))} |" for cells in lines)
            blocks += filter(None, [f"## {item.title}", item.note, markdown_table])
            tables[item.title] = [
                dict(zip(item.header, map(_serialize_cell, row), strict=True)) for row in item.rows
            ]
    (output_directory / MARKDOWN_FILE).write_text("\n\n".join(blocks) + "\n", encoding="utf-8")
    (output_directory / JSON_FILE).write_text(json.dumps(tables, indent=1) + "\n", encoding="utf-8")


def _format_cell(cell: object) -> str:
    text = f"{cell:.3f}" if isinstance(cell, float) else "" if cell is None else str(cell)
    return _MARKDOWN_SYNTAX.sub(r"\\\g<0>", " ".join(text.split()))


def _serialize_cell(cell: object) -> object:
    return {"value": cell.value, "low": cell.low, "high": cell.high} if isinstance(cell, Estimate) else cell


def _draw_plot(plot: Plot) -> Figure:
    column_count = min(3, len(plot.panels))
    row_count = -(-len(plot.panels) // column_count)
    figure = Figure((max(4.2 * column_count, 7), 3.4 * row_count), layout="constrained")
    for panel_number, panel in enumerate(plot.panels, 1):
        axes = figure.add_subplot(row_count, column_count, panel_number)
        for series_index, (name, series) in enumerate(panel.series.items()):
            points = [
                (tick_index + 0.12 * (series_index - (len(panel.series) - 1) / 2), point)
                for tick_index, point in enumerate(series)
            ]
            measured = [(x, *point[:3]) for x, point in points if isinstance(point, Estimate)]
            style: dict[str, Any] = {
                "color": f"C{series_index}",
                "label": name,
                "linestyle": "-" if panel.connect_points else "",
            }
            if measured:
                xs, values, *_ = zip(*measured, strict=True)
                error_bars = [
                    [value - low for _, value, low, _ in measured],
                    [high - value for _, value, _, high in measured],
                ]
                axes.errorbar(xs, values, error_bars, marker="o", capsize=3, **style)
            elif published := [(x, point) for x, point in points if point is not None]:
                axes.plot(*zip(*published, strict=True), marker="D", fillstyle="none", **style)
        axes.set_xticks(range(len(panel.ticks)), list(map(str, panel.ticks)), fontsize="small")
        axes.set(ylabel=plot.metric_name, xlim=(-0.5, len(panel.ticks) - 0.5))
        axes.set_title(panel.title, fontsize="medium")
        axes.spines[["top", "right"]].set_visible(False)
    if len(plot.panels[0].series) > 1:
        figure.legend(*figure.axes[0].get_legend_handles_labels(), loc="outside lower center", ncols=4)
    return figure
