-- The users who agree most with x, its peers, vote for the items that they rated.
--     a(x,v,i)        = (0.5 + s(x,i)) / n_i^0.2 * (1 - ((s(x,i) - s(v,i)) / 0.75)^2)
--     similarity(x,v) = the sum of a(x,v,i) over i / (n_v + 10)^0.7; the peers have the highest
--     share(x,v)      ~ (similarity - 0.8 * that of the last peer)^1.5, normalised to sum to 1
--     novelty(j)      = (n_j / users + 0.02)^-popularity_penalty
--     score(x,j)      = novelty(j) * the sum of share(x,v) * s(v,j) over x's peers v
-- A common item weighs more if x liked it and if it is rare, and counts against v if their ratings
-- differ by over three quarters of the scale. Subtracting most of the last peer's similarity
-- removes what x has in common with all users. A term is the part of the score due to one of x's
-- ratings.
-- @settings popularity_penalty peers
CREATE OR REPLACE MACRO _recsql.peers(query_users, user_history, plan, result) AS TABLE
    WITH weighted_history AS NOT MATERIALIZED (
        SELECT
            history.*,
            (0.5 + least(greatest(_recsql.normalize_rating(history.rating, low, high), 0), 1))
            * pow(item_totals.ratings, -0.2) AS item_weight,
            coalesce(pow(nullif(0.75 * (high - low), 0), -2), 0) AS curvature
        FROM _recsql.query_user_history(query_users, user_history) AS history
        INNER JOIN _recsql.item_totals ON history.item_id = item_totals.id
        CROSS JOIN _recsql.parameters
    ),

    agreements AS NOT MATERIALIZED (
        SELECT
            weighted_history.user_id,
            rater.user_id AS peer_id,
            weighted_history.item_id,
            weighted_history.rating,
            weighted_history.item_weight * (
                1 - curvature * (weighted_history.rating - rater.rating)
                * (weighted_history.rating - rater.rating)
            ) AS agreement
        FROM _recsql.interactions AS rater
        INNER JOIN weighted_history ON _recsql.hot_key(rater.item_id) = weighted_history.item_id
    ),

    agreement_sums AS (
        SELECT
            user_id,
            peer_id,
            sum(agreement) AS agreement
        FROM agreements
        GROUP BY user_id, peer_id
    ),

    nearest_peers AS (
        SELECT
            agreement_sums.*,
            round(agreement_sums.agreement / pow(user_totals.ratings + 10, 0.7), 12) AS similarity
        FROM agreement_sums
        INNER JOIN _recsql.user_totals
            ON nullif(agreement_sums.peer_id, agreement_sums.user_id) = user_totals.id
        WHERE agreement_sums.agreement > 1e-6
        QUALIFY row_number() OVER (
            PARTITION BY agreement_sums.user_id
            -- A single sort key, so that DuckDB keeps a heap and does not sort all rows.
            ORDER BY (
                -similarity,
                _recsql.id_sort_key(agreement_sums.peer_id, ${numeric_users}),
                agreement_sums.peer_id
            )
        ) <= ${peers}
    ),

    weighted_peers AS (
        SELECT
            *,
            pow(
                similarity - CASE
                    WHEN count(*) OVER (PARTITION BY user_id) < ${peers} THEN 0
                    ELSE 0.8 * min(similarity) OVER (PARTITION BY user_id)
                END,
                1.5
            ) AS weight
        FROM nearest_peers
    ),

    shares AS (
        SELECT
            *,
            weight / sum(weight) OVER (PARTITION BY user_id) AS share
        FROM weighted_peers
    ),

    votes AS NOT MATERIALIZED (
        SELECT
            shares.user_id,
            shares.peer_id,
            shares.agreement,
            rater.item_id,
            shares.share * _recsql.normalize_rating(rater.rating, low, high) AS vote
        FROM _recsql.interactions AS rater
        INNER JOIN shares ON rater.user_id = shares.peer_id
        CROSS JOIN _recsql.parameters
    ),

    novelties AS NOT MATERIALIZED (
        SELECT
            item_totals.id,
            pow(item_totals.ratings / parameters.users + 0.02, -popularity_penalty) AS novelty
        FROM _recsql.item_totals
        CROSS JOIN _recsql.parameters
    ),

    vote_sums AS (
        SELECT
            user_id,
            item_id,
            sum(vote) AS vote_sum
        FROM votes
        GROUP BY user_id, item_id
    ),

    scores AS (
        SELECT
            vote_sums.user_id,
            vote_sums.item_id,
            vote_sums.vote_sum * novelties.novelty AS score
        FROM vote_sums
        INNER JOIN novelties ON vote_sums.item_id = novelties.id
        WHERE vote_sums.vote_sum > 0
    ),

    terms AS (
        SELECT
            votes.user_id,
            votes.item_id,
            'item' AS kind,
            agreements.item_id AS source_id,
            agreements.rating,
            count(*) AS peers,
            sum(votes.vote * novelties.novelty * agreements.agreement / votes.agreement) AS score
        FROM votes
        INNER JOIN agreements USING (user_id, peer_id)
        INNER JOIN novelties ON votes.item_id = novelties.id
        WHERE votes.vote > 0
        GROUP BY ALL
    )

    SELECT * FROM query_table(result);
