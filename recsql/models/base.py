"""The interface through which a stored model is built, updated and checked."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from typing import Any, NamedTuple

from recsql.registry import settings
from recsql.storage.database import Database, Record
from recsql.tracking.build_state import ModelState

StoreCallback = Callable[[], None]


@dataclass(frozen=True)
class Change:
    """A summary of the edits in the temporary table `_edits`."""

    edit_count: int
    users: list[Any]
    items: list[Any]
    has_deletes: bool
    max_old_magnitude: float  # the largest absolute value of a replaced or deleted rating
    fingerprint: int  # the amount by which the ratings' checksum changes
    previous_state: ModelState
    config: settings.Config
    rebuild_cost: float


class Comparison(NamedTuple):
    """The differences between a stored table and its recomputation: a row of `check`."""

    table: str
    relation: str  # the public relation in which a difference would show
    differences: int
    example: str | None


class Model:
    """Base class of the stored models. Each hook does nothing unless a subclass overrides it."""

    requires_full_rebuild = False  # whether a new config key requires rebuilding all models

    def get_variant(self, db: Database, config: settings.Config) -> str | None:
        """Return the directory of SQL definitions to use, if the model has several variants."""
        return None

    def get_config_key(self, config: settings.Config) -> str:
        """Return the settings that the model depends on, as text. A new key rebuilds the model."""
        return ""

    def get_cost_per_rating(self, config: settings.Config) -> float:
        """Return the rebuild cost per rating, in the units of lifecycle/incremental.py."""
        return 0

    def before_rebuild(self, db: Database) -> None:
        """Run before the old derived tables are dropped."""

    def build_tables(self, db: Database, config: settings.Config) -> None:
        """Fill the tables that the model's SQL definitions create empty."""

    def before_update(self, db: Database, change: Change) -> None:
        """Run before any model has applied `change`."""

    def apply_change(self, db: Database, change: Change) -> bool:
        """Apply `change` incrementally. Return False if a rebuild is required or cheaper."""
        return True

    def prepare_refit(self, db: Database, config: settings.Config) -> StoreCallback | None:
        """At the end of a load or refresh, recompute what is too slow to update per edit.

        Return a callback that stores the result, or None if nothing is stale. This method only
        reads the file, so other connections may write until the callback is called.
        """
        return None

    def update_catalogue(self, db: Database) -> None:
        """Apply edits to the table `items`."""

    def check_tables(self, db: Database, config: settings.Config) -> Iterator[Comparison]:
        """Compare each stored table with its recomputation."""
        return iter(())

    def get_status(self, db: Database, pending_edits: int) -> Record:
        """Return the model's columns of `status`."""
        return {}


def compare_tables(
    db: Database, table: str, relation: str, key: str = "id", stored_table: str | None = None
) -> Comparison:
    """Compare `stored_table`, or else `_recsql.<table>`, with `_expected`, and drop the latter."""
    stored_table = stored_table or f"_recsql.{table}"
    row = db.fetch_row("models/base:compare_tables", {"key": key}, stored_table=stored_table)
    db.execute_sql("DROP TABLE _expected")
    return Comparison(table, relation, **row)
