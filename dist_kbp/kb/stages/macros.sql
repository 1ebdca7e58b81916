-- Every choice in these scripts breaks its ties on content, so order, sharding and partitioning change nothing.

CREATE MACRO digest(parts) AS left(sha256(array_to_string(parts, chr(31))), 16);
CREATE MACRO is_acronym(name) AS regexp_full_match(name, '[A-Z][A-Z.&0-9]{1,9}');
CREATE MACRO vaguer_forms(value, filler_type) AS CASE
    WHEN filler_type = 'DATE' AND regexp_full_match(value, '[\dX]{4}-[\dX]{2}-[\dX]{2}') THEN
        [value[:8] || 'XX', value[:5] || 'XX-XX', value[:3] || 'X-XX-XX', 'XXXX' || value[5:], 'XXXX' || value[5:8] || 'XX']
    WHEN filler_type != 'URL' AND contains(value, '|') THEN [split_part(value, '|', 1), regexp_replace(value, '\|[^|]*$', '')]
END;
CREATE MACRO year_of(date) AS TRY_CAST(regexp_extract(date, '^(\d{4})-', 1) AS INTEGER);
