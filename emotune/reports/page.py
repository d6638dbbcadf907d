"""Renders a report as one self-contained HTML page, with no scripts or network requests."""

from collections import Counter
from pathlib import Path, PurePath

from jinja2 import Environment, FileSystemLoader, StrictUndefined
from matplotlib import colormaps
from matplotlib.colors import to_hex

from emotune.data.cells import normalize_cell_text
from emotune.data.emails import extract_newest_message
from emotune.metrics.classification import compute_wilson_interval
from emotune.reports import charts, highlights
from emotune.reports.aggregation import ColumnStatistics, Quote
from emotune.reports.conversations import STAGES
from emotune.reports.drawing import get_contrast_colour
from emotune.reports.formatting import format_count, format_name, format_percent, format_text
from emotune.reports.palette import Band, Palette
from emotune.reports.report import Report

MAX_DISPLAYED_LABELS = 48  # per chart, confusion matrix or list of typical texts


class _ColumnView:
    """The template context for one text column."""

    def __init__(self, report: Report, statistics: ColumnStatistics) -> None:
        self.statistics, self.palette = statistics, Palette(statistics.label_counts)
        self.ranked_labels = statistics.label_counts.most_common()
        self.top_label_counts = Counter(filter(None, statistics.top_labels))
        self.groups = [(grouping, statistics.count_by_group(grouping)) for grouping in report.groups]
        self.periods = report.periods and (report.periods, statistics.count_by_group(report.periods))
        top_label_bands = [
            Band(self.palette.names[label], "", [label]) for label, _ in self.ranked_labels[:5]
        ]
        bands = [*self.palette.polarity_bands.values(), *top_label_bands]
        sentences = [
            highlights.describe_outlier(grouping, group_counts, bands)
            for grouping, group_counts in self.groups
        ]
        if self.periods:
            sentences.append(
                highlights.describe_trend(*self.periods, bands)
                or highlights.describe_outlier(*self.periods, bands)
            )
        self.highlights = list(filter(None, sentences))

    def get_bars(self) -> list[tuple[str, str, int]]:
        names, colours = self.palette.names, self.palette.colours
        return [
            (names[label], colours[label], count)
            for label, count in self.ranked_labels[:MAX_DISPLAYED_LABELS]
        ]


def render_page(report: Report, clean_emails: bool) -> str:
    """Return the HTML. If `clean_emails` is True, raw emails are cleaned as they are for the models."""

    def format_quote(raw_text: str) -> str:
        return format_text(
            (clean_emails and extract_newest_message(normalize_cell_text(raw_text))) or raw_text
        )

    def deduplicate_quotes(quotes: list[Quote]) -> list[Quote]:
        """Drop the quotes that become duplicates after masking and truncation."""
        return list({format_quote(quote.text).casefold(): quote for quote in reversed(quotes)}.values())[::-1]

    unknown_labels = report.scores.unknown_labels if report.scores and report.options.no_text else []
    # A gold cell outside the label set can contain customer text, so `no_text` replaces it.
    placeholders = {
        file_name: f"(unknown label {number})" for number, file_name in enumerate(unknown_labels, 1)
    }

    environment = Environment(
        loader=FileSystemLoader(Path(__file__).with_name("templates")),
        autoescape=True,
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    environment.filters |= {
        "format_text": format_quote,
        "deduplicate_quotes": deduplicate_quotes,
        "format_name": format_name,
        "format_gold_label": lambda label: placeholders.get(label, label),
        "format_percent": format_percent,
        "format_count": format_count,
        "format_number": "{:,}".format,
        "format_score": "{:.3f}".format,
        "flag_small_samples": charts.flag_small_samples,
        "format_cell_style": _format_cell_style,
    }
    environment.globals |= {
        "charts": charts.Charts(),
        "compute_wilson_interval": compute_wilson_interval,
        "show_texts": not report.options.no_text,
        "MIN_SAMPLE_SIZE": charts.MIN_SAMPLE_SIZE,
        "MAX_DISPLAYED_LABELS": MAX_DISPLAYED_LABELS,
        "STAGES": STAGES,
    }
    views = [_ColumnView(report, statistics) for statistics in report.column_statistics]
    file_name = PurePath(report.source.name).name or report.source.name
    return environment.get_template("page.html").render(report=report, views=views, file_name=file_name)


def _format_cell_style(share: float, is_correct: bool) -> str:
    """Return a confusion matrix cell's CSS: blue if `is_correct`, otherwise orange."""
    colour = to_hex(colormaps["Blues" if is_correct else "Oranges"](0.06 + 0.8 * share**0.7))
    return f"background:{colour};color:{get_contrast_colour(colour)}"
