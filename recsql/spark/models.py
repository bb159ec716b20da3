"""recsql's models as Spark data frames."""

from collections.abc import Mapping
from typing import Self

from pyspark.sql import DataFrame, SparkSession

from recsql.definitions import sql_loader
from recsql.errors import RecsqlError, validate_choice
from recsql.export import parquet_layout
from recsql.inference.list_request import validate_list_length
from recsql.models import hyperparameters, item_weights, weight_fitting
from recsql.registry import method_registry, settings
from recsql.registry.method_registry import Dependency
from recsql.spark import staging
from recsql.spark.translator import Translator
from recsql.tracking.build_state import DerivedSchema, TrainingState

_VARIANTS = ("live", "unclustered")
METHODS = method_registry.find_predictors_requiring_only(
    Dependency.DEVIATIONS, Dependency.USER_NEIGHBOURS, Dependency.ITEM_NEIGHBOURS
)
SETTINGS = (
    *("similarity", "k", "shrinkage", "damping", "scale", "ranking"),
    *("repeats", "event_weights", "half_life"),
    *dict.fromkeys(name for ranker in method_registry.RANKERS.values() for name in ranker.settings),
)


def validate_method(method: str | None) -> str:
    return validate_choice(
        "method on Spark", method or settings.SETTINGS["method"].default, METHODS
    )


def validate_settings(overrides: Mapping[str, object], implicit: bool = False) -> settings.Config:
    """Return the config of the default settings with `overrides`, which Spark must support."""
    raw_settings: dict[str, object] = {
        name: setting.default for name, setting in settings.SETTINGS.items()
    }
    raw_settings |= {
        validate_choice("setting on Spark", name, SETTINGS): value
        for name, value in overrides.items()
    }
    validate_choice("ranking on Spark", str(raw_settings["ranking"]), method_registry.RANKERS)
    return settings.parse_settings(
        raw_settings | {"feedback": "implicit" if implicit else "ratings"}
    )


class Models:
    """The models of a data frame of ratings or events, in the caller's Spark session.

    The frames that its methods return depend on views and caches that exist until `close`.

    Args:
        spark: The session to run in.
        ratings: The ratings or events.
        skip_bad: Skip invalid rows instead of raising.
        implicit: The rows of `ratings` are events.
        **setting_values: Settings, as in `recsql config`.

    Raises:
        UsageError: A setting is invalid or is not supported on Spark.
        RecsqlError: `ratings` is empty, lacks a required column, or has an invalid row.
    """

    def __init__(
        self,
        spark: SparkSession,
        ratings: DataFrame,
        skip_bad: bool = False,
        implicit: bool = False,
        **setting_values: object,
    ) -> None:
        self._config = validate_settings(setting_values, implicit)
        self._is_fitted = False
        self._skip_bad = skip_bad
        self._translator = Translator(
            spark, ["of_events" if implicit else "of_ratings", *_VARIANTS]
        )
        try:
            self._register_inputs(ratings, self._config)
        except BaseException:
            self.close()
            raise

    def _register_inputs(self, rows: DataFrame, config: settings.Config) -> None:
        translator, source = self._translator, settings.get_source_table(config)
        is_implicit = settings.is_implicit(config)
        fields = staging.EVENT_FIELDS if is_implicit else staging.RATING_FIELDS
        section = "merge_events" if is_implicit else "latest_ratings"
        translator.parameters = dict(config)
        staged = staging.stage_rows(translator, rows, fields, config["scale"], self._skip_bad)
        translator.register_relation("_staged", staged)
        stored = translator.materialize_frame(translator.query_script(f"spark/staging:{section}"))
        translator.register_relation(source, stored)
        if stored.isEmpty():
            raise RecsqlError(f"There are no {source.removeprefix('main.')}.")
        empty_items = translator.spark.sql("SELECT '' AS item_id, '' AS title WHERE false")
        for name in ("main.items", "_recsql.catalogue", "_recsql_kept.delisted_items"):
            translator.register_relation(name, empty_items)
        translator.register_relation("_recsql_kept.training", translator.spark.range(0))
        id_types = (
            translator.query_script("lifecycle/rebuild:classify_ids", source=source)
            .collect()[0]
            .asDict()
        )
        translator.identifiers = DerivedSchema(**id_types, variants=[]).get_constants(
            config, TrainingState()
        )
        if is_implicit:
            translator.run_script("models/trends:compute_trends")
            translator.register_relation(
                "_recsql.event_log_statistics", translator.get_relation("_new_log_statistics")
            )
            translator.register_relation("_recsql.trends", translator.get_relation("_new_trends"))

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *exception: object) -> None:
        self.close()

    def close(self) -> None:
        """Drop the temporary views and their caches."""
        self._translator.close()

    def relation(self, name: str, n: int = 10) -> DataFrame:
        """Return one relation of the Parquet layout.

        Args:
            name: The relation, such as "item_bias" or "recommendations".
            n: The length of the lists in `recommendations` and `item_neighbours`.

        Returns:
            A data frame with the columns that `run` writes for the relation.

        Raises:
            UsageError: `name` is unknown, or `n` is not a positive integer.
            RecsqlError: The relation is not available with this feedback type or ranking.
        """
        parquet_layout.resolve_relations([name], self._config)
        translator = self._translator
        if name == "deviations":
            return translator.get_relation("_recsql.all_deviations")
        if name not in sql_loader.read_sections("export/parquet"):
            return translator.get_relation(name)
        translator.register_relation("_query_ids", translator.get_relation("_recsql.item_totals"))
        if name in (*parquet_layout.FITTED_RELATIONS, "recommendations"):
            self._fit_item_weights()
        if name == "recommendations":
            translator.register_relation("_top_n", self._compute_lists(validate_list_length(n)))
        return translator.query_script(f"export/parquet:{name}", n=validate_list_length(n))

    def _fit_item_weights(self) -> None:
        translator, config = self._translator, self._config
        if self._is_fitted or not item_weights.uses_item_weights(config):
            return
        empty_weights_query = (
            "SELECT id AS item_id, id AS other_item_id, 0e0 AS weight FROM _query_ids LIMIT 0"
        )
        for name in (fitted_tables := [*weight_fitting.get_weight_tables(config)]):
            translator.register_relation(
                f"_recsql.{name}", translator.query_sql(empty_weights_query)
            )
        if settings.is_implicit(config):
            hyperparameters.fit_hyperparameters(translator, config, in_blocks=False)
            fitted_tables.append("hyperparameters")
        weight_fitting.fit_tables(translator, "_recsql.item_totals", config, in_blocks=False)
        for name in fitted_tables:
            translator.register_relation(f"_recsql.{name}", translator.get_relation(f"_new_{name}"))
        self._is_fitted = True

    def _compute_lists(self, n: int) -> DataFrame:
        parameters = {
            "plan": "repeats" if self._config["repeats"] else "stored",
            "user_history": "_recsql.interactions",
        }
        if settings.is_implicit(self._config):
            self._translator.run_script(
                "models/events:create_user_histories", users=None, log="main.events", **parameters
            )
            parameters["user_history"] = "_user_histories"
        return self._translator.query_script(
            "spark/inference:lists", n=n, **parameters, **self._config
        )

    def predict(self, pairs: DataFrame, method: str | None = None) -> DataFrame:
        """Predict a rating for each row of `pairs`.

        Args:
            pairs: A data frame with a user column and an item column.
            method: The prediction method. Defaults to that of a new recsql file.

        Returns:
            Rows of `user_id, item_id, prediction, method, support`, in the order of `pairs`.

        Raises:
            UsageError: `method` is not supported on Spark.
            RecsqlError: The models are of events, or `pairs` has an invalid row.
        """
        method_name = validate_method(method)
        if settings.is_implicit(self._config):
            raise RecsqlError("Implicit feedback has no ratings to predict.")
        translator = self._translator
        translator.register_relation(
            "_staged", staging.stage_rows(translator, pairs, ("user", "item"), None, self._skip_bad)
        )
        translator.register_relation(
            "_predictions",
            translator.query_script("spark/inference:predictions", method=method_name),
        )
        translator.identifiers["kept"] = ""
        translator.register_relation(
            "_kept_columns", translator.query_sql("SELECT position FROM _staged LIMIT 0")
        )
        return translator.query_script("inference/predictions:staged_output").drop("title")
