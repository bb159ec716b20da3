"""The items' features, which depend only on the table `items`."""

from recsql.models.base import Model
from recsql.storage.database import Database


class Features(Model):
    def update_catalogue(self, db: Database) -> None:
        db.run_script("models/features/item_features")
