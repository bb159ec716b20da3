-- Sets the catalog comments of the public macros.

-- name: comment_macros
-- These are not in the macros' own files, because sqlfluff cannot parse COMMENT ON MACRO.
-- noqa: disable=all
COMMENT ON MACRO TABLE predict IS
'predict(user, item, method := ...): one predicted rating.';
COMMENT ON MACRO TABLE predict_pairs IS
'predict_pairs(''table'', method := ..., keep := [columns]): a predicted rating for each row.';
COMMENT ON MACRO TABLE recommend IS
'recommend(user, n := 10, method := ..., exclude := [ids], among := ''table'', repeats := ...).';

COMMENT ON MACRO TABLE recommend_given IS
'recommend_given([ids], ratings := [...], n := 10, exclude := ..., among := ...): a cart''s list.';

COMMENT ON MACRO inet_server_addr IS 'Private: tells recsql''s macros which file is in use.';
