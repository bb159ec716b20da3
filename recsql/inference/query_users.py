"""Resolves the user of a request: a stored user, or an anonymous user with given ratings."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from typing import TypeAlias

from recsql.errors import RecsqlError, UsageError
from recsql.inference import item_lookup
from recsql.ingest import objects
from recsql.ingest.ids import Id, normalize_id, normalize_ids
from recsql.messages import format_option, log_warning
from recsql.registry import settings
from recsql.storage.database import Database
from recsql.tracking import build_state
from recsql.tracking.build_state import ANONYMOUS_USER_ID, INTEGER_IDS

Given: TypeAlias = Mapping[Id, float] | Iterable[str]


@dataclass(frozen=True)
class QueryUser:
    """The SQL parameters that locate a user's history. `label` is the user id in the output."""

    user: str
    label: str | None
    user_history: str = "_recsql.interactions"
    plan: str = "stored"

    @property
    def is_anonymous(self) -> bool:
        return self.plan == "anonymous"


def make_anonymous_user(label: str | None = None) -> QueryUser:
    """Return the user whose ratings are in the temporary table `_anonymous_user_history`."""
    return QueryUser(str(ANONYMOUS_USER_ID), label, "_anonymous_user_history", "anonymous")


def normalize_given(given: Given) -> Given:
    """Convert a mapping or a pandas Series, which has no truth value, to a dict."""
    return dict(given.items()) if hasattr(given, "items") else given


def get_list_plan(db: Database, repeats: bool | None) -> str:
    """Return the `plan` of a stored user's list: "repeats" if it includes seen items.

    If `repeats` is None, the `repeats` setting decides.
    """
    return (
        "repeats"
        if (settings.read_config(db)["repeats"] if repeats is None else repeats)
        else "stored"
    )


def resolve_query_user(
    db: Database, user: str | None, given: Given = (), plan: str = "stored"
) -> QueryUser:
    """Return an anonymous user if `given` has ratings, and otherwise the stored `user`."""
    if not (ratings := _parse_given_ratings(db, given)):
        return _resolve_stored_user(db, user, plan)
    if user and is_known_user(db, user):
        log_warning(
            f"Using only the ratings in {format_option('given')}, "
            f"not the stored ratings of user {user!r}."
        )
    db.run_script(
        "inference/query_users:create_anonymous_history",
        user=ANONYMOUS_USER_ID,
        items=[*ratings],
        ratings=[*ratings.values()],
    )
    return make_anonymous_user(user)


def _resolve_stored_user(db: Database, user: str | None, plan: str) -> QueryUser:
    key, model_state = user or str(ANONYMOUS_USER_ID), build_state.read_state(db)
    if not model_state.is_implicit:
        return QueryUser(key, user, plan=plan)
    if model_state.user_id_type == INTEGER_IDS and db.fetch_scalar(
        "SELECT _recsql.user_key(?) IS NULL", key
    ):
        key = str(ANONYMOUS_USER_ID)
    db.run_script("models/events:create_user_history", user=user, key=key, plan=plan)
    return QueryUser(key, user, "_user_histories", plan)


def is_known_user(db: Database, user: str) -> bool:
    if build_state.read_state(db).is_implicit:
        return bool(db.fetch_scalar("SELECT 1 FROM main.events WHERE user_id = ? LIMIT 1", user))
    return bool(
        db.fetch_scalar("SELECT 1 FROM _recsql.user_totals WHERE id = _recsql.user_key(?)", user)
    )


def _parse_given_ratings(db: Database, given: Given) -> dict[str, float]:
    if not given:
        return {}
    config = settings.read_config(db)
    if isinstance(given, Mapping):
        pairs: Iterable[tuple[object, object]] = given.items()
    else:
        pairs = [
            _split_item_and_rating(text, settings.is_implicit(config))
            for text in normalize_ids(given)
        ]
    if not pairs:
        return {}
    items = [item_lookup.find_item(db, normalize_id(item)) for item, _ in pairs]
    ratings = objects.parse_ratings(db, [value for _, value in pairs], config)
    item_ratings = [*zip(items, ratings, strict=True)]
    if not any(item.is_known for item, _ in item_ratings):
        raise RecsqlError(" ".join(item.unknown_message for item, _ in item_ratings))
    for item, _ in item_ratings:
        item_lookup.log_item(item)
    return {item.id: rating for item, rating in item_ratings if item.is_known}


def _split_item_and_rating(text: str, is_implicit: bool) -> tuple[str, str]:
    item, _, rating = text.rpartition("=")
    if is_implicit and not (item and rating.strip().replace(".", "").isdecimal()):
        return text, "1"
    if not item.strip():
        raise UsageError(f"{format_option('given')} takes ITEM=RATING, not {text!r}.")
    return item, rating
