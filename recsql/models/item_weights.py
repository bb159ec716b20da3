"""The weights of `item-ridge`. Edits make them stale, and a load or a refresh refits them."""

from collections.abc import Iterator

from recsql.errors import RecsqlError
from recsql.models import hyperparameters, weight_fitting
from recsql.models.base import Change, Comparison, Model, StoreCallback
from recsql.registry import method_registry, settings
from recsql.storage.database import Database, Record

_SCRIPT = "models/item_weights"
_HYPERPARAMETERS_SCRIPT = "models/item_weights/fit/hyperparameters"
_COST_PER_RATING = 200  # in the units of lifecycle/incremental.py


def uses_item_weights(config: settings.Config) -> bool:
    return config["ranking"] in method_registry.WEIGHT_RANKERS


def require_item_weights(config: settings.Config) -> None:
    if not uses_item_weights(config):
        raise RecsqlError(
            "This needs the item weights, which are not fitted when the setting `ranking` is "
            f"{config['ranking']}. `recsql config ranking {method_registry.WEIGHT_RANKERS[0]}` "
            "fits them."
        )


class ItemWeights(Model):
    def get_config_key(self, config: settings.Config) -> str:
        ranker = method_registry.RANKERS[method_registry.WEIGHT_RANKERS[0]]
        fit_settings = ("scale", *ranker.settings)
        return str(
            [config[name] for name in ("half_life", *fit_settings * uses_item_weights(config))]
        )

    def get_cost_per_rating(self, config: settings.Config) -> float:
        return _COST_PER_RATING * uses_item_weights(config)

    def build_tables(self, db: Database, config: settings.Config) -> None:
        db.run_script(f"{_SCRIPT}:clear_weights")
        db.run_script("base/query/hyperparameters", **config)
        if uses_item_weights(config) and (
            store_weights := self._fit_stale_items(db, config, is_full=True)
        ):
            store_weights()

    def prepare_refit(self, db: Database, config: settings.Config) -> StoreCallback | None:
        if not uses_item_weights(config) or not (changes := _count_changes(db))["change_count"]:
            return None
        return self._fit_stale_items(db, config, is_full=changes["needs_full_fit"])

    def _fit_stale_items(
        self, db: Database, config: settings.Config, is_full: bool
    ) -> StoreCallback | None:
        if not db.fetch_row(f"{_SCRIPT}:find_stale_items", is_full=is_full)["Count"]:
            return None
        with_hyperparameters = is_full and settings.is_implicit(config)
        self.fit_weights(db, config, with_hyperparameters)

        def store_weights() -> None:
            for name in weight_fitting.get_weight_tables(config):
                db.run_script(f"{_SCRIPT}:store_weights", {"weights": name})
            db.run_script(f"{_SCRIPT}:mark_fitted", is_full=is_full)
            if with_hyperparameters:
                db.run_script(f"{_HYPERPARAMETERS_SCRIPT}:store_hyperparameters")

        return store_weights

    def fit_weights(
        self, db: Database, config: settings.Config, with_hyperparameters: bool
    ) -> None:
        """Fill `_new_<name>` for each table to store, with `_stale_items` as the targets."""
        if with_hyperparameters:
            hyperparameters.fit_hyperparameters(db, config)
        weight_fitting.fit_tables(db, "_stale_items", config)

    def apply_change(self, db: Database, change: Change) -> bool:
        if change.has_deletes and uses_item_weights(change.config):
            remaining_items = db.fetch_scalar(
                "SELECT list(id) FROM _recsql.item_totals WHERE id IN ?", change.items
            )
            if deleted_items := list({*change.items} - {*(remaining_items or ())}):
                db.run_script(f"{_SCRIPT}:delete_items", deleted_items=deleted_items)
        return True

    def check_tables(self, db: Database, config: settings.Config) -> Iterator[Comparison]:
        yield Comparison(
            "item_weights", "related_items", **db.fetch_row(f"{_SCRIPT}:check_weights")
        )

    def get_status(self, db: Database, pending_edits: int) -> Record:
        config = settings.read_config(db)
        change_count = (
            _count_changes(db, pending_edits)["change_count"] if uses_item_weights(config) else None
        )
        hyperparameter_status = (
            db.fetch_row(f"{_HYPERPARAMETERS_SCRIPT}:describe_hyperparameters")
            if settings.is_implicit(config)
            else {}
        )
        return {"changes_since_fit": change_count} | hyperparameter_status


def _count_changes(db: Database, pending_edits: int = 0) -> Record:
    return db.fetch_row(f"{_SCRIPT}:count_changes", pending_edits=pending_edits)
