"""Parsing of the time column: the accepted formats, and the errors for all other values."""

from datetime import UTC, datetime, timedelta

import duckdb
import pandas as pd
import pytest
from helpers import read_stored_ratings, write_file

import recsql

EPOCH = datetime(1970, 1, 1)


def write_time_column(*times):
    rows = (f"u{index:03};x;1;{time}\n" for index, time in enumerate(times))
    return write_file("user;item;rating;time\n" + "".join(rows))


def read_stored_times(db):
    return list(db.sql("FROM ratings ORDER BY user_id").rated_at)


def get_time_from_now(hours):
    return datetime.now(UTC).replace(tzinfo=None, microsecond=0) + timedelta(hours=hours)


@pytest.mark.parametrize(
    ("raw_time", "date_order"),
    [
        ("1706713200", None),
        ("1706713200000", None),
        ("1706713200000000", None),
        ("1706713200000000000", None),
        ("20240131150000", None),
        ("20240131150000.0", None),
        ("202401311500", None),
        ("2024013115", None),
        ("45322.625", None),
        ("45322,625", None),
        ("2024-01-31 15:00", None),
        ("2024-01-31T15:00:00Z", None),
        ("2024-01-31T17:00:00+02:00", None),
        ("2024/01/31 15:00:00", None),
        ("31.01.2024 15:00", None),
        ("1/31/2024 3:00 PM", None),
        ("1/31/24 15:00", None),
        ("31/01/24 15:00", "dmy"),
        ("31 Jan 2024 15:00:00", None),
        ("2024/01/31 4:00:00 PM GMT+1", None),
        ("2024/01/31 8:30:00 PM GMT+5:30", None),
        ("2024/01/31 10:00:00 AM EST", None),
        ("2024-01-31 15:00:00 +0000 UTC", None),
        ("2024-01-31 11:30:00.000 -0330 NST m=+0.01", None),
        ("2024-01-31 16:00:00+01", None),
        ("31-Jan-24 3:00\u202fPM", None),
        ('"Wednesday, January 31, 2024 3:00 PM"', None),
    ],
)
@pytest.mark.usefixtures("skip_model_build")
def test_each_time_format_is_parsed(db, raw_time, date_order):
    db.load(write_time_column(raw_time, ""), dates=date_order)
    assert read_stored_times(db) == [datetime(2024, 1, 31, 15), pd.NaT]


def test_one_column_may_mix_time_formats(db):
    db.load(
        write_time_column(
            20240301, "20240301.0", 202403010000, 20240301000000, 1709251200, "2024-03-01"
        )
    )
    assert read_stored_times(db) == [datetime(2024, 3, 1)] * 6


@pytest.mark.usefixtures("skip_model_build")
def test_placeholder_numbers_do_not_affect_compact_dates(db):
    db.load(write_time_column(0, 1, 1, 20240301))
    assert read_stored_times(db)[-1] == datetime(2024, 3, 1)


@pytest.mark.parametrize(
    ("counts", "unit"),
    [
        ([5, 100, 200], "seconds"),
        (range(1000, 1010), "seconds"),
        ([86400], "seconds"),
        ([1000, 2000], "seconds"),
        ([5, 100, 2024], "seconds"),
        ([150000, 202401, 250000], "seconds"),
        ([10000000, 20240131, 30000000], "seconds"),
        ([-86400, 0], "seconds"),
        ([150000000000, 202401311500, 900000000000], "milliseconds"),
        ([1706713200123456], "microseconds"),
    ],
)
@pytest.mark.usefixtures("skip_model_build")
def test_column_of_counters_is_parsed_as_unix_time(db, counts, unit):
    db.load(write_time_column(*counts))
    assert read_stored_times(db) == [EPOCH + timedelta(**{unit: count}) for count in counts]


YEAR_ONLY_MESSAGE = "is only a year or a month.*`time='none'`"
NOT_A_DATE_MESSAGE = "is not a date"
FUTURE_MESSAGE = "is more than two days in the future"


@pytest.mark.parametrize(
    ("times", "expected_message"),
    [
        *(
            ([year], YEAR_ONLY_MESSAGE)
            for year in (2024, "2024.0", 202401, "2024-01", "2024.01", "01/2024")
        ),
        (["Jan 2024"], YEAR_ONLY_MESSAGE),
        ([1998, 0, 0, 2024], YEAR_ONLY_MESSAGE),
        ([2024, 1706713200, 1706713201], YEAR_ONLY_MESSAGE),
        ([2024, 20240131, 20240201], YEAR_ONLY_MESSAGE),
        ([2024, "2024-01-31"], YEAR_ONLY_MESSAGE),
        *(
            ([value], NOT_A_DATE_MESSAGE)
            for value in (20240230, 202402301200, 20240230120000, "2024-02-30")
        ),
        *(
            ([value], NOT_A_DATE_MESSAGE)
            for value in (240131, 31012024, "01312024", "20240131.5", "1e30")
        ),
        ([20240131240000], NOT_A_DATE_MESSAGE),
        ([2024023012, 2024013112, 2024013113], NOT_A_DATE_MESSAGE),
        *(
            ([future_time], FUTURE_MESSAGE)
            for future_time in (4102444800, 99999999999999, 20991231, 73000, "9999-12-31")
        ),
        (["01/02/2024"], "could have its day or its month first.*`dates='dmy'`"),
        (["13/02/2024", "02/13/2024"], ".*`dates='dmy'`"),
    ],
)
def test_invalid_time_is_rejected_with_its_cause(db, times, expected_message):
    with pytest.raises(
        recsql.RecsqlError, match=f"line 2: the (time|date) '{times[0]}' {expected_message}"
    ):
        db.load(write_time_column(*times))


@pytest.mark.usefixtures("skip_model_build")
def test_ten_digits_among_unix_seconds_are_not_parsed_as_a_date_and_hour(db):
    db.load(write_time_column(2024013112, 1706713200, 1706713201), skip_bad=True)
    assert datetime(2024, 1, 31, 12) not in read_stored_times(db)


@pytest.mark.usefixtures("skip_model_build")
def test_time_none_ignores_a_column_of_years(db):
    db.load(write_time_column(2024), time="none")
    assert read_stored_times(db) == [pd.NaT]


@pytest.mark.parametrize("zone", ["Pacific/Kiritimati", "Pacific/Pago_Pago"])
def test_future_threshold_is_two_days_in_any_time_zone(films, zone):
    with duckdb.connect(films) as connection:
        connection.execute(f"SET TimeZone = '{zone}'")
        query = "SELECT _recsql.is_far_future(?), _recsql.is_far_future(?)"
        assert connection.execute(
            query, [get_time_from_now(47), get_time_from_now(49)]
        ).fetchone() == (False, True)


@pytest.mark.parametrize(
    "format_time",
    [
        pytest.param(lambda time: time, id="typed"),
        pytest.param(lambda time: pd.Timestamp(time, tz="UTC").tz_convert("Etc/GMT+11"), id="zone"),
        pytest.param(lambda time: time.isoformat(), id="ISO"),
        pytest.param(lambda time: f"{time:%Y%m%d%H%M%S}", id="compact"),
        pytest.param(lambda time: (time - EPOCH) // timedelta(seconds=1), id="Unix"),
    ],
)
@pytest.mark.usefixtures("skip_model_build")
def test_time_beyond_the_future_threshold_is_a_bad_row(db, format_time):
    valid_time, future_time = get_time_from_now(47), get_time_from_now(49)
    rows = pd.DataFrame({"user": "a", "item": "x", "rating": [1, 2]})
    rows["time"] = [format_time(valid_time), format_time(future_time)]
    with pytest.raises(recsql.RecsqlError, match=FUTURE_MESSAGE):
        db.load(rows)
    assert db.load(rows, skip_bad=True).skipped_bad == 1
    assert read_stored_times(db) == [valid_time]


def test_compact_time_is_superseded_by_a_later_iso_time(db):
    db.load(write_file("a,x,1,20240131120000"))
    db.load(write_file("a,x,2,2024-02-01"))
    assert read_stored_ratings(db) == {("a", "x"): 2}
