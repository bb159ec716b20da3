"""The public API, which Python programs, the command line and the server all call."""

from __future__ import annotations

import os
from collections.abc import Callable, Iterable, Mapping, Sequence
from contextlib import AbstractContextManager
from datetime import datetime
from pathlib import Path
from typing import TYPE_CHECKING, Any, Generic, Self, TypeVar, overload

from recsql import messages
from recsql.errors import RecsqlError, UsageError, translate_errors
from recsql.evaluation import evaluator, tuner
from recsql.evaluation.metrics import RankingOptions
from recsql.evaluation.splitters import Split
from recsql.export import duckdb_export, parquet_export, parquet_import
from recsql.inference import bulk_lists, explanations, neighbours, predictions, recommendations
from recsql.inference.list_request import ListRequest, MaxPer, validate_list_length
from recsql.inference.query_users import Given, normalize_given
from recsql.ingest.ids import Id, normalize_id, normalize_ids, normalize_optional_id
from recsql.ingest.options import ReadOptions
from recsql.lifecycle import incremental, initialization, inspection
from recsql.messages import format_option
from recsql.operations import append, bulk_load, configure, feedback_type, user_edits, user_sql
from recsql.operations.load_result import LoadResult
from recsql.operations.user_sql import is_read_only
from recsql.results import Rows
from recsql.storage.connection_pool import ConnectionPool
from recsql.storage.database import Database
from recsql.training import trainer

if TYPE_CHECKING:
    import pandas as pd

    from recsql.ingest.sources import Source
    from recsql.ingest.staging import Users

__all__ = ["Recommender", "connect", "is_read_only"]

Result = TypeVar("Result")
PathName = str | os.PathLike[str]


@overload
def connect(
    path: PathName | None = None,
    read_only: bool = False,
    *,
    create: bool = True,
    time_limit: float | None = None,
) -> Recommender[pd.DataFrame]: ...


@overload
def connect(
    path: PathName | None = None,
    read_only: bool = False,
    *,
    create: bool = True,
    time_limit: float | None = None,
    answer: Callable[[Rows], Result],
) -> Recommender[Result]: ...


def connect(
    path: PathName | None = None,
    read_only: bool = False,
    *,
    create: bool = True,
    time_limit: float | None = None,
    answer: Callable[[Rows], Any] = Rows.to_frame,
) -> Recommender[Any]:
    """Open a recsql file.

    Args:
        path: The file, or ":memory:". Defaults to `$RECSQL_DB`, else recsql.duckdb.
        read_only: Open the file for reading only.
        create: Create the file if it does not exist. Ignored if `read_only` is set.
        time_limit: The timeout of each read request in seconds, or None for no timeout.
        answer: Converts each request's `Rows`, while they can still be streamed, to the value
            that the method returns. The default returns a pandas data frame.

    Returns:
        A `Recommender`, which is also a context manager that closes the file.

    Raises:
        RecsqlError: The file is missing and is not to be created, is not a recsql file, or is
            locked by another process.
    """
    name = (os.environ.get("RECSQL_DB") or "recsql.duckdb") if path is None else path
    with translate_errors():
        db = initialization.open_database(
            name, read_only=read_only, create=create and not read_only
        )
        return Recommender(ConnectionPool(db, time_limit), answer)


class Recommender(Generic[Result]):
    """An open recsql file. It is thread-safe: reads are concurrent and writes are serialised.

    Methods that return rows return them as converted by the `answer` argument of `connect`.

    Besides the errors that each method lists, a method raises `UsageError` for an invalid argument,
    and `RecsqlError` if DuckDB or the operating system fails or if it must write to a read-only
    file. A read that exceeds `time_limit` raises `OutOfTimeError`. All are `RecsqlError`s.
    """

    def __init__(self, connections: ConnectionPool, answer: Callable[[Rows], Result]) -> None:
        self._connections = connections
        self._convert_rows = answer

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *exception: object) -> None:
        self.close()

    def close(self, remove_if_blank: bool = False) -> None:
        """Close the connections to the file.

        Args:
            remove_if_blank: Delete the file if `connect` created it and nothing was written.
        """
        self._connections.close(remove_if_blank)

    def announce_address(self, address: str) -> None:
        """Record the server's address, for the errors of processes that find the file locked.

        Args:
            address: The URL at which the file is served.
        """
        self._connections.file.announce_address(address)

    def _run_read(self, operation: Callable[[Database], Rows]) -> Result:
        return self._run_request(self._connections.open_read_connection(), operation)

    def _run_write(self, operation: Callable[[Database], Rows]) -> Result:
        return self._run_request(self._connections.open_write_connection(), operation)

    def _run_request(
        self,
        connection_context: AbstractContextManager[Database],
        operation: Callable[[Database], Rows],
    ) -> Result:
        with messages.collect_messages() as notices, connection_context as db:
            rows = operation(db)
            rows.notices = notices
            return self._convert_rows(rows)

    def load(
        self,
        *files: Source,
        items: Source | None = None,
        tags: Source | None = None,
        scale: Sequence[float] | None = None,
        replace: bool = False,
        replace_items: bool = False,
        **read_options: Any,
    ) -> LoadResult:
        """Add and update ratings or events, and items, in one transaction.

        Args:
            *files: Sources of ratings or events: paths, data frames or DuckDB relations.
            items: A source of titles and other item attributes.
            tags: A source with a row for each item and tag.
            scale: The lowest and highest rating, to store as the `scale` setting.
            replace: Delete all stored ratings or events if there are `files`. With `items`, it
                implies `replace_items`.
            replace_items: Replace the catalogue with `items`, and delist the items that it lacks.
            **read_options: The other options of `recsql load`, such as `user`, `wide`, `implicit`,
                `skip_bad` and `table`.

        Returns:
            The counts of added, updated and skipped rows, and the file's new totals.

        Raises:
            UsageError: There is no source, or `replace_items` is set without `items`.
            RecsqlError: A source is unreadable, has an invalid row and `skip_bad` is not set, or
                has a different feedback type from the file. Nothing is stored.
        """
        options = ReadOptions(**read_options)
        with self._connections.open_write_connection() as db:
            return bulk_load.load_sources(
                db,
                files,
                options,
                items=items,
                tags=tags,
                scale=scale,
                replace=replace,
                replace_items=replace_items,
            )

    def rate(self, user: Id, item: Id, rating: float | str) -> None:
        """Add or change one rating.

        Args:
            user: The user's id.
            item: The item's id or title.
            rating: The rating, which is stored with the current time.

        Raises:
            RecsqlError: `rating` is not a finite number or is outside the allowed scale, or `item`
                appears to be a mistyped title.
        """
        with self._connections.open_write_connection() as db:
            user_edits.rate_item(db, normalize_id(user), normalize_id(item), rating)

    def record(
        self,
        user: Id,
        item: Id,
        event: str | None = None,
        *,
        quantity: float | str | None = None,
        time: datetime | str | float | None = None,
        order: Id | None = None,
    ) -> int:
        """Add or correct one event.

        Args:
            user: The user's id.
            item: The item's id or title.
            event: The event type, such as "view". Defaults to a purchase.
            quantity: The number of units, negative for a return.
            time: A datetime, an ISO date or a Unix time. Defaults to the current time.
            order: The id of the order or session.

        Returns:
            1 if an event was added or updated, else 0.

        Raises:
            RecsqlError: The file contains ratings, `quantity` or `time` is invalid, or `item`
                appears to be a mistyped title.
        """
        details = {"event": event, "quantity": quantity, "occurred_at": time, "order_id": order}
        with self._connections.open_write_connection() as db:
            return user_edits.record_event(db, normalize_id(user), normalize_id(item), details)

    def add(self, table: str, *batches: append.Batch) -> list[int | RecsqlError]:
        """Add batches of rows in one transaction, without refitting the item weights.

        Args:
            table: "ratings", "events" or "items".
            *batches: Each is a list of dictionaries, or the bytes of a CSV file.

        Returns:
            For each batch, the number of rows stored, or the error that rejected the whole batch.

        Raises:
            UsageError: `table` is unknown.
        """
        with self._connections.open_write_connection() as db:
            return append.append_batches(db, table, batches)

    def unrate(self, user: Id, item: Id) -> int:
        """Remove one rating, or all of a user's events with an item.

        Args:
            user: The user's id.
            item: The item's id or title.

        Returns:
            1 if anything was removed, else 0.
        """
        with self._connections.open_write_connection() as db:
            return user_edits.unrate_item(db, normalize_id(user), normalize_id(item))

    def forget(self, user: Id | Iterable[Id], *more: Id) -> int:
        """Remove users from recsql's tables, and erase their data from the file's bytes.

        Args:
            user: A user's id, or an iterable of ids.
            *more: Further user ids.

        Returns:
            The number of ratings or events removed.

        Raises:
            UsageError: No user is given.
            RecsqlError: The file could not be rewritten, for instance on a full disk.
        """
        with self._connections.open_write_connection() as db:
            return user_edits.forget_users(db, [*normalize_ids(user), *normalize_ids(more)])

    def refresh(self, full: bool = False) -> None:
        """Update the models after edits made with plain SQL.

        Args:
            full: Rebuild every model, instead of applying only the pending edits.

        Raises:
            RecsqlError: A stored row is invalid or duplicated, or a file of ratings has events.
        """
        with self._connections.open_write_connection() as db, db.begin_write_transaction():
            feedback_type.detect_inserted_events(db)
            edits = messages.format_count(incremental.refresh_models(db, full), "edit")
        messages.log_info("Rebuilt the models." if full else f"Applied {edits}.")

    def catch_up(self) -> None:
        """Refit the trends and the item weights that are due, without blocking other threads.

        Raises:
            OutOfTimeError: The refit was cancelled by an operation that needs exclusive access to
                the file, such as `forget`.
        """
        with self._connections.open_background_connection() as db:
            incremental.refit_in_background(db)

    def predict(
        self,
        user: Id | None = None,
        item: Id | None = None,
        *,
        pairs: Source | None = None,
        given: Given = (),
        method: str | None = None,
        user_column: str | None = None,
        item_column: str | None = None,
        skip_bad: bool = False,
        keep: str | Iterable[str] = (),
    ) -> Result:
        """Predict one rating, or one for each row of `pairs`.

        Args:
            user: The user's id. Optional if there is `given`.
            item: The item's id or title.
            pairs: A file or data frame of users and items, instead of `user` and `item`.
            given: An anonymous user's ratings, as a mapping or as "ITEM=RATING" strings.
            method: The prediction method. Defaults to the `method` setting.
            user_column: The name or number of the user column of `pairs`.
            item_column: The name or number of the item column of `pairs`.
            skip_bad: Skip the invalid rows of `pairs` instead of raising.
            keep: Other columns of `pairs` to copy to the result.

        Returns:
            Rows of `user_id, item_id, title, prediction, method, support`, in the order of `pairs`.

        Raises:
            UsageError: `pairs` is combined with `user`, `item` or `given`, or `method` is unknown.
            RecsqlError: The file has no ratings, `method` is untrained, or `pairs` is invalid.
        """
        given = normalize_given(given)
        if pairs is None:
            user_id = normalize_optional_id(user) if given else normalize_id(user)
            item_id = normalize_id(item)
            return self._run_read(
                lambda db: predictions.predict_pair(db, user_id, given, item_id, method)
            )
        if user is not None or item is not None or given:
            raise UsageError(f"Give a user and an item, or {format_option('pairs')}, but not both.")
        options = ReadOptions(user_column, item_column, skip_bad=skip_bad)
        return self._run_read(
            lambda db: predictions.predict_pairs(db, pairs, options, method, normalize_ids(keep))
        )

    def recommend(
        self,
        user: Id | None = None,
        n: int = 10,
        *,
        method: str | None = None,
        where: str | None = None,
        exclude: Id | Iterable[Id] = (),
        given: Given = (),
        users: Users | None = None,
        all: bool = False,
        save: bool = False,
        max_per: MaxPer = None,
        repeats: bool | None = None,
    ) -> Result:
        """List the top items for a user, for an anonymous user, or for many users.

        Args:
            user: The user's id.
            n: The length of each list.
            method: A ranking or a prediction method. Defaults to the `ranking` setting.
            where: A SQL condition on the columns of `items`.
            exclude: Items to leave out.
            given: An anonymous user's ratings, or in a file of events their items.
            users: A file, data frame or list of users, who get a list each.
            all: Return a list for every user.
            save: With `all`, also replace the table `recommendations` with the lists.
            max_per: The maximum number of items for each value of a column of `items`, as
                "COLUMN=N" or `{column: n}`.
            repeats: Whether to include seen items. Defaults to the `repeats` setting.

        Returns:
            Rows of `user_id, rank, item_id, title, score, prediction, source`.

        Raises:
            UsageError: More than one of `user` or `given`, `users` and `all` is passed, or `save`
                is set without `all`.
            RecsqlError: The file has no ratings or events, the model of `method` is not available,
                or `where` names an unknown column.
        """
        user_id, given = normalize_optional_id(user), normalize_given(given)
        request = ListRequest(n, method, where, normalize_ids(exclude), max_per, repeats)
        if all + (users is not None) + bool(user_id or given) > 1:
            raise UsageError(
                f"Give only one of: a user or {format_option('given')}; "
                f"{format_option('users')}; {format_option('all', True)}."
            )
        if save and not all:
            raise UsageError(
                f"{format_option('save', True)} requires {format_option('all', True)}."
            )
        if save:
            return self._run_write(lambda db: bulk_lists.save_recommendations(db, request))
        if all or users is not None:
            return self._run_read(lambda db: bulk_lists.recommend_for_users(db, users, request))
        return self._run_read(
            lambda db: recommendations.recommend_for_user(db, user_id, given, request)
        )

    def recommend_each(
        self, users: Iterable[Id], n: int = 10, *, exclude: Id | Iterable[Id] = (), **options: Any
    ) -> list[Result]:
        """List the top items for each of a few users, with one query.

        Args:
            users: The users' ids.
            n: The length of each list.
            exclude: Items to leave out.
            **options: `method`, `where`, `max_per` and `repeats`, as in `recommend`.

        Returns:
            For each of `users`, in order, the rows that `recommend` returns.

        Raises:
            RecsqlError: As in `recommend`.
        """
        request = ListRequest(n, exclude=normalize_ids(exclude), **options)
        with self._connections.open_read_connection() as db:
            lists = recommendations.recommend_for_each_user(db, normalize_ids(users), request)
            return [self._convert_rows(rows) for rows in lists]

    def top(
        self,
        n: int = 10,
        *,
        where: str | None = None,
        exclude: Id | Iterable[Id] = (),
        trending: bool = False,
    ) -> Result:
        """List the most popular or the trending items, without personalisation.

        Args:
            n: The length of the list.
            where: A SQL condition on the columns of `items`.
            exclude: Items to leave out.
            trending: Rank by the share of recent interest.

        Returns:
            Rows of `rank, item_id, title, score, ratings, positive_share`.

        Raises:
            RecsqlError: The file has no ratings or events, or `where` names an unknown column.
        """
        request = ListRequest(n, None, where, normalize_ids(exclude))
        return self._run_read(lambda db: recommendations.list_top_items(db, request, trending))

    def similar(
        self,
        item: Id | None = None,
        n: int = 10,
        *,
        user: Id | None = None,
        similarity: str | None = None,
        where: str | None = None,
        all: bool = False,
    ) -> Result:
        """List the items most similar to an item, or the users most similar to a user.

        Args:
            item: The item's id or title.
            n: The number of neighbours.
            user: A user's id, instead of `item`.
            similarity: The name of the similarity measure.
            where: A SQL condition on the columns of `items`.
            all: List the related items of every item, instead of those of `item`.

        Returns:
            A row for each neighbour, with its `similarity`, the most similar first.

        Raises:
            UsageError: Not exactly one of `item`, `user` and `all` is passed, or `where` is
                combined with `user`.
            RecsqlError: `item` is unknown, or `where` names an unknown column.
        """
        if (item is not None) + (user is not None) + all != 1:
            raise UsageError(
                f"Give exactly one of an item, {format_option('user')} and "
                f"{format_option('all', True)}."
            )
        if all:
            return self._run_read(
                lambda db: neighbours.find_all_related_items(db, n, similarity, where)
            )
        if user is None:
            return self._run_read(
                lambda db: neighbours.find_similar_items(
                    db, normalize_id(item), n, similarity, where
                )
            )
        if where is not None:
            raise UsageError(
                f"{format_option('where')} filters items, so it cannot be combined with "
                f"{format_option('user')}."
            )
        return self._run_read(
            lambda db: neighbours.find_similar_users(db, normalize_id(user), n, similarity)
        )

    def audience(self, item: Id, n: int = 10, *, repeats: bool | None = None) -> Result:
        """List the users who are most likely to be interested in an item.

        Args:
            item: The item's id or title.
            n: The number of users.
            repeats: Whether to include users who have the item. Defaults to the `repeats` setting.

        Returns:
            Rows of `rank, user_id, score`.

        Raises:
            RecsqlError: `item` is unknown, or the file has no ratings or events.
        """
        request = ListRequest(n, repeats=repeats)
        return self._run_read(lambda db: bulk_lists.find_audience(db, normalize_id(item), request))

    def explain(
        self,
        user: Id | None = None,
        item: Id | None = None,
        *,
        method: str | None = None,
        ranking: bool = False,
        repeats: bool | None = None,
        given: Given = (),
    ) -> Result:
        """List the contributions that sum to an unclipped prediction or to a ranking score.

        Args:
            user: The user's id. Optional if there is `given`.
            item: The item's id or title.
            method: The prediction method, or with `ranking` the ranking. Defaults to the setting.
            ranking: Explain the item's score in `recommend`, instead of its predicted rating.
            repeats: As in `recommend`.
            given: As in `recommend`.

        Returns:
            A row for each term, with its `kind`, `id`, `weight` and `contribution`.

        Raises:
            RecsqlError: The file has no ratings or events, or the model of `method` is not
                available.
        """
        given = normalize_given(given)
        user_id = normalize_optional_id(user) if given else normalize_id(user)
        item_id = normalize_id(item)
        request = ListRequest(method=method, repeats=repeats)
        return self._run_read(
            lambda db: explanations.explain_result(db, user_id, given, item_id, request, ranking)
        )

    def train(self, method: str = "blend", seed: int = 0) -> trainer.TrainingResult:
        """Train the `mf` and `blend` methods.

        Args:
            method: "blend" trains both, and "mf" only the matrix factorisation.
            seed: The random seed.

        Returns:
            The `passes`, `held_out_rmse`, blend `weights` and learning `curve`.

        Raises:
            UsageError: `method` is neither "mf" nor "blend".
            RecsqlError: The file has no ratings to train on.
        """
        with self._connections.open_write_connection() as db:
            result = trainer.train_model(db, method, seed)
        messages.log_info(result)
        return result

    def evaluate(
        self,
        method: str | Iterable[str] = (),
        *,
        n: int = 10,
        relevant: float | None = None,
        ranked_users: int | None = None,
        sweep: str | None = None,
        plot: PathName | None = None,
        **split: Any,
    ) -> Result:
        """Compare methods on held-out ratings or events.

        Args:
            method: The methods to compare. Defaults to all available ones within the cost limit.
            n: The length of the evaluated lists.
            relevant: The minimum rating that counts as a hit.
            ranked_users: The number of users whose lists are evaluated.
            sweep: A parameter to vary, as "NAME" or "NAME=A,B,...".
            plot: The path of an image of the result to write.
            **split: `test`, `test_size`, `folds`, `by_time`, `all_but_one` and `seed`.

        Returns:
            A row of metrics for each method, and for each value of `sweep`.

        Raises:
            UsageError: `split` selects more than one split, or has a value out of range.
            RecsqlError: The split leaves no training rows or no test rows.
        """
        splitter = Split(**split)
        ranking_options = RankingOptions(
            validate_list_length(n), relevant, ranked_users, splitter.seed
        )
        plot_path = None if plot is None else Path(plot)
        return self._run_read(
            lambda db: evaluator.evaluate_methods(
                db, normalize_ids(method), splitter, ranking_options, sweep, plot_path
            )
        )

    def tune(self, seconds: float = 60, seed: int = 0) -> Result:
        """Search methods and settings on validation data, and store the best.

        Args:
            seconds: The time budget.
            seed: The random seed.

        Returns:
            A row for each trial.

        Raises:
            RecsqlError: The file has too little data, or `seconds` is too short for a search.
        """
        return self._run_write(lambda db: tuner.tune_settings(db, seconds, seed))

    def sql(self, query: str, params: Sequence[Any] | Mapping[str, Any] | None = None) -> Result:
        """Run SQL in the file. After a write, the models are updated at once.

        Args:
            query: One or more statements.
            params: The values of the query's `?` or `$name` placeholders.

        Returns:
            The rows of the last statement.

        Raises:
            UsageError: `query` is empty, or begins a transaction and does not commit it.
            RecsqlError: `query` fails, or writes an invalid or duplicate rating.
        """
        connections = self._connections
        with connections.open_user_sql_connection() as user_connection:
            if connections.file.read_only or is_read_only(query):
                return self._run_read(
                    lambda db: user_sql.run_read_query(db, user_connection, query, params)
                )
            return self._run_write(
                lambda _: user_sql.run_write_query(user_connection, query, params)
            )

    def status(self) -> Result:
        """Return the file's counts, rating scale and settings.

        Returns:
            One row, with a column for each value.
        """
        return self._run_read(inspection.get_status)

    def config(self, name: str | None = None, value: object = None) -> Result:
        """List the settings, or change one.

        Args:
            name: The setting to return. Defaults to all settings.
            value: A new value for the setting `name`.

        Returns:
            Rows of `name, value, meaning`, after the change.

        Raises:
            UsageError: `name` is unknown, or `value` is not valid for it.
            RecsqlError: `value` conflicts with the stored data, such as a scale that excludes a
                stored rating.
        """
        if name is not None and value is not None:
            with self._connections.open_write_connection() as db:
                configure.change_setting(db, name, value)
        return self._run_read(lambda db: configure.list_settings(db, name))

    def check(self) -> Result:
        """Compare the stored models with a recomputation.

        Returns:
            A row for each stored table that differs, so no rows if all are consistent.
        """
        return self._run_write(inspection.check_models)

    def export(self, path: PathName) -> None:
        """Write a compact, self-contained copy of the file.

        Args:
            path: The file to write. An unmodified earlier export is replaced.

        Raises:
            RecsqlError: `path` is the open file, is not an export, or has changed since its export.
        """
        with self._connections.open_background_connection() as db, db.file.copy_lock:
            duckdb_export.export_database(db, Path(path))
        messages.log_info(f"Wrote {path}.")

    def export_parquet(
        self, folder: PathName, only: Sequence[str] = (), n: int = 10, replace: bool = False
    ) -> None:
        """Write the models as Parquet directories, in the layout of `recsql.spark.run`.

        Args:
            folder: The output directory.
            only: The relations to write. Defaults to all that the file has.
            n: The length of the lists in `recommendations` and `item_neighbours`.
            replace: Replace `folder` if it contains only earlier output.

        Raises:
            RecsqlError: The file is empty or has pending edits, a relation is not available, or
                `folder` exists and cannot be replaced.
        """
        with self._connections.open_write_connection() as db:
            parquet_export.export_parquet(db, Path(folder), only, validate_list_length(n), replace)
        messages.log_info(f"Wrote {folder}.")

    def import_models(self, folder: PathName, replace: bool = False) -> LoadResult:
        """Import the output of `recsql.spark.run` or `export_parquet` without recomputing it.

        Args:
            folder: The directory to import.
            replace: Replace the stored ratings or events.

        Returns:
            The number of rows added, and the file's new totals.

        Raises:
            RecsqlError: `folder` is incomplete or its models do not match its ratings, or the file
                already has rows and `replace` is not set.
        """
        with self._connections.open_write_connection() as db:
            return parquet_import.import_models(db, Path(folder), replace)
