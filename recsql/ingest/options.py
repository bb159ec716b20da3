"""The options that control how a source is read."""

from collections.abc import Sequence
from dataclasses import dataclass

from recsql.errors import UsageError, validate_choice
from recsql.messages import format_option

DATE_ORDERS = ("dmy", "mdy")
NO_TIME_COLUMN = ("none", "now")


@dataclass(frozen=True)
class ReadOptions:
    """The reading options of `load`. Each field has the name of its keyword argument."""

    user: str | None = None
    item: str | None = None
    rating: str | None = None
    time: str | None = None
    dates: str | None = None
    wide: bool = False
    implicit: bool = False
    skip_bad: bool = False
    item_columns: Sequence[str] = ()
    item_id: str | None = None
    title: str | None = None
    unrated: object = ()
    encoding: str | None = None
    table: str | None = None
    query: str | None = None
    event: str | None = None
    quantity: str | None = None
    order: str | None = None

    def __post_init__(self) -> None:
        if self.dates is not None:
            validate_choice("date order", self.dates, DATE_ORDERS)
        if self.implicit and self.rating:
            raise UsageError(
                f"Implicit feedback has no rating column; pass {format_option('quantity')} "
                f"instead of {format_option('rating')}."
            )
        if (self.event or self.quantity or self.order) and (self.wide or not self.implicit):
            raise UsageError(
                f"{format_option('event')}, {format_option('quantity')} and "
                f"{format_option('order')} require {format_option('implicit', True)}, "
                f"and cannot be combined with {format_option('wide', True)}."
            )
        if self.wide and (self.item or self.rating):
            raise UsageError(
                f"{format_option('item')} and {format_option('rating')} cannot be combined with "
                f"{format_option('wide', True)}, which reads each column as an item."
            )
        if self.table and self.query:
            raise UsageError(
                f"Pass {format_option('table')} or {format_option('query')}, not both."
            )
        try:
            b" ".decode(self.encoding or "utf-8", "ignore")
        except LookupError:
            raise UsageError(
                f"Unknown encoding {self.encoding!r}; try a name like cp1250."
            ) from None

    @property
    def unrated_values(self) -> list[str]:
        values = self.unrated if isinstance(self.unrated, list | tuple | set) else [self.unrated]
        return [str(value).strip() for value in values]
