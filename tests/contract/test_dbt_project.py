"""The dbt example in docs/sql.md. RECSQL_DBT is the path of a dbt with dbt-duckdb, as in CI."""

import os
import re
import shutil
import subprocess
from pathlib import Path

import pytest
from helpers import run_external_sql, run_json_command

ROOT = Path(__file__).parents[2]


@pytest.mark.skipif(not os.environ.get("RECSQL_DBT"), reason="RECSQL_DBT does not name a dbt")
def test_dbt_model_equals_the_recommend_command(cli):
    shutil.copytree(ROOT / "examples", "examples")
    cli("load", "examples/ratings.csv", "--items", "examples/films.csv")
    # Create the file here: dbt's DuckDB may be newer and use a storage format that ours rejects.
    run_external_sql("warehouse.duckdb", "CHECKPOINT")
    [command] = re.findall(r"^dbt (.*)", (ROOT / "docs/sql.md").read_text(), re.MULTILINE)
    subprocess.run([os.environ["RECSQL_DBT"], *command.split()], check=True)
    lists = run_json_command(cli, "recommend", "--all", "-n", 3, "--where", "year >= 2000")
    expected = {(int(row["user_id"]), row["title"]) for row in lists if row["source"] != "top"}
    assert (
        set(run_external_sql("warehouse.duckdb", "SELECT user_id, title FROM recent_picks"))
        == expected
    )
