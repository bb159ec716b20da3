"""Salts skewed joins, to distribute the work of a heavy user or a popular item over many tasks.

A key with n left rows and m right rows produces n * m rows. Spark's skew handling looks at the size
of a join's input, which is small, so it misses this. The SQL marks such a key with hot_key().
"""

from collections.abc import Callable

from pyspark.sql import DataFrame, SparkSession
from pyspark.sql import functions as f
from sqlglot import exp

from recsql.definitions.sql_parser import get_private_name

ROWS_PER_SPLIT = 500


def find_marked_joins(query: exp.Expr) -> list[exp.Join]:
    hot_key_calls = (
        call for call in query.find_all(exp.Dot) if get_private_name(call) == "_recsql.hot_key"
    )
    return [join for call in hot_key_calls if (join := call.find_ancestor(exp.Join))]


def split_hot_keys(
    joins: list[exp.Join], spark: SparkSession, register_view: Callable[[DataFrame], str]
) -> None:
    """Rewrite each `FROM a JOIN b ON a.key = b.key` to join on a salt as well."""
    for join in joins:
        select = join.parent_select
        assert select is not None
        tables = (select.args["from_"].this, join.this)
        keys = {column.table: column.name for column in join.args["on"].find_all(exp.Column)}
        left, right = ((spark.table(table.name), keys[table.alias]) for table in tables)
        for table, frame in zip(tables, add_salt(*left, *right), strict=True):
            table.set("this", exp.to_identifier(register_view(frame)))
        join.on(
            exp.column("_salt", tables[0].alias).eq(exp.column("_salt", tables[1].alias)),
            copy=False,
        )
        for column in select.selects:
            if isinstance(column, exp.Column) and isinstance(column.this, exp.Star):
                column.this.append("except_", exp.column("_salt"))


def add_salt(
    left: DataFrame, left_key: str, right: DataFrame, right_key: str
) -> tuple[DataFrame, DataFrame]:
    """Hash a hot key's left rows into splits, and replicate its right rows to every split."""
    counts = left.groupBy(f.col(left_key).alias("_key")).count()
    hot_keys = counts.where(f.col("count") > ROWS_PER_SPLIT).select(
        "_key", f.ceil(f.col("count") / ROWS_PER_SPLIT).alias("_splits")
    )
    split_count = f.coalesce("_splits", f.lit(1))
    left_with_splits = left.join(hot_keys, f.col(left_key) == f.col("_key"), "left")
    right_with_splits = right.join(hot_keys, f.col(right_key) == f.col("_key"), "left")
    # A fixed number of partitions: sized by its small input, the join would get only a few.
    partition_count = int(left.sparkSession.conf.get("spark.sql.shuffle.partitions") or 200)
    return (
        left_with_splits.select(
            *left.columns, f.pmod(f.xxhash64(*left.columns), split_count).alias("_salt")
        ).repartition(partition_count, left_key, "_salt"),
        right_with_splits.select(
            *right.columns, f.explode(f.sequence(f.lit(0), split_count - 1)).alias("_salt")
        ).repartition(partition_count, right_key, "_salt"),
    )
