"""Logs the column that was chosen for each field, so that a wrong inference is visible."""

from collections.abc import Mapping

from recsql.ingest import column_mapping
from recsql.ingest.cells import SourceMetadata
from recsql.ingest.column_mapping import Line, TableLayout
from recsql.messages import format_option, log_info, log_warning
from recsql.storage.database import Database


def log_column_mapping(
    db: Database,
    metadata: SourceMetadata,
    layout: TableLayout,
    columns_by_field: Mapping[str, int | None],
) -> None:
    lines, descriptions = _sample_data_lines(db, metadata, layout), []
    for field, number in columns_by_field.items():
        if number:
            value = next(
                (
                    line.cells[number - 1]
                    for line in lines
                    if line.last_filled_column >= number and line.cells[number - 1]
                ),
                "",
            )
            column = _format_column(layout, number)
            descriptions.append(f"{field.replace('_', ' ')} from {column} ({value[:40]!r})")
    encoding = f", in {metadata.encoding}" if metadata.encoding else ""
    header = "" if layout.header else ", with no header"
    log_info(f"{metadata.name}{encoding}{header}: {', '.join(descriptions)}.")


def warn_of_unused_time_columns(
    db: Database,
    metadata: SourceMetadata,
    layout: TableLayout,
    columns_by_field: Mapping[str, int | None],
) -> None:
    lines = _sample_data_lines(db, metadata, layout)
    for number in range(1, layout.width + 1):
        if number not in columns_by_field.values() and column_mapping.is_time_column(lines, number):
            log_warning(
                f"{metadata.name}: {_format_column(layout, number)} seems to hold times, and was "
                "not read. If they are the rows' timestamps, "
                f"pass {format_option('time', str(number))}."
            )


def _sample_data_lines(db: Database, metadata: SourceMetadata, layout: TableLayout) -> list[Line]:
    return [
        line
        for line in column_mapping.sample_lines(db, metadata)
        if line.number >= layout.first_line
    ]


def _format_column(layout: TableLayout, number: int) -> str:
    name = layout.header[number - 1] if layout.header else ""
    return repr(name[:40]) if name else f"column {number}"
