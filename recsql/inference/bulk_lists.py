"""Computes lists for many users, and the audience of one item, in bounded memory."""

from collections.abc import Iterator, Sequence
from datetime import UTC, datetime
from typing import TYPE_CHECKING, Any

from recsql.definitions import sql_loader
from recsql.inference import filters, item_lookup, pair_batches, predictions, table_results
from recsql.inference.list_request import ListRequest
from recsql.messages import format_count, log_info, log_warning, show_progress
from recsql.models import events, saved_lists
from recsql.registry import method_registry, settings
from recsql.results import QueryRows, Rows
from recsql.storage.database import Database
from recsql.tracking import build_state

if TYPE_CHECKING:
    from recsql.ingest.staging import Users

# The approximate number of scores in one batch of users.
_BATCH_SCORES = 2_000_000
_PREDICTED_SCORES_PER_BATCH = 400_000
_SCORES_PER_HISTORY_ITEM = 40
_ITEM_WEIGHTS_RANKER = "item-ridge"


def recommend_for_users(db: Database, users: "Users | None", request: ListRequest) -> Rows:
    """Return the lists of `users` in input order, or those of all users if `users` is None."""
    parameters = request.resolve_parameters(db)
    if users is None:
        _compute_lists_for_all_users(db, parameters)
        return table_results.create_table_rows(db, "inference/bulk_lists:select_output")
    from recsql.ingest import staging

    staged = staging.stage_users(db, users)
    predictions.warn_of_unknown_staged_ids(db)
    db.run_script(
        "inference/bulk_lists:collect_staged_users", anonymous_user_id=build_state.ANONYMOUS_USER_ID
    )
    row_indexes = dict(db.execute_sql("SELECT label, position - 1 FROM _list_users").fetchall())
    _compute_lists(
        db, events.prepare_user_history(db, [*row_indexes], parameters["plan"]), parameters
    )
    lists = table_results.create_table_rows(db, "inference/bulk_lists:select_output")
    lists.postprocess = lambda frame: staged.restore_column_types(
        frame, [row_indexes[user] for user in frame.user_id]
    )
    return lists


def save_recommendations(db: Database, request: ListRequest) -> Rows:
    """Replace the table `recommendations`, and return its rows."""
    with db.begin_write_transaction():
        saved_lists.clear_lists(db)
        parameters = request.resolve_parameters(db)
        _compute_lists_for_all_users(db, parameters)
        query = sql_loader.read_sql("inference/bulk_lists:select_output")
        row_count = db.fetch_scalar(f"INSERT INTO main.recommendations BY NAME\n{query}")
        saved_lists.mark_saved(
            db, datetime.now(UTC).replace(tzinfo=None), has_repeats=parameters["plan"] == "repeats"
        )
    log_info(f"Saved {format_count(row_count, 'row')} in the table `recommendations`.")
    return QueryRows(db.execute_sql("FROM main.recommendations"))


def _compute_lists_for_all_users(db: Database, parameters: dict[str, Any]) -> None:
    user_history = events.prepare_user_history(db, None, parameters["plan"])
    db.run_script("inference/bulk_lists:collect_all_users", user_history=user_history)
    _compute_lists(db, user_history, parameters)


def _compute_lists(db: Database, user_history: str, parameters: dict[str, Any]) -> None:
    """Fill `_top_n` and `_predictions` for the users in `_list_users`."""
    compute_top_n(db, "_list_users", user_history=user_history, **parameters)
    if (model_state := build_state.read_state(db)).is_implicit:
        db.run_script("inference/pair_batches:create_predictions", model_state.get_identifiers())
    else:
        pair_batches.predict_relation(db, "_top_n", parameters["method"])


def compute_top_n(db: Database, users: str, ranking: str, **parameters: Any) -> None:
    """Fill the temporary table `_top_n` for the ids in the relation `users`."""
    list(iterate_top_n(db, users, [ranking], **parameters))


def iterate_top_n(
    db: Database,
    users: str,
    rankings: Sequence[str],
    user_history: str,
    plan: str,
    n: int,
    item_filters: str = filters.DEFAULT_ITEM_FILTERS,
    max_per_group: int = 0,
    **_: object,
) -> Iterator[str]:
    """Fill `_top_n` for each of `rankings` in turn, and yield that ranking's name.

    All `rankings` must have the same `pair_batches.get_prepared_dependency`, since they share
    batches.
    """
    db.run_script(
        "inference/bulk_lists:create_personalized_lists",
        build_state.read_state(db).get_identifiers(),
    )
    parameters = {
        "user_history": user_history,
        "plan": plan,
        "item_filters": item_filters,
        "max_per_group": max_per_group,
        "n": n,
    }
    is_predictor = rankings[0] not in method_registry.get_rankers(
        settings.read_raw_settings(db)["feedback"]
    )
    predicts_in_batches = (
        is_predictor and pair_batches.get_prepared_dependency(db, rankings[0]) is not None
    )
    candidate_relation = "precomputed_candidates" if predicts_in_batches else "inline_candidates"
    for _batch in _iterate_user_batches(
        db, users, rankings[0], predicts_in_batches=predicts_in_batches
    ):
        if predicts_in_batches:
            _predict_candidates(db, rankings, parameters)
        for ranking in rankings:
            db.run_script(
                "inference/bulk_lists:rank_candidates",
                ranking=ranking,
                candidate_relation=candidate_relation,
                **parameters,
            )
        if predicts_in_batches:
            db.drop_tables("_batch_candidates")
    for ranking in rankings:
        db.run_script("inference/bulk_lists:backfill_lists", ranking=ranking, **parameters)
        yield ranking
    db.drop_tables("_personalized_lists")


def _predict_candidates(db: Database, methods: Sequence[str], parameters: dict[str, Any]) -> None:
    identifiers = build_state.read_state(db).get_identifiers()
    db.run_script(
        "inference/bulk_lists:create_candidates", identifiers, ranking=methods[0], **parameters
    )
    for batch_parameters in pair_batches.iterate_batches(db, "_unseen_pairs", *methods):
        for method in methods:
            db.run_script(
                "inference/bulk_lists:insert_candidates", ranking=method, **batch_parameters
            )
    db.drop_tables("_unseen_pairs")


def find_audience(db: Database, item_text: str, request: ListRequest) -> Rows:
    """Return the users with the highest scores for the item with the id or title `item_text`."""
    parameters = request.resolve_parameters(db) | {"item": item_lookup.require_item(db, item_text)}
    identifiers = (model_state := build_state.read_state(db)).get_identifiers()
    db.run_script("inference/audience:create_table", identifiers)
    if parameters["ranking"] != _ITEM_WEIGHTS_RANKER:
        user_history = events.prepare_user_history(db, None, parameters["plan"])
        db.run_script("inference/bulk_lists:collect_all_users", user_history=user_history)
        for _ in _iterate_user_batches(db, "_list_users", parameters["ranking"]):
            db.run_script(
                "inference/audience:insert_scores",
                **parameters,
                user_history=user_history,
                query_users="_query_users",
            )
    elif model_state.is_implicit:
        db.run_script("inference/audience:collect_events", **parameters)
        user_history = events.prepare_user_history(
            db, None, parameters["plan"], log="_audience_events"
        )
        db.run_script(
            "inference/audience:insert_scores",
            **parameters,
            user_history=user_history,
            query_users="users_with_history",
        )
    else:
        db.run_script(
            "inference/audience:insert_scores",
            **parameters,
            user_history="_recsql.interactions",
            query_users="all_known_users",
        )
    rows = Rows.from_result(
        db.run_script("inference/audience:select_top_users", identifiers, **parameters)
    )
    if not any(rows):
        log_warning(f"The audience of {item_text!r} is empty: no eligible user has a score for it.")
    return rows


def _iterate_user_batches(
    db: Database, users: str, ranking: str, predicts_in_batches: bool = False
) -> Iterator[None]:
    """Put the users into the temporary table `_query_users`, a batch at a time."""
    model_state = build_state.read_state(db)
    if ranking == _ITEM_WEIGHTS_RANKER:
        width, fan_out = model_state.items, _SCORES_PER_HISTORY_ITEM
    elif predicts_in_batches:
        width = fan_out = model_state.items
    else:
        width = fan_out = max(model_state.users, model_state.items)
    rankers = method_registry.EVENT_RANKERS if model_state.is_implicit else method_registry.RANKERS
    budget = (
        _BATCH_SCORES if predicts_in_batches or ranking in rankers else _PREDICTED_SCORES_PER_BATCH
    )
    cost_parameters = {"width": width, "fan_out": fan_out, "budget": budget}
    for batch in show_progress(
        db.fetch_rows("inference/bulk_lists:plan_batches", relation=users, **cost_parameters),
        "Ranking",
    ):
        db.run_script("inference/bulk_lists:load_batch", **batch)
        yield
