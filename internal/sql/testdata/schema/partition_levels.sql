-- Rows go to the partitions that PostgreSQL would choose, so that its dumps load.
SELECT hashtext(''), hashtext('abcdefghijk'), hashtext('a rather longer text, of several blocks'), hashtextextended('abcdefghi', 7);
> hashtext:int4 | hashtext:int4 | hashtext:int4 | hashtextextended:int8
> -1477818771 | -1483803693 | 2042951026 | 2640228520365942430
CREATE TABLE h (n bigint, s text, u uuid, d date, t timestamptz, c char(3)) PARTITION BY HASH (n, s, u, d, t, c);
> CREATE TABLE
CREATE TABLE h0 PARTITION OF h FOR VALUES WITH (MODULUS 2, REMAINDER 0);
> CREATE TABLE
CREATE TABLE h1 PARTITION OF h FOR VALUES WITH (REMAINDER 1, MODULUS 4);
> CREATE TABLE
CREATE TABLE h3 PARTITION OF h FOR VALUES WITH (MODULUS 4, REMAINDER 2);
> ERROR 42P17: partition "h3" would overlap partition "h0"
CREATE TABLE h3 PARTITION OF h FOR VALUES WITH (MODULUS 3, REMAINDER 2);
> ERROR 42P17: every hash partition modulus must be a factor of the next larger modulus
CREATE TABLE h3 PARTITION OF h FOR VALUES WITH (MODULUS 4, REMAINDER 4);
> ERROR 42P16: remainder for hash partition must be less than modulus
CREATE TABLE h3 PARTITION OF h DEFAULT;
> ERROR 42P16: a hash-partitioned table may not have a default partition
CREATE TABLE h3 PARTITION OF h FOR VALUES WITH (MODULUS 4, REMAINDER 3);
> CREATE TABLE
INSERT INTO h SELECT n * 300000007, nullif(repeat('x', abs(n)::int), ''), md5(n::text)::uuid, date '2000-01-01' + n::int, to_timestamp(n * 1e8), n FROM generate_series(-20::int8, 20) n;
> INSERT 0 41
SELECT tableoid::regclass, count(*), sum(n) FROM h GROUP BY 1 ORDER BY 2, 3;
> tableoid:regclass | count:int8 | sum:numeric
> h1 | 12 | -15600000364
> h3 | 12 | 17400000406
> h0 | 17 | -1800000042
SELECT pg_get_partkeydef('h'::regclass), pg_get_expr(relpartbound, oid) FROM pg_class WHERE relname = 'h1';
> pg_get_partkeydef:text | pg_get_expr:text
> HASH (n, s, u, d, t, c) | FOR VALUES WITH (modulus 4, remainder 1)

-- A partition may have its own, and row triggers reach them all.
CREATE TABLE event (year int, kind text, n int, note text, PRIMARY KEY (year, kind, n)) PARTITION BY RANGE (year);
> CREATE TABLE
CREATE FUNCTION stamp() RETURNS trigger LANGUAGE plpgsql AS $$ BEGIN NEW.note := TG_TABLE_NAME; RETURN NEW; END $$;
> CREATE FUNCTION
CREATE TRIGGER stamping BEFORE INSERT OR UPDATE OF n ON event FOR EACH ROW WHEN (NEW.n > 0) EXECUTE FUNCTION stamp();
> CREATE TRIGGER
CREATE TABLE old PARTITION OF event FOR VALUES FROM (2000) TO (2020) PARTITION BY LIST (kind);
> CREATE TABLE
CREATE TABLE old_a PARTITION OF old FOR VALUES IN ('a');
> CREATE TABLE
CREATE TABLE old_rest PARTITION OF old DEFAULT;
> CREATE TABLE
CREATE TABLE recent (note text, n int NOT NULL, kind text NOT NULL, year int NOT NULL) PARTITION BY HASH (n);
> CREATE TABLE
CREATE TABLE recent_all PARTITION OF recent FOR VALUES WITH (MODULUS 1, REMAINDER 0);
> CREATE TABLE
INSERT INTO recent VALUES ('stray', 9, 'a', 1999);
> INSERT 0 1
ALTER TABLE event ATTACH PARTITION recent FOR VALUES FROM (2020) TO (2030);
> ERROR 23514: partition constraint of relation "recent_all" is violated by some row
DELETE FROM recent;
> DELETE 1
ALTER TABLE event ATTACH PARTITION recent FOR VALUES FROM (2020) TO (2030);
> ALTER TABLE
ALTER TABLE old ATTACH PARTITION event FOR VALUES IN ('z');
> ERROR 42P07: circular inheritance not allowed
CREATE INDEX ON event (n);
> CREATE INDEX
ALTER TABLE event ADD extra int DEFAULT 7;
> ALTER TABLE
INSERT INTO event VALUES (2001, 'a', 3), (2002, 'b', 1), (2021, 'a', 2), (2001, 'a', 0);
> INSERT 0 4
INSERT INTO old_a VALUES (2021, 'a', -5);
> ERROR 23514: new row for relation "old_a" violates partition constraint
INSERT INTO event VALUES (2001, 'a', 3) ON CONFLICT (year, kind, n) DO UPDATE SET extra = 8 RETURNING *;
> year:int4 | kind:text | n:int4 | note:text | extra:int4
> 2001 | a | 3 | old_a | 8
> INSERT 0 1
UPDATE event SET year = 2025 WHERE kind = 'b';
> UPDATE 1
UPDATE event SET n = 4 WHERE n = 0;
> UPDATE 1
SET enable_seqscan = off;
> SET
SELECT tableoid::regclass, * FROM event ORDER BY n DESC;
> tableoid:regclass | year:int4 | kind:text | n:int4 | note:text | extra:int4
> old_a | 2001 | a | 4 | old_a | 7
> old_a | 2001 | a | 3 | old_a | 8
> recent_all | 2021 | a | 2 | recent_all | 7
> recent_all | 2025 | b | 1 | recent_all | 7
SELECT n FROM event WHERE year = 2001 AND kind = 'a' ORDER BY n FOR UPDATE;
> n:int4
> 3
> 4
SELECT pg_get_partition_constraintdef('old_a'::regclass);
> pg_get_partition_constraintdef:text
> ((year IS NOT NULL) AND (year >= 2000) AND (year < 2020) AND (kind IS NOT NULL) AND (kind = 'a'::text))
SELECT * FROM pg_partition_tree('event') ORDER BY relid::text;
> relid:regclass | parentrelid:regclass | isleaf:bool | level:int4
> event | NULL | f | 0
> old | event | f | 1
> old_a | old | t | 2
> old_rest | old | t | 2
> recent | event | f | 1
> recent_all | recent | t | 2
ALTER TABLE event DROP kind;
> ERROR 42P16: cannot drop column "kind" because it is part of the partition key of relation "old"
DROP TRIGGER stamping ON old_a;
> ERROR 2BP01: cannot drop trigger stamping on table old_a because trigger stamping on table old requires it
ALTER TRIGGER stamping ON event RENAME TO marking;
> ALTER TRIGGER
ALTER TABLE event DISABLE TRIGGER marking;
> ALTER TABLE
ALTER TABLE event DETACH PARTITION recent;
> ALTER TABLE
SELECT tgrelid::regclass::text, tgname, tgenabled, tgparentid <> 0 FROM pg_trigger WHERE NOT tgisinternal ORDER BY 1;
> tgrelid:text | tgname:name | tgenabled:char | ?column?:bool
> event | marking | D | f
> old | marking | D | t
> old_a | marking | D | t
> old_rest | marking | D | t
DROP TRIGGER marking ON event;
> DROP TRIGGER
SELECT count(*) FROM pg_trigger WHERE NOT tgisinternal;
> count:int8
> 0
TRUNCATE event;
> TRUNCATE TABLE
SELECT (SELECT count(*) FROM old_a), (SELECT count(*) FROM recent);
> count:int8 | count:int8
> 0 | 2
DROP TABLE event;
> DROP TABLE
SELECT to_regclass('old_a');
> to_regclass:regclass
> NULL
