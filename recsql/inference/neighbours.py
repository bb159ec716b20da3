"""Finds the items most similar to an item, or the users most similar to a user."""

from recsql.errors import RecsqlError, UsageError, validate_choice
from recsql.inference import filters, item_lookup, predictions, query_users
from recsql.inference.list_request import validate_list_length
from recsql.messages import format_option, log_warning
from recsql.models import item_weights
from recsql.registry import settings
from recsql.results import QueryRows, Rows
from recsql.storage.database import Database
from recsql.tracking import build_state

# The similarity measures that apply only to items, and their sections in neighbours.sql.
_ITEM_ONLY_SECTIONS = {"content": "by_content", "related": "by_weights"}
ITEM_SIMILARITIES = (*settings.SIMILARITIES, *_ITEM_ONLY_SECTIONS)


def find_similar_users(db: Database, user: str, n: int, similarity: str | None) -> Rows:
    measure = validate_choice(
        "similarity", similarity or _get_default_similarity(db), settings.SIMILARITIES
    )
    predictions.require_ratings(db)
    if not query_users.is_known_user(db, user):
        raise RecsqlError(f"Unknown user {user!r} (no ratings).")
    rows = _find_nearest(db, "user", user, n, measure, filters.DEFAULT_ITEM_FILTERS)
    if not any(rows):
        log_warning(f"No user has a positive {measure} similarity to {user!r}.")
    return rows.drop_columns("title")


def find_similar_items(
    db: Database, item_text: str, n: int, similarity: str | None, where: str | None
) -> Rows:
    """Return the `n` items most similar to the item with the id or title `item_text`.

    If `similarity` is None, the default measures are tried in order until one returns rows.
    """
    config = settings.read_config(db)
    measures = (
        [validate_choice("similarity", similarity, ITEM_SIMILARITIES)]
        if similarity
        else [_get_default_similarity(db), "content"]
    )
    if similarity == "related":
        item_weights.require_item_weights(config)
    elif not similarity and settings.is_implicit(config) and item_weights.uses_item_weights(config):
        measures.insert(0, "related")
    predictions.require_ratings(db)
    item, item_filters = (
        item_lookup.require_item(db, item_text),
        filters.create_item_filters(db, where),
    )
    for measure in measures:
        if any(rows := _find_nearest(db, "item", item, n, measure, item_filters)):
            if measure != measures[0]:
                log_warning(
                    f"No item has a positive {measures[0]} similarity to {item_text!r}, "
                    f"so the {measure} similarity is used."
                )
            return rows
    log_warning(f"No item has a positive {measures[0]} similarity to {item_text!r}.")
    return rows


def find_all_related_items(db: Database, n: int, similarity: str | None, where: str | None) -> Rows:
    """Return the `n` most related items of every item, by the item weights."""
    if similarity not in (None, "related"):
        raise UsageError(
            f"{format_option('all', True)} supports only the similarity 'related', "
            f"not {similarity!r}."
        )
    item_weights.require_item_weights(settings.read_config(db))
    predictions.require_ratings(db)
    parameters = {
        "n": validate_list_length(n),
        "item_filters": filters.create_item_filters(db, where),
    }
    return QueryRows(db.run_script("inference/neighbours:all_by_weights", **parameters))


def _get_default_similarity(db: Database) -> str:
    config = settings.read_config(db)
    # Implicit ratings are all 1, so their variance is 0 and the Pearson correlation is undefined.
    is_pearson_undefined = (config["feedback"], config["similarity"]) == ("implicit", "pearson")
    return "cosine" if is_pearson_undefined else str(config["similarity"])


def _find_nearest(
    db: Database, side: str, target_id: str, n: int, measure: str, item_filters: str
) -> Rows:
    identifiers = {
        "side": side,
        "numeric_ids": build_state.read_state(db).get_identifiers()[f"numeric_{side}s"],
    }
    script = f"inference/neighbours:{_ITEM_ONLY_SECTIONS.get(measure, 'by_ratings')}"
    parameters = {
        "id": target_id,
        "n": validate_list_length(n),
        "similarity": measure,
        "item_filters": item_filters,
    }
    return Rows.from_result(db.run_script(script, identifiers, **parameters))
