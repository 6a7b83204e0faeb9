-- The type record takes rows of any type. Comparing unlike ones is an error, once the fields before are equal.
SELECT count(*) FROM (SELECT ROW(1) UNION SELECT ROW('a'::text)) s;
SELECT count(*) FROM (SELECT ROW(1) UNION SELECT ROW(true)) s;
SELECT count(*) FROM (SELECT ROW(1) UNION SELECT ROW(1, 2)) s;
SELECT count(*) FROM (SELECT ROW(1) UNION SELECT ROW(2, 2)) s;
SELECT count(*) FROM (SELECT ROW(1, 1) UNION SELECT ROW(2, 'a'::text)) s;
SELECT count(*) FROM (SELECT ROW(1) INTERSECT SELECT ROW(1::int8)) s;
SELECT count(*) FROM (SELECT ROW(ROW(1)) EXCEPT SELECT ROW(ROW(1.0))) s;
SELECT count(*) FROM (SELECT ARRAY[ROW(1)] UNION SELECT ARRAY[ROW('a'::text)]) s;
CREATE FUNCTION any_row(n int) RETURNS record LANGUAGE plpgsql AS $$BEGIN IF n % 2 = 0 THEN RETURN ROW(n); END IF; RETURN ROW(n::text); END$$;
SELECT any_row(n) FROM generate_series(1, 2) n;
SELECT any_row(n) FROM generate_series(1, 2) n ORDER BY 1;
SELECT any_row(2 * n) FROM generate_series(1, 2) n ORDER BY 1 DESC;
SELECT DISTINCT any_row(n) FROM generate_series(1, 2) n;
SELECT count(DISTINCT any_row(n)) FROM generate_series(1, 2) n;
SELECT max(any_row(n)) FROM generate_series(1, 2) n;
SELECT any_row(2) = any_row(1);
SELECT any_row(2) = any_row(2), any_row(2) < any_row(4);
SELECT count(*) FROM (SELECT any_row(2) r OFFSET 0) a JOIN (SELECT any_row(1) r OFFSET 0) b USING (r);
SELECT greatest(ROW(1), ROW('a'::text));
SELECT a = b FROM (SELECT ROW(1) a, ROW(1::int8) b OFFSET 0) s;
SELECT a = b FROM (SELECT ROW(1, 2) a, ROW(2, 'x'::text) b OFFSET 0) s;
SELECT a = b FROM (SELECT ROW('{}'::json) a, ROW('{}'::json) b OFFSET 0) s;
SELECT a IN (SELECT ROW(true)) FROM (SELECT ROW(1) a OFFSET 0) s;

-- Such rows keep their own types, also in a temporary file.
SELECT r FROM (SELECT 1 n, ROW(1) r UNION ALL SELECT 2, ROW('2020-01-01'::date, true)) s ORDER BY n;
SELECT to_json(CASE WHEN n = 1 THEN ROW(1) ELSE ROW(true, 'a'::text) END) FROM generate_series(1, 2) n;
SELECT (r).f1 FROM (SELECT ROW(1) r UNION ALL SELECT ROW('a'::text)) s;
SET work_mem = '64kB';
SELECT md5(string_agg(r::text, '')) FROM (SELECT CASE WHEN n % 2 = 0 THEN ROW(n) ELSE ROW(true, '2020-01-01'::date + n) END r FROM generate_series(1, 5000) n ORDER BY -n) s;
