"""K-means clusters of users, which limit the neighbour search of user kNN."""

from collections.abc import Iterator

from recsql.messages import show_progress
from recsql.models.base import Change, Comparison, Model, compare_tables
from recsql.registry import settings
from recsql.storage.database import Database
from recsql.tracking import build_state

_ITERATION_COUNT = 10


class Clusters(Model):
    def get_variant(self, db: Database, config: settings.Config) -> str:
        return "clustered" if config["clusters"] else "unclustered"

    def get_config_key(self, config: settings.Config) -> str:
        return str(config["clusters"])

    def build_tables(self, db: Database, config: settings.Config) -> None:
        if config["clusters"]:
            db.run_script("models/clusters/clustered/user_clusters", **config)
            for _ in show_progress(range(_ITERATION_COUNT), "Clustering"):
                db.run_script("models/clusters/clustered/centroids")
                db.run_script("models/clusters:assign_clusters", relation="_recsql.interactions")

    def apply_change(self, db: Database, change: Change) -> bool:
        if change.config["clusters"]:
            if build_state.read_state(db).users < change.previous_state.users:
                # A small cluster's centroid would reveal a deleted user's ratings.
                self.build_tables(db, change.config)
            else:
                db.run_script("models/clusters:assign_clusters", relation="_edits")
        return True

    def check_tables(self, db: Database, config: settings.Config) -> Iterator[Comparison]:
        if config["clusters"]:
            db.create_temp_table(
                "_expected", "FROM _recsql.nearest_cluster('_recsql.interactions', 'stored')"
            )
            yield compare_tables(db, "user_clusters", "predictions")
