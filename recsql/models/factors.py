"""The users' vectors for `mf`, solved from their ratings and the learned item vectors."""

from collections.abc import Iterator

from recsql.models.base import Change, Comparison, Model, compare_tables
from recsql.registry import settings
from recsql.storage.database import Database, Record


class Factors(Model):
    def build_tables(self, db: Database, config: settings.Config) -> None:
        if db.fetch_scalar("FROM _recsql_kept.training") is not None:
            db.run_script("models/factors/item_vectors")
            db.run_script("models/factors:delete_unrated_items")
            db.run_script("models/factors:fold_in", relation="_recsql.interactions")

    def apply_change(self, db: Database, change: Change) -> bool:
        if change.previous_state.is_trained:
            if change.has_deletes:
                db.run_script("models/factors:delete_unrated_items")
            db.run_script("models/factors:fold_in", relation="_edits")
        return True

    def check_tables(self, db: Database, config: settings.Config) -> Iterator[Comparison]:
        db.run_script("models/factors:prepare_comparison")
        yield compare_tables(
            db, "user_vectors", "user_factors", "id, coordinate", "_stored_user_vectors"
        )

    def get_status(self, db: Database, pending_edits: int) -> Record:
        return {"trained_on": db.fetch_scalar("SELECT ratings FROM _recsql_kept.training")}
