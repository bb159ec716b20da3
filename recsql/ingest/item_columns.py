"""Converts the values in `_item_values` to their columns' types, and stores them in `items`."""

import difflib
import re
from collections import defaultdict
from collections.abc import Collection, Mapping, Sequence

from recsql.errors import RecsqlError
from recsql.ingest import column_mapping, staging
from recsql.ingest.cells import SourceMetadata
from recsql.ingest.options import ReadOptions
from recsql.messages import format_count, log_warning
from recsql.storage.database import Database, Record, quote_identifier

_SCRIPT = "ingest/item_columns"
_TEXT = "VARCHAR"
_INTEGER_TYPE = re.compile(r"U?(TINY|SMALL|BIG|HUGE)INT|U?INTEGER")
# The first pattern that matches a column's type selects the section of the script that parses it.
_PARSERS = {
    r".*\]": "parse_lists",
    rf"{_INTEGER_TYPE.pattern}|DOUBLE|FLOAT|DECIMAL.*": "parse_numbers",
    r"DATE|TIMESTAMP.*": "parse_dates",
    r".*": "parse_by_cast",
}
_MAX_SUGGESTED_COLUMNS = 10


def store_columns(
    db: Database,
    metadata: SourceMetadata,
    names: Sequence[str],
    options: ReadOptions,
    inferred_names: Collection[str] = (),
    deferred_names: set[str] | None = None,
) -> None:
    """Store the columns `names`, spelt as in `items`, and delete bad rows from `_item_rows`.

    A value of a column in `inferred_names` only replaces NULL, and is never a bad row. If
    `deferred_names` is given, a column with no type yet is stored as text and added to that set.
    """
    stored_types = db.get_item_columns()
    db.run_script(f"{_SCRIPT}:create_parsed_values")
    untyped_names, inexact_names = _profile_columns(db, names, stored_types)
    if deferred_names is not None:
        deferred_names.update(untyped_names)
        untyped_names = []
    types = {name: stored_types.get(name, _TEXT) for name in names if name not in untyped_names}
    _parse_values(db, metadata, types, options, inexact_names)
    summaries = db.fetch_rows(f"{_SCRIPT}:summarize_exceptions", names=[*types])
    if any(column["invalid_value"] for column in summaries):
        _reject_invalid_rows(db, metadata, types, inferred_names, options.skip_bad)
        summaries = db.fetch_rows(f"{_SCRIPT}:summarize_exceptions", names=[*types])
    for column in summaries:
        _warn_of_null_markers(metadata, column)
        if column["needs_widening"]:
            types[column["name"]] = "TIMESTAMP" if types[column["name"]] == "DATE" else "DOUBLE"
    if untyped_names:
        types |= _infer_and_parse(db, metadata, untyped_names, options)
    _rewrite_items(db, stored_types, {name: types[name] for name in names}, inferred_names)


def infer_deferred_types(
    db: Database, name: str, names: Sequence[str], options: ReadOptions
) -> None:
    """Infer the types of the columns that `store_columns` deferred, from all the parts."""
    db.run_script(
        "ingest/item_loader:unpivot_stored_columns",
        {"columns": ", ".join(map(quote_identifier, names))},
        names=names,
    )
    db.run_script(f"{_SCRIPT}:create_parsed_values")
    types = _infer_and_parse(db, SourceMetadata(name, "item"), names, options)
    _rewrite_items(db, db.get_item_columns(), types, ())


def warn_of_new_columns(
    metadata: SourceMetadata, added_names: Sequence[str], stored_names: Collection[str]
) -> None:
    """Log `added_names` with any similar `stored_names`, since a misspelt key adds a column."""
    names_by_lowercase = {name.lower(): name for name in stored_names}
    plural = "s" if len(added_names) > 1 else ""
    formatted_names = column_mapping.format_cells(added_names)
    message = f"Added the column{plural} {formatted_names} to items, from {metadata.name}."
    for name in added_names[:_MAX_SUGGESTED_COLUMNS]:
        matches = difflib.get_close_matches(
            name.lower()[:100], names_by_lowercase, n=1, cutoff=0.75
        )
        for match in matches:
            message += f" {name!r} resembles the existing column {names_by_lowercase[match]!r}."
    log_warning(message)


def _profile_columns(
    db: Database, names: Sequence[str], stored_types: Mapping[str, str]
) -> tuple[list[str], list[str]]:
    """Return the columns whose type is to be inferred, and those that DOUBLE cannot represent."""
    predicates = {}
    for name in names:
        if stored_types.get(name) == _TEXT and name != "title":
            predicates[name] = f"count({quote_identifier(name)}) = 0"
        elif _INTEGER_TYPE.fullmatch(stored_types.get(name, "")):
            predicates[name] = f"bool_or(_is_inexact_as_double({quote_identifier(name)}))"
    results = (
        db.fetch_scalar(f"SELECT [{', '.join(predicates.values())}] FROM main.items")
        if predicates
        else []
    )
    matched_names = {name for name, result in zip(predicates, results, strict=True) if result}
    inexact_names = [name for name in matched_names if stored_types[name] != _TEXT]
    matched_names.difference_update(inexact_names)
    return [
        name for name in names if name in matched_names or name not in stored_types
    ], inexact_names


def _parse_values(
    db: Database,
    metadata: SourceMetadata,
    types: Mapping[str, str],
    options: ReadOptions,
    inexact_names: Sequence[str] = (),
) -> None:
    """Add the values of the columns in `types` to `_parsed_values`, in one statement per type."""
    names_by_type = defaultdict(list)
    for name, column_type in types.items():
        names_by_type[column_type].append(name)
    parsers = {
        column_type: next(
            parser
            for pattern, parser in _PARSERS.items()
            if re.fullmatch(pattern, column_type, re.S)
        )
        for column_type in names_by_type
    }
    date_names = [
        name for name, column_type in types.items() if parsers[column_type] == "parse_dates"
    ]
    day_first_names = (
        _find_day_first_columns(db, metadata, date_names, options) if date_names else []
    )
    for column_type, names in names_by_type.items():
        db.run_script(
            f"{_SCRIPT}:{parsers[column_type]}",
            {"column_type": column_type},
            names=names,
            type_name=column_type,
            is_integer=bool(_INTEGER_TYPE.fullmatch(column_type)),
            inexact_names=inexact_names,
            day_first_names=day_first_names,
        )


def _find_day_first_columns(
    db: Database, metadata: SourceMetadata, names: Sequence[str], options: ReadOptions
) -> Sequence[str]:
    """Return the columns in `names` whose dates have the day first.

    One order of day and month is inferred for all of them, unless their values contain both.
    """
    time_format = db.fetch_row(f"{_SCRIPT}:infer_date_order", names=names)
    if len(names) > 1 and time_format.get("proves_day_first") and time_format["proves_month_first"]:
        halves = names[: len(names) // 2], names[len(names) // 2 :]
        return [
            name for half in halves for name in _find_day_first_columns(db, metadata, half, options)
        ]
    return names if staging.is_day_first(metadata, time_format, options.dates) else []


def _reject_invalid_rows(
    db: Database,
    metadata: SourceMetadata,
    types: Mapping[str, str],
    inferred_names: Collection[str],
    skip_bad: bool,
) -> None:
    examples = db.fetch_rows(f"{_SCRIPT}:find_invalid_rows", inferred_names=[*inferred_names])
    for row in examples:
        problem = (
            f"{metadata.format_location(row['line'])}: the value {row['value'][:100]!r} "
            f"does not fit the column {row['name']!r} of type {types[row['name']]}."
        )
        if not skip_bad:
            raise RecsqlError(f"{problem} Correct it, or change the type with ALTER TABLE items.")
        log_warning(f"Skipped {problem}")
    if examples and (remaining_count := examples[0]["row_count"] - len(examples)):
        log_warning(f"Skipped {format_count(remaining_count, 'more bad row')} of {metadata.name}.")
    db.run_script(f"{_SCRIPT}:delete_invalid_rows")


def _infer_and_parse(
    db: Database, metadata: SourceMetadata, names: Sequence[str], options: ReadOptions
) -> dict[str, str]:
    types = dict.fromkeys(names, _TEXT)
    for column in db.fetch_rows(f"{_SCRIPT}:infer_types", names=names):
        types[column["name"]] = column["column_type"]
        if column["column_type"] == _TEXT and column["outlier"]:
            log_warning(
                f"{metadata.name}: {column['name']!r} stays text, since {column['outlier']!r} "
                "is not clearly a number or a date like the others."
            )
    _parse_values(db, metadata, types, options)
    unparsed_types = {}
    for column in db.fetch_rows(f"{_SCRIPT}:summarize_exceptions", names=names):
        name, value = column["name"], column["invalid_value"]
        if value:
            noun = "number" if types[name] in ("BIGINT", "DOUBLE") else "date"
            log_warning(f"{metadata.name}: {name!r} stays text, since {value!r} is not a {noun}.")
            unparsed_types[name] = _TEXT
        else:
            _warn_of_null_markers(metadata, column)
    if unparsed_types:
        db.run_script(f"{_SCRIPT}:revert_to_text", names=[*unparsed_types])
    return types | unparsed_types


def _warn_of_null_markers(metadata: SourceMetadata, column: Record) -> None:
    if column["marker_count"]:
        log_warning(
            f"{metadata.name}: left {format_count(column['marker_count'], 'cell')} of "
            f"{column['name']!r} empty, such as {column['marker']!r}."
        )


def _rewrite_items(
    db: Database,
    stored_types: Mapping[str, str],
    types: Mapping[str, str],
    inferred_names: Collection[str],
) -> None:
    expressions = {name: f"stored.{quote_identifier(name)}" for name in stored_types}
    expressions["item_id"] = "coalesce(CAST(stored.item_id AS VARCHAR), updates.item_id)"
    for index, (name, column_type) in enumerate(types.items(), 1):
        new_value, old_value = f"updates.parsed[{index}]", expressions.get(name, "NULL")
        if stored_types.get(name) == _TEXT != column_type:
            old_value = "NULL"  # the column was all NULL, or all its values are among the updates
        old_value, typed_value = (
            f"CAST({old_value} AS {column_type})",
            f"CAST(nullif({new_value}, '') AS {column_type})",
        )
        expressions[name] = (
            f"coalesce({old_value}, {typed_value})"
            if name in inferred_names
            else f"CASE WHEN {new_value} IS NULL THEN {old_value} ELSE {typed_value} END"
        )
    select_list = ", ".join(
        f"{value} AS {quote_identifier(name)}" for name, value in expressions.items()
    )
    db.run_script(f"{_SCRIPT}:rewrite_items", {"columns": select_list}, names=[*types])
