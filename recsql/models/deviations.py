"""Slope One's sums for each pair of items: stored up to `pair_budget`, else computed live."""

from collections.abc import Iterator

from recsql.messages import show_progress
from recsql.models.base import Change, Comparison, Model, compare_tables
from recsql.registry import settings
from recsql.storage.database import Database, Record
from recsql.tracking import build_state
from recsql.tracking.build_state import DerivedSchema

# Blocks bound the memory of the pair build. Each rereads the ratings, so their count is capped.
_MIN_BLOCK_ITEMS = 256
_MAX_BLOCKS = 32
_COST_PER_CHANGED_PAIR = 10  # in the units of lifecycle/incremental.py
_MAX_SAFE_RATING = 1e4  # subtracting it from a sum leaves an error below 1e-11


def has_stored_deviations(layout: DerivedSchema) -> bool:
    return "stored" in layout.variants


def estimate_pair_counts(
    db: Database, user_table: str = "_recsql.user_totals", item_table: str = "_recsql.item_totals"
) -> Record:
    """Return `pairs`, an upper bound on the rows of `pair_sums`, and `co_rating_count`."""
    return db.fetch_row(
        "models/deviations:estimate_pair_counts", user_table=user_table, item_table=item_table
    )


class Deviations(Model):
    def get_variant(self, db: Database, config: settings.Config) -> str:
        if settings.is_implicit(config):  # implicit feedback has no rating predictions
            return "live"
        db.run_script("models/deviations:count_source_ratings")
        pair_count = estimate_pair_counts(db, "_user_rating_counts", "_rated_item_ids")["pairs"]
        return "stored" if config["pair_budget"] and pair_count <= config["pair_budget"] else "live"

    def build_tables(self, db: Database, config: settings.Config) -> None:
        if has_stored_deviations(build_state.read_state(db)):
            sum_pairs(db, into="_recsql.pair_sums")

    def before_update(self, db: Database, change: Change) -> None:
        if has_stored_deviations(change.previous_state):
            db.run_script("models/deviations:snapshot_ratings", users=change.users)

    def apply_change(self, db: Database, change: Change) -> bool:
        if not has_stored_deviations(change.previous_state):
            return True
        if _exceeds_pair_budget(db, change) or _removes_outlier(db, change):
            return False
        return _apply_pair_deltas(db, change)

    def check_tables(self, db: Database, config: settings.Config) -> Iterator[Comparison]:
        if has_stored_deviations(build_state.read_state(db)):
            db.create_temp_table("_expected", "FROM _recsql.pair_sums LIMIT 0")
            sum_pairs(db, into="_expected")
            yield compare_tables(db, "pair_sums", "deviations", key="item_id, other_item_id")

    def get_status(self, db: Database, pending_edits: int) -> Record:
        return {
            "deviations": "stored" if has_stored_deviations(build_state.read_state(db)) else "live"
        }


def sum_pairs(db: Database, into: str) -> None:
    """Insert the sums of all item pairs into the table `into`."""
    item_count = db.fetch_row("models/deviations:number_ratings")["item_count"]
    block_size = max(_MIN_BLOCK_ITEMS, item_count // _MAX_BLOCKS)
    for start in show_progress(range(1, item_count, block_size), "Comparing items"):
        db.run_script(
            "models/deviations:add_block", {"into": into}, start=start, block_size=block_size
        )
    db.drop_tables("_numbered_ratings", "_item_numbers")


def _exceeds_pair_budget(db: Database, change: Change) -> bool:
    budget = change.config["pair_budget"]
    may_exceed = (change.previous_state.items + change.edit_count) ** 2 / 2 > budget
    return bool(may_exceed and estimate_pair_counts(db)["pairs"] > budget)


def _removes_outlier(db: Database, change: Change) -> bool:
    magnitude = change.max_old_magnitude
    return (
        magnitude > _MAX_SAFE_RATING
        and db.fetch_row("models/deviations:check_outlier", magnitude=magnitude)["is_outlier"]
    )


def _apply_pair_deltas(db: Database, change: Change) -> bool:
    """Update `pair_sums` for `change`. Return False, with no update, if a rebuild is cheaper."""
    db.run_script("models/deviations:find_changed_ratings", users=change.users)
    if change.edit_count > 1:
        changed_pair_count = db.fetch_row("models/deviations:count_changed_pairs")["pairs"]
        excess_cost = _COST_PER_CHANGED_PAIR * changed_pair_count - change.rebuild_cost
        if excess_cost > 0 and excess_cost > estimate_pair_counts(db)["co_rating_count"]:
            return False
    item = change.items[0] if len(change.items) == 1 else None
    # Each delta changes one stored row, so the row counts show when no deltas remain.
    remaining_count = db.fetch_row("models/deviations:find_deltas", item=item)["Count"]
    for item_position in ("neither",) if item is None else ("first", "second", "neither"):
        if remaining_count:
            remaining_count -= db.fetch_row(
                "models/deviations:add_deltas", item_position=item_position
            )["Count"]
    return True
