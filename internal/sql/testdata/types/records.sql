-- The type record takes rows of any type. Comparing unlike ones is an error, once the fields before are equal.
SELECT count(*) FROM (SELECT ROW(1) UNION SELECT ROW('a'::text)) s;
> ERROR 42804: cannot compare dissimilar column types integer and text at record column 1
SELECT count(*) FROM (SELECT ROW(1) UNION SELECT ROW(true)) s;
> ERROR 42804: cannot compare dissimilar column types integer and boolean at record column 1
SELECT count(*) FROM (SELECT ROW(1) UNION SELECT ROW(1, 2)) s;
> ERROR 42804: cannot compare record types with different numbers of columns
SELECT count(*) FROM (SELECT ROW(1) UNION SELECT ROW(2, 2)) s;
> count:int8
> 2
SELECT count(*) FROM (SELECT ROW(1, 1) UNION SELECT ROW(2, 'a'::text)) s;
> count:int8
> 2
SELECT count(*) FROM (SELECT ROW(1) INTERSECT SELECT ROW(1::int8)) s;
> ERROR 42804: cannot compare dissimilar column types integer and bigint at record column 1
SELECT count(*) FROM (SELECT ROW(ROW(1)) EXCEPT SELECT ROW(ROW(1.0))) s;
> ERROR 42804: cannot compare dissimilar column types integer and numeric at record column 1
SELECT count(*) FROM (SELECT ARRAY[ROW(1)] UNION SELECT ARRAY[ROW('a'::text)]) s;
> ERROR 42804: cannot compare dissimilar column types integer and text at record column 1
CREATE FUNCTION any_row(n int) RETURNS record LANGUAGE plpgsql AS $$BEGIN IF n % 2 = 0 THEN RETURN ROW(n); END IF; RETURN ROW(n::text); END$$;
> CREATE FUNCTION
SELECT any_row(n) FROM generate_series(1, 2) n;
> any_row:record
> (1)
> (2)
SELECT any_row(n) FROM generate_series(1, 2) n ORDER BY 1;
> ERROR 42804: cannot compare dissimilar column types text and integer at record column 1
SELECT any_row(2 * n) FROM generate_series(1, 2) n ORDER BY 1 DESC;
> any_row:record
> (4)
> (2)
SELECT DISTINCT any_row(n) FROM generate_series(1, 2) n;
> ERROR 42804: cannot compare dissimilar column types text and integer at record column 1
SELECT count(DISTINCT any_row(n)) FROM generate_series(1, 2) n;
> ERROR 42804: cannot compare dissimilar column types text and integer at record column 1
SELECT max(any_row(n)) FROM generate_series(1, 2) n;
> ERROR 42804: cannot compare dissimilar column types text and integer at record column 1
SELECT any_row(2) = any_row(1);
> ERROR 42804: cannot compare dissimilar column types integer and text at record column 1
SELECT any_row(2) = any_row(2), any_row(2) < any_row(4);
> ?column?:bool | ?column?:bool
> t | t
SELECT count(*) FROM (SELECT any_row(2) r OFFSET 0) a JOIN (SELECT any_row(1) r OFFSET 0) b USING (r);
> ERROR 42804: cannot compare dissimilar column types integer and text at record column 1
SELECT greatest(ROW(1), ROW('a'::text));
> ERROR 42804: cannot compare dissimilar column types integer and text at record column 1
SELECT a = b FROM (SELECT ROW(1) a, ROW(1::int8) b OFFSET 0) s;
> ERROR 42804: cannot compare dissimilar column types integer and bigint at record column 1
SELECT a = b FROM (SELECT ROW(1, 2) a, ROW(2, 'x'::text) b OFFSET 0) s;
> ?column?:bool
> f
SELECT a < b FROM (SELECT ROW('{}'::json) a, ROW('{}'::json) b OFFSET 0) s;
> ERROR 42883: could not identify a comparison function for type json
SELECT a IN (SELECT ROW('a'::text)) FROM (SELECT ROW(1) a OFFSET 0) s;
> ERROR 42804: cannot compare dissimilar column types integer and text at record column 1

-- Such rows keep their own types, also in a temporary file.
SELECT r FROM (SELECT 1 n, ROW(1) r UNION ALL SELECT 2, ROW('2020-01-01'::date, true)) s ORDER BY n;
> r:record
> (1)
> (2020-01-01,t)
SELECT to_json(CASE WHEN n = 1 THEN ROW(1) ELSE ROW(true, 'a'::text) END) FROM generate_series(1, 2) n;
> to_json:json
> {"f1":1}
> {"f1":true,"f2":"a"}
SET work_mem = '64kB';
> SET
SELECT md5(string_agg(r::text, '')) FROM (SELECT CASE WHEN n % 2 = 0 THEN ROW(n) ELSE ROW(true, '2020-01-01'::date + n) END r FROM generate_series(1, 5000) n ORDER BY -n) s;
> md5:text
> 0dcf2e7a1352f1fc04721e7fe9a54c8e
