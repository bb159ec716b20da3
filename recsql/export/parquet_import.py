"""Imports Parquet directories of ratings or events, with their precomputed models."""

import glob
from dataclasses import dataclass
from datetime import UTC, datetime
from pathlib import Path

from recsql.errors import RecsqlError
from recsql.export import parquet_layout
from recsql.lifecycle import rebuild
from recsql.messages import format_option
from recsql.models import deviations, saved_lists, weight_fitting
from recsql.models.base import Model
from recsql.models.deviations import Deviations
from recsql.models.item_weights import ItemWeights
from recsql.operations import bulk_load, feedback_type, load_result, tombstones
from recsql.registry import settings
from recsql.storage import migrations
from recsql.storage.database import Database
from recsql.tracking import build_state


@dataclass
class _ImportedDeviations(Deviations):
    directory: Path
    files: dict[str, str]

    def build_tables(self, db: Database, config: settings.Config) -> None:
        if deviations.has_stored_deviations(build_state.read_state(db)):
            counts = db.fetch_row("export/parquet_import:import_pair_sums", **self.files)
            if counts["card_sum"] != deviations.estimate_pair_counts(db)["co_rating_count"]:
                raise RecsqlError(f"The deviations in {self.directory} do not match its ratings.")


@dataclass
class _ImportedWeights(ItemWeights):
    files: dict[str, str]

    def fit_weights(
        self, db: Database, config: settings.Config, with_hyperparameters: bool
    ) -> None:
        for name in weight_fitting.get_weight_tables(config):
            identifiers = {"weights": name}
            counts = db.fetch_row(
                "export/parquet_import:import_weights", identifiers, files=self.files[name]
            )
            if counts["invalid_count"]:
                raise RecsqlError(f"The directory's {name} do not match its ratings.")
        if with_hyperparameters:
            db.run_script(
                "export/parquet_import:import_hyperparameters", files=self.files["leanings"]
            )


def import_models(db: Database, directory: Path, replace: bool = False) -> load_result.LoadResult:
    """Store the ratings or events in `directory`, and reuse its deviations, weights and lists."""
    if not (directory / parquet_layout.SUCCESS_MARKER).exists() or not (
        (directory / "ratings").is_dir() or (directory / "events").is_dir()
    ):
        raise RecsqlError(
            f"{directory} is not finished output of Spark or of a Parquet export: it needs "
            f"{parquet_layout.SUCCESS_MARKER}, and a ratings or an events directory."
        )
    files = {
        name: f"{glob.escape(str(directory / name))}/*.parquet"
        for name in parquet_layout.OUTPUT_DIRECTORIES
        if (directory / name).is_dir()
    }

    imported: dict[type[Model], Model] = {}
    if "deviations" in files:
        imported[Deviations] = _ImportedDeviations(directory, files)
    if files.keys() >= (parquet_layout.FITTED_RELATIONS if "events" in files else {"item_weights"}):
        imported[ItemWeights] = _ImportedWeights(files)
    models = [imported.get(type(model), model) for model in rebuild.MODELS]

    with db.begin_write_transaction():
        migrations.restore_tables(db)
        for table in () if replace else ("events", "ratings"):
            if db.fetch_scalar(f"SELECT 1 FROM main.{table} LIMIT 1"):
                raise RecsqlError(
                    f"{db.path} already has {table}; "
                    f"add {format_option('replace', True)} to replace them."
                )
        saved_lists.clear_lists(db)
        source = "events" if "events" in files else "ratings"
        feedback_type.change_feedback_type(
            db, "implicit" if source == "events" else "ratings", replace=True
        )
        db.run_script(
            "export/parquet_import:import_source", {"source": f"main.{source}"}, files=files[source]
        )
        removed_count = tombstones.filter_imported_rows(db, f"main.{source}")
        for name, table in parquet_layout.REMOVAL_TABLES.items():
            if name in files:
                db.run_script(
                    "export/parquet_import:import_removals", {"table": table}, files=files[name]
                )
        # If a tombstone removed any row, the imported models include it and must be recomputed.
        rebuild.rebuild_models(db, rebuild.MODELS if removed_count else models)
        if "recommendations" in files:
            db.run_script("export/parquet_import:import_recommendations", **files)
            modified_time = (directory / parquet_layout.SUCCESS_MARKER).stat().st_mtime
            saved_lists.mark_saved(
                db, datetime.fromtimestamp(modified_time, UTC).replace(tzinfo=None)
            )
            if removed_count or db.fetch_scalar(
                "SELECT 1 FROM _recsql_kept.delisted_items LIMIT 1"
            ):
                saved_lists.prune_lists(db)
        bulk_load.retrain_models(db)
    added_count = db.fetch_scalar(f"SELECT count(*) FROM main.{source}")
    return load_result.summarize_load(db, added=added_count, skipped_removed=removed_count)
