"""Reference implementation of the predictors, on exact fractions.

As in the SQL files' formulas, x is a user, j is the item to predict and i is an item that x rated.
"""

import math
import re
from collections import defaultdict
from fractions import Fraction

import numpy as np


def compute_mean(values):
    values = list(values)
    return sum(values) / len(values)


def compute_sign(value):
    return (value > 0) - (value < 0)


def compute_similarities(first, second):
    common = first.keys() & second.keys()
    a, b = (
        {key: vector[key] - compute_mean(vector.values()) for key in common}
        for vector in (first, second)
    )

    def compute_cosine(u, v):
        norms = math.sqrt(sum(r * r for r in u.values()) * sum(r * r for r in v.values()))
        return sum(u[key] * v[key] for key in common) / norms if norms else None

    return {
        "common": len(common),
        "jaccard": len(common) / len(first.keys() | second.keys()),
        "cosine": compute_cosine(first, second),
        "pearson": compute_cosine(a, b),
    }


class Reference:
    def __init__(self, ratings, damping=5, similarity="pearson", k=40, shrinkage=100):
        self.by_user, self.by_item = defaultdict(dict), defaultdict(dict)
        for (user, item), rating in ratings.items():
            self.by_user[user][item] = self.by_item[item][user] = Fraction(str(rating))
        self.by_user, self.by_item = dict(self.by_user), dict(self.by_item)
        self.users = list(self.by_user)
        all_ratings = [Fraction(str(rating)) for rating in ratings.values()]
        self.mu, self.low, self.high = compute_mean(all_ratings), min(all_ratings), max(all_ratings)
        if len(all_ratings) < 100 and self.low >= 1 and self.high <= 5:
            self.low, self.high = Fraction(1), Fraction(5)
        self.damping, self.measure, self.k, self.shrinkage = damping, similarity, k, shrinkage

    def add_anonymous_user(self, user, ratings):
        """Add a user whose ratings are inputs to predictions but change no item statistic."""
        self.by_user[user] = {item: Fraction(rating) for item, rating in ratings.items()}

    def read_stored_inputs(self, db):
        """Read from `db` the inputs that are not recomputed: genres and trained parameters."""
        self.genres = dict(db.sql("SELECT item_id, genres FROM items").to_numpy())
        self.item_parameters = db.sql("FROM _recsql_kept.item_vectors").set_index("item_id")
        self.vectors = self.item_parameters.vector.to_dict()
        self.training = db.sql("FROM _recsql_kept.training")
        self.blend_weights = dict(db.sql("FROM _recsql_kept.blend_weights").to_numpy())
        return self

    def compute_factor_terms(self, x, j):
        user_history = {i: r for i, r in self.by_user.get(x, {}).items() if i in self.vectors}
        if not user_history or j not in self.vectors:
            return []
        mu, rating_stddev = self.training.mu[0], self.training.rating_stddev[0]
        features = np.array([[1, *self.vectors[i][1:]] for i in user_history])
        targets = [
            (float(r) - mu) / rating_stddev - self.vectors[i][0] for i, r in user_history.items()
        ]
        penalties = np.array(self.training.penalties[0])
        history_parameters = self.item_parameters.loc[list(user_history)]
        factor_sum = np.sum(list(history_parameters.implicit_factors), axis=0)
        prior = factor_sum / math.sqrt(len(user_history))
        total_variance = history_parameters.posterior_variance.sum()
        posterior_variances = np.array([0] + [total_variance] * (len(penalties) - 1))
        vector = np.linalg.solve(
            features.T @ features + np.diag(penalties + posterior_variances),
            features.T @ targets + penalties * prior,
        )
        score = self.vectors[j][0] + vector @ [1, *self.vectors[j][1:]]
        return [(1, mu + rating_stddev * score)] * len(user_history)

    def iterate_content_terms(self, x, j):
        user_history = self.by_user.get(x, {})
        user_baseline = self.mu + self.compute_bias(user_history)
        for genre in self.genres.get(j, ()):
            genre_items = [i for i, genres in self.genres.items() if genre in genres]
            if residuals := [
                user_history[i] - user_baseline for i in genre_items if i in user_history and i != j
            ]:
                yield (
                    math.log(1 + len(self.genres) / len(genre_items)),
                    user_baseline + sum(residuals) / (len(residuals) + 5),
                )

    def compute_blend_terms(self, x, j):
        supports = {
            component: len(self.compute_terms(component, x, j)) for component in self.blend_weights
        }
        offsets = {"content": self.compute_baseline(x, None)}
        score = self.compute_baseline(x, j) + sum(
            weight
            * (
                self.predict_unclipped(component, x, j)
                - offsets.get(component, self.compute_baseline(x, j))
            )
            for component, weight in self.blend_weights.items()
            if supports[component]
        )
        return [(1, score)] * max(supports.values())

    def compute_bias(self, ratings):
        return (
            sum(r - self.mu for r in ratings.values()) / (len(ratings) + self.damping)
            if ratings
            else 0
        )

    def compute_baseline(self, x, j):
        return (
            self.mu
            + self.compute_bias(self.by_user.get(x, {}))
            + self.compute_bias(self.by_item.get(j, {}))
        )

    def compute_polarity(self, user, item):
        return compute_sign(self.by_user[user][item] - compute_mean(self.by_user[user].values()))

    def list_differences(self, j, i, polarity=None):
        return [
            user_history[j] - user_history[i]
            for user, user_history in self.by_user.items()
            if i in user_history and j in user_history
            if polarity is None
            or self.compute_polarity(user, i) == self.compute_polarity(user, j) == polarity
        ]

    def iterate_deviations(self, x, j, bipolar=False):
        """Yield (card, dev, r(x,i)) for each other item i of x that shares a rater with j."""
        for i, rating in self.by_user.get(x, {}).items():
            polarity = self.compute_polarity(x, i) if bipolar else None
            if i != j and polarity != 0 and (differences := self.list_differences(j, i, polarity)):
                yield len(differences), compute_mean(differences), rating

    def find_neighbours(self, vectors, target, candidates):
        """Return (weight, id) for the k `candidates` most similar to `target`."""
        has_numeric_ids = all(re.fullmatch(r"\d+", key) for key in vectors)
        weighted = []
        for key in candidates if target in vectors else ():
            similarities = compute_similarities(vectors[target], vectors[key])
            if key != target and similarities["common"] and similarities[self.measure]:
                confidence = similarities["common"] / (similarities["common"] + self.shrinkage)
                weighted.append((similarities[self.measure] * confidence, key))
        weighted.sort(key=lambda w: (-round(w[0], 12), int(w[1]) if has_numeric_ids else 0, w[1]))
        return [(weight, key) for weight, key in weighted if round(weight, 12) > 0][: self.k]

    def compute_terms(self, method, x, j):
        """Return the (weight, estimate) terms whose weighted mean is the prediction."""
        user_history, raters = self.by_user.get(x, {}), self.by_item.get(j, {})
        match method:
            case "baseline":
                return []
            case "slope-one":
                return [(1, dev + r) for _, dev, r in self.iterate_deviations(x, j)]
            case "slope-one-mean":
                return [
                    (1, compute_mean(self.by_user[x].values()) + dev)
                    for _, dev, _ in self.iterate_deviations(x, j)
                ]
            case "slope-one-weighted":
                return [(card, dev + r) for card, dev, r in self.iterate_deviations(x, j)]
            case "slope-one-bipolar":
                return [
                    (card, dev + r) for card, dev, r in self.iterate_deviations(x, j, bipolar=True)
                ]
            case "user-knn-mean":
                return [(1, raters[v]) for _, v in self.find_neighbours(self.by_user, x, raters)]
            case "user-knn":
                return [(w, raters[v]) for w, v in self.find_neighbours(self.by_user, x, raters)]
            case "item-knn":
                return [
                    (w, user_history[i])
                    for w, i in self.find_neighbours(self.by_item, j, user_history)
                ]
            case "item-knn-baseline":
                neighbours = self.find_neighbours(self.by_item, j, user_history)
                return [
                    (w, self.compute_baseline(x, j) + user_history[i] - self.compute_baseline(x, i))
                    for w, i in neighbours
                ]
            case "mf":
                return self.compute_factor_terms(x, j)
            case "content":
                return list(self.iterate_content_terms(x, j))
            case "blend":
                return self.compute_blend_terms(x, j)
        raise NotImplementedError(f"{method} needs a reference")

    def predict_unclipped(self, method, x, j):
        terms = self.compute_terms(method, x, j)
        if not terms:
            return self.compute_baseline(x, j)
        return sum(w * estimate for w, estimate in terms) / sum(w for w, _ in terms)

    def predict(self, method, x, j):
        """Return the expected (prediction, method, support)."""
        support = len(self.compute_terms(method, x, j))
        clipped = min(max(self.predict_unclipped(method, x, j), self.low), self.high)
        return float(clipped), method if support else "baseline", support
