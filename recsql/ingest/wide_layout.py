"""Unpivots a wide-format source, which has one row for each user and one column for each item."""

import re
from collections.abc import Sequence
from dataclasses import replace

from recsql.errors import RecsqlError
from recsql.ingest import column_mapping, column_names
from recsql.ingest.cells import SourceMetadata
from recsql.ingest.column_mapping import Line, TableLayout, is_number
from recsql.ingest.options import NO_TIME_COLUMN, ReadOptions
from recsql.messages import format_option
from recsql.storage.database import Database

# Google Forms names a grid's row `Question [Item]`. The lookahead prevents quadratic backtracking.
_GRID_QUESTION = re.compile(r"(?=.*\]\Z)(.+) \[(.+)\]")


def unpivot_wide_source(
    db: Database, metadata: SourceMetadata, options: ReadOptions
) -> tuple[TableLayout, dict[str, int | None]]:
    """Fill `_unpivoted_cells`. Returns the layout, and the numbers of the user and time columns."""
    lines = column_mapping.sample_lines(db, metadata)
    width = max((line.last_filled_column for line in lines), default=0)
    # A title line has one or two cells. The header has all, except perhaps the first.
    header_line = next(
        (line for line in lines if line.last_filled_column > 1 and 2 * line.filled_count >= width),
        None,
    )
    layout = column_mapping.get_layout(metadata, lines, header_line)
    if layout.header is None:
        raise RecsqlError(f"{metadata.name} needs a header that names its items.")
    header, data_lines = layout.header, [line for line in lines if line.number >= layout.first_line]

    if options.time and options.time not in NO_TIME_COLUMN:
        time_column: int | None = column_mapping.find_named_column(
            metadata, layout, "time", options.time
        )
    else:
        time_column = next(
            (
                n
                for n in column_names.find_matching_columns("time", header)
                if column_mapping.is_time_column(data_lines, n)
            ),
            None,
        )
    user_candidates = column_names.find_matching_columns("user", header)
    user_column = (
        column_mapping.find_named_column(metadata, layout, "user", options.user)
        if options.user
        else min(user_candidates, default=1)
    )
    if header_line and not metadata.header and _is_rating_row(header, user_column, data_lines):
        raise RecsqlError(
            f"{metadata.format_location(header_line.number)}: "
            f"{column_mapping.format_cells(header)} look like ratings, but the first row of a "
            "wide-format source must name its items. Add a header row."
        )
    items = _get_item_names(metadata, header, is_form=time_column is not None)
    selected_time_column = None if options.time in NO_TIME_COLUMN else time_column
    db.run_script(
        "ingest/field_selection:define_wide_fields",
        **vars(replace(layout, header=items)),
        user=user_column,
        time=selected_time_column,
        excluded_column=time_column,
        implicit=options.implicit,
    )
    if duplicate := db.fetch_row("ingest/field_selection:find_duplicate_user"):
        raise RecsqlError(
            f"{metadata.name} has the user {duplicate['user_id']!r} on {metadata.row_noun}s "
            f"{duplicate['first_line']} and {duplicate['last_line']}. A wide-format source has one "
            f"row for each user; pass the user column with {format_option('user')}."
        )
    return layout, {"user": user_column, "time": selected_time_column}


def _is_rating_row(header: Sequence[str], user_column: int, data_lines: Sequence[Line]) -> bool:
    user_name = header[user_column - 1]
    item_cells = [cell for n, cell in enumerate(header, 1) if n != user_column]
    if (
        not user_name
        or column_names.is_known_name(user_name)
        or not all(is_number(c) for c in item_cells if c not in ("", "?"))
    ):
        return False
    rating_cells = {
        cell for line in data_lines for n, cell in enumerate(line.cells, 1) if n != user_column
    }
    max_rating = max((float(cell) for cell in rating_cells if cell.isdecimal()), default=0)
    return (
        is_number(user_name)
        or not all(cell.isdecimal() for cell in item_cells)
        or all(float(cell) <= max(max_rating, 5) for cell in item_cells)
    )


def _get_item_names(metadata: SourceMetadata, header: Sequence[str], is_form: bool) -> list[str]:
    grid_matches = (
        [match for match in map(_GRID_QUESTION.fullmatch, header) if match] if is_form else []
    )
    items_by_column = (
        {match[0]: match[2] for match in grid_matches}
        if len({match[1] for match in grid_matches}) == 1
        else {}
    )
    items, seen = [items_by_column.get(name, name) for name in header], set[str]()
    for item in filter(None, items):
        if item in seen:
            raise RecsqlError(f"{metadata.name} has two columns for the item {item!r}.")
        seen.add(item)
    return items
