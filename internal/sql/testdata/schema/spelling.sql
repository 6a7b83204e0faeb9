-- Stored expressions read as they do in PostgreSQL, since tools compare their text.
CREATE TYPE mood AS ENUM ('sad', 'happy');
> CREATE TYPE
CREATE DOMAIN year AS int CHECK (VALUE BETWEEN 1901 AND 2155);
> CREATE DOMAIN
CREATE TABLE d (a int DEFAULT -1, b bigint DEFAULT 0, c bigint DEFAULT 3000000000, d numeric DEFAULT '1.50', e numeric DEFAULT -1.5,
  f numeric DEFAULT '0', g int DEFAULT '7', h interval DEFAULT interval '15 minutes', i jsonb DEFAULT '{"a":1}', j varchar(3) DEFAULT 'x',
  k timestamp DEFAULT (now() AT TIME ZONE 'utc'), l text[] DEFAULT ARRAY['a']::text[], m int[] DEFAULT ARRAY[]::int[], n bool DEFAULT 't',
  o timestamptz DEFAULT now() + '1 day', p text DEFAULT 'a'::text, q varchar(3) DEFAULT 'x'::varchar(3), r float8 DEFAULT 1e3,
  s bit(2) DEFAULT B'10', t text DEFAULT concat('a', 1), u bigint DEFAULT extract(epoch FROM now()), v mood DEFAULT 'sad', w int DEFAULT NULL,
  x char(2) DEFAULT 'GB', y bytea DEFAULT 'a', z uuid DEFAULT gen_random_uuid());
> CREATE TABLE
SELECT pg_get_expr(adbin, adrelid) FROM pg_attrdef WHERE adrelid = 'd'::regclass ORDER BY adnum;
> pg_get_expr:text
> '-1'::integer
> 0
> '3000000000'::bigint
> 1.50
> '-1.5'::numeric
> '0'::numeric
> 7
> '00:15:00'::interval
> '{"a": 1}'::jsonb
> 'x'::character varying
> (now() AT TIME ZONE 'utc'::text)
> ARRAY['a'::text]
> ARRAY[]::integer[]
> true
> (now() + '1 day'::interval)
> 'a'::text
> 'x'::character varying(3)
> '1000'::numeric
> '10'::"bit"
> concat('a', 1)
> EXTRACT(epoch FROM now())
> 'sad'::mood
> 'GB'::bpchar
> '\x61'::bytea
> gen_random_uuid()
CREATE TABLE t (id int PRIMARY KEY, small int2, big int8, name varchar(10), note text, price numeric(8,2), day date, at timestamptz, m mood, y year, j jsonb,
  worth numeric GENERATED ALWAYS AS (price * id) STORED,
  CONSTRAINT a CHECK (price >= 0 AND name NOT IN ('a', 'b')),
  CONSTRAINT b CHECK (big IN (1, 2) OR id IN (3) OR small + id * 2 > big - 1),
  CONSTRAINT c CHECK (id NOT BETWEEN 5 AND 6 AND name LIKE 'x%' AND NOT note::text ~ 'y'),
  CONSTRAINT d CHECK (trim(name) <> '' AND substring(note FROM 1 FOR 2) <> upper(name) AND position('a' IN note) > 0),
  CONSTRAINT e CHECK (CASE WHEN m = 'sad' THEN price WHEN m IN ('happy', 'sad') THEN 0 END > 1),
  CONSTRAINT f CHECK (y > 2000 AND day <= at AND note IS NOT DISTINCT FROM name AND (id + 1) IS NOT NULL),
  CONSTRAINT g CHECK (j ->> 'a' = 'b' AND coalesce(price, 0) < id AND name || 'x' = ANY ('{a,b}')));
> CREATE TABLE
SELECT pg_get_constraintdef(oid), pg_get_constraintdef(oid, true) FROM pg_constraint WHERE contype = 'c' AND (conrelid = 't'::regclass OR contypid = 'year'::regtype) ORDER BY conname;
> pg_get_constraintdef:text | pg_get_constraintdef:text
> CHECK (((price >= (0)::numeric) AND ((name)::text <> ALL ((ARRAY['a'::character varying, 'b'::character varying])::text[])))) | CHECK (price >= 0::numeric AND (name::text <> ALL (ARRAY['a'::character varying, 'b'::character varying]::text[])))
> CHECK (((big = ANY (ARRAY[(1)::bigint, (2)::bigint])) OR (id = 3) OR ((small + (id * 2)) > (big - 1)))) | CHECK ((big = ANY (ARRAY[1::bigint, 2::bigint])) OR id = 3 OR (small + id * 2) > (big - 1))
> CHECK ((((id < 5) OR (id > 6)) AND ((name)::text ~~ 'x%'::text) AND (NOT (note ~ 'y'::text)))) | CHECK ((id < 5 OR id > 6) AND name::text ~~ 'x%'::text AND NOT note ~ 'y'::text)
> CHECK (((TRIM(BOTH FROM name) <> ''::text) AND (SUBSTRING(note FROM 1 FOR 2) <> upper((name)::text)) AND (POSITION(('a'::text) IN (note)) > 0))) | CHECK (TRIM(BOTH FROM name) <> ''::text AND SUBSTRING(note FROM 1 FOR 2) <> upper(name::text) AND POSITION(('a'::text) IN (note)) > 0)
> CHECK ((
> CASE
>     WHEN (m = 'sad'::mood) THEN price
>     WHEN (m = ANY (ARRAY['happy'::mood, 'sad'::mood])) THEN (0)::numeric
>     ELSE NULL::numeric
> END > (1)::numeric)) | CHECK (
> CASE
>     WHEN m = 'sad'::mood THEN price
>     WHEN m = ANY (ARRAY['happy'::mood, 'sad'::mood]) THEN 0::numeric
>     ELSE NULL::numeric
> END > 1::numeric)
> CHECK ((((y)::integer > 2000) AND (day <= at) AND (NOT (note IS DISTINCT FROM (name)::text)) AND ((id + 1) IS NOT NULL))) | CHECK (y::integer > 2000 AND day <= at AND NOT note IS DISTINCT FROM name::text AND (id + 1) IS NOT NULL)
> CHECK ((((j ->> 'a'::text) = 'b'::text) AND (COALESCE(price, (0)::numeric) < (id)::numeric) AND (((name)::text || 'x'::text) = ANY ('{a,b}'::text[])))) | CHECK ((j ->> 'a'::text) = 'b'::text AND COALESCE(price, 0::numeric) < id::numeric AND ((name::text || 'x'::text) = ANY ('{a,b}'::text[])))
> CHECK (((VALUE >= 1901) AND (VALUE <= 2155))) | CHECK (VALUE >= 1901 AND VALUE <= 2155)
SELECT pg_get_expr(adbin, adrelid) FROM pg_attrdef WHERE adrelid = 't'::regclass;
> pg_get_expr:text
> (price * (id)::numeric)
CREATE VIEW v AS SELECT lower(name), CASE m WHEN 'sad' THEN 1 ELSE 2.5 END AS n, NULL AS nothing, -1 AS minus, sum(price) FROM t
  WHERE price > 5 AND id NOT IN (SELECT 1) AND EXISTS (SELECT max(id) FROM t) GROUP BY lower(name), m ORDER BY sum(price) DESC;
> CREATE VIEW
SELECT column_name, data_type FROM information_schema.columns WHERE table_name = 'v' ORDER BY ordinal_position;
> column_name:name | data_type:varchar
> lower | text
> n | numeric
> nothing | text
> minus | integer
> sum | numeric
CREATE VIEW w AS SELECT lower(name), CASE m WHEN 'sad' THEN 1 ELSE 2.5 END AS n, NULL AS nothing, sum(price) FROM t
  WHERE price > 5 GROUP BY lower(name), m ORDER BY sum(price) DESC;
> CREATE VIEW
SELECT pg_get_viewdef('w'), pg_get_viewdef('w', true);
> pg_get_viewdef:text | pg_get_viewdef:text
>  SELECT lower((name)::text) AS lower,
>         CASE m
>             WHEN 'sad'::mood THEN (1)::numeric
>             ELSE 2.5
>         END AS n,
>     NULL::text AS nothing,
>     sum(price) AS sum
>    FROM t
>   WHERE (price > (5)::numeric)
>   GROUP BY (lower((name)::text)), m
>   ORDER BY (sum(price)) DESC; |  SELECT lower(name::text) AS lower,
>         CASE m
>             WHEN 'sad'::mood THEN 1::numeric
>             ELSE 2.5
>         END AS n,
>     NULL::text AS nothing,
>     sum(price) AS sum
>    FROM t
>   WHERE price > 5::numeric
>   GROUP BY (lower(name::text)), m
>   ORDER BY (sum(price)) DESC;

-- A number that lost its cast would name an output.
CREATE VIEW keyed AS SELECT n, 1::int FROM (VALUES (2), (1)) s (n) ORDER BY 9::int, '8'::int, n;
> CREATE VIEW
SELECT * FROM keyed;
> n:int4 | int4:int4
> 1 | 1
> 2 | 1

-- An index is still recognized in the words that made it.
CREATE TABLE job (name varchar(10), state varchar(10), price numeric, n int);
> CREATE TABLE
CREATE UNIQUE INDEX live ON job (lower(name), coalesce(n, -1)) WHERE state IN ('new', 'run') AND price BETWEEN 0 AND 9;
> CREATE INDEX
SELECT pg_get_indexdef('live'::regclass);
> pg_get_indexdef:text
> CREATE UNIQUE INDEX live ON public.job USING btree (lower((name)::text), COALESCE(n, '-1'::integer)) WHERE (((state)::text = ANY ((ARRAY['new'::character varying, 'run'::character varying])::text[])) AND ((price >= (0)::numeric) AND (price <= (9)::numeric)))
INSERT INTO job VALUES ('a', 'new', 1), ('A', 'run', 2)
  ON CONFLICT (lower(name), coalesce(n, -1)) WHERE state IN ('new', 'run') AND price BETWEEN 0 AND 9 DO NOTHING;
> INSERT 0 1

-- Spelling a view out changes no answer.
CREATE TYPE pair AS (a int, b text);
> CREATE TYPE
CREATE VIEW paired AS SELECT ROW(1, NULL)::pair IN (ROW(1, NULL)::pair) AS found;
> CREATE VIEW
SELECT * FROM paired;
> found:bool
> NULL
CREATE VIEW aliased AS SELECT u.n FROM job a JOIN job b USING (n) AS u, job c;
> CREATE VIEW
SELECT count(*) FROM aliased;
> count:int8
> 0
