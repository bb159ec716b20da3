"""Predicts many pairs in bounded memory, a batch at a time."""

import time
from collections.abc import Iterator

from recsql.messages import show_progress
from recsql.models import deviations
from recsql.registry import settings
from recsql.registry.method_registry import FASTER_FORMS, PREDICTORS, Dependency
from recsql.storage.database import Database, Record
from recsql.tracking import build_state

_BATCH_ROWS = 8_000_000
_SLICE_CELLS = 1_000_000  # DuckDB uses a perfect hash join for up to 2^20 keys
_CELL_COST = 32  # in ratings: a slice's cells stay in memory, whereas ratings are streamed
_MIN_DENSITY = 0.25  # a sparser matrix uses a hash join, whose cost is its non-empty cells
_MAX_IDS = 9_000_000  # the ids that fit in a BIGINT sort key with 12 decimals of a weight
_MAX_MIRRORED_CELLS = 50_000_000
_NEIGHBOUR_SCRIPT = "inference/neighbour_batches"
_DEFAULT_PARAMETERS = {"form": "plain", "user_history": "_recsql.interactions", "plan": "stored"}


def predict_relation(db: Database, relation: str, *methods: str) -> dict[str, float]:
    """Fill the temporary table `_predictions` for the pairs in `relation`, by each of `methods`.

    Returns the elapsed seconds of each method, excluding the work that the methods share.
    """
    seconds = dict.fromkeys(methods, 0.0)
    db.run_script(
        "inference/pair_batches:create_predictions", build_state.read_state(db).get_identifiers()
    )
    for batch_parameters in iterate_batches(db, relation, *methods):
        for method in methods:
            start_time = time.perf_counter()
            db.run_script("inference/pair_batches:predict_batch", method=method, **batch_parameters)
            seconds[method] += time.perf_counter() - start_time
    return seconds


def get_prepared_dependency(db: Database, method: str) -> Dependency | None:
    """Return the dependency that each batch precomputes for `method`, if any.

    Methods with the same dependency can share batches.
    """
    dependency = _get_expensive_dependency(db, method)
    return (
        None
        if dependency is Dependency.DEVIATIONS
        and not deviations.has_stored_deviations(build_state.read_state(db))
        else dependency
    )


def _get_expensive_dependency(db: Database, method: str) -> Dependency | None:
    dependencies = PREDICTORS[method].needs
    if Dependency.BLEND_WEIGHTS in dependencies:
        components = build_state.read_training_state(db).blend_parts or build_state.BLEND_PARTS
        dependencies = frozenset(
            dependency for component in components for dependency in PREDICTORS[component].needs
        )
    return next(
        iter(
            dependencies
            & {Dependency.DEVIATIONS, Dependency.USER_NEIGHBOURS, Dependency.ITEM_NEIGHBOURS}
        ),
        None,
    )


def iterate_batches(db: Database, relation: str, *methods: str) -> Iterator[Record]:
    """Put the distinct pairs of `relation` into the temporary table `_batch`, a batch at a time.

    Yields the SQL parameters `form`, `user_history` and `plan` with which to predict the batch.
    """
    model_state, dependency = build_state.read_state(db), _get_expensive_dependency(db, methods[0])
    has_faster_forms = {*methods} <= {form.equals for form in FASTER_FORMS}
    side, width = (
        ("user", model_state.users)
        if dependency is Dependency.USER_NEIGHBOURS
        else ("item", model_state.items)
    )
    db.run_script("inference/pair_batches:collect_pairs", relation=relation)
    if dependency is Dependency.DEVIATIONS and deviations.has_stored_deviations(model_state):
        yield from _iterate_stored_deviation_batches(db, width)
    elif dependency is Dependency.DEVIATIONS:
        yield from _iterate_live_deviation_batches(db, width, has_faster_forms)
    elif dependency and width < _MAX_IDS:
        yield from _iterate_neighbour_batches(db, side, width)
    else:
        yield from (
            _DEFAULT_PARAMETERS
            for _ in _load_batches(db, _plan_batches(db, side, width, _BATCH_ROWS))
        )
    db.drop_tables("_pairs", "_batched_pairs")


def _iterate_stored_deviation_batches(db: Database, width: int) -> Iterator[Record]:
    db.run_script("inference/pair_batches:number_ratings")
    for batch in _load_batches(
        db, _plan_slices(db, "item", width, _estimate_row_cells(db, "item", width))
    ):
        db.run_script(
            "inference/pair_batches:slice_deviations",
            {"cell_count": str(batch["id_count"] * width)},
        )
        yield _DEFAULT_PARAMETERS | {"user_history": "_sliced_deviations", "plan": "prejoined"}
    db.drop_tables("_numbered_ratings")


def _iterate_live_deviation_batches(
    db: Database, width: int, has_faster_forms: bool
) -> Iterator[Record]:
    if (
        has_faster_forms
        and (form_estimate := db.fetch_row("inference/pair_batches:choose_form"))["form"]
        != _DEFAULT_PARAMETERS["form"]
    ):
        for _ in _load_batches(
            db, _plan_batches(db, "user", form_estimate["user_cost"], _BATCH_ROWS)
        ):
            yield _DEFAULT_PARAMETERS | {"form": form_estimate["form"]}
        return
    db.run_script("inference/pair_batches:order_ratings")
    for _ in _load_batches(db, _plan_batches(db, "item", width, _BATCH_ROWS)):
        yield _DEFAULT_PARAMETERS | {"user_history": "_ratings_by_source", "plan": "by_source"}
    db.drop_tables("_ratings_by_source")


def _iterate_neighbour_batches(db: Database, side: str, width: int) -> Iterator[Record]:
    estimated_row_cells, config = _estimate_row_cells(db, side, width), settings.read_config(db)
    slices = _plan_slices(db, side, width, estimated_row_cells)
    id_count = sum(batch["id_count"] for batch in slices)
    use_symmetry = id_count * min(id_count, estimated_row_cells) / 2 < _MAX_MIRRORED_CELLS
    identifiers = {
        "side": side,
        "numeric_ids": build_state.read_state(db).get_identifiers()[f"numeric_{side}s"],
    }
    db.run_script(f"{_NEIGHBOUR_SCRIPT}:{side}_side")
    db.run_script(f"{_NEIGHBOUR_SCRIPT}:number_ids", identifiers)
    for batch in _load_batches(db, slices):
        db.run_script(
            f"{_NEIGHBOUR_SCRIPT}:compute_weights", **batch, **config, use_symmetry=use_symmetry
        )
        db.run_script(
            f"{_NEIGHBOUR_SCRIPT}:select_neighbours",
            **batch,
            **config,
            width=width,
            max_ids=_MAX_IDS,
        )
        yield _DEFAULT_PARAMETERS | {"plan": "batched"}
        db.drop_tables(
            "_query_ids",
            "_remaining_ids",
            "_batch_weights",
            "_slice",
            "_numbered_pairs",
            "_selected_neighbours",
        )
    db.drop_tables(
        "_id_numbers",
        "_coordinates",
        "_ratings_by_id",
        "_ratings_by_coordinate",
        "_mirrored_weights",
    )


def _plan_slices(db: Database, side: str, width: int, estimated_row_cells: float) -> list[Record]:
    """Plan batches whose rows of a `width` by `width` matrix fit in one slice."""
    row_cells = min(width, int(estimated_row_cells / _MIN_DENSITY))
    return _plan_batches(db, side, _CELL_COST * row_cells, _CELL_COST * _SLICE_CELLS)


def _estimate_row_cells(db: Database, side: str, width: int) -> float:
    """Estimate an upper bound on the non-empty cells in a row of the matrix of `side`."""
    totals = (f"_recsql.{_get_other_side(side)}_totals", f"_recsql.{side}_totals")
    return float(2 * deviations.estimate_pair_counts(db, *totals)["pairs"] / width)


def _plan_batches(db: Database, side: str, row_cost: int, budget: int) -> list[Record]:
    identifiers = {"side": side, "other_side": _get_other_side(side)}
    cost_parameters = {"row_cost": row_cost, "budget": budget}
    return db.fetch_rows("inference/pair_batches:plan_batches", identifiers, **cost_parameters)


def _load_batches(db: Database, batches: list[Record]) -> Iterator[Record]:
    for batch in show_progress(batches, "Predicting"):
        db.run_script("inference/pair_batches:load_batch", **batch)
        yield batch
        db.drop_tables("_batch")


def _get_other_side(side: str) -> str:
    return "user" if side == "item" else "item"
