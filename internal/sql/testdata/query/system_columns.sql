-- ctid names a row, with or without a primary key.
CREATE TABLE log (n int, note text);
> CREATE TABLE
INSERT INTO log VALUES (1, 'first'), (1, 'second'), (2, 'third'), (2, 'fourth'), (3, 'fifth');
> INSERT 0 5
DELETE FROM log WHERE ctid NOT IN (SELECT min(ctid) FROM log GROUP BY n) RETURNING note;
> note:text
> second
> fourth
> DELETE 2
INSERT INTO log VALUES (3, 'sixth');
> INSERT 0 1
DELETE FROM log a USING log b WHERE a.n = b.n AND a.ctid > b.ctid RETURNING a.note;
> note:text
> sixth
> DELETE 1
DELETE FROM log WHERE ctid IN (SELECT ctid FROM log ORDER BY n LIMIT 1) RETURNING note, ctid IS NULL, xmax = 0;
> note:text | ?column?:bool | ?column?:bool
> first | f | f
> DELETE 1
UPDATE log SET note = upper(note) WHERE ctid = ANY (ARRAY(SELECT ctid FROM log WHERE n = 2 FOR UPDATE SKIP LOCKED)) RETURNING note, xmax = 0 OR true;
> note:text | ?column?:bool
> THIRD | t
> UPDATE 1
SELECT n, tableoid::regclass, pg_typeof(ctid), pg_typeof(xmin) FROM log ORDER BY n;
> n:int4 | tableoid:regclass | pg_typeof:regtype | pg_typeof:regtype
> 2 | log | tid | xid
> 3 | log | tid | xid
CREATE TABLE job (name text PRIMARY KEY, tries int);
> CREATE TABLE
INSERT INTO job VALUES ('a rather long name', 0), ('b', 0);
> INSERT 0 2
WITH next AS (SELECT ctid FROM job ORDER BY name LIMIT 1) UPDATE job SET tries = 1 FROM next WHERE job.ctid = next.ctid RETURNING name;
> name:text
> a rather long name
> UPDATE 1
SELECT a.name FROM job a JOIN job b ON a.ctid = b.ctid::text::tid ORDER BY 1;
> name:text
> a rather long name
> b
SELECT name, log.ctid, log.xmin, log.xmax FROM job LEFT JOIN log ON false ORDER BY 1;
> name:text | ctid:tid | xmin:xid | xmax:xid
> a rather long name | NULL | NULL | NULL
> b | NULL | NULL | NULL
SELECT count(*) FROM job WHERE ctid = '(70000,9)';
> count:int8
> 0
SELECT '(1,2)'::tid, '(1,2)'::tid < '(1,10)', '(256,0)'::tid > '(255,65535)';
> tid:tid | ?column?:bool | ?column?:bool
> (1,2) | t | t
SELECT '(1)'::tid;
> ERROR 22P02: invalid input syntax for type tid: "(1)"

-- xmax tells an upsert's insert from its update, and xmin changes with the row.
INSERT INTO job VALUES ('b', 5), ('c', 5) ON CONFLICT (name) DO UPDATE SET tries = 5 RETURNING name, xmax = 0 AS inserted, xmax::text::int > 0 AS updated;
> name:text | inserted:bool | updated:bool
> b | f | t
> c | t | f
> INSERT 0 2
CREATE TABLE seen AS SELECT name, xmin::text AS version FROM job;
> SELECT 3
UPDATE job SET tries = 6 WHERE name = 'b' RETURNING xmax;
> xmax:xid
> 0
> UPDATE 1
UPDATE job SET tries = 7 FROM seen WHERE seen.name = job.name AND job.xmin = version::xid AND job.name >= 'b' RETURNING job.name;
> name:text
> c
> UPDATE 1

CREATE TABLE event (day int) PARTITION BY RANGE (day);
> CREATE TABLE
CREATE TABLE early PARTITION OF event FOR VALUES FROM (0) TO (10);
> CREATE TABLE
CREATE TABLE late PARTITION OF event DEFAULT;
> CREATE TABLE
INSERT INTO event VALUES (1), (2), (20);
> INSERT 0 3
SELECT tableoid::regclass, count(*) FROM event GROUP BY 1 ORDER BY 2;
> tableoid:regclass | count:int8
> late | 1
> early | 2
DELETE FROM event WHERE (tableoid, ctid) IN (SELECT tableoid, ctid FROM event ORDER BY day LIMIT 1) RETURNING day;
> day:int4
> 1
> DELETE 1
