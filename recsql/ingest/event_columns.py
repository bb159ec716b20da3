"""Maps the columns of an event log to fields."""

from collections.abc import Sequence
from dataclasses import replace

from recsql.errors import RecsqlError
from recsql.ingest import column_mapping, column_names
from recsql.ingest.cells import SourceMetadata
from recsql.ingest.column_mapping import Line, TableLayout
from recsql.ingest.options import ReadOptions
from recsql.messages import format_option
from recsql.storage.database import Database

FIELDS = ("event", "order", "former_order", "title", "label")

_BINARY_LABELS = {"-1", "0", "1", "-1.0", "0.0", "1.0"}


def find_event_columns(
    db: Database, metadata: SourceMetadata, options: ReadOptions
) -> tuple[TableLayout, dict[str, int | None]]:
    """Return the layout, and the 1-based column number of each field, or None if it has none."""
    lines = column_mapping.sample_lines(db, metadata)
    requested_details = {field: getattr(options, field) for field in ("event", "quantity", "order")}
    requested_columns = {"user": options.user, "item": options.item, "time": options.time}
    layout = column_mapping.detect_layout(metadata, lines, requested_columns | requested_details)
    header = layout.header or []
    if not options.user and not column_names.find_matching_columns("user", header):
        # With no user column, each order is treated as a user.
        requested_columns["user"] = options.order or next(
            map(str, column_names.find_matching_columns("order", header)), None
        )
    columns_by_field = column_mapping.map_fields(metadata, layout, lines, requested_columns)
    for field, name in requested_details.items():
        if name not in (None, "none"):
            columns_by_field[field] = column_mapping.find_named_column(
                metadata, layout, field, name
            )
    for field in (field for field, name in requested_details.items() if name is None):
        columns_by_field[field] = _infer_column(
            metadata, _mask_mapped_columns(layout, columns_by_field), field
        )

    unmapped_header = _mask_mapped_columns(layout, columns_by_field).header or []
    data_lines = [line for line in lines if line.number >= layout.first_line]
    binary_rating_columns = [
        n
        for n in column_names.find_matching_columns("rating", unmapped_header)
        if _are_labels(data_lines, n)
    ]
    columns_by_field["title"] = min(
        column_names.find_matching_columns("logged_title", unmapped_header), default=None
    )
    columns_by_field["label"] = min(
        column_names.find_matching_columns("label", unmapped_header) or binary_rating_columns,
        default=None,
    )
    if columns_by_field["label"] and not _are_labels(
        data_lines, columns_by_field["label"], allow_any_label=True
    ):
        columns_by_field["label"] = None
    if columns_by_field.get("order") == columns_by_field["user"]:
        columns_by_field["order"] = None
    columns_by_field["former_order"] = _find_former_order_column(db, layout, columns_by_field)
    return layout, columns_by_field


def get_column_key(layout: TableLayout, number: int) -> str:
    """Return what identifies a column between loads: its normalised name, or else its number."""
    name = column_names.normalize_name(layout.header[number - 1]) if layout.header else ""
    return name or str(number)


def _find_former_order_column(
    db: Database, layout: TableLayout, columns_by_field: dict[str, int | None]
) -> int | None:
    """Return the unused column from which the latest of the earlier loads took its orders."""
    if not columns_by_field.get("order"):
        return None
    unused_numbers = (n for n in range(1, layout.width + 1) if n not in columns_by_field.values())
    numbers_by_key = {get_column_key(layout, number): number for number in unused_numbers}
    former_keys = db.execute_sql("FROM _recsql_kept.order_columns ORDER BY rowid DESC").fetchall()
    return next((numbers_by_key[key] for (key,) in former_keys if key in numbers_by_key), None)


def _mask_mapped_columns(
    layout: TableLayout, columns_by_field: dict[str, int | None]
) -> TableLayout:
    """Return `layout` with an empty name for each column that is already mapped to a field."""
    numbered = enumerate(layout.header or [], 1)
    return replace(
        layout, header=["" if n in columns_by_field.values() else name for n, name in numbered]
    )


def _infer_column(metadata: SourceMetadata, layout: TableLayout, field: str) -> int | None:
    header = layout.header or []
    candidates = column_names.find_matching_columns(field, header)
    if len(candidates) > 1:
        raise RecsqlError(
            f"{metadata.name}: cannot tell which column is the {field} among "
            f"{column_mapping.format_cells([header[n - 1] for n in candidates])}. "
            f"Name it with {format_option(field)}, or pass {format_option(field, 'none')}."
        )
    return min(candidates, default=None)


def _are_labels(lines: Sequence[Line], column: int, allow_any_label: bool = False) -> bool:
    values = {line.cells[column - 1].lower() for line in lines if len(line.cells) >= column} - {""}
    if allow_any_label:
        boolean_words = {"true", "false", "yes", "no", "y", "n", "t", "f"}
        return bool(values) and all(map(column_mapping.is_number, values - boolean_words))
    return values <= _BINARY_LABELS and bool(values & {"1", "1.0"})
