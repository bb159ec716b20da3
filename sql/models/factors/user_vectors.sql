-- fold_in for every user, once there are item vectors. scripts/models/factors.sql fills it.
CREATE OR REPLACE TABLE _recsql.user_vectors (
    id ${user_type},
    ratings BIGINT,
    vector DOUBLE[]
);
