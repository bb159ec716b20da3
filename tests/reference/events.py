"""Reference implementation of event strengths, trends and item-ridge scores for events."""

import math
from collections import Counter, defaultdict
from datetime import datetime, timedelta
from typing import NamedTuple

EVENT_WEIGHTS = {"view": 1, "cart": 3, "purchase": 5, None: 5, "refund": 0}


class Event(NamedTuple):
    user_id: str
    item_id: str
    event: str | None = None
    quantity: float | None = None
    occurred_at: datetime | None = None
    order_id: str | None = None

    @property
    def units(self):
        units = 1 if self.quantity is None else self.quantity
        return -abs(units) if self.event == "refund" else units


def compute_log_statistics(log, weights=EVENT_WEIGHTS):
    """Return (newest time, top weight, has purchases) for a log of under 1,000 events."""
    by_user = defaultdict(list)
    for event in log:
        by_user[event.user_id].append(event)
    k = min(math.ceil(math.sqrt(len(by_user)) / 3), 20)
    top_weights = sorted(
        max(weights[event.event] for event in user_events) for user_events in by_user.values()
    )
    purchasers = {event.user_id for event in log if event.event in (None, "purchase")}
    times = [
        [event.occurred_at for event in user_events if event.occurred_at]
        for user_events in by_user.values()
    ]
    last_times = sorted(max(user_times) for user_times in times if user_times)
    newest_time = None
    if len(last_times) >= k:
        newest_time = max(
            t for user_times in times for t in user_times if t <= last_times[-k] + timedelta(7)
        )
    return newest_time, top_weights[-k] or 1, len(purchasers) >= k


def count_kept_units(purchases, returns):
    """Return the final value of a running balance that never falls below zero."""
    changes = [(event.occurred_at or datetime.min, 0, event.units) for event in purchases]
    changes += [(event.occurred_at or datetime.max, 1, event.units) for event in returns]
    balance = 0
    for *_, units in sorted(changes):
        balance = max(0, balance + units)
    return balance


def compute_strengths(log, half_life, decay_floor=0.03, weights=EVENT_WEIGHTS, full_log=None):
    """Return {(user, item): (strength, is_seen)}.

    The log statistics come from `full_log` if it is given, else from `log`.
    """
    newest_time, top_weight, has_purchases = compute_log_statistics(full_log or log, weights)

    def compute_event_value(event):
        is_aged = newest_time and event.occurred_at and event.occurred_at < newest_time
        age = (newest_time - event.occurred_at).total_seconds() / 86400 if is_aged else 0
        decay = decay_floor + (1 - decay_floor) * 0.5 ** (age / half_life)
        return weights[event.event] / top_weight * event.units**0.1 * decay

    events_by_pair, strengths = defaultdict(list), {}
    for event in log:
        events_by_pair[event.user_id, event.item_id].append(event)
    for pair, pair_events in events_by_pair.items():
        purchases = [
            event for event in pair_events if event.units > 0 and event.event in (None, "purchase")
        ]
        other_events = [
            event for event in pair_events if event.units > 0 and event not in purchases
        ]
        returns = [event for event in pair_events if event.units < 0]
        kept_share = (
            count_kept_units(purchases, returns) / sum(event.units for event in purchases)
            if purchases
            else 0
        )
        last_purchase_time, last_return_time = (
            max((event.occurred_at for event in events if event.occurred_at), default=None)
            for events in (purchases, returns)
        )
        if last_purchase_time and last_return_time and last_purchase_time > last_return_time:
            kept_share = max(kept_share, 1 / len(purchases))
        purchase_value = kept_share * sum(map(compute_event_value, purchases))
        total = purchase_value + sum(map(compute_event_value, other_events))
        is_seen = kept_share > 0 or any(
            event.event != "view" or not has_purchases for event in other_events
        )
        strengths[pair] = math.log2(1 + total), is_seen
    return strengths


def compute_trends(log):
    """Return {item: (lift, trending share)}."""
    all_time_totals, recent_totals = Counter(), Counter()
    newest_time, *_ = compute_log_statistics(log)
    timed_events = [event for event in log if event.occurred_at and newest_time]
    for totals, cap, strengths in (
        (all_time_totals, 5, compute_strengths(log, math.inf)),
        (recent_totals, 2, compute_strengths(timed_events, 7, decay_floor=0, full_log=log)),
    ):
        for (_, item), (strength, _) in strengths.items():
            totals[item] += min(strength, cap)
    shares = {
        item: total / all_time_totals.total() for item, total in all_time_totals.items() if total
    }
    recent_sum = sum(recent_totals[item] for item in shares)
    return {
        item: (
            (recent_totals[item] + 0.5) / (recent_sum * share + 0.5),
            (recent_totals[item] + share) / (recent_sum + 1),
        )
        for item, share in shares.items()
    }


def compute_event_scores(log, weights, user, repeats, half_life, repeat_weight, lift_exponent):
    """Return {item: item-ridge score} for `user`, given the fitted item `weights`."""
    user_history = {
        i: entry for (x, i), entry in compute_strengths(log, half_life).items() if x == user
    }
    totals = Counter({i: repeat_weight * strength for i, (strength, _) in user_history.items()})
    for (i, j), weight in weights.items():
        totals[j] += user_history.get(i, (0,))[0] * weight
    trends = compute_trends(log)
    return {
        j: total * trends[j][0] ** lift_exponent
        for j, total in totals.items()
        if total > 1e-12 and (repeats or not user_history.get(j, (0, False))[1])
    }
