"""A repeated single-valued option is a usage error, since its earlier value would be ignored."""

import pytest


@pytest.mark.parametrize(
    ("command", "option"),
    [
        ("evaluate --sweep k=1 --sweep shrinkage=0", "--sweep"),
        ("recommend U1 --where true --where=false", "--where"),
        ("recommend U1 -n 1 -n2", "-n"),
        ("load --items a.csv --items b.csv", "--items"),
        ("load a.csv --scale 1 5 --scale 0 9", "--scale"),
    ],
)
def test_repeated_option_is_rejected(cli, films, command, option):
    assert f"{option} was given 2 times" in cli(*command.split(), exit_code=2).stderr


def test_flags_list_options_db_and_format_may_be_repeated(cli, films):
    command = (
        "recommend U3 --repeats --no-repeats --exclude Batman --exclude U9 "
        "--db other.duckdb --db recsql.duckdb --format csv --format json"
    )
    assert cli(*command.split()).stdout.startswith("[")
