-- Given: placed, the entity of each mention that namesakes.py had to weigh.
CREATE TABLE assigned AS
SELECT profiles.* EXCLUDE (part, home, apart, gender, country, died, aged), home AS part,
    coalesce(entity_id, if(block IS NOT NULL AND is_full_name, name_id, id)) AS entity_id,
    coalesce(reason, if(block IS NOT NULL AND is_full_name, 'the same name', 'a name that stays in its document')) AS reason
FROM profiles LEFT JOIN placed USING (id);

-- Copies of a document have one sketch, so they count as one source.
CREATE VIEW clustered AS
WITH uses AS (
    -- "Durham University" names it better than "Durham", unless that is far commoner.
    SELECT entity_id, name, bool_or(is_full_name) AS is_full_name,
        count(DISTINCT sketch[1]) * if(bool_or(contains(key, ' ')), 20, 1) AS uses
    FROM assigned GROUP BY entity_id, name
), named AS (
    SELECT entity_id,
        first(name ORDER BY is_full_name DESC, name IN (upper(name), lower(name)), uses DESC, strlen(name) DESC, name) AS entity
    FROM uses GROUP BY entity_id
), sized AS (
    SELECT entity_id, count(DISTINCT sketch[1]) AS sources, min(year_of(born)) AS birth_year FROM assigned GROUP BY entity_id
)
SELECT * EXCLUDE (born) FROM assigned JOIN named USING (entity_id) JOIN sized USING (entity_id);
