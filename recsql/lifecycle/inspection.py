"""Reports a file's status, and compares its stored models with a recomputation."""

from recsql.lifecycle import incremental
from recsql.lifecycle.rebuild import MODELS
from recsql.models.base import Comparison
from recsql.registry import settings
from recsql.results import Rows
from recsql.storage.database import Database
from recsql.tracking import build_state


def check_models(db: Database) -> Rows:
    """Return a row for each stored table that differs from its recomputation."""
    config = settings.read_config(db)
    comparisons = (comparison for model in MODELS for comparison in model.check_tables(db, config))
    return Rows(
        Comparison._fields, [comparison for comparison in comparisons if comparison.differences]
    )


def get_status(db: Database) -> Rows:
    """Return one row with the counts, the scale, each model's status and the settings."""
    model_state, edit_count = build_state.read_state(db), incremental.count_pending_edits(db)
    record = {
        "users": model_state.users,
        "items": model_state.items,
        "ratings": model_state.ratings,
        "catalogue": db.fetch_scalar("SELECT count(*) FROM main.items"),
        "scale_low": model_state.low,
        "scale_high": model_state.high,
    }
    for model in MODELS:
        record |= model.get_status(db, edit_count)
    record["pending_edits"] = edit_count + incremental.items_were_edited(db)
    return Rows.from_records([record | settings.read_raw_settings(db)])
