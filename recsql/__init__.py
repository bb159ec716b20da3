"""A recommender that lives in one DuckDB file."""

from recsql.api import Recommender, connect
from recsql.errors import OutOfTimeError, RecsqlError, UsageError
from recsql.results import Rows

__all__ = ["OutOfTimeError", "Recommender", "RecsqlError", "Rows", "UsageError", "connect"]
