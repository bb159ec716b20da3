"""The ratings with typed ids, each user's and item's totals, and mu, which all models read."""

from collections.abc import Iterator

from recsql.models.base import Change, Comparison, Model, compare_tables
from recsql.registry import settings
from recsql.storage.database import Database
from recsql.tracking import change_detection

_SIDES = ("user", "item")


class Totals(Model):
    def apply_change(self, db: Database, change: Change) -> bool:
        db.run_script(
            "models/totals:update_interactions",
            fingerprint=change.fingerprint,
            edit_count=change.edit_count,
        )
        for side, ids in zip(_SIDES, (change.users, change.items), strict=True):
            db.run_script("models/totals:update_totals", {"side": side}, ids=ids)
        db.run_script("base/ratings/parameters", **change.config)
        if not change.has_deletes:
            return True
        row = db.fetch_row("models/totals:check_id_types", **vars(change.previous_state))
        return not row["can_narrow"]

    def check_tables(self, db: Database, config: settings.Config) -> Iterator[Comparison]:
        change_detection.find_all_edits(db)
        yield Comparison("rated", "ratings", **db.fetch_row("models/totals:check_interactions"))
        parameters = db.fetch_row("models/totals:check_parameters", **config)
        yield Comparison("parameters", "global_mean", **parameters)
        for side in _SIDES:
            db.create_temp_table(
                "_expected", f"FROM _recsql.totals('_recsql.{side}_rating_vectors')"
            )
            yield compare_tables(db, f"{side}_totals", f"{side}_bias")
