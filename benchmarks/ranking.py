"""Quality of `recommend` and of baseline rankings, on the every-fifth split or a test file.

All unrated items are candidates. A test rating of --relevant or more is relevant, and users with
none are left out. Recall divides by all of a user's relevant items.
"""

import baselines
import harness
import numpy as np
import pandas as pd

import recsql

BASELINE_RANKERS = {
    "most-rated": baselines.fit_most_rated,
    "als": baselines.fit_implicit_als,
    "nearest-users": baselines.fit_nearest_users,
    "ease": baselines.fit_ease,
}
RECSQL_RANKERS = ("item-ridge", "ridge-peers", "peers")


def measure_quality(lists, relevant, item_count, list_length):
    """Return (nDCG, recall, coverage): coverage is the share of items that occur in any list."""
    discounts = 1 / np.log2(np.arange(list_length) + 2)
    metrics = []
    for user, relevant_items in relevant.items():
        hits = [rank for rank, item in enumerate(lists.get(user, ())) if item in relevant_items]
        metrics.append(
            (
                discounts[hits].sum() / discounts[: len(relevant_items)].sum(),
                len(hits) / len(relevant_items),
            )
        )
    listed_items = {item for user in relevant for item in lists.get(user, ())}
    return *np.mean(metrics, axis=0), len(listed_items) / item_count


def compute_top_n(score_users, matrix, users, items, list_length):
    lists = {}
    for rows in np.array_split(np.arange(len(users)), len(users) // 500 + 1):
        scores = np.array(score_users(rows), dtype=np.float32)
        # A rating of 0 is stored, but is not among the matrix's nonzeros.
        seen = matrix[rows].tocoo()
        scores[seen.row, seen.col] = -np.inf
        top_indexes = np.argpartition(-scores, list_length)[:, :list_length]
        order = np.argsort(-np.take_along_axis(scores, top_indexes, 1))
        lists |= dict(
            zip(
                users[rows],
                items.to_numpy()[np.take_along_axis(top_indexes, order, 1)],
                strict=True,
            )
        )
    return lists


def recommend_for_all_users(db, list_length):
    return db.recommend(all=True, n=list_length).groupby("user_id").item_id.agg(list).to_dict()


if __name__ == "__main__":
    parser = harness.create_parser(__doc__, [*RECSQL_RANKERS, *BASELINE_RANKERS])
    parser.add_argument("--test", help="a file of test rows")
    parser.add_argument("--relevant", type=float, default=4)
    parser.add_argument("--tune", type=float, metavar="SECONDS", help="add a row after `tune`")
    parser.add_argument("--implicit", action="store_true")
    parser.add_argument("-n", type=int, default=10)
    options = parser.parse_args()
    requested_rankers = options.only or [*RECSQL_RANKERS, *BASELINE_RANKERS]
    list_length, lists_by_ranker = options.n, {}

    with harness.open_workspace(options.ratings, options.implicit) as (directory, ratings):
        train, test = harness.split_every_fifth(ratings)
        if options.test:
            train, test = ratings, harness.read_ratings(options.test, options.implicit)
        with recsql.connect(directory / "train.duckdb") as db:
            db.load(train, implicit=options.implicit)
            for ranking in filter(requested_rankers.__contains__, RECSQL_RANKERS):
                db.config("ranking", ranking)
                lists_by_ranker[ranking] = [recommend_for_all_users(db, list_length)]
            if options.tune:
                print(db.tune(options.tune).query("goal == 'ranking'").to_string())
                lists_by_ranker["tuned"] = [recommend_for_all_users(db, list_length)]

    matrix, users, items = baselines.build_sparse_matrix(train)
    for name in filter(requested_rankers.__contains__, BASELINE_RANKERS):
        lists_by_ranker[name] = (
            compute_top_n(score_users, matrix, users, items, list_length)
            for score_users in BASELINE_RANKERS[name](matrix)
        )
    relevant_ratings = test[
        (options.implicit | (test.rating >= options.relevant)) & test.user_id.isin(users)
    ]
    relevant = relevant_ratings.groupby("user_id").item_id.agg(set).to_dict()
    results = {
        name: max(
            measure_quality(lists, relevant, len(items), list_length) for lists in configurations
        )
        for name, configurations in lists_by_ranker.items()
    }
    columns = [f"nDCG@{list_length}", f"recall@{list_length}", "coverage"]
    print(pd.DataFrame(results, columns).T.to_string(float_format="%.4f"))
