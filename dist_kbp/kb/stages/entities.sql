-- From a partition's mentions to its entities, and the names that queries look up.

CREATE TABLE named AS
SELECT entity_id AS id, min(entity) AS name, min(type) AS type, count(DISTINCT record) AS documents
FROM members GROUP BY entity_id;

CREATE TABLE spelled AS
WITH written AS (
    SELECT entity_id, is_full_name, key AS own, unnest(spellings) AS name, unnest(spelling_keys) AS key FROM members
)
SELECT entity_id, name, key, if(is_full_name AND (key = own OR starts_with(key, own || ' ')), 0, 1) AS rank FROM written
UNION SELECT entity_id, name, key, if(is_full_name, 0, 1) FROM members
UNION SELECT subject_id, filler, value, 0 FROM collated WHERE is_alias;

CREATE VIEW names AS
SELECT key, min(rank) AS rank, min(name) AS name, entity_id FROM spelled GROUP BY key, entity_id ORDER BY key, entity_id;

CREATE VIEW entities AS
WITH others AS (
    SELECT id, list_sort(list(DISTINCT spelled.name)) AS aliases
    FROM spelled JOIN named ON id = entity_id WHERE lower(spelled.name) != lower(named.name) GROUP BY id
)
SELECT named.*, coalesce(aliases, []) AS aliases FROM named LEFT JOIN others USING (id) ORDER BY id;

CREATE VIEW mentions AS FROM members ORDER BY entity_id, doc_id, start;
