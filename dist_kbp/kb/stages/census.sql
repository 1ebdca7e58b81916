-- The records whose id an earlier record already has.
CREATE TABLE repeats AS
SELECT record, stored, file, line, id AS doc_id, 'repeated_id' AS reason,
    'The id is already that of ' || first(file) OVER same || coalesce(', line ' || first(line) OVER same, '')
    || if(content = first(content) OVER same, ', with the same text.', ', with other text. Give each its own.')
    AS detail
FROM (
    SELECT id, record, stored, file, line, md5_number(text) AS content FROM stored_documents
    WHERE id IN (SELECT id FROM shard_documents GROUP BY id HAVING count(*) > 1)
)
WINDOW same AS (PARTITION BY id ORDER BY file, line)
QUALIFY row_number() OVER same > 1;
