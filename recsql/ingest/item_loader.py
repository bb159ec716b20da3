"""Reads a file of items into the table `items`."""

import itertools
import os
from collections import Counter
from collections.abc import Collection, Mapping, Sequence
from dataclasses import replace

from recsql.errors import RecsqlError
from recsql.ingest import (
    column_mapping,
    column_names,
    item_columns,
    limits,
    mapping_report,
    sources,
    staging,
)
from recsql.ingest.cells import SourceMetadata
from recsql.ingest.column_mapping import Line, TableLayout
from recsql.ingest.options import ReadOptions
from recsql.ingest.sources import Source
from recsql.messages import format_option, log_info, log_warning
from recsql.storage.database import Database


def load_items(db: Database, source: Source, options: ReadOptions, are_tags: bool = False) -> int:
    """Add and update items, or their tags, and return how many items the source has."""
    name = str(source) if isinstance(source, str | os.PathLike) else "The table"
    parts = sources.list_parts(source, options)
    # A new column's type must hold the values of every part, so it is inferred after the last.
    deferred_names = set[str]() if len(parts) > 1 else None
    item_count = sum(_load_part(db, part, options, are_tags, deferred_names) for part in parts)
    if not item_count:
        raise RecsqlError(f"{name} has a header but no items.")
    if deferred_names:
        item_columns.infer_deferred_types(db, name, sorted(deferred_names), options)
    db.drop_tables("_item_rows")
    return item_count


def _load_part(
    db: Database,
    source: Source,
    options: ReadOptions,
    are_tags: bool,
    deferred_names: set[str] | None,
) -> int:
    metadata = sources.read_source(db, source, options, min_columns=2, index_field="id")
    lines = column_mapping.sample_lines(db, metadata)
    layout = column_mapping.get_layout(
        metadata, lines, None if metadata.header else _find_header(lines, options)
    )
    header = _resolve_column_names(
        metadata, layout, lines, () if are_tags else options.item_columns
    )
    stored_names = {name.lower(): name for name in db.get_item_columns()}
    id_options = ReadOptions() if are_tags else options
    item_column, title_column = _find_id_and_title(
        metadata, replace(layout, header=header), id_options
    )
    tag_columns = column_names.find_matching_columns("tag", header)
    are_tags = are_tags or bool(
        tag_columns and not title_column and header[tag_columns[0] - 1].lower() not in stored_names
    )
    if are_tags and not tag_columns and layout.width != 2:
        raise RecsqlError(f"{metadata.name} needs a header that names its item and tag columns.")
    columns_by_field = (
        {"tag": tag_columns[0] if tag_columns else 3 - item_column}
        if are_tags
        else {"title": title_column}
    )
    mapping_report.log_column_mapping(
        db, metadata, layout, {"item": item_column} | columns_by_field
    )
    _stage_rows(db, metadata, layout, item_column, columns_by_field.get("title"), options.skip_bad)

    if are_tags:
        name = stored_names.get("tags", "tags")
        db.run_script("ingest/item_loader:collect_tags", **columns_by_field, name=name)
        item_columns.store_columns(db, metadata, [name], options)
    else:
        is_title_only = title_column is not None and _is_title_only(
            header[title_column - 1], stored_names
        )
        numbers = _map_columns(header, item_column, title_column, is_title_only, stored_names)
        is_title_explicit = is_title_only or bool(options.title)
        _store_columns(
            db, metadata, numbers, is_title_explicit, stored_names, options, deferred_names
        )
    return int(db.fetch_scalar("SELECT count(DISTINCT item_id) FROM _item_rows"))


def _stage_rows(
    db: Database,
    metadata: SourceMetadata,
    layout: TableLayout,
    item_column: int,
    title_column: int | None,
    skip_bad: bool,
) -> None:
    """Fill `_item_rows` with the rows that are well formed and have an id."""
    counts = db.fetch_row("ingest/item_loader:select_rows", **vars(layout), item=item_column)
    column_count = sum(map(bool, layout.header)) if layout.header else layout.width
    limits.check_density(metadata.name, column_count=column_count, **counts)
    if total_row := db.fetch_row("ingest/item_loader:delete_total_row", title=title_column):
        log_info(f"Left out {metadata.format_location(total_row['line'])}, which is a total.")
    staging.report_problems(db, "_item_rows", metadata, layout, skip_bad)
    staging.delete_problem_rows(db, "_item_rows")
    staging.normalize_whole_ids(db, "_item_rows", "item")


def _store_columns(
    db: Database,
    metadata: SourceMetadata,
    numbers: Mapping[str, int],
    is_title_explicit: bool,
    stored_names: Mapping[str, str],
    options: ReadOptions,
    deferred_names: set[str] | None,
) -> None:
    """Store the columns in `numbers`. With no year column, infer it from the titles' suffixes."""
    lower_names = {name.lower() for name in numbers}
    if lower_names - stored_names.keys():
        limits.check_item_columns(metadata.name, len(lower_names | stored_names.keys()))
    db.run_script(
        "ingest/item_loader:unpivot_values",
        names=[*numbers],
        numbers=[*numbers.values()],
        is_title_inferred=not is_title_explicit,
        has_optional_keys=metadata.has_optional_keys,
    )
    year, inferred_names = stored_names.get("year", "year"), []
    if (
        "year" not in lower_names
        and db.fetch_row("ingest/item_loader:infer_years", name=year)["Count"]
    ):
        inferred_names.append(year)
    loaded_names = [*numbers, *inferred_names]
    added_names = [name for name in loaded_names if name.lower() not in stored_names]
    extends_catalogue = added_names and db.fetch_scalar("SELECT count(*) FROM main.items")
    item_columns.store_columns(db, metadata, loaded_names, options, inferred_names, deferred_names)
    if is_title_explicit:
        db.run_script(
            "ingest/item_loader:mark_titles_explicit",
            title=numbers["title"],
            has_optional_keys=metadata.has_optional_keys,
        )
    if extends_catalogue:
        item_columns.warn_of_new_columns(metadata, added_names, stored_names.values())
    if not db.fetch_scalar("SELECT count(title) FROM main.items"):
        log_warning(
            f"{metadata.name} has no column that is named as a title; "
            f"pass one with {format_option('title')}."
        )


def _find_header(lines: Sequence[Line], options: ReadOptions) -> Line | None:
    """Return the first line with a requested column name or with two known names.

    Failing that, return the first full row if `looks_like_header` accepts it, else None.
    """
    requested_names = {
        column_names.normalize_name(name)
        for name in (options.item_id, options.title)
        if name and not name.isdecimal()
    }
    if requested_header := next(
        (
            line
            for line in lines[:20]
            if requested_names & {*map(column_names.normalize_name, line.cells)}
        ),
        None,
    ):
        return requested_header
    leading_lines = itertools.takewhile(
        lambda line: not any(map(column_mapping.is_number, line.cells)), lines[:20]
    )
    if known_header := next(
        (line for line in leading_lines if sum(map(column_names.is_known_name, line.cells)) >= 2),
        None,
    ):
        return known_header
    for n, line in enumerate(lines):
        if line.filled_count >= 2 and len(line.cells) >= lines[-1].last_filled_column:
            return line if column_mapping.looks_like_header(line, lines[n + 1 :]) else None
    return None


def _resolve_column_names(
    metadata: SourceMetadata,
    layout: TableLayout,
    lines: Sequence[Line],
    requested_names: Sequence[str],
) -> list[str]:
    if len(requested_names) > layout.width:
        raise RecsqlError(
            f"{metadata.name} has {layout.width} columns, but {len(requested_names)} were named."
        )
    default_names = layout.header or ["item_id", *[""] * (layout.width - 1)]
    if not layout.header and layout.width > 1 and "title" not in requested_names:
        default_names[next((n for n in range(1, layout.width) if _is_text_column(lines, n)), 1)] = (
            "title"
        )
    if (
        not layout.header
        and default_names[2:] == [""]
        and any("|" in line.cells[-1] for line in lines)
    ):
        default_names[2] = "genres"  # the layout of MovieLens' movies.dat
    names = [*(name.strip() for name in requested_names), *default_names[len(requested_names) :]]
    # Under a header, an unnamed column is a pandas index or comes from a trailing delimiter.
    return [name or ("" if layout.header else f"column{n}") for n, name in enumerate(names, 1)]


def _is_text_column(lines: Sequence[Line], index: int) -> bool:
    values = [line.cells[index] for line in lines if len(line.cells) > index]
    return 2 * sum(any(map(str.isalpha, value)) for value in values) > len(values)


def _find_id_and_title(
    metadata: SourceMetadata, layout: TableLayout, options: ReadOptions
) -> tuple[int, int | None]:
    """Return the numbers of the id column and of the title column."""
    header = layout.header or []
    title_columns = (
        [column_mapping.find_named_column(metadata, layout, "title", options.title)]
        if options.title
        else column_names.find_matching_columns("title", header)[:1]
    )
    if options.item_id:
        id_columns = [
            column_mapping.find_named_column(metadata, layout, "item_id", options.item_id)
        ]
    else:
        id_columns = column_names.find_matching_columns("id", header) or [
            n for n in title_columns if n == 1
        ]
    if len(id_columns) != 1:
        raise RecsqlError(
            f"{metadata.name}: cannot tell which column is the item id among "
            f"{column_mapping.format_cells(header)}. Name it with {format_option('item_id')}, "
            f"or name all columns with {format_option('item_columns')}."
        )
    return id_columns[0], title_columns[0] if title_columns else None


def _is_title_only(name: str, stored_names: Collection[str]) -> bool:
    """Return False for a column that substitutes for a title, but is also stored under its name."""
    is_stored = column_names.strip_type_suffix(name).lower() in stored_names
    return column_names.normalize_name(name) == "title" or not (
        is_stored or column_names.normalize_name(name).endswith("description")
    )


def _map_columns(
    header: Sequence[str],
    item_column: int,
    title_column: int | None,
    is_title_only: bool,
    stored_names: Mapping[str, str],
) -> dict[str, int]:
    """Map each column of `items` that the source writes to its column number in the source."""
    numbers = {"title": title_column or len(header) + 1}
    used_names = {"item_id", "title"}
    suffixes = Counter[str]()
    for number, source_name in enumerate(header, 1):
        if not source_name or number == item_column or (number == title_column and is_title_only):
            continue
        name = base_name = column_names.strip_type_suffix(source_name)
        while name.lower() in used_names:
            suffixes[base_name.lower()] += 1
            name = f"{base_name}_{suffixes[base_name.lower()] + 1}"
        used_names.add(name.lower())
        numbers[stored_names.get(name.lower(), name)] = number
    return numbers
