"""Implements `tune`: searches methods and settings on validation data, and stores the best."""

import time
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field

from recsql.errors import OutOfTimeError, RecsqlError, UsageError
from recsql.evaluation import metrics
from recsql.evaluation.splitters import Split
from recsql.inference import predictions
from recsql.ingest.options import ReadOptions
from recsql.lifecycle import rebuild
from recsql.messages import format_option, log_warning, show_progress
from recsql.registry import method_registry, settings
from recsql.results import Rows
from recsql.storage.database import Database
from recsql.storage.timeouts import enforce_timeout
from recsql.training import scratch_database, trainer

Candidate = dict[str, str]  # raw settings, which always include `method` or `ranking`

_EVALUATION_USER_COUNT = 5000
# The values to try for each setting.
_GRID = {
    "shrinkage": ("25", "400"),
    "k": ("20", "80"),
    "similarity": ("cosine", "jaccard", "pearson"),
    "damping": ("2", "15"),
    "factors": ("64", "12"),
    "second_hop": ("1", "2", "0"),
    "ridge_neighbours": ("200", "350"),
    "popularity_penalty": ("0.3", "0.1", "0.4", "0"),
    "ridge_penalty": ("120", "30"),
    "peers": ("100", "400", "50"),
}
_KNN_SETTINGS = ("shrinkage", "k", "similarity", "damping")


@dataclass
class Search:
    scratch_db: Database
    initial_settings: Candidate  # the raw settings before the search
    seed: int
    repeats: bool
    method_losses: list[tuple[float, Candidate]] = field(default_factory=list)
    ranking_losses: list[tuple[float, Candidate]] = field(default_factory=list)
    # (candidate, rmse, ndcg, seconds)
    trials: list[tuple[Candidate, float | None, float | None, float]] = field(default_factory=list)

    def get_best(self, goal: str, name: str | None = None) -> Candidate:
        """Return the candidate with the lowest loss for `goal`, which is "method" or "ranking".

        `name` restricts the trials to one method or ranking. Returns {} if there is no such trial.
        """
        losses = self.method_losses if goal == "method" else self.ranking_losses
        matches = [
            (loss, candidate) for loss, candidate in losses if name in (None, candidate[goal])
        ]
        return min(matches, key=lambda match: match[0])[1] if matches else {}

    def generate_candidates(self, methods: list[str]) -> Iterator[Candidate]:
        """Yield the most promising candidates first, then vary one setting at a time.

        The order matters because the time budget may end the search early.
        """
        priority_methods: list[str] = [
            m for m in ("baseline", "mf", "blend", "item-knn-baseline") if m in methods
        ]
        yield from ({"method": method} for method in priority_methods[:1])
        yield {"ranking": (default_ranking := settings.SETTINGS["ranking"].default)}
        yield from ({"method": method} for method in priority_methods[1:])
        yield from self._vary_settings(
            "ranking", default_ranking, method_registry.RANKERS[default_ranking].settings[:1]
        )
        best_settings = self.get_best("ranking")
        for name in method_registry.RANKERS:
            yield (best_settings if name in method_registry.WEIGHT_RANKERS else {}) | {
                "ranking": name
            }
        # Settings interact, so the ranking's are varied both before and after the methods'.
        yield from self._vary_best_ranking()
        if (winner := self.get_best("method").get("method")) in trainer.METHODS:
            yield from self._vary_settings("method", str(winner), ["factors"])
        if "item-knn-baseline" in methods:
            yield from self._vary_settings("method", "item-knn-baseline", _KNN_SETTINGS)
            blend_settings = self.get_best("method", "blend")
            yield (
                blend_settings | self.get_best("method", "item-knn-baseline") | {"method": "blend"}
            )
        yield from self._vary_best_ranking()
        yield from ({"method": method} for method in methods)

    def _vary_best_ranking(self) -> Iterator[Candidate]:
        if winner := self.get_best("ranking").get("ranking"):
            yield from self._vary_settings(
                "ranking", winner, method_registry.RANKERS[winner].settings
            )

    def _vary_settings(
        self, goal: str, name: str, setting_names: Sequence[str]
    ) -> Iterator[Candidate]:
        for setting in setting_names:
            for value in _GRID[setting]:
                candidate = {goal: name} | self.get_best(goal, name) | {setting: value}
                yield {
                    key: text
                    for key, text in candidate.items()
                    if key == goal or text != self.initial_settings[key]
                }

    def run_trial(self, candidate: Candidate) -> None:
        if any(candidate == tried for tried, *_ in self.trials):
            return
        start_time = time.perf_counter()
        for name, value in (self.initial_settings | candidate).items():
            if name not in ("method", "ranking"):
                settings.store_setting(self.scratch_db, name, value)
        rebuild.apply_settings(self.scratch_db)
        rmse = ndcg = None
        if method := candidate.get("method"):
            if method in trainer.METHODS:
                trainer.train_model(self.scratch_db, method, self.seed)
            rmse = metrics.measure_errors(self.scratch_db, [method])[method]["rmse"]
            self.method_losses.append((rmse, candidate))
        else:
            ranking_options = metrics.RankingOptions(
                user_count=_EVALUATION_USER_COUNT, seed=self.seed
            )
            with metrics.fit_ranker(self.scratch_db, name := candidate["ranking"]):
                ndcg = metrics.measure_ranking_quality(
                    self.scratch_db, [name], ranking_options, self.repeats
                )[name]["ndcg"]
            if ndcg is not None:
                self.ranking_losses.append((-ndcg, candidate))
        self.trials.append((candidate, rmse, ndcg, time.perf_counter() - start_time))


def tune_settings(db: Database, seconds: float = 60, seed: int = 0) -> Rows:
    if not 0 < seconds < 1e7:
        raise UsageError(
            f"{format_option('seconds')} must be above 0 and below 10,000,000, not {seconds!r}."
        )
    deadline = time.monotonic() + seconds
    is_implicit = predictions.require_ratings(db).is_implicit
    methods = [] if is_implicit else metrics.list_methods_within_cost_limit(db)
    by_time = is_implicit and db.fetch_scalar(
        "SELECT count(*) = count(occurred_at) FROM main.events"
    )
    with db.begin_write_transaction():
        with scratch_database.create_scratch_database(db) as scratch_db:
            next(Split(by_time=by_time, seed=seed).build_folds(scratch_db, ReadOptions()))
            search = Search(
                scratch_db,
                settings.read_raw_settings(scratch_db),
                seed,
                by_time and settings.read_config(db)["repeats"],
            )
            for candidate in show_progress(search.generate_candidates(methods), "Tuning"):
                # Reserve the time needed to retrain the best method on all ratings.
                best_candidate = search.get_best("method")
                reserved_seconds = sum(
                    trial[3]
                    for trial in search.trials
                    if trial[0] == best_candidate and best_candidate["method"] in trainer.METHODS
                )
                if not _run_trial_with_timeout(
                    deadline - reserved_seconds - time.monotonic(), search, candidate
                ):
                    log_warning(
                        "The search timed out before it finished; "
                        f"increase {format_option('seconds')}."
                    )
                    break
        if not search.trials:
            raise RecsqlError(
                "The search timed out before its first trial finished; "
                f"increase {format_option('seconds')}."
            )
        winners = [search.get_best("method"), search.get_best("ranking")]
        _store_settings(db, winners[0] | winners[1], seed)
    return Rows(
        ["goal", "method", "settings", "rmse", "ndcg", "seconds", "chosen"],
        [
            (*_describe_candidate(candidate), *measurements, candidate in winners)
            for candidate, *measurements in search.trials
        ],
    )


def _run_trial_with_timeout(seconds: float, search: Search, candidate: Candidate) -> bool:
    """Evaluate `candidate`. Return False if that does not finish within `seconds`."""
    if seconds <= 0:
        return False
    try:
        with enforce_timeout(seconds):
            search.run_trial(candidate)
    except OutOfTimeError:
        return False
    return True


def _store_settings(db: Database, best_settings: Candidate, seed: int) -> None:
    for name, value in best_settings.items():
        if name != "method":
            settings.store_setting(db, name, value)
    if best_settings.get("method") in trainer.METHODS:
        trainer.train_model(db, best_settings["method"], seed)
    if "method" in best_settings:
        settings.store_setting(db, "method", best_settings["method"])
    rebuild.apply_settings(db)
    log_warning(f"Stored {', '.join(f'{name} {value}' for name, value in best_settings.items())}.")


def _describe_candidate(candidate: Candidate) -> tuple[str, str, str]:
    goal = "method" if "method" in candidate else "ranking"
    changed_settings = " ".join(
        f"{name}={value}" for name, value in candidate.items() if name != goal
    )
    return "prediction" if goal == "method" else "ranking", candidate[goal], changed_settings
