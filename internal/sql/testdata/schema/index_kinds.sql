-- A partition's own index stands in for its parent's only if it holds the same terms.
CREATE TABLE docs (id int, body jsonb) PARTITION BY RANGE (id);
> CREATE TABLE
CREATE TABLE docs_low PARTITION OF docs FOR VALUES FROM (0) TO (10000);
> CREATE TABLE
CREATE INDEX ON docs_low USING gin (body jsonb_path_ops);
> CREATE INDEX
CREATE INDEX ON docs USING gin (body);
> CREATE INDEX
INSERT INTO docs SELECT n, jsonb_build_object('k' || n, n) FROM generate_series(1, 2000) n;
> INSERT 0 2000
ANALYZE docs;
> ANALYZE
SET enable_seqscan = off;
> SET
SELECT id FROM docs WHERE body ? 'k7';
> id:int4
> 7
RESET enable_seqscan;
> RESET

-- An index that is not valid yet is no arbiter.
CREATE TABLE tickets (id int) PARTITION BY RANGE (id);
> CREATE TABLE
CREATE TABLE tickets_low PARTITION OF tickets FOR VALUES FROM (0) TO (10);
> CREATE TABLE
CREATE UNIQUE INDEX ON ONLY tickets (id);
> CREATE INDEX
INSERT INTO tickets VALUES (1) ON CONFLICT (id) DO NOTHING;
> ERROR 42P10: there is no unique or exclusion constraint matching the ON CONFLICT specification

-- A unique index that is partial, or on an expression, identifies no row.
CREATE TABLE codes (id int);
> CREATE TABLE
CREATE UNIQUE INDEX codes_some ON codes (id) WHERE id > 0;
> CREATE INDEX
CREATE UNIQUE INDEX ON codes ((id + 1));
> CREATE INDEX
CREATE TABLE uses (code int REFERENCES codes (id));
> ERROR 42830: there is no unique constraint matching given keys for referenced table "codes"
INSERT INTO codes VALUES (1) ON CONFLICT (id) DO NOTHING;
> ERROR 42P10: there is no unique or exclusion constraint matching the ON CONFLICT specification
CREATE MATERIALIZED VIEW ones AS SELECT 1 AS n;
> SELECT 1
CREATE UNIQUE INDEX ON ones (n) WHERE n > 0;
> CREATE INDEX
CREATE UNIQUE INDEX ON ones ((n + 1));
> CREATE INDEX
REFRESH MATERIALIZED VIEW CONCURRENTLY ones;
> ERROR 55000: cannot refresh materialized view "public.ones" concurrently
