"""The valid values of the API's arguments, for the command line and the server to list."""

from recsql.evaluation.evaluator import SWEEPS
from recsql.export.parquet_layout import RELATIONS
from recsql.inference.neighbours import ITEM_SIMILARITIES as SIMILARITIES
from recsql.ingest.objects import COLUMNS
from recsql.ingest.options import DATE_ORDERS
from recsql.registry.method_registry import EVENT_RANKERS as RANKINGS
from recsql.registry.method_registry import PREDICTORS as METHODS
from recsql.training.trainer import METHODS as TRAINED_METHODS

__all__ = [
    "COLUMNS",
    "DATE_ORDERS",
    "METHODS",
    "RANKINGS",
    "RELATIONS",
    "SIMILARITIES",
    "SWEEPS",
    "TRAINED_METHODS",
]
