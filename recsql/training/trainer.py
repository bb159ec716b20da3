"""The training loop of `mf` and the fit of `blend`. The arithmetic is in sql/scripts/training/."""

import time
from collections.abc import Iterator
from dataclasses import dataclass

from recsql.errors import validate_choice
from recsql.inference import pair_batches, predictions
from recsql.lifecycle import rebuild
from recsql.messages import show_progress
from recsql.models.factors import Factors
from recsql.registry import method_registry, settings
from recsql.registry.method_registry import Dependency
from recsql.storage.database import Database
from recsql.tracking import build_state
from recsql.training import scratch_database

METHODS = method_registry.find_predictors_requiring(*method_registry.TRAINED_TABLES)

_HELD_OUT_SHARE, _MAX_HELD_OUT_RATINGS = 0.1, 40_000
_WARMUP_EPOCHS, _MIN_EPOCHS, _MAX_EPOCHS, _FINAL_EPOCHS = 2, 10, 100, 3
_FULL_UPDATE_EPOCHS = 10  # later epochs update the curvatures and the priors alternately
# Early stopping: stop once the last `_STOPPING_WINDOW` epochs have cut the held-out RMSE by less
# than `_MIN_IMPROVEMENT` standard deviations of the ratings.
_STOPPING_WINDOW, _MIN_IMPROVEMENT = 4, 5e-4
# The blend's sample is limited in held-out ratings and in all the ratings of its items, since each
# item costs kNN a row of similarities.
_MAX_BLEND_SAMPLE, _MAX_BLEND_ITEM_RATINGS = 20_000, 200_000
_MIN_BLEND_WEIGHT = 0.1  # a component with a lower weight cuts the error by only about 0.05%
# Multiplier on the line-search step size. Values above 1 converge faster but oscillate, so the
# final epochs use 1.
_RELAXATION_FACTOR = 1.3
# The only definitions that the descent needs, so it can start without a model build.
_DESCENT_DEFINITIONS = (
    "vector_features",
    "penalties",
    "vector_axpy",
    "vector_multiply",
    "vector_scale",
    "sparse_matmul",
    "hessian_diagonal",
    "priors",
)
_SIDES = ({"side": "item", "other_side": "user"}, {"side": "user", "other_side": "item"})


@dataclass(frozen=True)
class TrainingResult:
    """The result of `train`."""

    passes: int  # the number of epochs
    held_out_rmse: float | None
    weights: dict[str, float]  # of the blend's component methods
    curve: list[tuple[float, float]]  # after each epoch: the elapsed seconds and the held-out RMSE

    def __str__(self) -> str:
        summary = f"Trained mf in {self.passes} passes"
        if self.held_out_rmse is not None:
            summary += f"; RMSE {self.held_out_rmse:.4f} on held-out ratings"
        weights = ", ".join(f"{name} {weight:.2f}" for name, weight in self.weights.items())
        return f"{summary}. Blend weights: {weights}." if weights else f"{summary}."


def train_model(db: Database, method: str = "blend", seed: int = 0) -> TrainingResult:
    """Train `mf` and, if `method` is `blend`, the blend weights, and store them in `db`."""
    predictor = method_registry.PREDICTORS[validate_choice("method", method, METHODS)]
    is_blend = Dependency.BLEND_WEIGHTS in predictor.needs
    predictions.require_explicit_ratings(db)
    start_time = time.perf_counter()
    held_out_share = get_held_out_share(build_state.read_state(db).ratings)
    with (
        db.begin_write_transaction(),
        scratch_database.create_scratch_database(db, pair_budget=0, clusters=0) as scratch_db,
    ):
        scratch_db.run_script(
            "training/scratch_database:split_random", seed=seed, start=0, stop=held_out_share
        )
        _initialize_training(scratch_db, seed)
        rating_stddev = scratch_db.fetch_scalar("SELECT rating_stddev FROM _standardisation")
        errors = [(time.perf_counter() - start_time, error) for error in _run_epochs(scratch_db)]
        if is_blend:
            scratch_database.train_on_split(scratch_db, seed)
            sample_size = min(_MAX_BLEND_SAMPLE, held_out_share * _MAX_BLEND_ITEM_RATINGS)
            _fit_blend(scratch_db, method, seed, sample_size)
            weights_table = "_recsql_kept.blend_weights"
            scratch_db.copy_relation(weights_table, db, weights_table, replace_rows=True)
        _run_final_epochs(scratch_db)
        for table in ("_recsql_kept.training", "_recsql_kept.item_vectors"):
            scratch_db.copy_relation(table, db, table, replace_rows=True)
        rebuild.apply_settings(db)
        Factors().build_tables(db, settings.read_config(db))
    curve = [(seconds, error * rating_stddev) for seconds, error in errors if error is not None]
    held_out_rmse = curve[-1][1] if curve else None
    weights = _read_blend_weights(db) if is_blend else {}
    return TrainingResult(len(errors) + _FINAL_EPOCHS, held_out_rmse, weights, curve)


def get_held_out_share(rating_count: int) -> float:
    return min(_HELD_OUT_SHARE, _MAX_HELD_OUT_RATINGS / rating_count)


def _initialize_training(scratch_db: Database, seed: int) -> None:
    config = settings.read_config(scratch_db)
    constants = build_state.DerivedSchema(1, 1, []).get_constants(
        config, build_state.TrainingState()
    )
    rebuild.drop_derived_schema(scratch_db)
    for name in _DESCENT_DEFINITIONS:
        scratch_db.run_script(f"models/factors/{name}", constants)
    scratch_db.run_script("training/descent:initialise_state", seed=seed, factors=config["factors"])
    for sides in _SIDES:
        scratch_db.run_script("training/priors:initialise_priors", sides, factors=config["factors"])
        scratch_db.run_script("training/priors:count_ratings", sides)


def _run_epoch(
    scratch_db: Database, epoch: int, noise_variance: float, relaxation_factor: float
) -> None:
    """Update both sides once. Warm-up epochs use no variances and keep the initial penalties."""
    is_full_update = epoch <= _FULL_UPDATE_EPOCHS
    if epoch <= _WARMUP_EPOCHS:
        noise_variance = 0
    for sides in _SIDES:
        scratch_db.run_script("training/descent:cache_other_features", sides)
        if is_full_update or epoch % 2:
            scratch_db.run_script("training/descent:update_curvatures", sides)
        scratch_db.run_script(
            "training/descent:update_vectors",
            sides,
            noise_variance=noise_variance,
            relaxation_factor=relaxation_factor,
        )
        if is_full_update or not epoch % 2:
            scratch_db.run_script("training/priors:update_priors", sides)
        if noise_variance:
            scratch_db.run_script(
                "training/priors:update_penalties", sides, noise_variance=noise_variance
            )


def _run_epochs(scratch_db: Database) -> Iterator[float | None]:
    """Yield the standardised held-out RMSE after each epoch, until it stops falling."""
    noise_variance, errors = 0.0, list[float]()
    for epoch in show_progress(range(1, _MAX_EPOCHS + 1), "Training"):
        _run_epoch(scratch_db, epoch, noise_variance, _RELAXATION_FACTOR)
        rmse, noise_variance = scratch_db.fetch_row("training/descent:measure_error").values()
        yield rmse
        errors.append(rmse or 0)
        if epoch >= _MIN_EPOCHS and errors[-1 - _STOPPING_WINDOW] - errors[-1] < _MIN_IMPROVEMENT:
            break
    _run_epoch(scratch_db, _FULL_UPDATE_EPOCHS, noise_variance, relaxation_factor=1)
    yield scratch_db.fetch_row("training/descent:measure_error")["held_out_rmse"]


def _run_final_epochs(scratch_db: Database) -> None:
    """Train on all ratings, including the held-out ones, and store the item vectors."""
    noise_variance = scratch_db.fetch_row("training/descent:measure_error")["noise_variance"]
    scratch_db.run_script("training/descent:include_held_out")
    for sides in _SIDES:
        scratch_db.run_script("training/priors:count_ratings", sides)
    for _ in show_progress(range(_FINAL_EPOCHS), "Finishing"):
        _run_epoch(scratch_db, _FULL_UPDATE_EPOCHS, noise_variance, relaxation_factor=1)
    scratch_db.run_script("training/descent:store_item_vectors")


def _fit_blend(scratch_db: Database, method: str, seed: int, sample_size: float) -> None:
    """Fit the blend weights, and refit them without any component whose weight is negligible."""
    scratch_db.run_script("training/descent:store_item_vectors")
    scratch_db.run_script("models/factors/item_vectors")
    scratch_db.run_script("training/blend:copy_user_vectors")
    scratch_db.run_script(
        "training/blend:sample_ratings",
        build_state.read_state(scratch_db).get_identifiers(),
        seed=seed,
        sample_size=sample_size,
    )
    for batch_parameters in pair_batches.iterate_batches(scratch_db, "_blend_sample", method):
        scratch_db.run_script("training/blend:add_shifts", **batch_parameters)
    factors = settings.read_config(scratch_db)["factors"]
    components = build_state.BLEND_PARTS
    scratch_db.run_script("training/blend:fit_weights", parts=[*components], factors=factors)
    weights = _read_blend_weights(scratch_db)
    significant = [name for name, weight in weights.items() if abs(weight) >= _MIN_BLEND_WEIGHT]
    if len(retained := {components[0], *significant}) < len(components):
        scratch_db.run_script("training/blend:fit_weights", parts=[*retained], factors=factors)


def _read_blend_weights(db: Database) -> dict[str, float]:
    return dict(db.execute_sql("FROM _recsql_kept.blend_weights ORDER BY weight DESC").fetchall())
