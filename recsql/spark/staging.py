"""Converts a data frame's rows to text, and validates them as `load` does."""

from collections.abc import Sequence

from pyspark.sql import Column, DataFrame, types
from pyspark.sql import functions as f

from recsql.errors import RecsqlError
from recsql.ingest import column_mapping, column_names, problems
from recsql.messages import format_count, log_warning
from recsql.spark.parquet_source import LOCATION_COLUMN, quote_name
from recsql.spark.translator import Translator, format_timestamp_sql

RATING_FIELDS = ("user", "item", "rating", "time")
EVENT_FIELDS = ("user", "item", "time", "quantity", "event", "order", "label")
# The column of validate_rows.sql that each field fills.
_COLUMN_NAMES = {"user": "user_id", "item": "item_id", "quantity": "rating", "order": "order_id"}
_TEXT_COLUMNS = ("rating", "time", "event", "order_id", "label")
_REQUIRED_FIELDS = ("user", "item", "rating")
# The magnitude from which a type cannot hold every integer. See format_id.sql.
_EXACT_LIMITS = {"float": 2**24, "double": 2**53}


def stage_rows(
    translator: Translator,
    frame: DataFrame,
    fields: Sequence[str],
    scale: Sequence[float] | None,
    skip_bad: bool,
) -> DataFrame:
    """Return the valid rows of `frame`. Raises for a bad row, unless `skip_bad` is set."""
    are_events = fields == EVENT_FIELDS
    translator.register_relation("_text_rows", _select_fields(frame, fields))
    low, high = (None, None) if are_events or not scale else scale
    validated = translator.materialize_frame(
        translator.query_script("spark/staging:validate", are_events=are_events, low=low, high=high)
    )
    by_problem = validated.where("problem IS NOT NULL").groupBy("problem").count().collect()
    counts = {row["problem"]: row["count"] for row in by_problem}
    for problem, reason in problems.SKIP_REASONS.items():
        if row_count := counts.pop(problem, 0):
            log_warning(f"Skipped {format_count(row_count, 'row')} {reason}.")
    if counts:
        bad_row = validated.where(validated.problem.isin(*counts)).orderBy("position").head(1)[0]
        clause = problems.describe_problem(
            bad_row.problem,
            bad_row.value,
            omit_times_hint="drop the column",
            are_events=are_events,
            scale=scale,
        )
        message = f"{bad_row.source_name}, row {bad_row.line}: {clause}."
        if not skip_bad:
            raise RecsqlError(message)
        log_warning(
            f"Skipped {format_count(sum(counts.values()), 'bad row')}. The first: {message}"
        )
    return _normalize_whole_ids(validated.where("problem IS NULL"))


def _select_fields(frame: DataFrame, fields: Sequence[str]) -> DataFrame:
    source_columns = [name for name in frame.columns if name != LOCATION_COLUMN]
    if LOCATION_COLUMN in frame.columns:
        source, name, line = (f.col(LOCATION_COLUMN)[key] for key in ("source", "name", "line"))
    else:
        source, name = f.lit(0).cast("bigint"), f.lit("the data frame")
        line = f.monotonically_increasing_id() + 1
    selected = {"source": source, "source_name": name, "line": line}
    selected |= dict.fromkeys(_TEXT_COLUMNS, f.lit(None).cast("string"))
    unused = source_columns.copy()
    for field in fields:
        column_numbers = column_names.find_matching_columns(field, unused)
        if len(column_numbers) > 1 or (not column_numbers and field in _REQUIRED_FIELDS):
            raise RecsqlError(
                f"Cannot tell which column is the {field} among "
                f"{column_mapping.format_cells(source_columns)}; "
                "the standard names are user_id, item_id and rating."
            )
        for column_number in column_numbers:
            column, unused[column_number - 1] = frame.schema[source_columns[column_number - 1]], ""
            text = _convert_time(column) if field == "time" else _convert_to_text(column)
            selected[_COLUMN_NAMES.get(field, field)] = f.coalesce(text, f.lit(""))
    return frame.select(*(column.alias(name) for name, column in selected.items()))


def _convert_to_text(field: types.StructField) -> Column:
    """Return a column as the text that `load` makes of its type, in which 196.0 is 196."""
    column = f.col(quote_name(field.name))
    text = column.cast("string")
    if isinstance(field.dataType, types.BinaryType):
        is_text = f.is_valid_utf8(text) & ~text.rlike(r"^\s*\z|[\p{Cc}&&[^\t\n\r]]")
        is_text |= f.length(column) == 0
        return f.when(is_text, text).otherwise(f.concat(f.lit("0x"), f.lower(f.hex(column))))
    if limit := _EXACT_LIMITS.get(field.dataType.typeName()):
        integer = column.try_cast("bigint")
        return (
            f.when(f.abs(column) >= limit, f.format_string("%.16e", column.cast("double")))
            .when(integer == column, integer.cast("string"))
            .otherwise(text)
        )
    return text


def _convert_time(field: types.StructField) -> Column:
    """Return a time as text that does not depend on the session's time zone."""
    name = quote_name(field.name)
    if isinstance(field.dataType, types.TimestampType):
        return f.expr(format_timestamp_sql(f"unix_micros({name})")).cast("string")
    if isinstance(field.dataType, types.FloatType):
        # DuckDB and Java round such a number to different digits, so it is made a bad row.
        column = f.col(name)
        is_rounded = (f.abs(column) > 2**24) | (column != f.floor(column))
        rounded_text = f.format_string("about %.0f", column)
        return f.when(is_rounded, rounded_text).otherwise(_convert_to_text(field))
    return _convert_to_text(field)


def _normalize_whole_ids(rows: DataFrame) -> DataFrame:
    """Read 196.0 as 196 in a column of nothing but whole numbers, as `load` does."""
    for name in ("user_id", "item_id"):
        if rows.where(~rows[name].rlike(r"^-?(0|[1-9][0-9]*)([.]0+)?$")).isEmpty():
            rows = rows.withColumn(name, f.substring_index(name, ".", 1))
    return rows
