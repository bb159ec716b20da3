"""Runs recsql's SQL on Spark. Only the `spark` command imports this package, and so PySpark."""

try:
    import pyspark  # noqa: F401
except ImportError:
    from recsql.errors import RecsqlError

    raise RecsqlError(
        "Spark support requires PySpark and Java 17 or later. Install Java, and run "
        "`pip install '.[spark]'` in recsql's source directory."
    ) from None

from recsql.spark.job import run, run_in_new_session
from recsql.spark.models import Models

__all__ = ["Models", "run", "run_in_new_session"]
