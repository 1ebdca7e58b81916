-- The records whose id an earlier record already has. Records are in the order of their inputs, files and lines.
CREATE TABLE repeats AS
SELECT record, stored, file, line, id AS doc_id, 'repeated_id' AS reason,
    'The id is already that of ' || first(file) OVER same || coalesce(', line ' || first(line) OVER same, '')
    || if(content = first(content) OVER same, ', with the same text.', ', with other text. Give each its own.')
    AS detail,
    file != first(file) OVER same AND content != first(content) OVER same AS is_clash
FROM (
    SELECT id, record, stored, file, line, md5_number(text) AS content FROM stored_documents
    WHERE id IN (SELECT id FROM shard_documents GROUP BY id HAVING count(*) > 1)
) ASOF LEFT JOIN ranks ON file >= first_file
WINDOW same AS (PARTITION BY id ORDER BY rank, file, line)
QUALIFY row_number() OVER same > 1;
