"""The options of a recommendation list."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from numbers import Integral
from typing import Any, TypeAlias

from recsql.errors import UsageError
from recsql.inference import filters, predictions, query_users
from recsql.lifecycle import rebuild
from recsql.messages import format_option
from recsql.models import item_weights
from recsql.registry import method_registry, settings
from recsql.storage.database import Database

MaxPer: TypeAlias = str | Mapping[str, int] | None


@dataclass(frozen=True)
class ListRequest:
    n: int = 10
    method: str | None = None
    where: str | None = None
    exclude: Sequence[str] = ()
    max_per: MaxPer = None
    repeats: bool | None = None

    def resolve_parameters(self, db: Database) -> dict[str, Any]:
        """Validate the options against the database, and return the list's SQL parameters."""
        config = settings.read_config(db)
        ranking = settings.parse_setting("ranking", self.method or config["ranking"])
        if ranking in method_registry.WEIGHT_RANKERS:
            item_weights.require_item_weights(config)
        predictions.require_ratings(db)
        rebuild.require_ranking(db, ranking, config)
        is_predictor = ranking not in method_registry.get_rankers(config["feedback"])
        method = predictions.resolve_method(db, ranking) if is_predictor else config["method"]
        group_column, max_per_group = _parse_max_per(self.max_per)
        item_filters = filters.create_item_filters(db, self.where, self.exclude, group_column)
        n = validate_list_length(self.n)
        limits = {"n": n, "item_filters": item_filters, "max_per_group": max_per_group}
        plan = query_users.get_list_plan(db, self.repeats)
        return {"ranking": ranking, "method": method, "plan": plan} | limits


def validate_list_length(n: int) -> int:
    if not isinstance(n, Integral) or n < 1:
        raise UsageError(f"n must be an integer of at least 1, not {n!r}.")
    return min(int(n), 10**9)


def _parse_max_per(max_per: MaxPer) -> tuple[str | None, int]:
    if max_per is None:
        return None, 0
    limits = (
        [max_per] if isinstance(max_per, str) else [f"{name}={n}" for name, n in max_per.items()]
    )
    column, _, count = (text.strip() for text in "".join(limits).rpartition("="))
    if len(limits) != 1 or not column or not count.isdecimal() or not int(count):
        raise UsageError(
            f"{format_option('max_per')} takes one COLUMN=N, with N of at least 1, not {max_per!r}."
        )
    return column, validate_list_length(int(count))
