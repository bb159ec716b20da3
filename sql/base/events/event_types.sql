-- The weight, class and family of each event type. The weight is that which `event_weights` gives
-- the type, else that which it gives the type's family, else the default.
-- An 'action' event makes the item count as seen by the user; a 'browse' event does so only in a
-- log without purchases. A 'return' cancels a 'purchase', or an event whose type has no class.
CREATE OR REPLACE TABLE _recsql.event_types AS
WITH families AS (
    SELECT family_rows.* FROM (
        VALUES
        ('view', 1, 'browse', 'views viewed pageview pageviewed productview productviewed'),
        ('view', 1, 'browse', 'viewitem itemview detail detailview pv visit browse search'),
        ('view', 1, 'browse', 'click clicks clicked productclick productclicked selectitem'),
        ('impression', 0, 'browse', 'impressions shown viewitemlist removefromcart'),
        ('dislike', 0, 'action', 'disliked skip skipped hide unlike thumbsdown'),
        ('like', 3, 'action', 'liked star fav favorite favourite bookmark save share follow rate'),
        ('like', 3, 'action', 'wishlist addtowishlist review comment thumbsup'),
        ('cart', 3, 'action', 'carts addtocart addedtocart addcart cartadd basket addtobasket'),
        ('cart', 3, 'action', 'productadded checkout begincheckout'),
        ('play', 3, 'action', 'played listen watch watched read download'),
        ('purchase', 5, 'purchase', 'purchases purchased buy bought order orders ordered sale'),
        ('purchase', 5, 'purchase', 'transaction payment ordercompleted conversion booking'),
        ('return', 0, 'return', 'returns returned refund refunded cancel cancellation'),
        ('return', 0, 'return', 'cancelled canceled')
    ) AS family_rows (family, weight, event_class, spellings)
),

default_types AS (
    SELECT DISTINCT
        unnest(string_split(family || ' ' || spellings, ' ')) AS event_type,
        family,
        weight,
        event_class
    FROM families
),

assignments AS (
    SELECT unnest(string_split($event_weights, ',')) AS assignment
),

overrides AS (
    SELECT
        _recsql.normalize_event_type(split_part(assignment, '=', 1)) AS event_type,
        max(CAST(split_part(assignment, '=', 2) AS DOUBLE)) AS weight
    FROM assignments
    WHERE assignment <> 'auto'
    GROUP BY ALL
)

SELECT
    coalesce(default_types.event_type, overrides.event_type) AS event_type,
    coalesce(overrides.weight, family_override.weight, default_types.weight) AS weight,
    default_types.event_class,
    default_types.family
FROM default_types
FULL JOIN overrides ON default_types.event_type = overrides.event_type
LEFT JOIN overrides AS family_override ON default_types.family = family_override.event_type;
