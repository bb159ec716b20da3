-- The problem with an input row's ids, or NULL. ingest/problems.py has the messages.
CREATE OR REPLACE MACRO _recsql.find_id_problem(user_text, item_text) AS CASE
    WHEN user_text = '' THEN 'user'
    WHEN item_text = '' THEN 'item'
    WHEN contains(user_text, chr(10)) OR contains(item_text, chr(10)) THEN 'lines'
    WHEN _recsql.is_spreadsheet_error(user_text) OR _recsql.is_spreadsheet_error(item_text)
        THEN 'error'
    WHEN _recsql.is_rounded_id(user_text) OR _recsql.is_rounded_id(item_text) THEN 'rounded'
END;
