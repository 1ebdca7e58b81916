-- The names that may need more than "one name, one entity": those that share a block, or whose bearers differ in
-- their dates, countries or organisations.
CREATE VIEW contested AS
FROM (
    SELECT type, block, key, min(name_id) AS name_id, max(name) AS name, bool_or(is_full_name) AS is_full_name,
        count(DISTINCT (born, died, aged, country)) FILTER (coalesce(born, died, aged::TEXT, country) IS NOT NULL) > 1
        OR count(DISTINCT [tie FOR tie IN ties IF tie[1] = 'o'][1]) FILTER (type = 'PERSON') > 1 AS has_lives
    FROM profiles WHERE block IS NOT NULL GROUP BY type, block, key
)
QUALIFY has_lives OR count(*) OVER (PARTITION BY type, block) > 1
ORDER BY type, block, key;
