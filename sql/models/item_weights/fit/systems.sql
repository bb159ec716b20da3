-- Fits w(i,j), by a ridge regression of each target item j on its nearest items i. It is EASE
-- (Steck, 2019) with one small system for each item in place of one inverse of the whole catalogue.
-- G is the Gram matrix of the training matrix t of training_matrix.sql: the dot products of its
-- item columns, with heavy users weighted down.
--     G(i,k) = the sum over x of t(x,i) * t(x,k) / (n_x + 100), rescaled
--     N(j)   = the items i of highest G(i,j) / (G(i,i) + 5)^0.6
--     w(.,j) solves (G[N,N] + diag(ridge_penalty * mean(t^2) + 1.2 G(i,i))) w = G[N,j]
-- Then w becomes w + second_hop * w w, and each column is scaled by n_j^(0.2 - popularity_penalty).
-- The constants were chosen on validation splits of five public data sets at once.
-- This file assembles the systems, and solver.sql solves them.

-- name: prepare_matrix
-- Items are numbered with the targets first, so that the targets need only the first rows of G. The
-- numbers are interleaved, since low ids are often popular and would overload the first tile of G.
CREATE OR REPLACE TEMP TABLE _fit_item_numbers AS
WITH counts AS (
    SELECT
        item_id AS id,
        count(*) AS ratings,
        CAST(row_number() OVER (ORDER BY item_id) AS INTEGER) AS id_rank
    FROM _training_matrix
    GROUP BY item_id
)

SELECT
    counts.*,
    targets.id IS NOT NULL AS is_target,
    CAST(
        row_number() OVER (ORDER BY targets.id IS NULL, counts.id_rank % 509, counts.id_rank)
        AS INTEGER
    ) AS item
FROM counts
LEFT JOIN query_table($targets) AS targets ON counts.id = targets.id;

-- A heavy user's items are sampled down to about 300, so the work is linear in the ratings.
CREATE OR REPLACE TEMP TABLE _sampled_matrix AS
WITH user_numbers AS MATERIALIZED (
    SELECT
        user_id AS id,
        count(*) AS ratings,
        CAST(row_number() OVER (ORDER BY user_id) AS INTEGER) AS user_number
    FROM _training_matrix
    GROUP BY user_id
),

hashed AS (
    SELECT
        user_numbers.user_number,
        numbers.item,
        user_numbers.ratings,
        _training_matrix.interest,
        (CAST(numbers.id_rank AS BIGINT) * 7919 + CAST(user_numbers.user_number AS BIGINT) * 104729)
        % 1000003 AS sample_hash
    FROM _training_matrix
    INNER JOIN user_numbers ON _training_matrix.user_id = user_numbers.id
    INNER JOIN _fit_item_numbers AS numbers ON _training_matrix.item_id = numbers.id
),

averages AS (
    SELECT
        sum(least(ratings, 300) * least(ratings, 300)) / sum(least(ratings, 300))
            AS rating_count
    FROM user_numbers
)

SELECT
    hashed.user_number,
    hashed.item,
    hashed.interest,
    hashed.interest * sqrt((averages.rating_count + 100) / (least(hashed.ratings, 300) + 100))
        AS amount
FROM hashed
CROSS JOIN averages
WHERE hashed.sample_hash * hashed.sample_hash % 1000003 * hashed.ratings < 300 * 1000003
ORDER BY hashed.item;

-- An item has as many neighbours as ratings, clamped to 0.4 to 1 times `ridge_neighbours`.
CREATE OR REPLACE TEMP TABLE _fit_items AS
WITH squares AS (
    SELECT
        item,
        sum(amount * amount) AS sum_of_squares
    FROM _sampled_matrix
    GROUP BY item
),

averages AS (
    SELECT avg(interest * interest) AS mean_square FROM _sampled_matrix
)

SELECT
    numbers.*,
    CAST(greatest(numbers.ratings, ceil(4 * $ridge_neighbours / 10)) AS INTEGER) AS max_neighbours,
    pow(squares.sum_of_squares + 5, -0.6) AS score_scale,
    2.2 * squares.sum_of_squares + $ridge_penalty * averages.mean_square AS diagonal
FROM _fit_item_numbers AS numbers
INNER JOIN squares ON numbers.item = squares.item
CROSS JOIN averages;

-- name: compute_gram_tile
-- A tile of G above the diagonal: all its cells if `is_full`, else those in `_required_cells`.
CREATE OR REPLACE TEMP TABLE ${into} AS
WITH products AS (
    SELECT
        row_entry.item,
        column_entry.item AS other_item,
        row_entry.amount * column_entry.amount AS product
    FROM _sampled_matrix AS column_entry
    INNER JOIN _sampled_matrix AS row_entry ON column_entry.user_number = row_entry.user_number
    WHERE
        row_entry.item BETWEEN $first AND $last
        AND column_entry.item BETWEEN $first_column AND $last_column
),

required_products AS (
    SELECT * FROM products
    WHERE
        CAST(item AS BIGINT) * 100000000 + other_item
        IN (SELECT _required_cells.cell FROM _required_cells)
)

SELECT
    item,
    other_item,
    sum(product) AS g
FROM query_table(CASE WHEN $is_full THEN 'products' ELSE 'required_products' END)
GROUP BY item, other_item
HAVING item < other_item;

-- name: reset_candidates
-- Restarts the candidates from the top neighbours so far. A later candidate must exceed its
-- target's threshold: the lowest sort key among them, once the target has all its neighbours.
CREATE OR REPLACE TEMP TABLE _neighbour_candidates AS
SELECT * FROM _top_neighbours;

CREATE OR REPLACE TEMP TABLE _thresholds AS
WITH current_top AS (
    SELECT
        target,
        count(*) AS neighbour_count,
        min(sort_key) AS sort_key
    FROM _top_neighbours
    GROUP BY target
)

SELECT
    fit_item.item AS target,
    CASE
        WHEN current_top.neighbour_count >= least(fit_item.max_neighbours, $ridge_neighbours)
            THEN current_top.sort_key
        ELSE -1
    END AS threshold
FROM _fit_items AS fit_item
LEFT JOIN current_top ON fit_item.item = current_top.target
WHERE fit_item.is_target;

-- name: add_candidates
-- Adds the candidates in a tile of G. The score and the id, which breaks ties, are packed into one
-- `sort_key`.
INSERT INTO _neighbour_candidates
WITH candidates AS (
    SELECT
        item AS target,
        other_item AS item,
        g
    FROM query_table($gram)
    UNION ALL
    SELECT
        other_item AS target,
        item,
        g
    FROM query_table($gram)
),

packed AS (
    SELECT
        candidates.target,
        CAST(floor(candidates.g * source.score_scale * 1e7) AS BIGINT) * 100000000
        + 99999999 - source.id_rank AS sort_key
    FROM candidates
    INNER JOIN _fit_items AS source ON candidates.item = source.item
)

SELECT packed.* FROM packed
INNER JOIN _thresholds ON packed.target = _thresholds.target
WHERE packed.sort_key > _thresholds.threshold;

-- name: add_top_neighbours
-- N(j) among the candidates, for the targets from `first` to `last`, by a small heap for each.
INSERT INTO _top_neighbours
WITH heaps AS (
    SELECT
        target,
        max(sort_key, $ridge_neighbours) AS sort_keys
    FROM _neighbour_candidates
    WHERE target BETWEEN $first AND $last
    GROUP BY target
)

SELECT
    heaps.target,
    unnest(array_slice(heaps.sort_keys, 1, target.max_neighbours)) AS sort_key
FROM heaps
INNER JOIN _fit_items AS target ON heaps.target = target.item;

-- name: clear_top_neighbours
CREATE OR REPLACE TEMP TABLE _top_neighbours AS
SELECT
    CAST(NULL AS INTEGER) AS target,
    CAST(NULL AS BIGINT) AS sort_key
WHERE FALSE;

-- name: number_neighbours
-- Each neighbour gets an `unknown_index`, which numbers the unknowns of all the systems.
CREATE OR REPLACE TEMP TABLE _neighbours AS
SELECT
    CAST(row_number() OVER (ORDER BY _top_neighbours.target, source.item) AS INTEGER)
        AS unknown_index,
    _top_neighbours.target,
    source.item,
    (_top_neighbours.sort_key - _top_neighbours.sort_key % 100000000) / 1e15 / source.score_scale
        AS g,
    source.diagonal
FROM _top_neighbours
INNER JOIN _fit_items AS source
    ON 99999999 - _top_neighbours.sort_key % 100000000 = source.id_rank
ORDER BY unknown_index;

CREATE OR REPLACE TEMP TABLE _coefficients (
    target INTEGER,
    unknown_index INTEGER,
    other_unknown_index INTEGER,
    g DOUBLE
);

-- name: keep_neighbour_columns
-- Where only some items are targets, the rest of G is needed only among their neighbours.
DELETE FROM _sampled_matrix
WHERE item NOT IN (SELECT _neighbours.item FROM _neighbours);

-- name: find_required_cells
-- The cells of every target's G[N,N] that are above its diagonal and within a tile.
CREATE OR REPLACE TEMP TABLE _row_neighbours AS
SELECT
    target,
    unknown_index,
    item
FROM _neighbours
WHERE item BETWEEN $first AND $last;

CREATE OR REPLACE TEMP TABLE _column_neighbours AS
SELECT
    target,
    unknown_index,
    item
FROM _neighbours
WHERE item BETWEEN $first_column AND $last_column;

CREATE OR REPLACE TEMP VIEW _required_cells AS
SELECT
    row_entry.target,
    row_entry.unknown_index,
    column_entry.unknown_index AS other_unknown_index,
    CAST(row_entry.item AS BIGINT) * 100000000 + column_entry.item AS cell
FROM _column_neighbours AS column_entry
INNER JOIN _row_neighbours AS row_entry ON column_entry.target = row_entry.target
WHERE row_entry.item < column_entry.item;

-- name: add_coefficients
INSERT INTO _coefficients
SELECT
    _required_cells.target,
    _required_cells.unknown_index,
    _required_cells.other_unknown_index,
    gram.g
FROM _required_cells
INNER JOIN query_table($gram) AS gram
    ON _required_cells.cell = CAST(gram.item AS BIGINT) * 100000000 + gram.other_item;
