-- From the statements about a partition's entities, and the user's verdicts, to facts and evidence.

-- A confirmed fact that the model no longer finds keeps the sentence that it was confirmed on.
CREATE TABLE judged AS
SELECT s.* EXCLUDE (part), verdict, row_number() OVER () AS row
FROM (FROM statements UNION ALL BY NAME (FROM confirmed ANTI JOIN statements USING (subject_id, slot, value))) AS s
LEFT JOIN verdicts USING (subject_id, slot, value);

-- A rejection also covers a more exact form of its value, and another name of its place.
UPDATE judged SET verdict = 'rejected' FROM verdicts AS v
WHERE v.verdict = 'rejected' AND judged.verdict IS NULL AND v.subject_id = judged.subject_id AND v.slot = judged.slot
    AND (list_contains(vaguer_forms(judged.value, filler_type), v.value) OR v.place_id = judged.place_id);

CREATE VIEW standing AS
FROM judged WHERE subject_id IS NOT NULL AND value IS NOT NULL AND verdict IS DISTINCT FROM 'rejected';

-- A vague value is the one exact value that it fits, if there is just one: 1970 and 1970-05-02, Paris and Paris, Texas.
CREATE TABLE vaguer AS
SELECT DISTINCT subject_id, slot, value AS exact, unnest(vaguer_forms(value, filler_type)) AS value
FROM (SELECT DISTINCT subject_id, slot, value, filler_type FROM standing WHERE filler_id IS NULL);
DELETE FROM vaguer WHERE value = exact;

CREATE TABLE refined AS
SELECT subject_id, slot, value, min(exact) AS exact, count(*) AS fits
FROM vaguer AS v
WHERE NOT EXISTS (FROM vaguer AS w WHERE w.subject_id = v.subject_id AND w.slot = v.slot AND w.value = v.exact)
GROUP BY ALL;

CREATE TABLE supporting AS
SELECT row, subject_id, slot, record, doc_id, date, confidence, former, verdict, filler_id, filler_type, filler_name,
    region, place_id, wording,
    is_exact, is_exact AND fits IS NOT NULL AS is_vague, if(is_exact, value, exact) AS value,
    digest([subject_id, slot, if(is_exact, value, exact)]) AS fact_id
FROM (
    -- What the user confirmed stays as it is, and vouches for nothing more exact.
    SELECT *, coalesce(fits > 1, true) OR verdict IS NOT NULL AS is_exact
    FROM standing LEFT JOIN refined USING (subject_id, slot, value)
);

-- A vaguer date cannot vouch for an exact one, so it comes after the surest statement of that.
UPDATE supporting SET confidence = round(surest - 0.001, 3)
FROM (SELECT fact_id, max(confidence) AS surest FROM supporting WHERE is_exact AND filler_type = 'DATE' GROUP BY ALL) AS s
WHERE NOT is_exact AND s.fact_id = supporting.fact_id AND confidence >= surest;

-- A document is one source, as sure as its surest statement.
CREATE TABLE sources AS
WITH best AS (
    SELECT fact_id, record, min(doc_id) AS doc_id, max(confidence) AS confidence FROM supporting GROUP BY fact_id, record
)
SELECT fact_id, record, confidence, sketch,
    row_number() OVER (PARTITION BY fact_id ORDER BY confidence DESC, sketch[1], doc_id) AS rank
FROM best LEFT JOIN (SELECT DISTINCT ON (record) record, sketch FROM members) USING (record);

-- A source echoes a better one if they share a sentence that states the fact, or a band of their sketches.
CREATE TABLE echoes AS
WITH several AS (
    FROM sources WHERE fact_id IN (SELECT fact_id FROM sources WHERE rank = 2)
), marks AS (
    SELECT fact_id, record, rank, unnest(sketch) AS mark FROM several
    UNION ALL SELECT DISTINCT fact_id, record, rank, wording FROM supporting JOIN several USING (fact_id, record)
)
SELECT DISTINCT fact_id, record FROM marks
JOIN (
    SELECT fact_id, mark, min(rank) AS first FROM marks
    WHERE hash(fact_id, mark) IN (SELECT hash(fact_id, mark) AS pair FROM marks GROUP BY pair HAVING count(*) > 1)
    GROUP BY ALL
) USING (fact_id, mark)
WHERE rank > first;

-- The model's errors repeat, so further sources at most square the doubt that the best one leaves.
-- The sum is in decimals, which add up the same in any order.
CREATE TABLE scores AS
SELECT fact_id, count(*) AS sources, max(confidence) FILTER (rank = 1) AS best,
    1 - exp(coalesce(sum(ln(1 - confidence / 2)::DECIMAL(18, 9)) FILTER (rank > 1), 0)) AS backing
FROM sources ANTI JOIN echoes USING (fact_id, record) GROUP BY fact_id;

CREATE TABLE candidates AS
WITH merged AS (
    SELECT fact_id, min(subject_id) AS subject_id, min(slot) AS slot, min(value) AS value, min(filler_id) AS filler_id,
        min(filler_type) AS filler_type, min(verdict) AS verdict, bool_or(is_vague) AS is_vague,
        min(date) AS first_date, max(date) AS last_date, count(DISTINCT record) AS documents,
        -- A place that the text left open may have been guessed differently from document to document.
        if(count(DISTINCT region) FILTER (is_exact) = 1, min(region) FILTER (is_exact), NULL) AS region,
        if(count(DISTINCT place_id) FILTER (is_exact) = 1, min(place_id) FILTER (is_exact), NULL) AS place_id
    FROM supporting GROUP BY fact_id
), latest AS (
    -- A reprinted sentence is as old as its first appearance.
    SELECT fact_id, 2 * count_if(former) >= count(*) AS former FROM (
        SELECT fact_id, bool_or(former) AS former FROM supporting GROUP BY fact_id, wording
        QUALIFY min(date) IS NOT DISTINCT FROM max(min(date)) OVER (PARTITION BY fact_id)
    ) GROUP BY fact_id
), spellings AS (
    SELECT fact_id, max({uses: uses, filler: filler_name}).filler AS filler
    FROM (SELECT fact_id, filler_name, count(DISTINCT wording) AS uses FROM supporting WHERE is_exact GROUP BY ALL)
    GROUP BY fact_id
)
SELECT merged.* REPLACE (if(is_vague AND verdict IS NULL, NULL, region) AS region, if(is_vague, NULL, place_id) AS place_id),
    former, filler, sources,
    CASE WHEN verdict = 'confirmed' THEN 1 WHEN NOT collation_is('sources') THEN best
        ELSE least(round(best + (1 - best) * best * backing, 4), 0.9999) END AS confidence,
    -- "Monday" and "May 2" contradict no date.
    NOT former AND NOT is_vague AND (filler_type != 'DATE' OR regexp_matches(value, '^\d{3}[\dX]-')) AS is_rival
FROM merged JOIN latest USING (fact_id) JOIN spellings USING (fact_id) JOIN scores USING (fact_id);

-- Ages disagree only if they put the birth in different years, and the latest one leads.
CREATE TABLE collated AS
WITH aged AS (
    SELECT candidates.*, slots.* EXCLUDE (name),
        if(slot = 'per:age', coalesce(year_of(last_date), 0) - TRY_CAST(value AS INTEGER), NULL) AS birth_year
    FROM candidates JOIN slots ON slots.name = slot
), ranked AS (
    SELECT *,
        row_number() OVER (
            PARTITION BY subject_id, slot ORDER BY verdict NULLS LAST, collation_is('sources') AND NOT is_rival,
            if(collation_is('sources') AND slot = 'per:age', last_date, NULL) DESC NULLS LAST, confidence DESC, sources DESC, value
        ) AS rank,
        count_if(is_rival) OVER own > 1 AND coalesce(
            max(birth_year) OVER own - min(birth_year) OVER own > if(min(last_date) OVER own = max(last_date) OVER own OR min(last_date) OVER own IS NULL, 0, 1),
            true
        ) AS has_rivals
    FROM aged WINDOW own AS (PARTITION BY subject_id, slot)
)
SELECT *, single_valued AND has_rivals AND is_rival AND verdict IS NULL AS disputed, NOT single_valued OR rank = 1 AS preferred
FROM ranked
QUALIFY verdict = 'confirmed' OR CASE
    WHEN collation_is('ubc1') THEN rank = 1
    WHEN collation_is('ubc2') THEN preferred
    WHEN collation_is('ubc3') AND NOT is_place THEN rank = 1
    WHEN collation_is('ubc3') THEN
        preferred AND row_number() OVER (PARTITION BY subject_id, relation, preferred ORDER BY confidence DESC, slot, value) <= 3
    ELSE true
END;

CREATE VIEW facts AS
SELECT fact_id AS id, entity AS subject, split_part(value, '|', 1) AS filler_key, collated.*
FROM collated JOIN (SELECT DISTINCT entity_id, entity FROM members) ON entity_id = subject_id
ORDER BY subject_id, slot, rank;

CREATE VIEW evidence AS
SELECT judged.* REPLACE (coalesce(s.confidence, judged.confidence) AS confidence),
    s.fact_id, s.fact_id IS NOT NULL AND echoes.fact_id IS NULL AS independent
FROM judged
LEFT JOIN (SELECT row, fact_id, confidence FROM supporting SEMI JOIN collated USING (fact_id)) AS s USING (row)
LEFT JOIN echoes ON echoes.fact_id = s.fact_id AND echoes.record = judged.record
ORDER BY if(subject_id IS NULL, digest([doc_id]), subject_id), slot, doc_id, subject_start, filler_start, sentence_start;
