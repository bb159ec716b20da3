"""Validates the rows of sources, and stages them in the temporary table `_staged`."""

import itertools
import operator
import os
from collections.abc import Iterable, Sequence
from dataclasses import astuple, dataclass
from typing import TYPE_CHECKING, TypeAlias

from recsql.errors import RecsqlError
from recsql.ingest import column_mapping, event_columns, mapping_report, objects, problems, sources
from recsql.ingest.cells import CELL_SEPARATOR, MALFORMED_MARKER, SourceMetadata
from recsql.ingest.column_mapping import TableLayout
from recsql.ingest.field_selection import FieldSelection, select_fields
from recsql.ingest.formats import frames
from recsql.ingest.ids import Id, normalize_ids
from recsql.ingest.options import ReadOptions
from recsql.ingest.sources import Source
from recsql.messages import format_count, format_option, log_warning
from recsql.storage.database import Database, Record

if TYPE_CHECKING:
    import pandas as pd

Users: TypeAlias = "Source | Iterable[Id]"


@dataclass(frozen=True)
class SkipCounts:
    """The number of skipped rows for each reason. Each is reported as `skipped_<reason>`."""

    empty: int = 0
    no_user: int = 0
    no_interest: int = 0
    bad: int = 0

    def __add__(self, other: "SkipCounts") -> "SkipCounts":
        return SkipCounts(*map(operator.add, astuple(self), astuple(other)))


@dataclass(frozen=True)
class StagedSource:
    """The source of a request, and the numbers of the columns that are copied to its result."""

    metadata: SourceMetadata
    id_columns: dict[str, int]
    kept_columns: dict[str, int]

    def restore_column_types(
        self, result: "pd.DataFrame", row_indexes: Sequence[int]
    ) -> "pd.DataFrame":
        """Restore the source types of the copied columns, so `result` merges with the source.

        `row_indexes` has the index in the source frame of each row of `result`.
        """
        is_frame = self.metadata.name == frames.FRAME_NAME
        for name, number in (self.id_columns | self.kept_columns).items():
            if self.metadata.frame is not None:
                result[name] = self.metadata.frame.iloc[row_indexes, number - 1].array
            elif is_frame and self.metadata.column_types[number - 1].endswith(("INT", "INTEGER")):
                result[name] = result[name].astype("Int64")
        return result


def stage_ratings(
    db: Database, files: Sequence[Source], options: ReadOptions, scale: Sequence[float] | None
) -> SkipCounts:
    objects.clear_staged(db, options.implicit)
    return append_files(db, files, options, scale, first_source=0)


def append_files(
    db: Database,
    files: Sequence[Source],
    options: ReadOptions,
    scale: Sequence[float] | None,
    first_source: int,
) -> SkipCounts:
    """Add the valid rows of `files` to `_staged`, numbering their parts from `first_source`."""
    noun, scale = ("events", None) if options.implicit else ("ratings", scale)
    skipped, source_indexes = SkipCounts(), itertools.count(first_source)
    for file in files:
        has_rows = False
        for part in sources.list_parts(file, options):
            selection = select_fields(db, part, options, ("user", "item", "rating", "time"))
            metadata, layout = selection.metadata, selection.layout
            columns_by_field = selection.columns_by_field
            if not db.fetch_row("ingest/staging:has_rows", selection=selection.to_sql_struct()):
                continue
            if not has_rows or layout.header is None:
                mapping_report.log_column_mapping(db, metadata, layout, columns_by_field)
                if not (columns_by_field["time"] or options.time or options.wide):
                    mapping_report.warn_of_unused_time_columns(
                        db, metadata, layout, columns_by_field
                    )
            has_rows = True
            skipped += _stage_selection(db, selection, next(source_indexes), scale)
        if not has_rows:
            raise RecsqlError(f"{metadata.name} has a header but no {noun}.")
    if not db.fetch_scalar("SELECT 1 FROM _staged WHERE position >> 48 >= ? LIMIT 1", first_source):
        raise RecsqlError("Every row was skipped, so nothing was loaded.")
    return skipped


def stage_pairs(
    db: Database, source: Source, options: ReadOptions, keep: Sequence[str] = ()
) -> StagedSource:
    """Stage the pairs of `source`, and store the columns `keep` in `_kept_columns`."""
    db.run_script("ingest/staging:create_staged")
    selection = select_fields(
        db, sources.get_single_part(source, options), options, ("user", "item")
    )
    kept = {
        name: column_mapping.find_named_column(selection.metadata, selection.layout, "keep", name)
        for name in keep
    }
    db.run_script("ingest/field_selection:store_kept_columns", numbers=[*kept.values()])
    _stage_selection(db, selection, 0, None)
    id_columns = {
        f"{field}_id": number for field, number in selection.columns_by_field.items() if number
    }
    return StagedSource(selection.metadata, id_columns, kept)


def stage_users(db: Database, users: Users) -> StagedSource:
    """Stage the ids in `users`: a source with a user column, or an iterable of ids."""
    if not isinstance(users, str | os.PathLike) and not frames.is_table(users):
        import pandas as pd

        if isinstance(users, pd.Series):
            users = users.to_frame("user_id")
        elif not isinstance(users, pd.DataFrame):
            users = pd.DataFrame({"user_id": normalize_ids(users)}, dtype="string")
    metadata = sources.read_source(
        db, sources.get_single_part(users, ReadOptions()), ReadOptions(), min_columns=1
    )
    layout, user_column = column_mapping.find_user_column(db, metadata)
    db.run_script("ingest/field_selection:stage_users", **vars(layout), user=user_column)
    report_problems(db, "_staged", metadata, layout, skip_bad=False)
    normalize_whole_ids(db, "_staged", "user")
    return StagedSource(metadata, {"user_id": user_column}, {})


def _stage_selection(
    db: Database, selection: FieldSelection, source_index: int, scale: Sequence[float] | None
) -> SkipCounts:
    """Add the valid rows of `selection` to `_staged`, with `source_index` in their `position`."""
    metadata, options, sql_struct = selection.metadata, selection.options, selection.to_sql_struct()
    has_times = bool(selection.columns_by_field.get("time"))
    time_format = (
        db.fetch_row("ingest/staging:infer_time_format", selection=sql_struct) if has_times else {}
    )
    db.run_script(
        "ingest/staging:insert_rows",
        {"event_columns": ", event, order_id, former_order_id, title" if options.implicit else ""},
        **db.fetch_row("ingest/staging:has_decimal_comma", selection=sql_struct),
        day_first=is_day_first(metadata, time_format, options.dates),
        time_conventions=time_format.get("time_conventions"),
        has_times=bool(time_format),
        are_events=options.implicit,
        selection=sql_struct,
        source_index=source_index,
        scale=scale,
    )
    if order_column := selection.columns_by_field.get("order"):
        key = event_columns.get_column_key(selection.layout, order_column)
        db.execute_sql("INSERT INTO _order_columns VALUES (?)", key)
    if options.wide:
        db.drop_tables("_unpivoted_cells")
    elif options.implicit and len(metadata.part_last_lines) > 1:
        db.run_script(
            "ingest/staging:add_part_numbers",
            last_lines=metadata.part_last_lines,
            source_index=source_index,
        )
    report_problems(
        db, "_staged", metadata, selection.layout, options.skip_bad, scale, options.implicit
    )
    sides = db.fetch_row("ingest/staging:has_decimal_ids", source_index=source_index)
    for side, has_decimal_ids in sides.items():
        if has_decimal_ids:
            normalize_whole_ids(db, "_staged", side, source_index)
    return delete_problem_rows(db, "_staged")


def normalize_whole_ids(db: Database, relation: str, side: str, source_index: int = 0) -> None:
    db.run_script(
        "ingest/staging:normalize_whole_ids",
        {"relation": relation, "side": side},
        source_index=source_index,
    )


def is_day_first(metadata: SourceMetadata, time_format: Record, dates: str | None) -> bool:
    """Return whether dates are day-first: by `dates` if it is given, else by `time_format`."""
    if dates:
        return dates == "dmy"
    if (
        time_format.get("ambiguous_date")
        and time_format["proves_day_first"] == time_format["proves_month_first"]
    ):
        line, value = time_format["ambiguous_date"].values()
        raise RecsqlError(
            f"{metadata.format_location(line)}: the date {value!r} could have its day or its month "
            f"first. Pass {format_option('dates', 'dmy')} or {format_option('dates', 'mdy')}."
        )
    return bool(time_format.get("proves_day_first"))


def report_problems(
    db: Database,
    relation: str,
    metadata: SourceMetadata,
    layout: TableLayout,
    skip_bad: bool,
    scale: Sequence[float] | None = None,
    are_events: bool = False,
) -> None:
    """Raise for the first bad row of `relation`, or log the bad rows if `skip_bad` is set.

    Drops `_rows`, so `_cells` cannot be read afterwards.
    """
    examples = db.fetch_rows("ingest/problems:find_first_bad_rows", {"relation": relation})
    db.drop_tables("_rows")
    for row in examples:
        value = (
            row["value"]
            .lstrip(MALFORMED_MARKER)
            .replace(CELL_SEPARATOR, metadata.separator or ", ")
        )
        problem = problems.describe_problem(
            row["problem"],
            value,
            omit_times_hint=f"pass {format_option('time', 'none')}",
            are_events=are_events,
            scale=scale,
            width=layout.width,
        )
        if not skip_bad:
            raise RecsqlError(f"{metadata.format_location(row['line'])}: {problem}.")
        log_warning(f"Skipped {metadata.format_location(row['line'])}: {problem}.")
    if examples and (remaining_count := examples[0]["bad_row_count"] - len(examples)):
        log_warning(f"Skipped {format_count(remaining_count, 'more bad row')} of {metadata.name}.")


def delete_problem_rows(db: Database, relation: str) -> SkipCounts:
    return SkipCounts(**db.fetch_row("ingest/problems:delete_problem_rows", {"relation": relation}))
