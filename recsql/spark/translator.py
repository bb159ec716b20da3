"""Runs DuckDB's SQL files on Spark, which has no macros: each call and CTE becomes a view."""

import itertools
import uuid
from collections.abc import Callable, Collection, Mapping, Sequence
from contextlib import nullcontext
from functools import cache, partial
from typing import Any, Self

import duckdb
import sqlglot
from pyspark import StorageLevel
from pyspark.sql import DataFrame, SparkSession
from sqlglot import exp

from recsql.definitions import dependency_graph, sql_loader, sql_parser
from recsql.definitions.sql_parser import Definition, get_private_name
from recsql.spark import skew

# For each name that a query may read, a function that creates its Spark view on first use.
Scope = Mapping[str, Callable[[], str]]

# The closest of sqlglot's dialects to Spark 4: unlike "spark", it keeps `* EXCEPT (...)`.
_DIALECT = "databricks"
# Definitions that replace those of the same name, where the dialects' functions differ.
_OVERRIDES = [f"spark/overrides:{name}" for name in sql_loader.read_sections("spark/overrides")]
_SPARK_FUNCTION_NAMES = {"epoch_us": "unix_micros", "list_extract": "try_element_at"}


class Translator:
    """The Spark implementation of `SqlBackend`. Its temporary views exist until `close`."""

    def __init__(self, spark: SparkSession, variants: Collection[str]) -> None:
        self.spark = spark
        self.identifiers: dict[str, str] = {}
        self.parameters: dict[str, object] = {}
        self._views: dict[str, str] = {}
        self._created_views: list[str] = []
        self._view_names = (f"recsql_{uuid.uuid4().hex[:8]}_{n}" for n in itertools.count())
        self._scripts = {
            dependency_graph.get_definition_name(sql_loader.read_sql(script)): script
            for script in (*sql_loader.list_definitions(variants), *_OVERRIDES)
        }

    def register_relation(self, name: str, frame: DataFrame) -> None:
        """Let queries read a data frame as the relation `name`."""
        self._views[name] = self._create_view(frame)

    def query_script(self, script: str, **parameters: object) -> DataFrame:
        tree = sqlglot.parse_one(sql_loader.render_sql(script, **self.identifiers), read="duckdb")
        return self._translate_query(_bind_arguments(tree, {}, parameters), {})

    def query_sql(self, query: str) -> DataFrame:
        return self._translate_query(sqlglot.parse_one(query, read="duckdb"), {})

    def fetch_scalar(self, query: str) -> Any:
        return self.query_sql(query).collect()[0][0]

    def run_script(
        self, script: str, identifiers: Mapping[str, str] | None = None, /, **parameters: Any
    ) -> None:
        """Run a script that creates temporary tables. Each table may have only one INSERT."""
        text = sql_loader.render_sql(script, **self.identifiers | dict(identifiers or {}))
        for statement in filter(None, sqlglot.parse(text, read="duckdb")):
            if statement.expression:
                materialized = self.materialize_frame(
                    self._translate_query(_bind_arguments(statement.expression, {}, parameters), {})
                )
                if (table := statement.this.name) in self._views:
                    self.drop_tables(table)
                self.register_relation(table, materialized)

    def drop_tables(self, *tables: str) -> None:
        for table in tables:
            self.spark.table(self._views.pop(table)).unpersist()

    def open_autocommit_connection(
        self, input_tables: Sequence[str], output_tables: Sequence[str]
    ) -> nullcontext[Self]:
        return nullcontext(self)

    def get_relation(self, name: str) -> DataFrame:
        return self.spark.table(self._resolve_definition(name))

    def materialize_frame(self, frame: DataFrame) -> DataFrame:
        """Compute `frame` now, and cache it until `close`."""
        # Going through its RDD, inside the JVM, cuts the query plan but not the lineage. Plans
        # that nest cached plans grow exponentially, and a checkpoint would not survive a lost node.
        java_frame = frame._jdf
        materialized = DataFrame(
            self.spark._jsparkSession.createDataFrame(java_frame.rdd(), java_frame.schema()),
            self.spark,
        )
        self._create_view(materialized.persist(StorageLevel.MEMORY_AND_DISK))
        materialized.count()
        return materialized

    def close(self) -> None:
        while self._created_views:
            self.spark.catalog.dropTempView(self._created_views.pop())

    def _create_view(self, frame: DataFrame) -> str:
        self._created_views.append(name := next(self._view_names))
        frame.createTempView(name)
        return name

    def _parse_definition(self, name: str) -> Definition:
        return sql_parser.parse_definition(
            sql_loader.render_sql(self._scripts[name], **self.identifiers)
        )

    def _resolve_definition(self, name: str) -> str:
        if name not in self._views:
            definition = self._parse_definition(name)
            frame = self._translate_query(_expand_definition(definition, [], self.parameters), {})
            self.register_relation(
                name, self.materialize_frame(frame) if definition.kind == "TABLE" else frame
            )
        return self._views[name]

    def _translate_query(self, query: exp.Expr, outer_scope: Scope) -> DataFrame:
        scope = dict(outer_scope)
        if ctes := query.args.get("with_"):
            for cte in ctes.pop().expressions:
                scope[cte.alias] = cache(partial(self._resolve_cte, cte, dict(scope)))
        skewed_joins = skew.find_marked_joins(query)
        query = self._inline_scalar_macros(query)
        for table in list(query.find_all(exp.Table)):
            alias = table.alias or table.name or None
            view = exp.table_(self._resolve_table(table, scope), alias=alias)
            table.replace(view)
        skew.split_hot_keys(skewed_joins, self.spark, self._create_view)
        return self.spark.sql(_render_spark_sql(query))

    def _resolve_cte(self, cte: exp.CTE, scope: Scope) -> str:
        frame = self._translate_query(cte.this.copy(), scope)
        return self._create_view(
            self.materialize_frame(frame) if cte.args.get("materialized") else frame
        )

    def _resolve_table(self, table: exp.Table, scope: Scope) -> str:
        if isinstance(table.this, exp.Identifier):
            return self._resolve_name(f"{table.db}.{table.name}".lstrip("."), scope)
        arguments = table.this.expressions
        if (name := get_private_name(table) or "") in self._views:
            return self._views[name]
        if name:
            return self._create_view(
                self._translate_query(
                    _expand_definition(self._parse_definition(name), arguments), scope
                )
            )
        if table.this.name == "query_table":
            return self._resolve_name(_evaluate_constant(arguments[0]), scope)
        dynamic_query = sqlglot.parse_one(_evaluate_constant(arguments[0]), read="duckdb")
        return self._create_view(self._translate_query(dynamic_query, scope))

    def _resolve_name(self, name: str, scope: Scope) -> str:
        return scope[name]() if name in scope else self._resolve_definition(name)

    def _inline_scalar_macros(self, tree: exp.Expr) -> exp.Expr:
        while call := next((n for n in tree.find_all(exp.Dot) if get_private_name(n)), None):
            definition = self._parse_definition(get_private_name(call) or "")
            call.replace(exp.paren(_expand_definition(definition, call.expression.expressions)))
        return tree


def _expand_definition(
    definition: Definition,
    arguments: list[exp.Expr],
    parameters: Mapping[str, object] | None = None,
) -> exp.Expr:
    assert definition.body is not None
    return _bind_arguments(
        definition.body, dict(zip(definition.parameters, arguments, strict=True)), parameters or {}
    )


def _bind_arguments(
    tree: exp.Expr, arguments: Mapping[str, exp.Expr], parameters: Mapping[str, object]
) -> exp.Expr:
    """Return a copy of `tree` with a macro's `arguments` and the `$parameters` substituted."""

    def bind_node(node: exp.Expr) -> exp.Expr:
        if isinstance(node, exp.Placeholder):
            value = parameters[node.name]
            return exp.convert(list(value) if isinstance(value, tuple) else value)
        if isinstance(node, exp.Column) and not node.table and node.name in arguments:
            return exp.paren(arguments[node.name])
        return node

    return tree.transform(bind_node)


def _evaluate_constant(expression: exp.Expr) -> str:
    """Evaluate in DuckDB a constant expression that yields a relation name or a query."""
    with duckdb.connect() as connection:
        return str(connection.sql(exp.select(expression).sql("duckdb")).fetchall()[0][0])


def format_timestamp_sql(microseconds_sql: str) -> str:
    """Return Spark SQL that converts epoch microseconds to a UTC timestamp with no time zone."""
    return (
        f"(TIMESTAMP_NTZ '1970-01-01 00:00:00' + ({microseconds_sql}) * INTERVAL '0.000001' SECOND)"
    )


def _render_spark_sql(query: exp.Expr) -> str:
    for literal in list(query.find_all(exp.Literal)):
        # Spark reads 0.5 as a decimal, and would then round what it multiplies.
        if literal.is_number and not literal.is_int:
            literal.replace(exp.cast(literal.copy(), "double"))
    # Innermost first. Spark's own functions for these would depend on the session's time zone.
    for call in reversed(list(query.find_all(exp.UnixToTime, exp.Anonymous))):
        if isinstance(call, exp.UnixToTime):
            timestamp = sqlglot.parse_one(format_timestamp_sql("micros"), read=_DIALECT)
            call.replace(_bind_arguments(timestamp, {"micros": call.this}, {}))
        elif name := _SPARK_FUNCTION_NAMES.get(call.name.lower()):
            call.set("this", name)
    for max_call in list(query.find_all(exp.Max)):
        if count := [*max_call.iter_expressions()][1:]:  # DuckDB's max(value, n)
            top_values = sqlglot.parse_one(
                "slice(sort_array(collect_list(v), FALSE), 1, n)", _DIALECT
            )
            max_call.replace(_bind_arguments(top_values, {"v": max_call.this, "n": count[0]}, {}))
    for quantile in list(query.find_all(exp.PercentileDisc)):  # sqlglot's would be approximate
        exact = exp.Anonymous(this="percentile_disc", expressions=[quantile.expression])
        order = exp.Order(expressions=[exp.Ordered(this=quantile.this, nulls_first=True)])
        quantile.replace(exp.WithinGroup(this=exact, expression=order))
    for select in reversed(list(query.find_all(exp.Select))):
        if select.args.get("qualify"):
            _rewrite_qualify(select)
    return query.sql(_DIALECT, comments=False, unsupported_level=sqlglot.ErrorLevel.RAISE)


def _rewrite_qualify(select: exp.Select) -> None:
    """Spark 4.0 has no QUALIFY, and sqlglot's own rewrite adds columns to a `SELECT *`."""
    condition = select.args["qualify"].pop()
    outer_clauses = {
        key: select.args.pop(key, None) for key in ("distinct", "order", "limit", "offset")
    }
    inner = select.copy()
    aliases = {column.alias: column.this for column in inner.selects if column.alias}
    window_columns = []
    for index, window in enumerate(list(condition.find_all(exp.Window))):
        # A window on Spark cannot read an alias from its own SELECT.
        inner.append(
            "expressions", _bind_arguments(window, aliases, {}).as_(name := f"_window_{index}")
        )
        window.replace(exp.column(name))
        window_columns.append(exp.column(name))
    outer = (
        exp.select(exp.Star(except_=window_columns)).from_(inner.subquery()).where(condition.this)
    )
    select.args.clear()
    for key, value in (outer.args | outer_clauses).items():
        select.set(key, value)
