"""`evaluate --test` fails if it has no user to evaluate, rather than print a table of NULLs."""

import pytest
from helpers import write_file


@pytest.mark.parametrize("load_options", [[], ["--implicit"]])
def test_at_least_one_test_user_must_have_training_rows(cli, load_options):
    cli("load", write_file("user,item,rating\na,x,1\na,y,2\nb,x,3\n"), *load_options)
    command = ["evaluate", "--method", "popularity", "--test"]
    unknown_users = write_file("user,item,rating\nc,x,1\n", "test.csv")
    assert "No user in the --test data" in cli(*command, unknown_users, exit_code=1).stderr
    cli(*command, write_file("user,item,rating\nc,x,1\nb,y,3\n", "test.csv"))
