"""RMSE of recsql's methods and of Surprise's, with default settings, on a standard split."""

import tempfile
from contextlib import contextmanager
from pathlib import Path

import baselines
import harness
import pandas as pd
import surprise

import recsql

# Surprise's item-by-item matrices take several 8-byte values per item pair.
MAX_SURPRISE_ITEMS = 20_000


def split_every_tenth(ratings):
    is_test = ratings.index % 10 == 9
    return [(ratings[~is_test], ratings[is_test])]


def split_cold_items(ratings):
    """Hold out every rating of every fifth item."""
    is_test = pd.factorize(ratings.item_id)[0] % 5 == 4
    return [(ratings[~is_test], ratings[is_test])]


SPLITS = {
    "every-fifth": lambda ratings: [harness.split_every_fifth(ratings)],
    "folds": harness.split_five_folds,
    "first-fold": lambda ratings: harness.split_five_folds(ratings)[:1],
    "every-tenth": split_every_tenth,
    "cold-items": split_cold_items,
}


@contextmanager
def open_loaded_database(directory, ratings, options):
    with recsql.connect(Path(tempfile.mkdtemp(dir=directory), "train.duckdb")) as db:
        db.config("factors", options.factors)
        db.config("ranking", "popularity")
        db.load(ratings, items=options.items, tags=options.tags)
        if options.tune:
            print(db.tune(options.tune).query("goal == 'prediction'").to_string())
        yield db


def measure_errors(directory, train, test, options):
    with open_loaded_database(directory, train, options) as db:
        methods = options.method and [*options.method, "popularity"]
        results = db.evaluate(methods or (), test=test, ranked_users=1).dropna(subset="rmse")
    yield from zip(results.method, results.rmse, strict=True)
    if options.split != "cold-items" and not options.skip_surprise:
        yield "Surprise SVD", baselines.measure_rmse(surprise.SVD(random_state=0), train, test)
        if train.item_id.nunique() <= MAX_SURPRISE_ITEMS:
            yield (
                "Surprise KNNBaseline",
                baselines.measure_rmse(baselines.create_knn_baseline(), train, test),
            )


if __name__ == "__main__":
    parser = harness.create_parser(__doc__)
    parser.add_argument("--split", choices=[*SPLITS, "all-but-one"], default="every-fifth")
    parser.add_argument("--method", action="append", help="default: all that evaluate would run")
    parser.add_argument("--skip-surprise", action="store_true")
    parser.add_argument("--factors", type=int)
    parser.add_argument("--tune", type=float, metavar="SECONDS", help="tune on the training set")
    parser.add_argument("--items")
    parser.add_argument("--tags")
    options = parser.parse_args()
    with harness.open_workspace(options.ratings) as (directory, ratings):
        if options.split == "all-but-one":
            with open_loaded_database(directory, ratings, options) as db:
                result = (
                    db.evaluate(options.method or (), all_but_one=True).set_index("method").nmae
                )
            print(
                "MAE divided by the scale's width. Lemire and Maclachlan report 0.188 on MovieLens."
            )
        else:
            folds = [
                dict(measure_errors(directory, *fold, options))
                for fold in SPLITS[options.split](ratings)
            ]
            result = pd.DataFrame(folds).mean()
    print(result.to_string(float_format="%.4f"))
