"""Provides the timestamp for input rows that have none."""

from datetime import UTC, datetime


def get_utc_now() -> str:
    """Return the time in UTC, as ISO text with no zone.

    It ends in 001 microseconds, by which sql/base/events/is_clock_time.sql recognises it.
    """
    now = datetime.now(UTC)
    return now.replace(tzinfo=None, microsecond=now.microsecond // 1000 * 1000 + 1).isoformat()
