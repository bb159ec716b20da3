"""Ranking quality on an event log, compared with implicit's ALS on counts and with heuristics.

A log with timestamps is split at --cut, and evaluated on the users who occur on both sides.
Otherwise every fifth row is held out. A cart is a test order of 2 to 10 items or, with --test, the
items of one of that file's users, who is treated as anonymous. Each cart's last item is held out.
Events with a quantity of 0 or less are removed first.
"""

import baselines
import harness
import numpy as np
import pandas as pd
from ranking import compute_top_n, measure_quality

import recsql

LIST_LENGTH = 10
HEURISTIC_RANKERS = ("popularity", "trending", "own-most-bought")


def read_events(source):
    with recsql.connect(":memory:") as db:
        db.config("ranking", "popularity")
        db.load(source, implicit=True)
        return db.sql("FROM events WHERE coalesce(quantity, 1) > 0")


def group_items_by_user(events):
    return events.groupby("user_id").item_id.agg(set).to_dict()


def fit_als(train):
    counts = train.groupby(["user_id", "item_id"], as_index=False).agg(
        event_count=("item_id", "size"), units=("quantity", "sum")
    )
    use_quantities = train.occurred_at.isna().all() and train.quantity.notna().any()
    matrix, users, items = baselines.build_sparse_matrix(
        counts.assign(rating=np.log1p(counts.units) if use_quantities else counts.event_count)
    )
    model = baselines.create_als(factors=32)
    with baselines.limit_blas_threads():
        model.fit(matrix, show_progress=False)
    return model, matrix, users, items


def evaluate_lists(db, als, train, test):
    model, matrix, users, items = als
    train_items, test_items = (
        group_items_by_user(train),
        group_items_by_user(test[test.user_id.isin(users)]),
    )
    new_items = {
        user: bought - train_items[user]
        for user, bought in test_items.items()
        if bought - train_items[user]
    }
    for metric, relevant in (("new items", new_items), ("with repeats", test_items)):
        repeats = relevant is test_items
        if not relevant or (repeats and test_items == new_items):
            continue
        for method in ("item-ridge", *HEURISTIC_RANKERS[: 2 + repeats]):
            recommendations = db.recommend(users=list(relevant), method=method, repeats=repeats)
            lists = recommendations.groupby("user_id").item_id.agg(list).to_dict()
            yield (
                method,
                f"nDCG@10, {metric}",
                measure_quality(lists, relevant, len(items), LIST_LENGTH)[0],
            )
        excluded = matrix[:, :0] if repeats else matrix
        lists = compute_top_n(
            lambda rows: model.user_factors[rows] @ model.item_factors.T,
            excluded,
            users,
            items,
            LIST_LENGTH,
        )
        yield (
            "ALS",
            f"nDCG@10, {metric}",
            measure_quality(lists, relevant, len(items), LIST_LENGTH)[0],
        )


def evaluate_carts(db, als, test, cart_column, max_cart_count):
    carts = [list(dict.fromkeys(items)) for items in test.groupby(cart_column).item_id.agg(list)]
    carts = [cart for cart in carts if 2 <= len(cart) <= 10][:max_cart_count]
    if not carts:
        return
    metric = f"in the top ten, of {len(carts):,} carts"
    for method in ("item-ridge", "trending"):
        query = f"SELECT item_id FROM recommend_given(?, method := '{method}')"
        hits = [cart[-1] in set(db.sql(query, [cart[:-1]]).item_id) for cart in carts]
        yield method, metric, np.mean(hits)
    model, _, _, items = als
    rows = [
        (index, item, 1) for index, cart in enumerate(carts) for item in cart[:-1] if item in items
    ]
    cart_indexes, given_items, ones = zip(*rows, strict=True)
    shape = (len(carts), len(items))
    cart_matrix = baselines.csr_matrix(
        (ones, (cart_indexes, items.get_indexer(given_items))), shape, np.float32
    )
    top_items, _ = model.recommend(
        np.arange(len(carts)), cart_matrix, LIST_LENGTH, recalculate_user=True
    )
    yield (
        "ALS",
        metric,
        np.mean([cart[-1] in items[ids] for cart, ids in zip(carts, top_items, strict=True)]),
    )


if __name__ == "__main__":
    parser = harness.create_parser(__doc__)
    parser.add_argument("--cut", help="the first day of the test set")
    parser.add_argument("--end", help="drop this day and later ones, for a validation split")
    parser.add_argument("--test", help="a file of later sessions")
    parser.add_argument("--carts", type=int, default=2000, help="the maximum number of carts")
    options = parser.parse_args()

    events = read_events(options.ratings or harness.EXAMPLES_DIRECTORY / "orders.csv")
    if options.end:
        events = events[events.occurred_at < options.end]
    if options.test:
        train, test = events, read_events(options.test)
    elif events.occurred_at.notna().all():
        is_train = events.occurred_at < (options.cut or events.occurred_at.quantile(0.8))
        train, test = events[is_train], events[~is_train]
    else:
        train, test = harness.split_every_fifth(events)

    als = fit_als(train)
    with recsql.connect(":memory:") as db:
        db.load(train, implicit=True)
        print(db.status().filter(like="leaning").T.to_string(header=False))
        results = [] if options.test else [*evaluate_lists(db, als, train, test)]
        results += evaluate_carts(
            db, als, test, "user_id" if options.test else "order_id", options.carts
        )
    table = pd.DataFrame(results, columns=["ranking", "metric", "value"])
    print(table.pivot_table("value", "ranking", "metric", sort=False).round(4).to_string())
