"""Computes the lists of one user or a few users, and the non-personalised top list."""

from collections.abc import Sequence

from recsql.inference import filters, predictions, query_users
from recsql.inference.list_request import ListRequest, validate_list_length
from recsql.inference.query_users import Given, QueryUser
from recsql.messages import format_option, log_warning
from recsql.models import events
from recsql.results import QueryRows, Row, Rows
from recsql.storage.database import Database
from recsql.tracking import build_state

COLUMNS = ("user_id", "rank", "item_id", "title", "score", "prediction", "source")


def list_top_items(db: Database, request: ListRequest, trending: bool) -> Rows:
    is_implicit = predictions.require_ratings(db).is_implicit
    latest_time_query = (
        "SELECT newest_day FROM _recsql.event_log_statistics"
        if is_implicit
        else "SELECT max(rated_at) FROM main.ratings"
    )
    if trending and db.fetch_scalar(latest_time_query) is None:
        log_warning("Too few users have timestamps, so this list is ranked by overall popularity.")
    parameters = {
        "n": validate_list_length(request.n),
        "item_filters": filters.create_item_filters(db, request.where, request.exclude),
        "score_relation": "trending_scores" if trending else "overall_scores",
        "trends": "_recsql.trends" if is_implicit else "rating_trends",
    }
    return QueryRows(db.run_script("inference/recommendations:top_items", **parameters))


def recommend_for_user(db: Database, user: str | None, given: Given, request: ListRequest) -> Rows:
    parameters = request.resolve_parameters(db)
    query_user = query_users.resolve_query_user(db, user, given, parameters["plan"])
    parameters |= vars(query_user)
    # Planning the backfill takes a quarter of the time, so it runs only if the list is too short.
    for use_backfill in (False, True):
        rows = db.run_script(
            "inference/recommendations:for_user", **parameters, use_backfill=use_backfill
        ).fetchall()
        if len(rows) == request.n:
            break
    if not rows:
        log_warning("No item is left to recommend.")
    elif rows[0][-1] == "top":
        is_implicit = build_state.read_state(db).is_implicit
        option = f" with {format_option('trending', True)}" if is_implicit else ""
        reason = _describe_fallback_reason(db, query_user)
        log_warning(f"{reason}, so this is the `top` list{option}.")
    return Rows(COLUMNS, rows)


def recommend_for_each_user(db: Database, users: Sequence[str], request: ListRequest) -> list[Rows]:
    """Return the result of `recommend_for_user` for each of a few `users`.

    The users share one query, which takes little longer than the query for one user.
    """
    lists: dict[str, list[Row]] = {}
    if len(pending_users := [*dict.fromkeys(users)]) > 1:
        parameters = request.resolve_parameters(db)
        parameters["user_history"] = events.prepare_user_history(
            db, pending_users, parameters["plan"]
        )
        for use_backfill in (False, True):
            lists |= {user: [] for user in pending_users}
            user_parameters = {
                "users": pending_users,
                "user_count": len(pending_users),
                "use_backfill": use_backfill,
            }
            for row in db.run_script(
                "inference/recommendations:for_each_user", **parameters, **user_parameters
            ).fetchall():
                lists[row[0]].append(row)
            if not (
                pending_users := [user for user in pending_users if len(lists[user]) < request.n]
            ):
                break
    lists |= {
        user: [*recommend_for_user(db, user, (), request)]
        for user in pending_users
        if not lists.get(user)
    }
    return [Rows(COLUMNS, lists[user]) for user in users]


def _describe_fallback_reason(db: Database, query_user: QueryUser) -> str:
    if query_user.is_anonymous or (
        query_user.label and query_users.is_known_user(db, query_user.label)
    ):
        return "These ratings give no evidence for any item"
    if query_user.label:
        return f"Unknown user {query_user.label!r} (no ratings)"
    return "No user or ratings were given"
