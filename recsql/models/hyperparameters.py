"""Fits the item-ridge hyperparameters of an event log, on DuckDB or on Spark."""

from recsql.models import weight_fitting
from recsql.registry import settings
from recsql.storage.backend import SqlBackend

_SCRIPT = "models/item_weights/fit/hyperparameters"
_MIN_VALIDATION_USERS = 30


def fit_hyperparameters(db: SqlBackend, config: settings.Config, in_blocks: bool = True) -> None:
    """Fill the temporary table `_new_hyperparameters`.

    It has the defaults if the log has no timestamps or fewer than 30 validation users.
    """
    db.run_script(f"{_SCRIPT}:set_defaults", **config)
    if db.fetch_scalar("SELECT newest_day FROM _recsql.event_log_statistics") is None:
        return
    db.run_script(f"{_SCRIPT}:split_log")
    user_count = db.fetch_scalar("SELECT count(DISTINCT user_id) FROM _validation_items")
    if user_count >= _MIN_VALIDATION_USERS:
        training_tables = {"log": "_training_events", "log_statistics": "_training_log_statistics"}
        db.run_script(
            f"{weight_fitting.TRAINING_MATRIX_SCRIPT}:from_events", **training_tables, **config
        )
        targets, previous_table = "_recsql.item_totals", "_recsql.item_weights"
        weight_fitting.fit_weights(
            db, targets, previous_table, "_training_weights", config, in_blocks
        )
        db.run_script(
            f"{_SCRIPT}:search_grid", min_validation_users=_MIN_VALIDATION_USERS, **config
        )
        db.drop_tables("_training_weights", "_validation_histories", "_validation_candidates")
    db.drop_tables("_sampled_events", "_training_events", "_validation_items")
