"""The Spark job, which reads and writes Parquet on any file system that Spark supports."""

import os
import re
import shutil
import subprocess
import uuid
from collections.abc import Iterator, Mapping, Sequence
from contextlib import AbstractContextManager, ExitStack, contextmanager, nullcontext
from pathlib import Path
from typing import Any

from py4j.protocol import Py4JError
from pyspark.errors import PySparkException
from pyspark.java_gateway import launch_gateway
from pyspark.sql import DataFrame, SparkSession

from recsql.errors import RecsqlError
from recsql.export import parquet_layout
from recsql.messages import log_info, show_progress
from recsql.spark import parquet_source
from recsql.spark.models import Models, validate_method, validate_settings
from recsql.storage import durability

Input = DataFrame | str | os.PathLike[str]


def run(
    spark: SparkSession,
    ratings: Input,
    out: str | os.PathLike[str],
    *,
    pairs: Input | None = None,
    method: str | None = None,
    n: int = 10,
    only: Sequence[str] = (),
    replace: bool = False,
    skip_bad: bool = False,
    implicit: bool = False,
    **settings: object,
) -> None:
    """Compute the models on Spark, and write one Parquet directory for each relation.

    Args:
        spark: The session to run in.
        ratings: A data frame, or the path of Parquet data, with ratings or events.
        out: The output directory, which appears only when every relation has been written.
        pairs: Users and items whose predictions are written to `out`/predictions.
        method: The prediction method for `pairs`.
        n: The length of the lists in `recommendations` and `item_neighbours`.
        only: The relations to write. Defaults to all that the settings support.
        replace: Replace `out` if it contains only earlier output.
        skip_bad: Skip invalid rows instead of raising.
        implicit: The rows of `ratings` are events.
        **settings: Settings, as in `recsql config`.

    Raises:
        UsageError: A relation, method or setting is invalid or is not supported on Spark.
        RecsqlError: The input is empty or has an invalid row, `out` exists and cannot be replaced,
            or Spark fails.
    """
    relations = parquet_layout.resolve_relations(only, validate_settings(settings, implicit))
    with (
        _translate_spark_errors(),
        _create_temp_output(spark, str(out), replace) as temp_output,
        ExitStack() as stack,
    ):
        with _open_frame(spark, ratings) as frame:
            models = stack.enter_context(Models(spark, frame, skip_bad, implicit, **settings))
        if pairs is not None:
            with _open_frame(spark, pairs) as frame:
                models.predict(frame, method).write.parquet(f"{temp_output}/predictions")
        for name in show_progress(relations, "Relations"):
            models.relation(name, n).write.parquet(f"{temp_output}/{name}")


def run_in_new_session(
    master: str | None, ratings: str, out: str, settings: Mapping[str, Any], **options: Any
) -> None:
    """Call `run` in a new session. The method and settings are validated before Spark starts."""
    validate_method(options["method"])
    validate_settings(settings)
    with create_session(master) as spark:
        run(spark, ratings, out, **options | dict(settings))
    log_info(f"Wrote {out}.")


@contextmanager
def create_session(master: str | None) -> Iterator[SparkSession]:
    """Yield a session for the command line. If `master` is None, Spark's configuration sets it."""
    java_home = os.environ.get("JAVA_HOME")
    if not shutil.which("java", path=f"{java_home}{os.sep}bin" if java_home else None):
        raise RecsqlError(
            "Spark needs Java 17 or later. Install it, and put it on PATH or in JAVA_HOME."
        )
    builder = SparkSession.builder.appName("recsql").config("spark.log.level", "ERROR")
    builder = builder.config("spark.ui.showConsoleProgress", "false").config(
        "spark.sql.session.timeZone", "UTC"
    )
    if master:
        builder = builder.master(master)
    if re.fullmatch(r"local(-cluster)?(\[.*\])?", master or _detect_configured_master()):
        # A local job needs to listen only on the loopback interface.
        os.environ.setdefault("SPARK_LOCAL_IP", "127.0.0.1")
        builder = builder.config("spark.ui.enabled", "false")
    with _translate_spark_errors():
        try:
            spark = builder.getOrCreate()
        except PySparkException as error:
            if error.getCondition() != "JAVA_GATEWAY_EXITED":
                raise
            raise RecsqlError(
                "Spark did not start. It needs Java 17 or later, and a master and a configuration "
                "that it accepts; its own message is above."
            ) from None
    with spark:
        yield spark


def _detect_configured_master() -> str:
    """Return the master that Spark would use, or "" if Spark cannot start.

    Only Spark's launcher reads every source of configuration. A JVM's bind address is fixed when it
    starts, so the JVM that is queried here cannot be the one that runs the job.
    """
    popen_options = {"stderr": subprocess.DEVNULL}
    try:
        gateway = launch_gateway(popen_kwargs=popen_options)  # type: ignore[no-untyped-call]
    except PySparkException:
        return ""  # creating the session will fail too, and report the cause
    try:
        return str(gateway.jvm.System.getProperty("spark.master", "local"))
    finally:
        gateway.close()
        if gateway.proc:  # under spark-submit, this process does not own the JVM
            gateway.proc.communicate()


def _open_frame(spark: SparkSession, source: Input) -> AbstractContextManager[DataFrame]:
    if isinstance(source, DataFrame):
        return nullcontext(source)
    return parquet_source.open_parquet(spark, str(source))


@contextmanager
def _create_temp_output(spark: SparkSession, out: str, replace: bool) -> Iterator[str]:
    """Yield a hidden directory beside `out`, and rename it to `out` if the block succeeds."""
    jvm: Any = spark._jvm
    hadoop_path = jvm.org.apache.hadoop.fs.Path
    file_system = hadoop_path(out).getFileSystem(spark._jsc.hadoopConfiguration())
    target = file_system.makeQualified(hadoop_path(out))

    def list_directory(relative_path: str) -> list[str]:
        return [
            entry.getPath().getName() + ("/" if entry.isDirectory() else "")
            for entry in file_system.listStatus(hadoop_path(target, relative_path))
        ]

    def validate_target() -> bool:
        if exists := bool(file_system.exists(target)):
            parquet_layout.validate_replaceable(out, list_directory, replace)
        return exists

    def rename_path(source: Any, destination: Any) -> None:
        if not file_system.rename(source, destination):
            raise RecsqlError(f"Could not rename {source.toString()} to {destination.toString()}.")

    validate_target()
    temp_output, old_output = (
        hadoop_path(target.getParent(), f".recsql-spark-{uuid.uuid4().hex}") for _ in range(2)
    )
    try:
        yield temp_output.toString()
        file_system.create(hadoop_path(temp_output, parquet_layout.SUCCESS_MARKER)).close()
        if is_local := target.toUri().getScheme() == "file":
            durability.sync_tree(Path(temp_output.toUri().getPath()))
        if validate_target():
            rename_path(target, old_output)
        rename_path(temp_output, target)
        if is_local:
            durability.sync_path(Path(target.toUri().getPath()).parent)
        file_system.delete(old_output, True)
    finally:
        file_system.delete(temp_output, True)


@contextmanager
def _translate_spark_errors() -> Iterator[None]:
    try:
        yield
    except (PySparkException, Py4JError) as error:
        # Py4J puts its own line before the cause, and Spark may put an empty one.
        lines = (line.lstrip(": ").strip() for line in str(error).splitlines())
        causes = (line for line in lines if line and not line.startswith("An error occurred"))
        cause = next(causes, str(error.args[0]).strip() if error.args else "")
        raise RecsqlError(f"Spark failed: {cause or type(error).__name__}") from error
