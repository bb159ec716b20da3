-- What `train` learned. It cannot be derived again quickly, so a rebuild keeps it. It holds nothing
-- of any user: their vectors are folded in from their ratings.

-- One row once trained. The vectors model (rating - mu) / spread.
CREATE TABLE _recsql_kept.training (
    mu DOUBLE NOT NULL,
    spread DOUBLE NOT NULL,
    ratings BIGINT NOT NULL
);

-- A vector is the item's bias, followed by its factors.
CREATE TABLE _recsql_kept.item_vectors (
    item_id VARCHAR NOT NULL,
    vector DOUBLE[] NOT NULL
);

CREATE TABLE _recsql_kept.blend_weights (
    part VARCHAR NOT NULL,
    weight DOUBLE NOT NULL
);
