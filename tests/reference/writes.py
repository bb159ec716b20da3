"""Reference implementation of the rules for writing events and items."""

from collections import defaultdict
from dataclasses import dataclass, replace
from datetime import datetime

EVENT_FAMILIES = {None: "purchase", "purchase": "purchase", "Buy": "purchase", "view": "view"}
EVENT_FAMILIES |= {"click": "view", "refund": "return"}


@dataclass(frozen=True)
class Row:
    user_id: str
    item_id: str
    event: str | None = None
    quantity: float | None = None
    occurred_at: datetime | None = None
    order_id: str | None = None

    @property
    def family(self):
        return EVENT_FAMILIES[self.event]

    @property
    def second(self):
        return self.occurred_at and self.occurred_at.replace(microsecond=0)

    @property
    def key(self):
        """The deduplication key: rows with equal keys are one event."""
        if self.family == "purchase" and self.order_id:
            second, order_id = None, self.order_id
        elif self.family == "return" or not self.second:
            second, order_id = self.second, self.order_id
        else:
            second, order_id = self.second, None
        return self.user_id, self.item_id, self.family, second, order_id

    def is_partial_copy_of(self, other):
        """Return whether this row is `other` without its `occurred_at` or its `order_id`."""
        if self.key == other.key or self.key[:3] != other.key[:3]:
            return False
        if self.second:
            return not self.order_id and self.second == other.second
        if self.order_id:
            return self.order_id == other.order_id
        return bool(other.second or other.order_id)

    def fill_from(self, other):
        return replace(other, **{name: v for name, v in vars(self).items() if v is not None})


class ReferenceStore:
    def __init__(self):
        self.events = {}
        self.items = defaultdict(dict)
        self.removed_until = {}  # tombstone times, keyed by (user,) or (user, item)

    def write_events(self, rows):
        """Apply one file, in which no row is a partial copy of another."""
        groups = defaultdict(list)
        for row in rows:
            if not self._is_removed(row):
                groups[row.key].append(row)
        stored = dict(self.events)
        for key, group in groups.items():
            row = _merge_rows(group)
            if key in stored:
                self.events[key] = row.fill_from(stored[key])
            elif complete_rows := [
                stored_row for stored_row in stored.values() if row.is_partial_copy_of(stored_row)
            ]:
                self.events[complete_rows[0].key] = complete_rows[0].fill_from(row)
            else:
                for stored_row in [
                    stored_row
                    for stored_row in self.events.values()
                    if stored_row.is_partial_copy_of(row)
                ]:
                    row = row.fill_from(self.events.pop(stored_row.key))
                self.events[key] = row
        self.events = {key: row for key, row in self.events.items() if row.quantity != 0}

    def write_items(self, records):
        for record in records:
            self.items[record["item_id"]].update(record)

    def remove_events(self, now, *ids):
        """Remove a user, or a user's events with an item. Returns how many events there were."""
        removed = [self.events.pop(key) for key in [*self.events] if key[: len(ids)] == ids]
        if removed or len(ids) == 1:
            times = (row.occurred_at for row in removed if row.occurred_at)
            self.removed_until[ids] = max([now, self.removed_until.get(ids, now), *times])
        return len(removed)

    def _is_removed(self, row):
        tombstone_times = map(self.removed_until.get, [(row.user_id,), (row.user_id, row.item_id)])
        return any(
            time and not (row.occurred_at and row.occurred_at > time) for time in tombstone_times
        )


def _merge_rows(rows):
    merged = rows[0]
    for row in rows[1:]:
        merged = row.fill_from(merged)
    if len(rows) > 1 and merged.order_id and merged.family != "view":
        return replace(merged, quantity=sum(1 if r.quantity is None else r.quantity for r in rows))
    quantities = {row.quantity for row in rows} - {None}
    return replace(merged, quantity=sum(quantities) if quantities else None)
