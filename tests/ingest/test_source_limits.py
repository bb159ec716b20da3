"""Sources that exceed the limits on nesting depth, sparsity or column count are rejected."""

import json

import pandas as pd
import pytest
from helpers import write_file

import recsql


def make_nested_item(depth):
    return '{"item_id": "A", "data": ' + "[" * (depth - 1) + "1" + "]" * (depth - 1) + "}"


@pytest.mark.parametrize("depth", [33, 500, 100_000])
@pytest.mark.parametrize("template", ["[%s]", '{"item_id": "B"}\n%s'], ids=["array", "lines"])
def test_deeply_nested_json_is_rejected(db, template, depth):
    with pytest.raises(recsql.RecsqlError, match="nests too deeply: the limit is 32"):
        db.load(items=write_file(template % make_nested_item(depth)))


def test_nesting_limit_applies_to_objects_and_data_frames(db):
    assert db.add("items", [json.loads(make_nested_item(32))]) == [1]
    record = json.loads(make_nested_item(500))
    assert "nests too deeply" in str(db.add("items", [record])[0])
    with pytest.raises(recsql.RecsqlError, match="nests too deeply"):
        db.load(items=pd.DataFrame({"item_id": ["A"], "data": [{"x": record}]}))


def test_json_with_new_keys_in_every_record_is_rejected(db):
    records = [{"user": n, "item": n, "rating": 1, f"key{n}": 1} for n in range(5000)]
    with pytest.raises(recsql.RecsqlError, match="too sparse"):
        db.load(write_file(json.dumps(records)))


def test_item_file_with_too_many_columns_is_rejected(db):
    content = "id,title" + ",x" * 20_000 + "\nA,T" + ",1" * 20_000
    with pytest.raises(recsql.RecsqlError, match="20,002 columns; the limit is 4,096"):
        db.load(items=write_file(content))
