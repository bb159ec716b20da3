-- Fits half_life, repeat_weight and lift_exponent of rankers/of_events/item_ridge.sql by grid
-- search: lists are computed from the log without its last weeks, and validated on those weeks.

-- name: set_defaults
CREATE OR REPLACE TEMP TABLE _default_hyperparameters AS
SELECT * FROM _recsql.default_hyperparameters($half_life);

CREATE OR REPLACE TEMP TABLE _new_hyperparameters AS
SELECT * FROM _default_hyperparameters;

-- name: split_log
-- The validation period is the last four weeks, clamped to 5% to 20% of the events. A large log is
-- first sampled by user, to about 600,000 events.
CREATE OR REPLACE TEMP TABLE _sampled_events AS
WITH shuffled_users AS (
    SELECT
        user_id,
        sum(count(*)) OVER (ORDER BY md5(user_id)) - count(*) AS preceding_count
    FROM main.events
    GROUP BY user_id
)

SELECT
    events.*,
    _recsql.epoch_days(events.occurred_at) AS day
FROM main.events
INNER JOIN shuffled_users ON events.user_id = shuffled_users.user_id
WHERE shuffled_users.preceding_count < 600000;

CREATE OR REPLACE TEMP TABLE _cutoff AS
SELECT
    least(
        greatest(
            min(event_log_statistics.newest_day) - 28, quantile_disc(_sampled_events.day, 0.8)
        ),
        quantile_disc(_sampled_events.day, 0.95)
    ) AS day
FROM _sampled_events
CROSS JOIN _recsql.event_log_statistics
-- As in compute_log_statistics.sql, ignore one user's events long after all other events.
WHERE _sampled_events.day <= event_log_statistics.newest_day + 7;

CREATE OR REPLACE TEMP TABLE _training_events AS
SELECT _sampled_events.* FROM _sampled_events
CROSS JOIN _cutoff
WHERE _sampled_events.day IS NULL OR _sampled_events.day < _cutoff.day;

CREATE OR REPLACE TEMP TABLE _training_log_statistics AS
SELECT * FROM _recsql.compute_log_statistics('_training_events');

-- The items of the validation period, for up to 1,000 users who also have training events.
CREATE OR REPLACE TEMP TABLE _validation_items AS
WITH validation_events AS (
    SELECT _sampled_events.* FROM _sampled_events
    CROSS JOIN _cutoff
    WHERE
        _sampled_events.day >= _cutoff.day
        AND _sampled_events.user_id IN (SELECT _training_events.user_id FROM _training_events)
)

SELECT
    user_id,
    _recsql.item_key(item_id) AS item_id
FROM _recsql.strengths('validation_events', '_recsql.event_log_statistics', '_recsql.no_time_decay')
WHERE strength > 0 AND event_count > 0
QUALIFY dense_rank() OVER (ORDER BY md5(user_id)) <= 1000;

-- name: search_grid
CREATE OR REPLACE TEMP TABLE _grid AS
SELECT DISTINCT
    default_row.list_plan,
    CAST(coalesce($half_life, half_lives.half_life) AS DOUBLE) AS half_life,
    default_row.decay_floor,
    CAST(repeat_weights.repeat_weight AS DOUBLE) AS repeat_weight,
    CAST(exponents.lift_exponent AS DOUBLE) AS lift_exponent
FROM _default_hyperparameters AS default_row
CROSS JOIN (VALUES (15), (75), (365), (1e9)) AS half_lives (half_life)
CROSS JOIN (VALUES (0), (0.25), (0.6), (1.5), (10)) AS repeat_weights (repeat_weight)
CROSS JOIN (VALUES (0), (0.15), (0.3), (0.5), (0.8)) AS exponents (lift_exponent)
CROSS JOIN _training_log_statistics
-- Without repeats, repeat_weight affects only items that were browsed and not bought.
WHERE
    default_row.list_plan = 'repeats'
    OR (default_row.list_plan = 'stored' AND (
        _training_log_statistics.has_browse_events
        OR repeat_weights.repeat_weight = default_row.repeat_weight
    ));

CREATE OR REPLACE TEMP TABLE _validation_histories AS
WITH validation_user_events AS (
    SELECT * FROM _training_events
    WHERE user_id IN (SELECT _validation_items.user_id FROM _validation_items)
),

time_decays AS (
    SELECT DISTINCT
        half_life,
        decay_floor
    FROM _grid
)

SELECT
    CAST(dense_rank() OVER (ORDER BY user_id, half_life) AS INTEGER) AS history_id,
    user_id,
    _recsql.item_key(item_id) AS item_id,
    half_life,
    strength AS interest,
    event_count
FROM _recsql.strengths('validation_user_events', '_training_log_statistics', 'time_decays');

-- Pruning: only the top 40 of a user's seen items, and the top 40 of the others, can reach a top
-- ten.
CREATE OR REPLACE TEMP TABLE _validation_candidates AS
WITH related_scores AS (
    SELECT
        history_id,
        item_id,
        sum(score) AS related_score
    FROM _recsql.score_contributions('_validation_histories', '_training_weights')
    GROUP BY history_id, item_id
),

candidate_scores AS (
    SELECT
        history_id,
        item_id,
        coalesce(related_scores.related_score, 0) AS related_score,
        coalesce(_validation_histories.interest, 0) AS own_interest,
        coalesce(_validation_histories.event_count, 0) > 0 AS is_seen
    FROM related_scores
    FULL JOIN _validation_histories USING (history_id, item_id)
),

with_lift AS (
    SELECT
        candidate_scores.*,
        trends.lift,
        (candidate_scores.related_score + candidate_scores.own_interest) * sqrt(trends.lift)
            AS pruning_score
    FROM candidate_scores
    INNER JOIN _recsql.compute_trends('_training_events', '_training_log_statistics') AS trends
        ON candidate_scores.item_id = trends.id
),

top_candidates AS (
    SELECT * FROM with_lift
    QUALIFY row_number() OVER (
        PARTITION BY history_id, is_seen ORDER BY round(pruning_score, 9) DESC, item_id ASC
    ) <= 40
),

histories AS (
    SELECT DISTINCT
        history_id,
        user_id,
        half_life
    FROM _validation_histories
)

SELECT
    top_candidates.*,
    histories.user_id,
    histories.half_life,
    _validation_items.item_id IS NOT NULL AS is_hit
FROM top_candidates
INNER JOIN histories ON top_candidates.history_id = histories.history_id
LEFT JOIN _validation_items
    ON
        histories.user_id = _validation_items.user_id
        AND top_candidates.item_id = _validation_items.item_id;

-- The metric approximates NDCG@10: a hit gains 1 / log2(rank + 1), divided by about the user's
-- ideal gain. A value replaces the default only if its gain exceeds a margin for sampling noise.
CREATE OR REPLACE TEMP TABLE _new_hyperparameters AS
WITH ideal_gains AS MATERIALIZED (
    SELECT
        default_row.list_plan,
        _validation_items.user_id,
        pow(least(count(*), 10), 0.66) AS ideal_gain,
        count(*) OVER (PARTITION BY default_row.list_plan) AS user_count
    FROM _validation_items
    CROSS JOIN _default_hyperparameters AS default_row
    LEFT JOIN _validation_histories
        ON
            _validation_items.user_id = _validation_histories.user_id
            AND _validation_items.item_id = _validation_histories.item_id
            AND default_row.half_life = _validation_histories.half_life
    WHERE default_row.list_plan = 'repeats' OR coalesce(_validation_histories.event_count, 0) = 0
    GROUP BY default_row.list_plan, _validation_items.user_id
),

numbered_trials AS MATERIALIZED (
    SELECT
        *,
        row_number() OVER (ORDER BY list_plan, half_life, repeat_weight, lift_exponent) AS trial
    FROM _grid
),

-- The score and `is_hit` are packed into one number, so that DuckDB keeps only a small heap.
heaps AS (
    SELECT
        numbered_trials.trial,
        candidate.user_id,
        max(
            CAST(
                (candidate.related_score + numbered_trials.repeat_weight * candidate.own_interest)
                * pow(candidate.lift, numbered_trials.lift_exponent) * 1e9
                AS BIGINT
            ) * 2 + CAST(candidate.is_hit AS INTEGER),
            10
        ) AS top_scores
    FROM _validation_candidates AS candidate
    INNER JOIN numbered_trials ON candidate.half_life = numbered_trials.half_life
    WHERE numbered_trials.list_plan = 'repeats' OR NOT candidate.is_seen
    GROUP BY numbered_trials.trial, candidate.user_id
),

gains AS (
    SELECT
        numbered_trials.trial,
        sum(
            abs(list_extract(heaps.top_scores, ranks.list_rank) % 2)
            / log2(ranks.list_rank + 1) / ideal_gains.ideal_gain
        ) / min(ideal_gains.user_count) AS gain,
        min(ideal_gains.user_count) AS user_count
    FROM heaps
    INNER JOIN numbered_trials ON heaps.trial = numbered_trials.trial
    INNER JOIN ideal_gains
        ON numbered_trials.list_plan = ideal_gains.list_plan AND heaps.user_id = ideal_gains.user_id
    INNER JOIN (VALUES (1), (2), (3), (4), (5), (6), (7), (8), (9), (10)) AS ranks (list_rank)
        ON ranks.list_rank <= array_length(heaps.top_scores)
    WHERE ideal_gains.user_count >= $min_validation_users
    GROUP BY numbered_trials.trial
),

best_trials AS (
    SELECT numbered_trials.*
    FROM gains
    INNER JOIN numbered_trials ON gains.trial = numbered_trials.trial
    INNER JOIN _default_hyperparameters AS default_row
        ON numbered_trials.list_plan = default_row.list_plan
    QUALIFY row_number() OVER (
        PARTITION BY numbered_trials.list_plan
        ORDER BY
            round(gains.gain - 0.03 / sqrt(gains.user_count) * (
                CAST(numbered_trials.half_life <> default_row.half_life AS INTEGER)
                + CAST(numbered_trials.repeat_weight <> default_row.repeat_weight AS INTEGER)
                + CAST(numbered_trials.lift_exponent <> default_row.lift_exponent AS INTEGER)
            ), 9) DESC,
            numbered_trials.trial ASC
    ) = 1
)

SELECT
    default_row.list_plan,
    coalesce(best_trials.half_life, default_row.half_life) AS half_life,
    default_row.decay_floor,
    coalesce(best_trials.repeat_weight, default_row.repeat_weight) AS repeat_weight,
    coalesce(best_trials.lift_exponent, default_row.lift_exponent) AS lift_exponent
FROM _default_hyperparameters AS default_row
LEFT JOIN best_trials ON default_row.list_plan = best_trials.list_plan;

-- name: store_hyperparameters
DELETE FROM _recsql.hyperparameters;
INSERT INTO _recsql.hyperparameters SELECT * FROM _new_hyperparameters;

-- name: describe_hyperparameters
WITH descriptions AS (
    SELECT
        list_plan,
        format(
            'half-life {}, habit {:g}, trend {:g}',
            if(half_life < 1e9, format('{:g}', half_life), 'off'), repeat_weight, lift_exponent
        ) AS description
    FROM _recsql.hyperparameters
)

SELECT
    min(description) FILTER (WHERE list_plan = 'stored') AS leaning,
    min(description) FILTER (WHERE list_plan = 'repeats') AS leaning_with_repeats
FROM descriptions;
