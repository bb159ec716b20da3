"""Implements `evaluate`: a row for each method, or for each method and value of a sweep."""

import statistics
import time
from collections import defaultdict
from collections.abc import Collection, Iterator, Sequence
from pathlib import Path
from typing import Any

from recsql.errors import UsageError, validate_choice
from recsql.evaluation import metrics, plots
from recsql.evaluation.metrics import RankingOptions
from recsql.evaluation.splitters import Split
from recsql.inference import pair_batches, predictions
from recsql.ingest.options import ReadOptions
from recsql.lifecycle import rebuild
from recsql.messages import format_option, show_progress
from recsql.registry import method_registry, settings
from recsql.registry.method_registry import Dependency
from recsql.results import Rows
from recsql.storage.database import Database, Record
from recsql.training import scratch_database, trainer

MetricsByMethod = dict[tuple[str, bool], Record]  # keyed by (method, repeats)

_DEFAULT_RANKINGS = (settings.SETTINGS["ranking"].default, "popularity")
_COLUMNS = ("rmse", "mae", "nmae", "coverage", "precision", "recall", "ndcg", "ranked_users")
_TRAINING_SHARE = "training-share"
_KNN_METHODS = ("item-knn", "item-knn-baseline", "user-knn")
# For each sweep parameter: its default values, and the methods that it affects.
SWEEPS: dict[str, tuple[str, Sequence[str]]] = {
    "k": ("5,10,20,40,80,160", _KNN_METHODS),
    "similarity": (",".join(settings.SIMILARITIES), _KNN_METHODS),
    "shrinkage": ("0,10,30,100,300,1000", _KNN_METHODS),
    _TRAINING_SHARE: (
        "0.1,0.25,0.5,0.75,1",
        ("baseline", "slope-one-weighted", "item-knn-baseline", "mf"),
    ),
}


def evaluate_methods(
    db: Database,
    methods: Sequence[str],
    split: Split,
    ranking_options: RankingOptions,
    sweep: str | None = None,
    plot: Path | None = None,
) -> Rows:
    if plot is not None:
        plots.validate_plot_path(plot)
    sweep_name, sweep_values = _parse_sweep(sweep)
    is_implicit = predictions.require_ratings(db).is_implicit
    method_names = _resolve_methods(db, methods, split, sweep_name, is_implicit)

    # Repeat interactions can be evaluated only on a split by time.
    repeat_modes = (False, True) if is_implicit and split.by_time else (False,)

    results: dict[tuple[Any, str, bool], list[Record]] = defaultdict(list)
    with scratch_database.create_scratch_database(db) as scratch_db:
        for value in _iterate_folds(
            scratch_db, split, ReadOptions(implicit=is_implicit), sweep_name, sweep_values
        ):
            for (method, repeats), measurements in _measure_methods(
                scratch_db, method_names, split, ranking_options, repeat_modes
            ).items():
                results[value, method, repeats].append(measurements)

    records = [
        ({sweep_name: value} if sweep_name else {})
        | {"method": method}
        | ({"repeats": repeats} if any(repeat_modes) else {})
        | _aggregate_folds(folds)
        for (value, method, repeats), folds in sorted(results.items(), key=lambda row: row[0][2])
    ]
    records.sort(
        key=lambda r: (
            sweep_values.index(r.get(sweep_name or "")),
            r["rmse"] is None,
            r["rmse"] or 0,
        )
    )
    if plot is not None:
        plots.draw_plot(records, sweep_name, ranking_options.n, plot)
    return Rows.from_records(records).drop_columns("ranked_users" if split.all_but_one else "nmae")


def _parse_sweep(sweep: str | None) -> tuple[str | None, list[Any]]:
    if sweep is None:
        return None, [None]
    name, _, values_text = sweep.partition("=")
    texts = (values_text or SWEEPS[validate_choice("sweep", name, SWEEPS)][0]).split(",")
    if validate_choice("sweep", name, SWEEPS) != _TRAINING_SHARE:
        return name, [settings.parse_setting(name, text) for text in texts]
    try:
        if all(0 < float(text) <= 1 for text in texts):
            return name, [float(text) for text in texts]
    except ValueError:
        pass
    raise UsageError(f"{_TRAINING_SHARE} takes numbers above 0 and at most 1, not {values_text!r}.")


def _resolve_methods(
    db: Database,
    requested_methods: Sequence[str],
    split: Split,
    sweep_name: str | None,
    is_implicit: bool,
) -> list[str]:
    """Validate `requested_methods`, and add the defaults for this split and feedback type."""
    rankers = method_registry.EVENT_RANKERS if is_implicit else method_registry.RANKERS
    methods = [
        validate_choice("method", name, method_registry.PREDICTORS | rankers)
        for name in requested_methods
    ]
    if split.all_but_one or set(methods) - set(rankers):
        predictions.require_explicit_ratings(db)
    if split.all_but_one and set(methods) & set(rankers):
        raise UsageError(
            f"{format_option('all_but_one', True)} measures predictions, not rankings."
        )
    if not methods and is_implicit and split.by_time:
        has_features = db.fetch_row("evaluation/errors:estimate_costs")["has_features"]
        methods = [
            m for m in rankers if has_features or Dependency.FEATURES not in rankers[m].needs
        ]
    if not methods and not is_implicit:
        if split.all_but_one:
            methods = method_registry.find_predictors_requiring_only(Dependency.DEVIATIONS)
        else:
            methods = metrics.list_methods_within_cost_limit(db)
            methods = [m for m in methods if not sweep_name or m in SWEEPS[sweep_name][1]]
    has_ranking = any(method in rankers for method in methods)
    if not (split.all_but_one or has_ranking) and (
        sweep_name in (None, _TRAINING_SHARE) or not methods
    ):
        methods += _DEFAULT_RANKINGS if requested_methods or sweep_name else method_registry.RANKERS
    return list(dict.fromkeys(methods))


def _iterate_folds(
    scratch_db: Database,
    split: Split,
    options: ReadOptions,
    sweep_name: str | None,
    sweep_values: Sequence[Any],
) -> Iterator[Any]:
    """Prepare `scratch_db` for each fold and each of `sweep_values`, and yield the value."""
    if sweep_name == _TRAINING_SHARE:
        for share in sweep_values:
            yield from (share for _ in split.build_folds(scratch_db, options, share))
        return
    for _ in split.build_folds(scratch_db, options):
        for value in sweep_values:
            if sweep_name:
                settings.store_setting(scratch_db, sweep_name, value)
                rebuild.apply_settings(scratch_db)
            yield value


def _measure_methods(
    scratch_db: Database,
    methods: Sequence[str],
    split: Split,
    ranking_options: RankingOptions,
    repeat_modes: Sequence[bool],
) -> MetricsByMethod:
    """Return the metrics of each of `methods` for each value of `repeats` in `repeat_modes`."""
    trainable_methods = [method for method in trainer.METHODS if method in methods]
    training_seconds = (
        metrics.measure_seconds(trainer.train_model, scratch_db, trainable_methods[-1], split.seed)
        if trainable_methods
        else 0
    )
    ranking_options = metrics.resolve_evaluation_user_count(scratch_db, ranking_options, methods)
    rankers = method_registry.get_rankers(settings.read_raw_settings(scratch_db)["feedback"])
    measurements: MetricsByMethod = {}
    for group in show_progress(_group_by_dependency(scratch_db, methods, rankers), "Evaluating"):
        if group[0] in rankers:
            measurements |= _measure_rankers(scratch_db, group, ranking_options, repeat_modes)
        elif split.all_but_one:
            measurements |= {
                (m, False): metrics.measure_all_but_one_errors(scratch_db, m) for m in group
            }
        else:
            errors, ranking_metrics = (
                metrics.measure_errors(scratch_db, group),
                metrics.measure_ranking_quality(scratch_db, group, ranking_options),
            )
            measurements |= {
                (method, False): errors[method] | ranking_metrics[method] for method in group
            }
    for method in trainable_methods:
        measurements[method, False]["seconds"] += training_seconds
    return {
        (method, repeats): measurements[method, repeats]
        for repeats in repeat_modes
        for method in methods
    }


def _group_by_dependency(
    scratch_db: Database, methods: Sequence[str], rankers: Collection[str]
) -> list[list[str]]:
    """Group the `methods` that can share fitted item weights or batches."""
    groups = defaultdict(list)
    for method in methods:
        if method in rankers:
            dependency = (
                Dependency.ITEM_WEIGHTS if method in method_registry.WEIGHT_RANKERS else None
            )
        else:
            dependency = pair_batches.get_prepared_dependency(scratch_db, method)
        groups[dependency or method].append(method)
    return list(groups.values())


def _measure_rankers(
    scratch_db: Database,
    rankers: Sequence[str],
    ranking_options: RankingOptions,
    repeat_modes: Sequence[bool],
) -> MetricsByMethod:
    measurements, start_time = MetricsByMethod(), time.perf_counter()
    with metrics.fit_ranker(scratch_db, rankers[0]):
        fit_seconds = time.perf_counter() - start_time
        for name in rankers:
            start_time = time.perf_counter()
            metrics_by_mode = {
                repeats: metrics.measure_ranking_quality(
                    scratch_db, [name], ranking_options, repeats
                )[name]
                for repeats in repeat_modes
            }
            seconds = fit_seconds + time.perf_counter() - start_time
            measurements |= {
                (name, repeats): metrics_by_mode[repeats] | {"seconds": seconds}
                for repeats in repeat_modes
            }
    return measurements


def _aggregate_folds(folds: Sequence[Record]) -> Record:
    """Average each metric over `folds`, but sum `ranked_users` and `seconds`."""
    summary: Record = {}
    for column in (*_COLUMNS, "seconds"):
        measurements = [fold[column] for fold in folds if fold.get(column) is not None]
        combine = sum if column in ("ranked_users", "seconds") else statistics.fmean
        summary[column] = combine(measurements) if measurements else None
    return summary
