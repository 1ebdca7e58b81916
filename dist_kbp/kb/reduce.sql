-- From the shard tables (shard_referents, shard_statements) to entities, evidence, facts and names.
-- Also given: slots, and repeats, the records whose id an earlier record already has.
-- Every choice breaks its ties on content, so the order of documents and shards changes nothing.

CREATE MACRO digest(parts) AS left(sha256(array_to_string(parts, chr(31))), 16);

-- A full name is one entity across the corpus. Any other name stays within its document.
CREATE TABLE referents AS
SELECT *, digest(if(is_full_name, [type, key], [type, key, doc_id, start::VARCHAR])) AS entity_id
FROM shard_referents ANTI JOIN repeats USING (record);

CREATE VIEW stated AS
SELECT s.*, subjects.entity_id AS subject_id, fillers.entity_id AS filler_id, subjects.type AS subject_type
FROM (FROM shard_statements ANTI JOIN repeats USING (record)) AS s
LEFT JOIN referents AS subjects ON subjects.record = s.record AND subjects.start = s.subject_referent
LEFT JOIN referents AS fillers ON fillers.record = s.record AND fillers.start = s.filler_referent
WHERE coalesce(subjects.entity_id != fillers.entity_id, true);

CREATE VIEW inverted AS
SELECT stated.* REPLACE (
    inverse.name AS slot, filler AS subject, stated.subject AS filler, filler_id AS subject_id, subject_id AS filler_id,
    filler_start AS subject_start, filler_end AS subject_end, subject_start AS filler_start, subject_end AS filler_end,
    own.subject_type AS filler_type
)
FROM stated
JOIN slots AS own ON own.name = slot
JOIN slots AS inverse ON inverse.name = own.inverse AND inverse.subject_type = filler_type;

-- Another name is a plain value, not a second entity.
CREATE TABLE statements AS
SELECT s.* REPLACE (if(is_alias, NULL, filler_id) AS filler_id),
    if(
        subject_id IS NULL OR filler IS NULL, NULL,
        digest([subject_id, slot, if(is_alias, filler_key, coalesce(filler_id, filler_key))])
    ) AS fact_id
FROM (FROM stated UNION ALL BY NAME FROM inverted) AS s JOIN slots ON slots.name = slot
WHERE confidence >= threshold
QUALIFY row_number() OVER (
    PARTITION BY record, slot, subject_start, subject_end, filler_start, filler_end
    ORDER BY confidence DESC, sentence_start
) = 1;

-- A fact is as sure as its surest statement, so copies of one story add nothing.
-- Its support, which ranks rivals, sums its distinct sentences exactly, whatever their order.
CREATE TABLE candidates AS
WITH sentences AS (
    SELECT fact_id, sum(confidence::DECIMAL(4, 3)) AS support
    FROM (SELECT fact_id, max(confidence) AS confidence FROM statements GROUP BY fact_id, sentence)
    GROUP BY fact_id
), spellings AS (
    SELECT fact_id, first(filler ORDER BY uses DESC, filler DESC) AS filler
    FROM (SELECT fact_id, filler, count(DISTINCT doc_id) AS uses FROM statements GROUP BY ALL)
    GROUP BY fact_id
), merged AS (
    SELECT fact_id, min(subject_id) AS subject_id, min(slot) AS slot, min(filler_id) AS filler_id,
        min(filler_key) AS filler_key, min(filler_type) AS filler_type, max(confidence) AS confidence,
        2 * count_if(former) >= count(*) AS former, count(DISTINCT doc_id) AS documents
    FROM statements WHERE fact_id IS NOT NULL GROUP BY fact_id
)
FROM merged JOIN sentences USING (fact_id) JOIN spellings USING (fact_id);

-- One winner in a single-valued slot. A date also has the support of the vaguer dates that it refines,
-- and one that could not be resolved, such as "Monday", loses to any that could.
CREATE TABLE winners AS
WITH dates AS (
    FROM candidates WHERE filler_type = 'DATE' AND regexp_full_match(filler, '[\dX]{4}-[\dX]{2}-[\dX]{2}')
), backed AS (
    SELECT dates.fact_id, sum(vaguer.support) AS backing
    FROM dates JOIN dates AS vaguer USING (subject_id, slot)
    WHERE dates.filler LIKE replace(vaguer.filler, 'X', '_')
    GROUP BY dates.fact_id
)
SELECT candidates.* FROM candidates LEFT JOIN backed USING (fact_id) JOIN slots ON slots.name = slot
QUALIFY NOT single_valued OR row_number() OVER (
    PARTITION BY subject_id, slot ORDER BY backing DESC NULLS LAST, support DESC, confidence DESC, filler_key
) = 1;

CREATE TABLE named AS
WITH uses AS (SELECT entity_id, type, name, is_full_name, count(*) AS uses FROM referents GROUP BY ALL),
    seen AS (SELECT entity_id, count(DISTINCT doc_id) AS documents FROM referents GROUP BY ALL)
SELECT entity_id AS id, min(type) AS type, min(documents) AS documents,
    first(name ORDER BY name IN (upper(name), lower(name)), uses DESC, strlen(name) DESC, name) AS name
FROM uses JOIN seen USING (entity_id)
WHERE is_full_name OR entity_id IN (SELECT subject_id FROM statements UNION SELECT filler_id FROM statements)
GROUP BY entity_id;

CREATE TABLE spelled AS
WITH written AS (
    SELECT entity_id, is_full_name, key AS own, unnest(spellings) AS name, unnest(spelling_keys) AS key FROM referents
)
SELECT entity_id, name, key, if(is_full_name AND (key = own OR starts_with(key, own || ' ')), 0, 1) AS rank FROM written
UNION SELECT entity_id, name, key, if(is_full_name, 0, 1) FROM referents
UNION SELECT subject_id, filler, filler_key, 0 FROM winners JOIN slots ON slots.name = slot WHERE is_alias;

CREATE VIEW names AS
SELECT key, min(rank) AS rank, min(name) AS name, entity_id
FROM spelled SEMI JOIN named ON id = entity_id GROUP BY key, entity_id ORDER BY key, entity_id;

CREATE VIEW entities AS
WITH others AS (
    SELECT id, list_sort(list(DISTINCT spelled.name)) AS aliases
    FROM spelled JOIN named ON id = entity_id WHERE lower(spelled.name) != lower(named.name) GROUP BY id
)
SELECT named.*, coalesce(aliases, []) AS aliases FROM named LEFT JOIN others USING (id) ORDER BY id;

CREATE VIEW facts AS
SELECT fact_id AS id, subjects.name AS subject, winners.* REPLACE (coalesce(fillers.name, filler) AS filler)
FROM winners JOIN named AS subjects ON subjects.id = subject_id LEFT JOIN named AS fillers ON fillers.id = filler_id
ORDER BY subject_id, slot, confidence DESC, fact_id;

CREATE VIEW evidence AS
SELECT statements.* REPLACE (winners.fact_id AS fact_id) FROM statements LEFT JOIN winners USING (fact_id)
ORDER BY statements.subject_id, statements.slot, doc_id, subject_start, filler_start;
