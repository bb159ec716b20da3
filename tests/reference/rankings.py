"""Reference implementation of the rankers. Each `score_*` function returns {item: score}.

`model` is a `Reference`, and x is the user to rank for.
"""

import math
import re
from collections import Counter

import numpy as np


def normalize_rating(model, rating):
    return float((rating - model.low) / (model.high - model.low)) if model.high > model.low else 1


def make_id_sort_key(ids):
    has_numeric_ids = all(key.isdecimal() for key in ids)
    return lambda key: (int(key) if has_numeric_ids else 0, key)


def iterate_ridge_systems(model, ridge_penalty, ridge_neighbours):
    """Yield (j, N(j), A, b) for each item j. Assumes that no user's history is subsampled."""
    history_sizes = {x: len(model.by_user[x]) for x in model.users}
    weighted_mean_size = sum(n * n for n in history_sizes.values()) / sum(history_sizes.values())
    t = {
        i: {x: 0.15 + 0.85 * normalize_rating(model, r) for x, r in raters.items()}
        for i, raters in model.by_item.items()
    }
    gram = {
        (i, k): sum(
            t[i][x] * t[k][x] * (weighted_mean_size + 100) / (history_sizes[x] + 100)
            for x in t[i]
            if x in t[k]
        )
        for i in t
        for k in t
    }
    penalty = ridge_penalty * np.mean([value**2 for row in t.values() for value in row.values()])
    sorted_items = sorted(t, key=int if all(re.fullmatch("0|[1-9][0-9]*", i) for i in t) else str)
    for j in t:
        neighbour_count = min(max(len(t[j]), math.ceil(0.4 * ridge_neighbours)), ridge_neighbours)
        candidates = [i for i in sorted_items if i != j and gram[i, j]]
        neighbours = sorted(
            candidates, key=lambda i: -round(gram[i, j] / (gram[i, i] + 5) ** 0.6, 7)
        )[:neighbour_count]
        if neighbours:
            diagonal = np.diag([penalty + 1.2 * gram[i, i] for i in neighbours])
            gram_block = np.array([[gram[i, k] for k in neighbours] for i in neighbours])
            yield j, neighbours, gram_block + diagonal, np.array([gram[i, j] for i in neighbours])


def fit_ridge_weights(
    model, ridge_penalty=60, ridge_neighbours=100, second_hop=0, popularity_penalty=0.2, **_
):
    direct_weights = {}
    for j, neighbours, matrix, b in iterate_ridge_systems(model, ridge_penalty, ridge_neighbours):
        w, velocity = b / matrix.sum(1), 0
        for _ in range(5):
            velocity = 0.5 * velocity + 2 * (b - matrix @ w) / matrix.sum(1)
            w = w + velocity
        threshold = min(0.004, 0.1 * max(w))
        direct_weights |= {
            (i, j): weight
            for i, weight in zip(neighbours, w, strict=True)
            if abs(weight) > threshold
        }
    combined = Counter(direct_weights)
    for (k, j), last_hop_weight in direct_weights.items() if second_hop else ():
        for i in model.by_item.keys() - {j}:
            combined[i, j] += second_hop * direct_weights.get((i, k), 0) * last_hop_weight
    return {
        (i, j): weight * len(model.by_item[j]) ** (0.2 - popularity_penalty)
        for (i, j), weight in combined.items()
        if (i, j) in direct_weights or abs(weight) > 0.002
    }


def score_item_ridge(model, x, **settings):
    scores, user_history = Counter(), model.by_user[x]
    for (i, j), weight in fit_ridge_weights(model, **settings).items():
        if i in user_history:
            s = min(max(normalize_rating(model, user_history[i]), 0), 1)
            scores[j] += (s - 0.35 * (1 - s) ** 2) * weight
    return {j: score for j, score in scores.items() if score > 1e-12}


def score_peers(model, x, peers=200, popularity_penalty=0.2, **_):
    agreement = Counter()
    for i, rating in model.by_user[x].items():
        normalized_rating, raters = normalize_rating(model, rating), model.by_item[i]
        item_weight = (0.5 + min(max(normalized_rating, 0), 1)) / len(raters) ** 0.2
        for v in raters.keys() - {x}:
            agreement[v] += item_weight * (
                1 - ((normalized_rating - normalize_rating(model, raters[v])) / 0.75) ** 2
            )
    similarity = {
        v: round(total / (len(model.by_user[v]) + 10) ** 0.7, 12)
        for v, total in agreement.items()
        if total > 1e-6
    }
    id_sort_key = make_id_sort_key(model.users)
    neighbours = sorted(similarity, key=lambda v: (-similarity[v], id_sort_key(v)))[:peers]
    similarity_offset = 0.8 * similarity[neighbours[-1]] if len(neighbours) == peers else 0
    weights = {v: (similarity[v] - similarity_offset) ** 1.5 for v in neighbours}
    votes = Counter()
    for v, weight in weights.items():
        for j, rating in model.by_user[v].items():
            votes[j] += weight / sum(weights.values()) * normalize_rating(model, rating)
    return {
        j: vote_total * (len(model.by_item[j]) / len(model.users) + 0.02) ** -popularity_penalty
        for j, vote_total in votes.items()
        if vote_total > 0
    }


def score_ridge_peers(model, x, **settings):
    blended_scores = Counter()
    for ranker_weight, ranker in ((1, score_item_ridge), (0.6, score_peers)):
        scores = ranker(model, x, **settings)
        for j, score in scores.items():
            blended_scores[j] += ranker_weight * score / max(scores.values())
    return blended_scores


def score_popularity(model, x, **_):
    return {j: len(raters) for j, raters in model.by_item.items()}


def score_by_prediction(model, x, method, min_ratings=20, **_):
    mean_rating_count = sum(map(len, model.by_item.values())) // len(model.by_item)
    eligible_items = [
        j
        for j, raters in model.by_item.items()
        if len(raters) >= min(min_ratings, mean_rating_count)
    ]
    candidates = {*model.by_item, *model.genres} if method == "content" else eligible_items
    predictions = {j: model.predict(method, x, j) for j in candidates}
    return {
        j: prediction
        for j, (prediction, used_method, _) in predictions.items()
        if used_method == method
    }


def score_wilson_bound(model, z=1.96):
    def compute_lower_bound(ratings):
        n, p = len(ratings), sum(normalize_rating(model, r) > 0.5 for r in ratings) / len(ratings)
        margin = z * math.sqrt((p * (1 - p) + z * z / (4 * n)) / n)
        return (p + z * z / (2 * n) - margin) / (1 + z * z / n) if p else 0

    return {j: compute_lower_bound(raters.values()) for j, raters in model.by_item.items()}


REFERENCE_RANKERS = {
    "item-ridge": score_item_ridge,
    "peers": score_peers,
    "popularity": score_popularity,
    "ridge-peers": score_ridge_peers,
}


def build_full_list(model, x, scores):
    """Return {item: (score, is_ranked)} for x's unrated items. Backfilled items are not ranked."""
    ranked = {j: score for j, score in scores.items() if j not in model.by_user[x]}
    min_score = min(ranked.values(), default=1)
    backfill = {
        j: min(s, min_score)
        for j, s in score_wilson_bound(model).items()
        if j not in model.by_user[x]
    }
    return {j: (s, False) for j, s in backfill.items()} | {j: (s, True) for j, s in ranked.items()}
