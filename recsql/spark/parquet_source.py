"""Opens a Parquet file or directory on Spark, with the files, order and columns of `load`."""

import glob
import itertools
import json
import re
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any
from urllib.parse import unquote, urlsplit

from py4j.protocol import Py4JError
from pyspark.errors import PySparkException
from pyspark.sql import Column, DataFrame, SparkSession
from pyspark.sql import functions as f

from recsql.errors import RecsqlError
from recsql.ingest import directories, directory_walk
from recsql.ingest.formats import table_formats
from recsql.spark.translator import format_timestamp_sql

# A struct column with each row's `source` index, the source's `name`, and its `line` from 1.
LOCATION_COLUMN = "_recsql_location"
_NANOSECONDS_AS_NUMBERS = "spark.sql.legacy.parquet.nanosAsLong"
_FILE_SCHEMA = "array<struct<name: string, source: bigint, partitions: map<string, string>>>"


@contextmanager
def open_parquet(spark: SparkSession, path: str) -> Iterator[DataFrame]:
    """Yield the rows under `path`, with `LOCATION_COLUMN`.

    They must be computed within the block, during which a session setting is overridden.
    """
    # This lists nested files, and turns off Spark's partition discovery, which reads 007 as 7.
    options = {"mergeSchema": True, "recursiveFileLookup": True}
    with _override_spark_conf(spark, _NANOSECONDS_AS_NUMBERS, "false"):
        try:
            frame, nanosecond_columns = spark.read.parquet(path, **options), set[str]()
        except (PySparkException, Py4JError) as error:
            if "TIMESTAMP(NANOS" not in str(error):
                raise
            spark.conf.set(_NANOSECONDS_AS_NUMBERS, "true")
            frame = spark.read.parquet(path, **options)
            nanosecond_columns = _find_nanosecond_columns(frame)
        timestamp_columns = {
            name: _convert_nanoseconds(quote_name(name)) for name in nanosecond_columns
        }
        yield _add_file_columns(frame, path).withColumns(timestamp_columns)


def quote_name(name: str) -> str:
    return "`" + name.replace("`", "``") + "`"


def _add_file_columns(frame: DataFrame, path: str) -> DataFrame:
    """Add `LOCATION_COLUMN`, and a text column for each `key=value` directory below `path`."""
    spark = frame.sparkSession
    uris = [uri for (uri,) in frame.select("_metadata.file_path").distinct().collect()]
    uris.sort(key=lambda uri: (directory_walk.get_natural_sort_key(unquote(uri)), uri))
    root_depth = _validate_directory(spark, path, uris)
    partitions = [
        directories.parse_partitions(unquote(urlsplit(uri).path).split("/")[root_depth:-1])
        for uri in uris
    ]
    files = [
        {"name": uri, "source": index, "partitions": partitions[index]}
        for index, uri in enumerate(uris)
    ]
    file_table = spark.range(1).select(
        f.explode(f.from_json(f.lit(json.dumps(files)), _FILE_SCHEMA)).alias("_recsql_file")
    )
    location = f.struct(
        "_recsql_file.source", "_recsql_file.name", (f.col("_recsql_row") + 1).alias("line")
    )
    keys = [key for key in dict.fromkeys(itertools.chain(*partitions)) if key not in frame.columns]
    return (
        frame.withColumns(
            {
                "_recsql_uri": f.col("_metadata.file_path"),
                "_recsql_row": f.col("_metadata.row_index"),
            }
        )
        .join(f.broadcast(file_table), f.col("_recsql_uri") == f.col("_recsql_file.name"))
        .select(
            *map(quote_name, frame.columns),
            *(f.try_element_at("_recsql_file.partitions", f.lit(key)).alias(key) for key in keys),
            location.alias(LOCATION_COLUMN),
        )
    )


def _validate_directory(spark: SparkSession, path: str, file_uris: list[str]) -> int:
    """Reject a Delta, Iceberg or Hudi table. Returns the depth of `path` before any glob."""
    jvm: Any = spark._jvm
    hadoop_path = jvm.org.apache.hadoop.fs.Path
    file_system = hadoop_path(path).getFileSystem(spark._jsc.hadoopConfiguration())

    def has_match(directory: str, pattern: str) -> bool:
        literal_directory = re.sub(r"[][{}*?\\]", r"\\\g<0>", directory)
        return bool(file_system.globStatus(hadoop_path(f"{literal_directory}/{pattern}")))

    if not file_system.isFile(hadoop_path(path)):
        table_formats.validate_plain_files(map(unquote, file_uris), has_match)
    components = file_system.makeQualified(hadoop_path(path)).toUri().getPath().split("/")
    return len([*itertools.takewhile(lambda name: not glob.has_magic(name), components)])


@contextmanager
def _override_spark_conf(spark: SparkSession, name: str, value: str) -> Iterator[None]:
    previous_value = spark.conf.get(name, None)
    spark.conf.set(name, value)
    try:
        yield
    finally:
        if previous_value is None:
            spark.conf.unset(name)
        else:
            spark.conf.set(name, previous_value)


def _find_nanosecond_columns(frame: DataFrame) -> set[str]:
    """Return the timestamp columns that Spark read as bigint, according to the Parquet footers."""
    jvm: Any = frame.sparkSession._jvm
    hadoop_conf = frame.sparkSession._jsparkSession.sessionState().newHadoopConf()
    bigint_columns = {name for name, data_type in frame.dtypes if data_type == "bigint"}
    is_time_by_column: dict[str, bool] = {}
    for file in frame.inputFiles():
        path = jvm.org.apache.hadoop.fs.Path(jvm.java.net.URI(file))
        footer = jvm.org.apache.parquet.hadoop.ParquetFileReader.readFooter(hadoop_conf, path)
        for field in footer.getFileMetaData().getSchema().getFields():
            if (name := field.getName()) in bigint_columns:
                is_time = "TIMESTAMP(NANOS" in field.toString()
                if is_time_by_column.setdefault(name, is_time) != is_time:
                    raise RecsqlError(
                        f"The column {name!r} holds timestamps in some files and numbers in "
                        f"others; {file} is the first to differ."
                    )
    return {name for name, is_time in is_time_by_column.items() if is_time}


def _convert_nanoseconds(nanoseconds_sql: str) -> Column:
    return f.expr(
        format_timestamp_sql(f"({nanoseconds_sql} - pmod({nanoseconds_sql}, 1000)) DIV 1000")
    )
