"""The items' trends in an event log, recomputed at each load and refresh."""

from recsql.models.base import Change, Model, StoreCallback
from recsql.registry import settings
from recsql.storage.database import Database


class Trends(Model):
    def build_tables(self, db: Database, config: settings.Config) -> None:
        if store_trends := self.prepare_refit(db, config):
            store_trends()

    def apply_change(self, db: Database, change: Change) -> bool:
        if change.has_deletes and change.previous_state.is_implicit:
            db.run_script("models/trends:delete_unrated_items")
        return True

    def prepare_refit(self, db: Database, config: settings.Config) -> StoreCallback | None:
        if not settings.is_implicit(config):
            return None
        db.run_script("models/trends:compute_trends")

        def store_trends() -> None:
            db.run_script("models/trends:store_trends")

        return store_trends
