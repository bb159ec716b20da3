"""Input that would take quadratic time or unbounded memory is read in linear time or rejected.

The sizes are such that a quadratic reader would not finish.
"""

import io
import json
import struct
import tracemalloc
import zipfile

import pytest
from helpers import read_stored_ratings, write_file

import recsql
from recsql.errors import translate_errors
from recsql.ingest import limits
from recsql.ingest.formats.compression import zstd

CSV = b"user,item,rating\na,x,3\n"


@pytest.mark.usefixtures("skip_model_build")
def test_many_leading_blank_lines_are_skipped(db):
    assert db.load(b"\n" * 1_000_000 + CSV).added == 1


@pytest.mark.usefixtures("skip_model_build")
def test_wide_header_with_many_brackets_is_parsed(db):
    header = f"user,Timestamp,{'q [' * 500_000},Rate [x]"
    db.load(f"{header}\na,2024-01-31,,3\n".encode(), wide=True)
    assert read_stored_ratings(db) == {("a", "x"): 3}


def test_wide_layout_rejects_a_number_of_5000_digits(db):
    with pytest.raises(recsql.RecsqlError):
        db.load(f"who,1,2\na,{'9' * 5000},3\n".encode(), wide=True)


@pytest.mark.parametrize("skip_bad", [False, True])
def test_unclosed_quote_on_every_line_is_rejected(db, skip_bad):
    with pytest.raises(recsql.RecsqlError, match="unclosed quote; the first is line 3"):
        db.load(CSV + b'a","b\n' * 200_000, skip_bad=skip_bad)


@pytest.mark.usefixtures("skip_model_build")
def test_many_separate_unclosed_quotes_can_still_be_skipped(db):
    rows = (b'b,"%s,3\n' % (b"x" * 1000) + b"a,%s,3\n" % (b"x" * 1000)) * 2000
    assert db.load(CSV + rows, skip_bad=True).added == 2


def test_zstd_is_decompressed_only_up_to_the_line_limit(db):
    path = write_file(zstd.compress(b"a" * 2**24) * 16)
    tracemalloc.start()
    try:
        with pytest.raises(recsql.RecsqlError, match="line longer"):
            db.load(path)
        assert tracemalloc.get_traced_memory()[1] < 2**27
    finally:
        tracemalloc.stop()


def test_corrupt_second_zstd_frame_is_an_error(db):
    with pytest.raises(recsql.RecsqlError, match="damaged"):
        db.load(write_file(zstd.compress(CSV) + b"x" + zstd.compress(CSV)[1:]))


def make_zip(content, method=zipfile.ZIP_STORED):
    with zipfile.ZipFile(buffer := io.BytesIO(), "w", method) as archive:
        archive.writestr("ratings.csv", content)
    return bytearray(buffer.getvalue())


@pytest.mark.parametrize(
    ("field_offset", "value"), [(10, 9), (10, 98), (6, 99)], ids=["Deflate64", "PPMd", "version"]
)
def test_unsupported_zip_feature_is_rejected(db, field_offset, value):
    archive = make_zip(CSV)
    struct.pack_into("<H", archive, archive.index(b"PK\1\2") + field_offset, value)
    with pytest.raises(recsql.RecsqlError, match="Extract it"):
        db.load(write_file(bytes(archive)))


def test_zip_with_an_extreme_compression_ratio_is_rejected(db, monkeypatch):
    monkeypatch.setattr(limits, "MAX_JSON_LINE_BYTES", 2**20)
    with pytest.raises(recsql.RecsqlError, match="expands to 2 MiB"):
        db.load(write_file(bytes(make_zip(b"a" * 2**21, zipfile.ZIP_BZIP2))))


def test_recursion_error_is_translated():
    with pytest.raises(recsql.RecsqlError, match="nested too deeply"), translate_errors():
        json.loads("[" * 1_000_000)
