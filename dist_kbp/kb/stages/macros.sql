-- Every choice in these scripts breaks its ties on content, so order, sharding and partitioning change nothing.

CREATE MACRO digest(parts) AS left(sha256(array_to_string(parts, chr(31))), 16);
CREATE MACRO is_acronym(name) AS regexp_full_match(name, '[A-Z][A-Z.&0-9]{1,9}');
CREATE MACRO year_of(date) AS TRY_CAST(regexp_extract(date, '^(\d{4})-', 1) AS INTEGER);
