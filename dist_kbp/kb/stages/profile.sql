-- A mention is one document's person or organisation. Its id has no offset, so that it outlives a change of model.
CREATE TABLE mentions AS
SELECT shard_referents.*, sketch, year_of(date) AS year, digest([type, key]) AS name_id,
    digest([type, key, doc_id, (row_number() OVER (PARTITION BY record, type, key ORDER BY start))::TEXT]) AS id
FROM shard_referents JOIN shard_documents USING (record) ANTI JOIN repeats USING (record);

-- A fixed confidence, so that the user's threshold changes no entity.
CREATE TABLE sure AS
SELECT record, subject_referent AS start, filler_referent AS other, slot, filler_type, filler_key, max(confidence) AS confidence,
    slot LIKE '%:alternate_names' AS is_alias
FROM shard_statements WHERE confidence >= 0.6 AND subject_referent IS NOT NULL AND filler_key IS NOT NULL
GROUP BY ALL;

-- Each pair of mentions that a statement relates, from both sides.
CREATE TABLE pairs AS
WITH sides AS (
    SELECT record, start, other, slot, is_alias, confidence, true AS is_subject FROM sure WHERE other IS NOT NULL
    UNION ALL SELECT record, other, start, slot, is_alias, confidence, false FROM sure WHERE other IS NOT NULL
)
SELECT sides.*, theirs.key, theirs.type, ours.block = theirs.block AND ours.type = theirs.type AS is_near,
    ours.key = theirs.key AND ours.type = theirs.type AS is_same,
    ours.block IS NULL OR is_acronym(ours.name) AS is_short,
    theirs.block IS NULL OR is_acronym(theirs.name) AS other_is_short
FROM sides JOIN mentions AS ours USING (record, start)
JOIN mentions AS theirs ON theirs.record = sides.record AND theirs.start = other;

CREATE VIEW profiles AS
WITH lives AS (
    SELECT record, start,
        first(filler_key ORDER BY confidence DESC, filler_key) FILTER (slot = 'per:date_of_birth') AS born,
        first(filler_key ORDER BY confidence DESC, filler_key) FILTER (slot = 'per:date_of_death') AS died,
        first(TRY_CAST(filler_key AS UTINYINT) ORDER BY confidence DESC, filler_key) FILTER (slot = 'per:age') AS age
    FROM sure
    WHERE slot = 'per:age' OR slot IN ('per:date_of_birth', 'per:date_of_death') AND year_of(filler_key) IS NOT NULL
    GROUP BY ALL
), tied AS (
    -- A letter gives the kind of tie, which namesakes.py weighs.
    SELECT record, start, list_sort(list(DISTINCT tie)) AS ties FROM (
        SELECT record, start, CASE WHEN slot = 'per:spouse' THEN 's' WHEN type = 'PERSON' THEN 'p' ELSE 'o' END || key AS tie
        FROM pairs WHERE NOT is_alias AND slot != 'per:political_affiliation'
        UNION ALL
        SELECT record, start,
            CASE filler_type WHEN 'TITLE' THEN 't' WHEN 'CITY' THEN 'c' ELSE 'r' END || split_part(filler_key, '|', 1)
        FROM sure WHERE filler_type IN ('TITLE', 'CITY', 'LOCATION', 'STATE_OR_PROVINCE')
    ) GROUP BY ALL
), related AS (
    SELECT record, start,
        list_sort(list(DISTINCT key) FILTER (is_near AND NOT is_same AND NOT is_alias)) AS apart,
        -- Related to an earlier bearer of the very same name, as a son or a subsidiary is.
        bool_or(is_same AND NOT is_alias AND other < start) AS is_second,
        -- An alias belongs to the subject, unless only the filler is a name that can be told from others.
        list(DISTINCT key) FILTER (
            is_alias AND NOT is_same AND confidence >= 0.7 AND if(is_short = other_is_short, is_subject, other_is_short)
        ) AS stated
    FROM pairs GROUP BY ALL
), prominent AS (
    SELECT record, list('m' || key ORDER BY mentions DESC, start)[:8] AS others
    FROM mentions WHERE block IS NOT NULL GROUP BY record
)
SELECT partition_of(if(block IS NULL, id, digest([type, block]))) AS part,
    mentions.* EXCLUDE (mentions, year) REPLACE (if(is_second, NULL, block) AS block),
    born, died, coalesce(year_of(died), year) - age AS aged, coalesce(apart, []) AS apart,
    list_concat(ties, [other FOR other IN others IF other != 'm' || key]) AS ties,
    list_sort(list_distinct(list_concat(
        stated,
        [own FOR own, at_ IN spelling_keys IF type = 'ORGANIZATION' AND own != key AND is_acronym(spellings[at_])]
    ))) AS alias_keys
FROM mentions LEFT JOIN lives USING (record, start) LEFT JOIN tied USING (record, start)
LEFT JOIN related USING (record, start) LEFT JOIN prominent USING (record);
