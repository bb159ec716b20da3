"""Writes seeded, long-tailed, synthetic ratings.

python benchmarks/synthetic.py OUT.csv --ratings 10000000 --items 50000
"""

import argparse

import duckdb
import numpy as np
import pandas as pd

CLUSTER_COUNT = 8


def sample_pairs(rng, rating_count, item_count, ratings_per_user):
    """Sample distinct (user, item) pairs, with Zipf-like popularity and log-normal activity.

    Half of a user's samples come from the item cluster that matches the user's own cluster.
    """
    user_count = max(rating_count // ratings_per_user, 2)
    if rating_count > user_count * item_count // 2:
        raise SystemExit(
            f"{rating_count} ratings exceed half of the {user_count} x {item_count} matrix."
        )
    activity = rng.lognormal(0, 1, user_count)
    popularity = 1 / (np.arange(item_count // CLUSTER_COUNT) + 3.0)
    cells = np.empty(0, np.int64)
    while (missing_count := rating_count - len(cells)) > 0:
        sample_size = int(missing_count * 1.3) + 100
        user = rng.choice(user_count, sample_size, p=activity / activity.sum())
        is_own_cluster = rng.random(sample_size) < 0.5
        random_cluster = rng.integers(CLUSTER_COUNT, size=sample_size)
        cluster = np.where(is_own_cluster, user % CLUSTER_COUNT, random_cluster)
        rank = rng.choice(len(popularity), sample_size, p=popularity / popularity.sum())
        cells = np.sort(np.concatenate([cells, user * item_count + rank * CLUSTER_COUNT + cluster]))
        cells = cells[np.diff(cells, prepend=-1) > 0]
    return np.divmod(np.sort(rng.choice(cells, rating_count, replace=False)), item_count)


def generate_ratings(rating_count, item_count, ratings_per_user, seed):
    rng = np.random.default_rng(seed)
    user, item = sample_pairs(rng, rating_count, item_count, ratings_per_user)
    score = 3.5 + rng.normal(0, 0.4, user.max() + 1)[user] + rng.normal(0, 0.5, item_count)[item]
    for _ in range(4):
        score += rng.normal(0, 0.5, user.max() + 1)[user] * rng.normal(0, 0.5, item_count)[item]
    rating = np.clip(np.rint(score + rng.normal(0, 0.7, rating_count)), 1, 5).astype(np.int8)
    # Shuffle the item ids, so that they are independent of popularity.
    item_ids = rng.permutation(item_count) + 1
    return pd.DataFrame({"user_id": user + 1, "item_id": item_ids[item], "rating": rating})


def add_skew(table, item_count):
    """Add user 0, who rated every item, and item 0, which every user rated."""
    heavy_user = pd.DataFrame({"user_id": 0, "item_id": np.arange(item_count) + 1})
    universal_item = pd.DataFrame({"user_id": table.user_id.unique(), "item_id": 0})
    added = pd.concat([heavy_user, universal_item])
    return pd.concat([table, added.assign(rating=np.resize(table.rating, len(added)))])


def convert_to_events(table, seed):
    """Convert ratings to a year's event log: up to 12 days for each user, and 20% repeats."""
    rng = np.random.default_rng(seed)
    is_repeat = (rng.random(len(table)) < 0.2) & table.user_id.duplicated()
    day = (table.user_id * 7919 + rng.integers(12, size=len(table)) * 31) % 365
    event_log = table.assign(
        item_id=table.item_id.mask(is_repeat).ffill().astype(int),
        event=pd.Categorical.from_codes(table.rating // 2, ["view", "cart", "purchase"]),
        time=1_700_000_000 + day * 86_400 + rng.integers(3_600, size=len(table)),
        session_id=table.user_id * 365 + day,
    )
    return event_log.drop(columns="rating").sort_values("time")


def write_dataset(
    path, rating_count, item_count, ratings_per_user=100, seed=0, skewed=False, events=False
):
    generated = generate_ratings(rating_count, item_count, ratings_per_user, seed)
    generated = convert_to_events(generated, seed) if events else generated
    table = duckdb.from_df(add_skew(generated, item_count) if skewed else generated)
    (table.write_parquet if str(path).endswith(".parquet") else table.write_csv)(str(path))
    return path


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("path")
    parser.add_argument("--ratings", dest="rating_count", type=int, default=1_000_000)
    parser.add_argument("--items", dest="item_count", type=int, default=5_000)
    parser.add_argument("--per-user", dest="ratings_per_user", type=int, default=100)
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--events", action="store_true")
    write_dataset(**vars(parser.parse_args()))
