-- Solves the systems A w = b of systems.sql, from w = b / the row sums of A, by a few iterations of
--     velocity = 0.5 * velocity + 2 * (b - A w) / the row sums of A
--     w = w + velocity
-- No cell of A is negative, so its row sums bound its eigenvalues and the iteration cannot diverge.

-- name: create_first_hop
CREATE OR REPLACE TEMP TABLE _first_hop (item INTEGER, target INTEGER, weight DOUBLE);

-- name: start_block
-- The systems of the targets from `first` to `last`.
CREATE OR REPLACE TEMP TABLE _system AS
WITH upper_triangle AS (
    SELECT * EXCLUDE (target) FROM _coefficients
    WHERE target BETWEEN $first AND $last
)

SELECT * FROM upper_triangle
UNION ALL
SELECT
    other_unknown_index,
    unknown_index,
    g
FROM upper_triangle;

CREATE OR REPLACE TEMP TABLE _solution AS
WITH sums AS (
    SELECT
        unknown_index,
        sum(g) AS total
    FROM _system
    GROUP BY unknown_index
)

SELECT
    solution.*,
    solution.diagonal + coalesce(sums.total, 0) AS row_sum,
    solution.g / (solution.diagonal + coalesce(sums.total, 0)) AS weight,
    CAST(0 AS DOUBLE) AS velocity
FROM _neighbours AS solution
LEFT JOIN sums ON solution.unknown_index = sums.unknown_index
WHERE solution.target BETWEEN $first AND $last;

-- name: run_iteration
CREATE OR REPLACE TEMP TABLE _solution AS
WITH products AS (
    SELECT
        _system.unknown_index,
        sum(_system.g * other.weight) AS total
    FROM _system
    INNER JOIN _solution AS other ON _system.other_unknown_index = other.unknown_index
    GROUP BY _system.unknown_index
),

with_velocity AS (
    SELECT
        solution.* EXCLUDE (velocity),
        0.5 * solution.velocity
        + 2 * (solution.g - solution.diagonal * solution.weight - coalesce(products.total, 0))
        / solution.row_sum AS velocity
    FROM _solution AS solution
    LEFT JOIN products ON solution.unknown_index = products.unknown_index
)

SELECT
    * EXCLUDE (weight),
    weight + velocity AS weight
FROM with_velocity;

-- name: store_block
-- Drops small weights, unless they are among the largest of their target.
INSERT INTO _first_hop
SELECT
    item,
    target,
    weight
FROM _solution
QUALIFY abs(weight) > least(0.004, 0.1 * max(weight) OVER (PARTITION BY target));

-- name: start_second_hop
-- A path may start with a previously fitted weight toward an item that is not a target of this fit.
CREATE OR REPLACE TEMP TABLE _paths AS
SELECT * FROM _first_hop
UNION ALL
SELECT
    source.item,
    target.item AS target,
    previous.weight
FROM query_table($previous_table) AS previous
INNER JOIN _fit_item_numbers AS source ON previous.item_id = source.id
INNER JOIN _fit_item_numbers AS target ON previous.other_item_id = target.id
WHERE NOT target.is_target;

CREATE OR REPLACE TEMP TABLE _both_hops (item INTEGER, target INTEGER, weight DOUBLE);

-- name: add_second_hop
-- w + second_hop * w w, for the targets from `first` to `last`.
INSERT INTO _both_hops
WITH direct AS (
    SELECT * FROM _first_hop
    WHERE target BETWEEN $first AND $last
),

hops AS (
    SELECT
        _paths.item,
        direct.target,
        $second_hop * _paths.weight * direct.weight AS weight,
        0 AS is_direct
    FROM _paths
    INNER JOIN direct ON _paths.target = direct.item
    WHERE _paths.item <> direct.target
    UNION ALL
    SELECT
        *,
        1 AS is_direct
    FROM direct
)

SELECT
    item,
    target,
    sum(hops.weight) AS weight
FROM hops
GROUP BY item, target
HAVING max(is_direct) = 1 OR abs(sum(hops.weight)) > 0.002;

-- name: scale_weights
-- Applies `popularity_penalty`. The ridge penalty alone discounts popular items about as `peers`
-- does at a `popularity_penalty` of 0.2.
CREATE OR REPLACE TEMP TABLE ${into} AS
SELECT
    source.id AS item_id,
    target.id AS other_item_id,
    solved.weight * pow(target.ratings, 0.2 - $popularity_penalty) AS weight
FROM query_table($solved_table) AS solved
INNER JOIN _fit_item_numbers AS source ON solved.item = source.item
INNER JOIN _fit_item_numbers AS target ON solved.target = target.item;

-- name: create_empty_weights
CREATE OR REPLACE TEMP TABLE ${into} AS
SELECT * FROM query_table($previous_table)
WHERE FALSE;
