-- Each row names something that must hold of the stored data, and has a query that counts the
-- violations. The queries are built from the system catalogs, so they also show that each stored
-- expression deparses to text that means what the definition does.
WITH RECURSIVE underlying (domain, type, typmod) AS (
    SELECT oid, typbasetype, typtypmod FROM pg_type WHERE typtype = 'd'
    UNION ALL
    SELECT u.domain, t.typbasetype, t.typtypmod FROM underlying u JOIN pg_type t ON t.oid = u.type WHERE t.typtype = 'd'
), base AS (
    -- A cast to a domain would also test the constraints that are NOT VALID.
    SELECT u.domain, format_type(u.type, u.typmod) AS name
    FROM underlying u JOIN pg_type t ON t.oid = u.type WHERE t.typtype <> 'd'
), relation AS (
    SELECT c.oid, c.relkind, c.oid::regclass::text AS name
    FROM pg_class c JOIN pg_namespace n ON n.oid = c.relnamespace
    WHERE n.nspname NOT IN ('pg_catalog', 'information_schema', 'etcd', 'quorate')
      AND NOT pg_is_other_temp_schema(n.oid)
), attribute AS (
    SELECT r.oid, r.relkind, r.name AS relation, a.attnum, quote_ident(a.attname) AS name, a.atttypid, a.attgenerated
    FROM relation r JOIN pg_attribute a ON a.attrelid = r.oid
    WHERE a.attnum > 0 AND NOT a.attisdropped
), valid AS (
    SELECT r.name AS relation, k.conname, k.contype, k.conrelid, k.conkey, k.confrelid, k.confkey, k.confmatchtype,
        pg_get_expr(k.conbin, k.conrelid) AS condition
    FROM relation r JOIN pg_constraint k ON k.conrelid = r.oid
    WHERE k.convalidated AND r.relkind = 'r'
)

SELECT format('the index %s agrees with its rows', r.name),
    format('SELECT count(*) FROM quorate.index_check(%s) AS result WHERE result IS NULL', r.oid)
FROM relation r JOIN pg_index x ON x.indexrelid = r.oid
WHERE r.relkind = 'i' AND x.indisvalid

UNION ALL
SELECT format('each large value of %s belongs to one row', name),
    format('SELECT count(*) FROM quorate.table_check(%s) AS result WHERE result IS NULL', oid)
FROM relation WHERE relkind IN ('r', 'm')

UNION ALL
SELECT format('the check %s of %s holds', conname, relation),
    format('SELECT count(*) FROM %s WHERE NOT (%s)', relation, condition)
FROM valid WHERE contype = 'c'

UNION ALL
SELECT format('the column %s of %s has no NULL', a.name, k.relation),
    format('SELECT count(*) - count(%s) FROM %s', a.name, k.relation)
FROM valid k JOIN attribute a ON a.oid = k.conrelid AND a.attnum = k.conkey[1]
WHERE k.contype = 'n'

UNION ALL
SELECT format('the key %s of %s is unique', k.conname, k.relation),
    format('SELECT count(*) FROM (SELECT FROM %s WHERE num_nulls(%s) = 0 GROUP BY %2$s HAVING count(*) > 1) AS repeated',
        k.relation, string_agg(a.name, ', '))
FROM valid k JOIN attribute a ON a.oid = k.conrelid AND a.attnum = ANY (k.conkey)
WHERE k.contype IN ('p', 'u')
GROUP BY k.conname, k.relation

UNION ALL
SELECT format('each value of the foreign key %s of %s has a parent', k.conname, k.relation),
    format('SELECT count(*) FROM %s AS child WHERE num_nulls(%s) < %s AND NOT EXISTS (SELECT FROM %s AS parent WHERE %s)',
        k.relation, string_agg('child.' || c.name, ', '), CASE k.confmatchtype WHEN 'f' THEN count(*) ELSE 1 END,
        p.relation, string_agg(format('parent.%s = child.%s', p.name, c.name), ' AND '))
FROM valid k, unnest(k.conkey, k.confkey) AS pair (child, parent), attribute c, attribute p
WHERE k.contype = 'f' AND c.oid = k.conrelid AND c.attnum = pair.child AND p.oid = k.confrelid AND p.attnum = pair.parent
GROUP BY k.conname, k.relation, k.confmatchtype, p.relation

UNION ALL
SELECT format('the column %s of %s satisfies %s of its domain', a.name, a.relation, k.conname),
    format('SELECT count(*) FROM (SELECT %s::%s AS value FROM %s) AS stored WHERE NOT (%s)',
        a.name, base.name, a.relation,
        CASE k.contype WHEN 'n' THEN 'num_nulls(value) = 0' ELSE pg_get_expr(k.conbin, 0) END)
FROM attribute a JOIN pg_type t ON t.oid = a.atttypid JOIN pg_constraint k ON k.contypid IN (t.oid, t.typbasetype)
    JOIN base ON base.domain = t.oid
WHERE a.relkind = 'r' AND k.convalidated AND t.typtype = 'd'

UNION ALL
SELECT format('the generated column %s of %s has its expression''s value', a.name, a.relation),
    format('SELECT count(*) FROM %s WHERE %s::text IS DISTINCT FROM (%s)::%s::text',
        a.relation, a.name, pg_get_expr(d.adbin, d.adrelid), coalesce(base.name, format_type(c.atttypid, c.atttypmod)))
FROM attribute a
    JOIN pg_attrdef d ON d.adrelid = a.oid AND d.adnum = a.attnum
    JOIN pg_attribute c ON c.attrelid = a.oid AND c.attnum = a.attnum
    LEFT JOIN base ON base.domain = c.atttypid
WHERE a.relkind = 'r' AND a.attgenerated <> ''

UNION ALL
SELECT format('each row of %s lies within its bounds', r.name),
    format('SELECT count(*) FROM %s WHERE (%s) IS NOT TRUE', r.name, coalesce(pg_get_partition_constraintdef(r.oid), 'true'))
FROM relation r JOIN pg_inherits i ON i.inhrelid = r.oid
WHERE r.relkind = 'r'

UNION ALL
SELECT format('the view %s binds, and so does its text', name),
    format('SELECT count(*) FROM (SELECT FROM %s, (%s) AS deparsed LIMIT 0) AS nothing', name, rtrim(pg_get_viewdef(oid), ';'))
FROM relation WHERE relkind = 'v'

UNION ALL
SELECT 'each stored definition binds', 'SELECT count(*) FROM quorate.definition_check()'
