"""Plots the results of `evaluate`. matplotlib is an optional dependency."""

from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING

from recsql.errors import RecsqlError, validate_choice
from recsql.messages import format_option
from recsql.storage.database import Record
from recsql.storage.temp_directories import require_parent_directory

if TYPE_CHECKING:
    from matplotlib.axes import Axes

_FORMATS = (".png", ".svg", ".pdf", ".jpg")


def validate_plot_path(path: Path) -> None:
    """Raise if a plot cannot be written to `path`. Call this before the evaluation starts."""
    validate_choice("plot format", path.suffix.lower(), _FORMATS)
    require_parent_directory(path)
    try:
        import matplotlib  # noqa: F401
    except ImportError:
        raise RecsqlError(
            f"{format_option('plot')} needs matplotlib: "
            "run pip install '.[plot]' in recsql's source directory."
        ) from None


def draw_plot(records: Sequence[Record], sweep_name: str | None, n: int, path: Path) -> None:
    from matplotlib.figure import Figure

    labels = {"rmse": "RMSE (lower is better)", "ndcg": f"nDCG@{n} (higher is better)"}
    metric_names = [name for name in labels if any(r[name] is not None for r in records)] or [
        "rmse"
    ]
    height = 4.2 if sweep_name else 1.2 + 0.32 * len(records)
    figure = Figure(figsize=(2 + 4.5 * len(metric_names), height), dpi=120, layout="constrained")
    panels = figure.subplots(1, len(metric_names), sharey=not sweep_name, squeeze=False)[0]
    for axes, metric in zip(panels, metric_names, strict=True):
        axes.set_title(labels[metric])
        axes.spines[["top", "right"]].set_visible(False)
        axes.grid(alpha=0.25)
        if sweep_name:
            _draw_curves(axes, records, sweep_name, metric)
        else:
            _draw_dots(axes, records, metric)
    if sweep_name:
        figure.legend(
            *panels[-1].get_legend_handles_labels(), loc="outside right upper", frameon=False
        )
    figure.savefig(path)


def _format_label(record: Record) -> str:
    return f"{record['method']}, with repeats" if record.get("repeats") else str(record["method"])


def _draw_dots(axes: "Axes", records: Sequence[Record], metric: str) -> None:
    """Draw a dot plot. The errors differ too little for bars, whose axis must start at zero."""
    axes.set_yticks(range(len(records)), [_format_label(record) for record in records])
    axes.set_ylim(len(records) - 0.5, -0.5)
    for row, record in enumerate(records):
        if (value := record[metric]) is not None:
            axes.plot(value, row, "o", color="C0")
            axes.annotate(
                f"{value:.4f}", (value, row), (7, 0), textcoords="offset points", va="center"
            )
    low, high = axes.get_xlim()
    axes.set_xlim(low, high + 0.15 * (high - low))


def _draw_curves(axes: "Axes", records: Sequence[Record], sweep_name: str, metric: str) -> None:
    axes.set_xlabel(sweep_name)
    for colour, method in enumerate(dict.fromkeys(map(_format_label, records))):
        method_records = [record for record in records if _format_label(record) == method]
        metric_values = [float("nan") if r[metric] is None else r[metric] for r in method_records]
        axes.plot(
            [r[sweep_name] for r in method_records],
            metric_values,
            "o-",
            color=f"C{colour}",
            label=method,
        )
