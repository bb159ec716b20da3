"""The layout, statistics and training state of a file's derived tables."""

from collections.abc import Sequence
from dataclasses import dataclass

from recsql.errors import RecsqlError
from recsql.registry import method_registry, settings
from recsql.storage.database import Database

# Id types, as sql/base/ids/classify_id.sql returns them.
INTEGER_IDS, _OTHER_NUMERIC_IDS = 1, 2
# Valid both as BIGINT and as VARCHAR, and unlikely to equal a real user id.
ANONYMOUS_USER_ID = -(2**62)


BLEND_PARTS = ("mf", "item-knn-baseline", "content")


@dataclass(frozen=True)
class TrainingState:
    """The untrained methods, and the factor count and blend components of the last `train`."""

    untrained: Sequence[str] = ()
    factors: int | None = None
    blend_parts: Sequence[str] | None = None


@dataclass(frozen=True)
class DerivedSchema:
    """The id types and SQL variants of the derived tables. Changing any requires a rebuild."""

    user_id_type: int
    item_id_type: int
    variants: list[str]

    def get_identifiers(self) -> dict[str, str]:
        identifiers = {"anonymous_user_id": str(ANONYMOUS_USER_ID)}
        for side, id_type in (("user", self.user_id_type), ("item", self.item_id_type)):
            identifiers[f"{side}_type"] = "BIGINT" if id_type == INTEGER_IDS else "VARCHAR"
            identifiers[f"numeric_{side}s"] = str(id_type == _OTHER_NUMERIC_IDS)
        return identifiers

    def get_constants(
        self, config: settings.Config, training_state: TrainingState
    ) -> dict[str, str]:
        """Return the validated `${...}` config that definitions embed, for the query planner."""
        setting_constants = {name: str(config[name]) for name in settings.CONSTANTS}
        coordinates = range(1, 2 + (training_state.factors or int(config["factors"])))
        model_constants = {
            "feature_columns": ", ".join(f"features[{k}] AS f{k}" for k in coordinates),
            "blend_parts": str([*(training_state.blend_parts or BLEND_PARTS)]),
        }
        method_constants = method_registry.get_sql_constants(
            [*training_state.untrained], config["ranking"], config["feedback"]
        )
        return self.get_identifiers() | method_constants | setting_constants | model_constants


@dataclass(frozen=True)
class ModelState(DerivedSchema):
    """The layout, with the counts, mean rating `mu` and scale as of the last refresh."""

    users: int
    items: int
    ratings: int
    mu: float | None
    low: float
    high: float
    is_implicit: bool
    is_trained: bool
    has_saved_lists: bool


def read_state(db: Database) -> ModelState:
    return db.get_cached(
        "state", lambda: ModelState(**db.fetch_row("tracking/build_state:read_state"))
    )


def list_untrained_methods(db: Database) -> list[str]:
    """Return the predictors that cannot be used until `train` has run."""
    tables = method_registry.TRAINED_TABLES.items()
    missing_dependencies = (
        dependency
        for dependency, table in tables
        if not db.fetch_scalar(f"SELECT count(*) FROM {table}")
    )
    return method_registry.find_predictors_requiring(*missing_dependencies)


def read_training_state(db: Database) -> TrainingState:
    parts = db.fetch_scalar("SELECT list(part) FROM _recsql_kept.blend_weights") or ()
    factors = db.fetch_scalar("SELECT len(penalties) - 1 FROM _recsql_kept.training")
    return TrainingState(
        list_untrained_methods(db), factors, [part for part in BLEND_PARTS if part in parts]
    )


def require_training(db: Database, method: str) -> None:
    """Raise RecsqlError if `method` needs `train` and has not been trained."""
    trainable_methods = method_registry.find_predictors_requiring(*method_registry.TRAINED_TABLES)
    if method in trainable_methods and method in list_untrained_methods(db):
        raise RecsqlError(f"{method} has not been trained on this file; run `recsql train`.")
