"""Reads a source, and selects the cells that hold the user, item, rating and time fields."""

from collections.abc import Sequence
from dataclasses import dataclass

from recsql.ingest import column_mapping, event_columns, sources, wide_layout
from recsql.ingest.cells import SourceMetadata
from recsql.ingest.column_mapping import TableLayout
from recsql.ingest.options import ReadOptions
from recsql.ingest.sources import Source
from recsql.storage.database import Database, Record


@dataclass(frozen=True)
class FieldSelection:
    """A source that is in `_cells`, and the 1-based column number of each field."""

    metadata: SourceMetadata
    layout: TableLayout
    columns_by_field: dict[str, int | None]
    options: ReadOptions

    def to_sql_struct(self) -> Record:
        """Return the argument of `_selected_fields`. A field with no column has the number 0."""
        layout = self.layout
        numbers = {field: number or 0 for field, number in self.columns_by_field.items()}
        user, item = numbers["user"], numbers.get("item", 0)
        return {
            "first_line": layout.first_line,
            "min_width": layout.min_width,
            "width": layout.width,
            "user": user,
            "item": item,
            "rating": numbers.get("rating", numbers.get("quantity", 0)),
            "time": numbers.get("time", 0),
            **{field: numbers.get(field, 0) for field in event_columns.FIELDS},
            "user_name": layout.header[user - 1] if layout.header else None,
            "item_name": layout.header[item - 1] if layout.header else None,
            "unrated_values": self.options.unrated_values or None,
        }


def select_fields(
    db: Database, source: Source, options: ReadOptions, fields: Sequence[str]
) -> FieldSelection:
    """Read `source`, and define the macro `_selected_fields` over the columns of `fields`."""
    min_columns = 3 if "rating" in fields and not (options.wide or options.implicit) else 2
    index_field = "user" if options.wide and not options.user else None
    metadata = sources.read_source(db, source, options, min_columns, index_field)
    if options.wide:
        layout, columns_by_field = wide_layout.unpivot_wide_source(db, metadata, options)
    else:
        db.run_script("ingest/field_selection:define_long_fields")
        if options.implicit:
            layout, columns_by_field = event_columns.find_event_columns(db, metadata, options)
        else:
            layout, columns_by_field = column_mapping.find_columns(
                db, metadata, {field: getattr(options, field) for field in fields}
            )
    db.run_script("ingest/field_selection:define_selected_fields")
    return FieldSelection(metadata, layout, columns_by_field, options)
