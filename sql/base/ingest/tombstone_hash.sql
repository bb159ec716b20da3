-- The keyed hash by which a tombstone identifies a user (`item_text` = '') or a user-item pair.
CREATE OR REPLACE MACRO _recsql.tombstone_hash(key_text, user_text, item_text) AS
sha256(key_text || user_text || chr(10) || item_text);
