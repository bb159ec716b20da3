"""Rebuilds the derived schema `_recsql` from the source tables, and applies changed settings."""

import os
from collections.abc import Sequence

from recsql.definitions import sql_loader
from recsql.definitions.dependency_graph import parse_header, sort_topologically
from recsql.errors import BadRatingsError, RecsqlError
from recsql.models import events
from recsql.models.base import Model
from recsql.models.clusters import Clusters
from recsql.models.deviations import Deviations
from recsql.models.events import Events
from recsql.models.factors import Factors
from recsql.models.features import Features
from recsql.models.item_weights import ItemWeights
from recsql.models.saved_lists import SavedLists
from recsql.models.totals import Totals
from recsql.models.trends import Trends
from recsql.registry import method_registry, settings
from recsql.storage import migrations
from recsql.storage.database import Database, quote_identifier
from recsql.tracking import build_state, duplicates
from recsql.tracking.build_state import DerivedSchema

# In dependency order: each model may read the tables of the earlier ones.
MODELS: Sequence[Model] = (
    Events(),
    Totals(),
    Features(),
    Deviations(),
    Factors(),
    Clusters(),
    Trends(),
    ItemWeights(),
    SavedLists(),
)


def rebuild_models(
    db: Database, models: Sequence[Model] = MODELS, keep_static_macros: bool = False
) -> None:
    """Recreate every definition, and build the tables of `models`.

    With `keep_static_macros`, the private macros that depend on no data or setting are not
    recreated, unless the variants have changed.
    """
    config = settings.read_config(db)
    migrations.restore_tables(db)
    for model in models if _list_derived_tables(db) else ():
        model.before_rebuild(db)
    events.prepare_ratings_relation(db, config)
    validate_ratings(db, config)
    db.run_script("lifecycle/incremental:relist_items")
    variants = _select_variants(db, config)
    if keep_static_macros := keep_static_macros and variants == build_state.read_state(db).variants:
        _drop_derived_tables(db)
    else:
        drop_derived_schema(db)
        db.run_script("base/ids/classify_id")
    id_types = db.fetch_row(
        "lifecycle/rebuild:classify_ids", source=settings.get_source_table(config)
    )
    layout = DerivedSchema(**id_types, variants=variants)
    constants = _make_constants(db, layout, config)
    definitions = sql_loader.list_definitions(variants)
    for name in sort_topologically(
        {name: sql_loader.render_sql(name, **constants) for name in definitions}
    ):
        if not (keep_static_macros and _is_static_macro(name)):
            db.run_script(name, constants, **config)
    db.run_script("lifecycle/comments:comment_macros")
    db.run_script(
        "lifecycle/rebuild:record_build",
        **vars(layout),
        feedback=config["feedback"],
        sql_hash=sql_loader.compute_sql_hash(),
        identity=constants["identity"],
        config_keys=[model.get_config_key(config) for model in models],
        items_checksum=compute_table_checksum(db, "main.items"),
    )
    for model in models:
        model.build_tables(db, config)


def drop_derived_schema(db: Database) -> None:
    """Empty the schema `_recsql`, including objects that only another release defines."""
    # DuckDB cannot commit if CASCADE drops a table that this transaction has written to.
    _drop_derived_tables(db)
    db.execute_sql("DROP SCHEMA IF EXISTS _recsql CASCADE; CREATE SCHEMA _recsql")


def _drop_derived_tables(db: Database) -> None:
    for table in _list_derived_tables(db):
        db.execute_sql(f"DROP TABLE _recsql.{quote_identifier(table)}")


def _is_static_macro(name: str) -> bool:
    """Return whether the definition `name` is a private macro with no placeholders."""
    is_macro = parse_header(sql_loader.read_sql(name))["kind"] == "MACRO"
    return is_macro and not name.startswith("public/") and not sql_loader.find_placeholders(name)


def apply_settings(db: Database) -> None:
    """Apply changed settings, rebuilding only the models that depend on them."""
    config = settings.read_config(db)
    validate_ratings_scale(db, config)
    build_state.require_training(db, config["method"])
    require_ranking(db, config["ranking"], config)
    config_keys = [model.get_config_key(config) for model in MODELS]
    stored_keys = db.fetch_scalar("SELECT config_keys FROM _recsql.build")
    outdated_models = [
        model
        for model, new_key, stored_key in zip(MODELS, config_keys, stored_keys, strict=True)
        if new_key != stored_key
    ]
    if build_state.read_state(db).variants != _select_variants(db, config) or any(
        model.requires_full_rebuild for model in outdated_models
    ):
        rebuild_models(db, keep_static_macros=True)
        return
    db.run_script("base/ratings/parameters", **config)
    define_constants(db)
    for model in outdated_models:
        model.build_tables(db, config)
        db.execute_sql("UPDATE _recsql.build SET config_keys = ?", config_keys)


def require_ranking(db: Database, ranking: str, config: settings.Config) -> None:
    """Raise RecsqlError unless `ranking` is a ranker or predictor that this file can use."""
    if ranking in (rankers := method_registry.get_rankers(config["feedback"])):
        return
    if settings.is_implicit(config):
        raise RecsqlError(
            f"{db.path} holds implicit feedback, so it has no ratings for {ranking} to predict. "
            f"Rank by {', '.join(rankers)}."
        )
    if ranking not in method_registry.PREDICTORS:
        raise RecsqlError(f"The ranking {ranking} requires events, but {db.path} holds ratings.")
    build_state.require_training(db, ranking)


def define_constants(db: Database) -> None:
    """Recreate the definitions that embed a setting, the training state or the file's identity."""
    layout = build_state.read_state(db)
    constants = _make_constants(db, layout, settings.read_config(db))
    model_constants = ("untrained", "unfitted_rankers", "feature_columns", "blend_parts")
    mutable_constants = {*settings.CONSTANTS, *model_constants, "identity"}
    for name in sql_loader.list_definitions(layout.variants):
        if sql_loader.find_placeholders(name) & mutable_constants:
            db.run_script(name, constants)
    db.run_script("lifecycle/comments:comment_macros")


def compute_table_checksum(db: Database, table: str) -> int:
    return int(db.fetch_row("lifecycle/rebuild:compute_checksum", name=table)["checksum"])


def compute_user_tables_checksum(db: Database) -> int:
    """Return the sum of the checksums of all tables outside recsql's private schemas."""
    tables = [
        (schema, name) for name, schema in db.list_tables() if not schema.startswith("_recsql")
    ]
    return sum(
        compute_table_checksum(db, ".".join(map(quote_identifier, table))) for table in tables
    )


def validate_ratings(db: Database, config: settings.Config) -> None:
    """Raise BadRatingsError for a duplicate or out-of-scale rating, which no constraint rejects."""
    if not settings.is_implicit(config) and (duplicate := duplicates.find_first_duplicate(db)):
        raise BadRatingsError(
            "`ratings` has a duplicate: user {user_id!r} rates item {item_id!r} {row_count} times. "
            "Keep one of those rows and delete the rest.".format(**duplicate)
        )
    validate_ratings_scale(db, config)


def validate_ratings_scale(db: Database, config: settings.Config) -> None:
    scale = None if settings.is_implicit(config) else config["scale"]
    if scale and (invalid_row := db.fetch_row("lifecycle/rebuild:find_out_of_scale", scale=scale)):
        raise BadRatingsError(
            "The rating {rating:g} of item {item_id!r} by user {user_id!r} is outside "
            "the scale {0:g} to {1:g}.".format(*scale, **invalid_row)
        )


def _select_variants(db: Database, config: settings.Config) -> list[str]:
    return [variant for model in MODELS if (variant := model.get_variant(db, config))]


def _make_constants(db: Database, layout: DerivedSchema, config: settings.Config) -> dict[str, str]:
    return layout.get_constants(config, build_state.read_training_state(db)) | {
        "identity": os.urandom(8).hex()
    }


def _list_derived_tables(db: Database) -> list[str]:
    return [table for table, schema in db.list_tables() if schema == "_recsql"]
