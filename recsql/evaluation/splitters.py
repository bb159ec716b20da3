"""Splits the ratings or events into a training set and a test set."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import TYPE_CHECKING

from recsql.errors import RecsqlError, UsageError
from recsql.ingest.options import ReadOptions
from recsql.lifecycle import rebuild
from recsql.messages import format_option
from recsql.registry import settings
from recsql.storage.database import Database
from recsql.training import scratch_database

if TYPE_CHECKING:
    from recsql.ingest.sources import Source

_DEFAULT_TEST_SIZE = 0.2
_KNOWN_TEST_USER_QUERY = """SELECT 1 FROM _split
    WHERE is_test AND user_id IN (SELECT user_id FROM _split WHERE NOT is_test) LIMIT 1"""


@dataclass(frozen=True)
class Split:
    test: "Source | None" = None
    test_size: float | None = None
    folds: int | None = None
    by_time: bool = False
    all_but_one: bool = False
    seed: int = 0

    def __post_init__(self) -> None:
        is_holdout = self.by_time or self.test_size is not None
        if sum([self.test is not None, self.folds is not None, self.all_but_one, is_holdout]) > 1:
            raise UsageError(
                f"Choose one split: {format_option('test_size')} or {format_option('by_time')}, "
                f"{format_option('folds')}, {format_option('test')} "
                f"or {format_option('all_but_one')}."
            )
        if self.test_size is not None and not 0 < self.test_size < 1:
            raise UsageError(
                f"{format_option('test_size')} must be between 0 and 1, such as 0.2, "
                f"not {self.test_size!r}."
            )
        if self.folds is not None and not 2 <= self.folds <= 100:
            raise UsageError(f"{format_option('folds')} must be from 2 to 100, not {self.folds!r}.")

    def build_folds(
        self, scratch_db: Database, options: ReadOptions, share: float = 1
    ) -> Iterator[None]:
        """For each fold, build the models of `scratch_db`, fill its table `_test`, and yield.

        `options` describes how to read `self.test`. `share` is the fraction of the training set to
        use.
        """
        if self.test is not None:
            from recsql.ingest import staging

            rebuild.rebuild_models(scratch_db)
            staging.stage_ratings(
                scratch_db, [self.test], options, settings.read_config(scratch_db)["scale"]
            )
        for fold in range(self.folds or 1):
            self._create_split_table(scratch_db, fold)
            if self.test is not None and not scratch_db.fetch_scalar(_KNOWN_TEST_USER_QUERY):
                raise RecsqlError(
                    f"No user in the {format_option('test')} data has a stored row to train on, "
                    "so there is nothing to evaluate. Check that its user ids match the stored "
                    "ones, and that it is not the data that was loaded."
                )
            if not all(scratch_database.train_on_split(scratch_db, self.seed, share).values()):
                raise RecsqlError("This split leaves no ratings to train on, or none to test.")
            yield

    def _create_split_table(self, scratch_db: Database, fold: int) -> None:
        test_share = 1 / self.folds if self.folds else self.test_size or _DEFAULT_TEST_SIZE
        is_implicit = settings.is_implicit(settings.read_raw_settings(scratch_db))
        identifiers = {"time_column": "occurred_at" if is_implicit else "rated_at"}
        if self.test is not None and is_implicit:
            scratch_db.run_script("operations/event_store:define_staged_events")
            scratch_db.run_script("evaluation/splitters:from_test_events")
        elif self.test is not None:
            scratch_db.run_script("evaluation/splitters:from_test_ratings")
        elif self.all_but_one:
            scratch_db.run_script("evaluation/splitters:by_users", seed=self.seed)
        elif not self.by_time:
            scratch_db.run_script(
                "training/scratch_database:split_random",
                seed=self.seed,
                start=fold * test_share,
                stop=(fold + 1) * test_share,
            )
        elif untimed_count := scratch_db.fetch_row(
            "evaluation/splitters:by_time", identifiers, share=test_share
        )["untimed_count"]:
            raise RecsqlError(
                f"{format_option('by_time', True)} needs a time on every row, "
                f"but {untimed_count:,} have none."
            )
