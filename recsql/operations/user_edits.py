"""Changes single ratings and events, and forgets users."""

from collections.abc import Mapping, Sequence

from recsql.errors import RecsqlError, UsageError
from recsql.inference import item_lookup
from recsql.ingest import objects
from recsql.ingest.clock import get_utc_now
from recsql.lifecycle import incremental
from recsql.messages import format_count, format_option, log_info, log_warning
from recsql.operations import catalogue, event_store, tombstones
from recsql.registry import settings
from recsql.storage import migrations, purge
from recsql.storage.database import Database
from recsql.tracking import build_state

_MIN_RATINGS_FOR_SCALE_CHECK = 100
_RECORD_MESSAGES = {
    "added": "Recorded the {}.",
    "updated": "Updated the quantity of the {}.",
    "skipped_known": "The {} was recorded already.",
    "skipped_no_interest": "Skipped the {}: its quantity is 0.",
    "skipped_removed": "Skipped the {}: its time is before a `forget` or `unrate` that covers it.",
}


def rate_item(db: Database, user: str, id_or_title: str, rating: object) -> None:
    config = settings.read_config(db)
    [parsed_rating] = objects.parse_ratings(db, [rating], config)
    item = _resolve_item(db, id_or_title)
    ids = {"user_id": user, "item_id": item.id}
    if settings.is_implicit(config):
        objects.stage_row(db, "events", ids)
        event_store.store_events_incrementally(db)
    else:
        objects.stage_row(db, "ratings", ids | {"rating": rating})
        [(user, item_id)] = db.execute_sql("SELECT user_id, item_id FROM _staged").fetchall()
        with incremental.begin_user_edit(db, [user], config) as model_state:
            validate_rating_range(parsed_rating, model_state)
            db.run_script(
                "operations/user_edits:rate",
                user=user,
                item=item_id,
                rating=parsed_rating,
                now=get_utc_now(),
            )
    log_info(f"User {user!r} rates {item} {parsed_rating:g}.")


def record_event(db: Database, user: str, id_or_title: str, details: Mapping[str, object]) -> int:
    """Add or correct one event, whose item may be a title. Returns 1, or 0 for no change."""
    item = _resolve_item(db, id_or_title)
    objects.stage_row(db, "events", {"user_id": user, "item_id": item.id, **details})
    outcomes = event_store.store_events_incrementally(db)[0]
    if details["event"]:
        event_store.warn_of_unknown_event_types(db)
    event = f"{details['event'] or 'purchase'} of {item} by user {user!r}"
    log_info(_RECORD_MESSAGES[next(iter(outcomes), "skipped_removed")].format(event))
    return event_store.count_changes(outcomes)


def _resolve_item(db: Database, id_or_title: str) -> item_lookup.Item:
    if not (item := item_lookup.find_item(db, id_or_title)).is_known:
        _validate_new_item(db, item)
    return item


def _validate_new_item(db: Database, item: item_lookup.Item) -> None:
    """Reject a likely mistyped title: it would become an item, and could make all ids text."""
    stored_id_type = build_state.read_state(db).item_id_type
    widens_id_type = db.fetch_scalar("SELECT _recsql.classify_id(?)", item.id) > stored_id_type
    has_catalogue = db.fetch_scalar("SELECT count(*) FROM main.items")
    if (has_catalogue and widens_id_type) or (item.suggestion and " " in item.id):
        raise RecsqlError(
            f"{item.unknown_message} To add it as a new item, load it with "
            f"{format_option('items')}."
        )
    if item.suggestion:
        log_warning(f"{item.id!r} is a new item.{item.suggestion}")


def validate_rating_range(rating: float, model_state: build_state.ModelState) -> None:
    """Warn if `rating` widens the scale. Raises if it more than doubles an established scale."""
    rating_count, low, high = model_state.ratings, model_state.low, model_state.high
    if not rating_count or low <= rating <= high:
        return
    new_scale = min(low, rating), max(high, rating)
    if (
        rating_count >= _MIN_RATINGS_FOR_SCALE_CHECK
        and 0 < 2 * (high - low) < new_scale[1] - new_scale[0]
    ):
        raise RecsqlError(
            f"The rating {rating:g} is far outside the scale of the other ratings, {low:g} to "
            f"{high:g}. To allow it, first run "
            f"`recsql config scale {new_scale[0]:g} {new_scale[1]:g}`."
        )
    log_warning(f"The rating {rating:g} widens the scale, which was {low:g} to {high:g}.")


def unrate_item(db: Database, user: str, id_or_title: str) -> int:
    """Remove a rating, or all of a pair's events. Returns 0 if there was none, else 1."""
    if not (item := item_lookup.find_item(db, id_or_title)).is_known:
        log_warning(item.unknown_message)
    with incremental.begin_user_edit(db, [user], config := settings.read_config(db)):
        from_clause = f"FROM {settings.get_source_table(config)} WHERE user_id = ? AND item_id = ?"
        if removed := int(db.fetch_scalar(f"SELECT count(*) {from_clause}", user, item.id)):
            tombstones.add_tombstones(db, [user], item.id)
            db.execute_sql(f"DELETE {from_clause}", user, item.id)
    log_info(f"User {user!r} {'no longer rates' if removed else 'has no rating of'} {item}.")
    return min(removed, 1)


def forget_users(db: Database, users: Sequence[str]) -> int:
    """Remove users from the file's tables and from its bytes. Returns the deleted row count."""
    if not users:
        raise UsageError("Give the users to forget.")
    config = settings.read_config(db)
    source = settings.get_source_table(config)
    noun = "event" if settings.is_implicit(config) else "rating"
    with incremental.begin_synchronized_transaction(db):
        with incremental.begin_user_edit(db, users, config):
            migrations.restore_tables(db)
            tombstones.add_tombstones(db, users)
            removed = dict(
                db.run_script(
                    "operations/user_edits:forget", {"source": source}, users=list(users)
                ).fetchall()
            )
        catalogue.delete_orphaned_item_data(db, source, users)
        purge.mark_purge_pending(db)
    purge.run_pending_purge(db)
    for user in dict.fromkeys(users):
        log_info(
            f"Forgot user {user!r} and {format_count(removed[user], noun)}."
            if user in removed
            else f"User {user!r} has no {noun}s."
        )
    rows = db.fetch_rows("operations/user_edits:list_other_tables")
    if other_tables := [row["name"] for row in rows]:
        log_warning(
            "These user-defined tables have a user_id column and were not changed: "
            f"{', '.join(other_tables)}."
        )
    return sum(removed.values())
