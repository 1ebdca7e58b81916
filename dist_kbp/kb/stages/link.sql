-- A document that gives someone another name claims that name for them.
CREATE TABLE claims AS
SELECT type, unnest(alias_keys) AS key, record, doc_id, sketch[1] AS source, entity_id AS owner, entity AS owner_name,
    key AS owner_key, sources, birth_year
FROM clustered WHERE len(alias_keys) > 0;
DELETE FROM claims WHERE (owner_key, key) IN (FROM denied);

CREATE TABLE bearers AS
SELECT part, id, record, type, key, name, block, alias_keys, entity_id, sources, birth_year
FROM clustered SEMI JOIN claims USING (type, key);

-- A name is clear if its best claimant has four times the sources of all those with unlike names.
CREATE TABLE owners AS
WITH claimants AS (
    SELECT type, key, owner, owner_name, sources, birth_year, string_split(min(owner_key), ' ') AS words,
        count(DISTINCT source) AS support, min(doc_id) AS doc_id
    FROM claims GROUP BY ALL
), best AS (
    FROM claimants QUALIFY row_number() OVER (PARTITION BY type, key ORDER BY support DESC, sources DESC, owner) = 1
), against AS (
    SELECT type, key, sum(rival.support) AS against FROM best JOIN claimants AS rival USING (type, key)
    WHERE rival.owner != best.owner AND (
        type = 'PERSON' OR NOT (list_has_all(best.words, rival.words) OR list_has_all(rival.words, best.words))
    )
    GROUP BY ALL
)
SELECT best.*, support >= 4 * coalesce(against, 0) AS is_clear FROM best LEFT JOIN against USING (type, key);

-- The one entity that bears a clear name joins its owner. A single source cannot join two well-known entities.
CREATE TABLE joins AS
WITH borne AS (
    SELECT type, key, min(entity_id) AS entity_id, min(sources) AS sources, min(birth_year) AS birth_year,
        bool_or(is_acronym(name)) AS is_short
    FROM bearers WHERE block IS NOT NULL GROUP BY type, key HAVING count(DISTINCT entity_id) = 1
), proposed AS (
    SELECT entity_id, min(owner) AS owner, min(owner_name) AS owner_name, min(doc_id) AS doc_id
    FROM borne JOIN owners USING (type, key)
    WHERE is_clear AND entity_id != owner AND coalesce(borne.birth_year = owners.birth_year, true)
        AND (is_short OR support > 1 OR least(borne.sources, owners.sources) <= 3)
    GROUP BY entity_id HAVING count(DISTINCT owner) = 1
), one_way AS (
    FROM proposed AS p WHERE entity_id < owner
        OR NOT EXISTS (FROM proposed AS q WHERE q.entity_id = p.owner AND q.owner = p.entity_id)
)
-- An owner that itself joins another takes no one along, so links form no chain.
FROM one_way WHERE owner NOT IN (SELECT entity_id FROM one_way);

CREATE TABLE links AS
WITH whole AS (
    SELECT part, id, owner AS entity_id, owner_name AS entity, 'another name, as stated in ' || joins.doc_id AS reason, 2 AS rank
    FROM clustered JOIN joins USING (entity_id)
), in_document AS (
    SELECT part, id, coalesce(joins.owner, claims.owner), coalesce(joins.owner_name, claims.owner_name),
        'another name, as stated in ' || claims.doc_id, 1
    FROM bearers JOIN claims USING (record, type, key) LEFT JOIN joins ON joins.entity_id = claims.owner
    WHERE bearers.entity_id != claims.owner AND NOT (list_contains(alias_keys, owner_key) AND key > owner_key)
), ambiguous AS (
    SELECT part, id, id, name, 'an acronym with several meanings, which stays in its document', 3
    FROM bearers JOIN owners USING (type, key) WHERE NOT is_clear AND is_acronym(name)
)
SELECT * EXCLUDE (rank) FROM (FROM whole UNION ALL FROM in_document UNION ALL FROM ambiguous)
QUALIFY row_number() OVER (PARTITION BY id ORDER BY rank, entity_id) = 1;

CREATE VIEW linked AS
SELECT clustered.* REPLACE (
    coalesce(links.entity_id, clustered.entity_id) AS entity_id, coalesce(links.entity, clustered.entity) AS entity,
    coalesce(links.reason, clustered.reason) AS reason
)
FROM clustered LEFT JOIN links USING (id);
