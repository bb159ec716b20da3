"""Measures methods against the table `_test` of the scratch database."""

import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, replace

from recsql.inference import bulk_lists, pair_batches, query_users
from recsql.messages import format_option, log_warning, show_progress
from recsql.models import events
from recsql.operations import configure
from recsql.registry import method_registry, settings
from recsql.registry.method_registry import Dependency
from recsql.storage.database import Database, Record
from recsql.tracking import build_state

# Aggregating more rows takes many minutes, so such methods run only if they are requested by name.
_MAX_COMPARISON_ROWS = 3e9
_COST_COLUMNS = {
    Dependency.USER_NEIGHBOURS: "user_comparison_rows",
    Dependency.ITEM_NEIGHBOURS: "item_comparison_rows",
    Dependency.DEVIATIONS: "item_comparison_rows",
}
_MIN_EVALUATION_USERS, _MAX_EVALUATION_USERS = 100, 10_000
_MIN_PREDICTIONS, _MAX_PREDICTIONS = 250_000, 2_000_000  # to rank items for those users
_BATCH_HISTORY_ROWS = 2_000_000


@dataclass(frozen=True)
class RankingOptions:
    """The options of a ranking evaluation. `n` is the list length."""

    n: int = 10
    relevance_threshold: float | None = None
    user_count: int | None = None
    seed: int = 0


def list_methods_within_cost_limit(db: Database) -> list[str]:
    """Return the predictors whose inputs exist and whose cost is within the limit.

    Warns of the predictors that are skipped for their cost.
    """
    costs = db.fetch_row("evaluation/errors:estimate_costs")
    methods = [
        name
        for name, method in method_registry.PREDICTORS.items()
        if method.needs != {Dependency.FEATURES} or costs["has_features"]
    ]
    expensive_dependencies = {
        dependency
        for dependency, column in _COST_COLUMNS.items()
        if costs[column] > _MAX_COMPARISON_ROWS
    }
    slow_methods = [
        m for m in methods if method_registry.PREDICTORS[m].needs & expensive_dependencies
    ]
    if slow_methods:
        log_warning(
            f"Skipping {', '.join(slow_methods)}: too slow on this data. "
            f"Name a method with {format_option('method')} to evaluate it."
        )
    return [method for method in methods if method not in slow_methods]


def measure_errors(scratch_db: Database, methods: Sequence[str]) -> dict[str, Record]:
    """Return the error metrics of `methods`, which must be able to share batches.

    Each method's `seconds` includes the shared work, so it is the time that the method would take
    alone.
    """
    start_time = time.perf_counter()
    method_seconds = pair_batches.predict_relation(scratch_db, "_test", *methods)
    shared_seconds = time.perf_counter() - start_time - sum(method_seconds.values())
    return {
        method: _compute_error_metrics(scratch_db, method, "user_id", by_user=False)
        | {"seconds": shared_seconds + seconds}
        for method, seconds in method_seconds.items()
    }


def measure_all_but_one_errors(scratch_db: Database, method: str) -> Record:
    start_time = time.perf_counter()
    scratch_db.run_script(
        "inference/pair_batches:create_predictions",
        build_state.read_state(scratch_db).get_identifiers(),
    )
    batches = scratch_db.fetch_rows(
        "evaluation/errors:plan_all_but_one",
        first_anonymous_id=build_state.ANONYMOUS_USER_ID,
        budget=_BATCH_HISTORY_ROWS,
    )
    for batch in show_progress(batches, "Holding out each rating"):
        scratch_db.run_script("evaluation/errors:load_all_but_one_batch", **batch)
        scratch_db.run_script(
            "inference/pair_batches:predict_batch",
            **vars(query_users.make_anonymous_user()),
            method=method,
            form="plain",
        )
    error_metrics = _compute_error_metrics(scratch_db, method, "anonymous_id", by_user=True)
    return error_metrics | {"seconds": time.perf_counter() - start_time}


def _compute_error_metrics(
    scratch_db: Database, method: str, user_column: str, by_user: bool
) -> Record:
    return scratch_db.fetch_row(
        "evaluation/errors:measure_errors",
        {"user_column": user_column},
        method=method,
        by_user=by_user,
    )


def resolve_evaluation_user_count(
    scratch_db: Database, options: RankingOptions, methods: Sequence[str]
) -> RankingOptions:
    """Return `options` with a `user_count` that is common to all `methods`.

    The default is lower if any method is a predictor, which must predict every item for each user.
    """
    if options.user_count:
        return options
    if set(methods) <= set(
        method_registry.get_rankers(settings.read_raw_settings(scratch_db)["feedback"])
    ):
        return replace(options, user_count=_MAX_EVALUATION_USERS)
    model_state = build_state.read_state(scratch_db)
    prediction_count = min(max(3 * model_state.ratings, _MIN_PREDICTIONS), _MAX_PREDICTIONS)
    return replace(
        options,
        user_count=min(
            max(prediction_count // model_state.items, _MIN_EVALUATION_USERS), _MAX_EVALUATION_USERS
        ),
    )


def measure_ranking_quality(
    scratch_db: Database, rankings: Sequence[str], options: RankingOptions, repeats: bool = False
) -> dict[str, Record]:
    """Return the precision, recall and nDCG of each of `rankings`.

    The rankings must be able to share batches. Call this within `fit_ranker`.
    """
    plan = query_users.get_list_plan(scratch_db, repeats)
    user_history = events.prepare_user_history(scratch_db, None, plan)
    scratch_db.run_script(
        "evaluation/lists:sample_users", **vars(options), user_history=user_history, plan=plan
    )
    return {
        ranking: scratch_db.fetch_row("evaluation/lists:measure_ranking_quality", n=options.n)
        for ranking in bulk_lists.iterate_top_n(
            scratch_db, "_evaluation_users", rankings, user_history, plan, options.n
        )
    }


@contextmanager
def fit_ranker(scratch_db: Database, ranking: str) -> Iterator[None]:
    """Fit item weights in `scratch_db` if `ranking` needs them, and drop them after the block."""
    if ranking not in method_registry.WEIGHT_RANKERS:
        yield
        return
    configure.change_setting(scratch_db, "ranking", ranking)
    yield
    configure.change_setting(scratch_db, "ranking", method_registry.UNFITTED_RANKER)


def measure_seconds(
    function: Callable[..., object], /, *arguments: object, **keywords: object
) -> float:
    start_time = time.perf_counter()
    function(*arguments, **keywords)
    return time.perf_counter() - start_time
