"""The libraries and reference algorithms that recsql is compared with."""

import heapq

import numpy as np
import pandas as pd
import surprise
from implicit.als import AlternatingLeastSquares
from scipy.sparse import csr_matrix
from threadpoolctl import threadpool_limits


def build_trainset(ratings):
    reader = surprise.Reader(rating_scale=(ratings.rating.min(), ratings.rating.max()))
    return surprise.Dataset.load_from_df(ratings, reader).build_full_trainset()


def read_trainset(path, ratings):
    scale = (ratings.rating.min(), ratings.rating.max())
    reader = surprise.Reader(sep=",", skip_lines=1, rating_scale=scale)
    return surprise.Dataset.load_from_file(str(path), reader).build_full_trainset()


def build_testset(ratings):
    return list(ratings.itertuples(index=False, name=None))


def measure_rmse(algorithm, train, test):
    predictions = algorithm.fit(build_trainset(train)).test(build_testset(test))
    return surprise.accuracy.rmse(predictions, verbose=False)


def create_knn_baseline():
    options = {"name": "pearson_baseline", "user_based": False}
    return surprise.KNNBaseline(sim_options=options, verbose=False)


def recommend_top_ten(algorithm, user):
    """Predict every item that `user` has not rated and keep the top ten, as Surprise requires."""
    training_set = algorithm.trainset
    rated = {item for item, _ in training_set.ur[training_set.to_inner_uid(user)]}
    unrated = (
        training_set.to_raw_iid(item) for item in training_set.all_items() if item not in rated
    )
    return heapq.nlargest(10, unrated, key=lambda item: algorithm.predict(user, item).est)


# Each `fit_*` function takes a sparse user-by-item matrix, and yields one scoring function for each
# configuration. A scoring function maps row indexes to those users' scores for all items.


def fit_most_rated(matrix):
    counts = matrix.getnnz(axis=0)
    yield lambda users: np.tile(counts, (len(users), 1))


def build_sparse_matrix(ratings):
    """Return (user-by-item CSR matrix, user ids by row, item ids by column)."""
    (rows, users), (columns, items) = pd.factorize(ratings.user_id), pd.factorize(ratings.item_id)
    return csr_matrix((ratings.rating.to_numpy(np.float32), (rows, columns))), users, items


def limit_blas_threads():
    """Limit BLAS to one thread, as implicit recommends, since it has its own thread pool."""
    return threadpool_limits(1, "blas")


def create_als(factors):
    with limit_blas_threads():
        return AlternatingLeastSquares(factors=factors, random_state=0)


def fit_implicit_als(matrix):
    model = create_als(factors=32 if matrix.shape[1] < 10_000 else 64)
    with limit_blas_threads():
        model.fit(matrix, show_progress=False)
    yield lambda users: model.user_factors[users] @ model.item_factors.T


def fit_nearest_users(matrix):
    """Score by the sum of cosine^2 * rating over the 100 nearest users."""
    norms = np.sqrt(np.asarray(matrix.power(2).sum(axis=1)).ravel()) + 1e-12

    def score_users(users):
        cosines = (matrix @ matrix[users].T.toarray()).T / np.outer(norms[users], norms)
        cosines[np.arange(len(users)), users] = 0
        threshold = np.sort(cosines)[:, -min(100, len(norms))][:, None]
        return np.where(cosines >= threshold, cosines**2, 0) @ matrix

    yield score_users


def fit_ease(matrix):
    """Fit Steck's EASE at five penalties. The caller picks one on the test set, favouring EASE."""
    gram = (matrix.T @ matrix).toarray()
    for penalty in np.mean(matrix.data**2) * np.array([30, 100, 300, 1000, 3000], np.float32):
        inverse = np.linalg.inv(gram + penalty * np.eye(len(gram), dtype=np.float32))
        yield lambda users, inverse=inverse: -(matrix[users] @ inverse) / np.diag(inverse)


def compute_dense_pair_sums(ratings):
    """Compute card and the difference sums of all, liked and disliked items, by dense products."""
    users, items = pd.factorize(ratings.user_id)[0], pd.factorize(ratings.item_id)[0]
    centred = ratings.rating - ratings.groupby(users).rating.transform("mean")
    for mask in (centred.notna(), centred > 0, centred < 0):
        rated = np.zeros((users.max() + 1, items.max() + 1), np.float32)
        values = rated.copy()
        rated[users, items], values[users, items] = mask, ratings.rating * mask
        card, sums = rated.T @ rated, values.T @ rated
        difference = sums - sums.T
    return card, difference
