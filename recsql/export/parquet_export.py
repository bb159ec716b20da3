"""Writes a file's ratings or events, and its models, as Parquet directories."""

from collections.abc import Iterator, Sequence
from pathlib import Path

from recsql.definitions import sql_loader
from recsql.errors import RecsqlError
from recsql.export import parquet_layout
from recsql.inference import bulk_lists, predictions, query_users
from recsql.lifecycle import incremental
from recsql.messages import show_progress
from recsql.models import events
from recsql.registry import settings
from recsql.storage import durability, temp_directories
from recsql.storage.database import Database, Record
from recsql.tracking import build_state

_BATCH_CELLS = 4_000_000


def export_parquet(
    db: Database,
    output_directory: Path,
    only: Sequence[str] = (),
    list_length: int = 10,
    replace: bool = False,
) -> None:
    relations = parquet_layout.resolve_relations(only, settings.read_config(db))
    if {"ratings", "events"} & {*relations}:
        tables = parquet_layout.REMOVAL_TABLES.items()
        relations += [
            name for name, table in tables if db.fetch_scalar(f"SELECT 1 FROM {table} LIMIT 1")
        ]
    predictions.require_ratings(db)
    if incremental.count_pending_edits(db):
        raise RecsqlError("The file has pending edits; run `recsql refresh` first.")
    output_directory = output_directory.resolve()
    _validate_output(output_directory, replace)
    with temp_directories.create_for_file(
        db.file, temp_directories.require_parent_directory(output_directory)
    ) as temp_directory:
        temp_output = Path(temp_directory, "new")
        for relation in relations:
            (temp_output / relation).mkdir(parents=True)
            for part_index, (query, parameters) in enumerate(
                _iterate_part_queries(db, relation, list_length)
            ):
                file = temp_output / relation / f"part-{part_index:05}.parquet"
                db.connection.sql(query, params=parameters).write_parquet(str(file))
        (temp_output / parquet_layout.SUCCESS_MARKER).touch()
        _validate_output(output_directory, replace)  # files may have been added during the export
        if output_directory.exists():
            output_directory.rename(Path(temp_directory, "old"))
        durability.rename_durably(temp_output, output_directory)


def _validate_output(output_directory: Path, replace: bool) -> None:
    def list_directory(relative_path: str) -> list[str]:
        if not output_directory.is_dir():
            return [output_directory.name]
        # A symbolic link gets the suffix of `ls -F`, so that it matches no output name.
        return [
            entry.name + ("@" if entry.is_symlink() else "/" if entry.is_dir() else "")
            for entry in (output_directory / relative_path).iterdir()
        ]

    if output_directory.exists():
        parquet_layout.validate_replaceable(output_directory, list_directory, replace)


def _iterate_part_queries(
    db: Database, relation: str, list_length: int
) -> Iterator[tuple[str, Record]]:
    """Yield a query and its parameters for each part file, small enough for bounded memory."""
    if relation not in sql_loader.read_sections("export/parquet"):
        yield f"FROM {parquet_layout.REMOVAL_TABLES.get(relation, f'main.{relation}')}", {}
        return
    query = sql_loader.read_sql(f"export/parquet:{relation}")
    if relation in ("ratings", "events", *parquet_layout.FITTED_RELATIONS):
        yield query, {}
    elif relation == "recommendations":
        plan = query_users.get_list_plan(db, None)
        ranking = settings.read_raw_settings(db)["ranking"]
        user_history = events.prepare_user_history(db, None, plan)
        bulk_lists.compute_top_n(
            db, "_recsql.user_totals", ranking, user_history=user_history, plan=plan, n=list_length
        )
        yield query, {}
    else:
        item_count = build_state.read_state(db).items
        batch_size = max(_BATCH_CELLS // item_count, 1)
        for start in show_progress(range(0, item_count, batch_size), relation):
            id_range = db.fetch_row(
                "export/parquet:select_item_batch", start=start, batch_size=batch_size
            )
            yield query, id_range if relation == "deviations" else {"n": list_length}
