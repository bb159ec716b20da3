"""Predicts ratings for one pair or for a source of pairs."""

from collections.abc import Sequence
from typing import TYPE_CHECKING

from recsql.errors import RecsqlError, UsageError
from recsql.inference import item_lookup, pair_batches, query_users, table_results
from recsql.inference.query_users import Given
from recsql.ingest.options import ReadOptions
from recsql.lifecycle import incremental
from recsql.messages import format_count, format_option, log_warning
from recsql.registry import settings
from recsql.registry.method_registry import PREDICTORS, Dependency
from recsql.results import Rows
from recsql.storage.database import Database, quote_identifier
from recsql.tracking import build_state

if TYPE_CHECKING:
    import pandas as pd

    from recsql.ingest.sources import Source

_COLUMNS = ("user_id", "item_id", "title", "prediction", "method", "support")


def require_ratings(db: Database) -> build_state.ModelState:
    """Return the model state. Warn if it is stale, and raise if the file has no ratings."""
    incremental.warn_if_stale(db)
    if not (model_state := build_state.read_state(db)).ratings:
        raise RecsqlError(f"{db.path} has no ratings yet; add some with `recsql load`.")
    return model_state


def require_explicit_ratings(db: Database) -> None:
    if require_ratings(db).is_implicit:
        raise RecsqlError(
            f"{db.path} holds implicit feedback, so there is no rating to predict. "
            "Use `recommend`, `similar` or `top`."
        )


def resolve_method(db: Database, method: str | None) -> str:
    """Return `method`, or the `method` setting if it is None. Raise if it cannot predict."""
    method_name: str = settings.parse_setting(
        "method", method or settings.read_raw_settings(db)["method"]
    )
    require_explicit_ratings(db)
    build_state.require_training(db, method_name)
    if Dependency.FEATURES in PREDICTORS[method_name].needs and incremental.items_were_edited(db):
        log_warning("The items' features are stale: `items` was edited. Run `recsql refresh`.")
    return method_name


def predict_pair(
    db: Database, user: str | None, given: Given, item: str, method: str | None
) -> Rows:
    query_user = query_users.resolve_query_user(db, user, given, plan="each_row")
    parameters = {**vars(query_user), "method": resolve_method(db, method)}
    result = db.fetch_row("inference/predictions:predict_pair", **parameters, item=item)
    # The title lookup comes second, which saves a query whenever `item` is an id.
    if not result["item_ratings"] and (item_id := item_lookup.resolve_item_id(db, item)) != item:
        result = db.fetch_row("inference/predictions:predict_pair", **parameters, item=item_id)
    if not result["user_ratings"]:
        warn_of_unknown_ids("user", 1, [query_user.user])
    return Rows.from_records([result]).drop_columns("user_ratings", "item_ratings")


def predict_pairs(
    db: Database, pairs: "Source", options: ReadOptions, method: str | None, keep: Sequence[str]
) -> Rows:
    """Return a prediction for each row of `pairs` in input order, with the columns in `keep`."""
    from recsql.ingest import staging

    method_name = resolve_method(db, method)
    if conflicts := [name for name in keep if name.lower() in _COLUMNS]:
        raise UsageError(
            f"{format_option('keep')} cannot include {conflicts[0]!r}: "
            "the result already has a column of that name."
        )
    staged = staging.stage_pairs(db, pairs, options, keep)
    warn_of_unknown_staged_ids(db)
    pair_batches.predict_relation(db, "_staged", method_name)
    is_pandas = staged.metadata.frame is not None
    # Empty input rows produce no output row.
    row_indexes = (
        is_pandas and db.fetch_scalar("SELECT list(line - 1 ORDER BY line) FROM _staged")
    ) or []
    kept = "".join(
        f", _kept_columns.cells[{position}] AS {quote_identifier(name)}"
        for position, name in enumerate(staged.kept_columns, 1)
    )
    results = table_results.create_table_rows(db, "inference/predictions:staged_output", kept=kept)

    def restore_input_layout(result: "pd.DataFrame") -> "pd.DataFrame":
        if is_pandas:
            index = pairs.index[row_indexes]
            result.index = index.set_names(
                [None if name in result else name for name in index.names]
            )
        return staged.restore_column_types(result, row_indexes)

    results.postprocess = restore_input_layout
    return results


def warn_of_unknown_staged_ids(db: Database) -> None:
    """Warn of the users and items in the temporary table `_staged` that have no ratings."""
    for unknown_ids in db.fetch_rows("inference/predictions:unknown_ids"):
        side = unknown_ids["side"]
        warn_of_unknown_ids(**unknown_ids)
        if (
            unknown_ids["id_count"]
            == db.fetch_scalar(f"SELECT count(DISTINCT {side}_id) FROM _staged")
            > 1
        ):
            example_id = str(db.fetch_scalar(f"SELECT min(id) FROM _recsql.{side}_totals"))
            log_warning(
                f"None of these {side}s is known. An example of a known id is {example_id!r}."
            )


def warn_of_unknown_ids(side: str, id_count: int, examples: Sequence[str]) -> None:
    formatted_ids = ", ".join(map(repr, examples)) + (", ..." if id_count > len(examples) else "")
    subject = (
        f"Unknown {side}" if id_count == 1 else f"{format_count(id_count, f'unknown {side}')}:"
    )
    log_warning(f"{subject} {formatted_ids} (no ratings).")
