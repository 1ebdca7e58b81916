CREATE TABLE placed AS
SELECT clustered.* EXCLUDE (ties) REPLACE (
    coalesce(links.entity_id, clustered.entity_id) AS entity_id, coalesce(links.entity, clustered.entity) AS entity,
    coalesce(links.reason, clustered.reason) AS reason
), links.id IS NOT NULL AS is_linked
FROM clustered LEFT JOIN links USING (id);

-- Another name is a plain value, not a second entity. `value` is what two statements of one fact have in common.
CREATE TABLE stated AS
SELECT s.* EXCLUDE (subject_referent, filler_referent, filler_key), date,
    subjects.entity_id AS subject_id, subjects.entity AS subject_name, if(is_alias, NULL, fillers.entity_id) AS filler_id,
    CASE WHEN NOT is_alias THEN coalesce(fillers.entity, filler) WHEN filler = subjects.entity THEN subject ELSE filler END
        AS filler_name,
    CASE WHEN NOT is_alias THEN coalesce(fillers.entity_id, filler_key) WHEN filler = subjects.entity THEN subjects.key
        ELSE filler_key END AS value
FROM (FROM shard_statements ANTI JOIN repeats USING (record)) AS s
JOIN slots ON slots.name = slot
JOIN (SELECT record, date FROM shard_documents) USING (record)
LEFT JOIN placed AS subjects ON subjects.record = s.record AND subjects.start = s.subject_referent
LEFT JOIN placed AS fillers ON fillers.record = s.record AND fillers.start = s.filler_referent
WHERE confidence >= threshold AND (is_alias OR coalesce(subjects.entity_id != fillers.entity_id, true));

-- Extraction gives a relation and its inverse as one statement.
CREATE VIEW statements AS
WITH inverted AS (
    SELECT stated.* REPLACE (
        inverse.name AS slot, filler AS subject, subject AS filler, filler_id AS subject_id, subject_id AS filler_id,
        filler_start AS subject_start, filler_end AS subject_end, subject_start AS filler_start, subject_end AS filler_end,
        own.subject_type AS filler_type, subject_name AS filler_name, subject_id AS value
    )
    FROM stated
    JOIN slots AS own ON own.name = slot
    JOIN slots AS inverse ON inverse.name = own.inverse AND inverse.subject_type = filler_type
)
SELECT coalesce(partition_of(subject_id), partition_of(digest([doc_id]))) AS part, * EXCLUDE (subject_name)
FROM (FROM stated UNION ALL BY NAME FROM inverted);

-- A lone name that takes part in nothing is no entity.
CREATE VIEW members AS
SELECT partition_of(entity_id) AS part, * EXCLUDE (part, block, alias_keys, sources, birth_year, is_linked)
FROM placed
WHERE is_full_name OR is_linked OR entity_id != id
    OR entity_id IN (SELECT subject_id FROM stated UNION SELECT filler_id FROM stated);
