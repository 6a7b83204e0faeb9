SELECT '(1,5]'::int4range, '[1.0,1]'::numrange, '(1,2)'::int8range, '[,)'::daterange, '["2024-01-01 10:00",infinity]'::tsrange, daterange('2024-01-01', '2024-01-31', '[]'), int4range(NULL, 3, '[]'), ' EMPTY '::numrange;
> int4range:int4range | numrange:numrange | int8range:int8range | daterange:daterange | tsrange:tsrange | daterange:daterange | int4range:int4range | numrange:numrange
> [2,6) | [1.0,1] | empty | (,) | ["2024-01-01 10:00:00",infinity] | [2024-01-01,2024-02-01) | (,4) | empty
SELECT '[2,1]'::int4range;
> ERROR 22000: range lower bound must be less than or equal to range upper bound
SELECT '[1,2'::int4range;
> ERROR 22P02: malformed range literal: "[1,2"
SELECT int4range(1, 2147483647, '[]');
> ERROR 22003: integer out of range
CREATE TABLE r AS SELECT unnest('{empty,"(,)","(,2)","[1,2]","(1,2)","[1,2)","[2,2]","(2,3]","[2,)"}'::numrange[]) AS r;
> SELECT 9
SELECT r, lower(r), upper(r), lower_inc(r), upper_inc(r), lower_inf(r), upper_inf(r), isempty(r), r @> 2.0, r * '[1.5,2.5)', range_merge(r, '[5,6)'), to_jsonb(r) FROM r ORDER BY r;
> r:numrange | lower:numeric | upper:numeric | lower_inc:bool | upper_inc:bool | lower_inf:bool | upper_inf:bool | isempty:bool | ?column?:bool | ?column?:numrange | range_merge:numrange | to_jsonb:jsonb
> empty | NULL | NULL | f | f | f | f | t | f | empty | [5,6) | "empty"
> (,2) | NULL | 2 | f | f | t | f | f | f | [1.5,2) | (,6) | "(,2)"
> (,) | NULL | NULL | f | f | t | t | f | t | [1.5,2.5) | (,) | "(,)"
> [1,2) | 1 | 2 | t | f | f | f | f | f | [1.5,2) | [1,6) | "[1,2)"
> [1,2] | 1 | 2 | t | t | f | f | f | t | [1.5,2] | [1,6) | "[1,2]"
> (1,2) | 1 | 2 | f | f | f | f | f | f | [1.5,2) | (1,6) | "(1,2)"
> [2,2] | 2 | 2 | t | t | f | f | f | t | [2,2] | [2,6) | "[2,2]"
> [2,) | 2 | NULL | t | f | f | t | f | t | [2,2.5) | [2,) | "[2,)"
> (2,3] | 2 | 3 | f | t | f | f | f | f | (2,2.5) | (2,6) | "(2,3]"
SELECT a.r, count(*) FILTER (WHERE a.r && b.r), count(*) FILTER (WHERE a.r @> b.r), count(*) FILTER (WHERE a.r << b.r), count(*) FILTER (WHERE a.r >> b.r), count(*) FILTER (WHERE a.r &< b.r), count(*) FILTER (WHERE a.r &> b.r), count(*) FILTER (WHERE a.r -|- b.r) FROM r a, r b GROUP BY 1 ORDER BY 1;
> r:numrange | count:int8 | count:int8 | count:int8 | count:int8 | count:int8 | count:int8 | count:int8
> empty | 0 | 1 | 0 | 0 | 0 | 0 | 0
> (,2) | 5 | 4 | 3 | 0 | 8 | 2 | 2
> (,) | 8 | 9 | 0 | 0 | 2 | 2 | 0
> [1,2) | 5 | 3 | 3 | 0 | 8 | 4 | 2
> [1,2] | 7 | 5 | 1 | 0 | 5 | 4 | 1
> (1,2) | 5 | 2 | 3 | 0 | 8 | 5 | 2
> [2,2] | 4 | 2 | 1 | 3 | 5 | 7 | 4
> [2,) | 5 | 4 | 0 | 3 | 2 | 7 | 3
> (2,3] | 3 | 2 | 0 | 5 | 3 | 8 | 2
SELECT int4range(1, 5) + int4range(5, 7), int4range(1, 5) - int4range(3, 9), int4range(1, 5) - int4range(0, 9), 3 <@ int4range(1, 5), range_intersect_agg(x) FROM unnest(ARRAY[int4range(1, 5), '[3,9)']) x;
> ?column?:int4range | ?column?:int4range | ?column?:int4range | ?column?:bool | range_intersect_agg:int4range
> [1,7) | [1,3) | empty | t | [3,5)
SELECT int4range(1, 2) + int4range(3, 4);
> ERROR 22000: result of range union would not be contiguous
SELECT int4range(1, 9) - int4range(3, 4);
> ERROR 22000: result of range difference would not be contiguous

-- Exclusion constraints.
CREATE EXTENSION btree_gist;
> CREATE EXTENSION
CREATE TABLE booking (room int, first date, last date, live bool DEFAULT true, EXCLUDE USING gist (room WITH =, daterange(first, last) WITH &&) WHERE (live));
> CREATE TABLE
INSERT INTO booking VALUES (1, '2024-01-01', '2024-01-05'), (1, '2024-01-05', '2024-01-09'), (2, '2024-01-02', NULL), (1, '2024-01-03', '2024-01-03'), (NULL, NULL, NULL), (NULL, NULL, NULL);
> INSERT 0 6
INSERT INTO booking VALUES (1, '2024-01-04', '2024-01-05');
> ERROR 23P01: conflicting key value violates exclusion constraint "booking_room_daterange_excl"
INSERT INTO booking VALUES (1, NULL, '2024-01-02');
> ERROR 23P01: conflicting key value violates exclusion constraint "booking_room_daterange_excl"
INSERT INTO booking VALUES (2, '2024-01-02', NULL);
> ERROR 23P01: conflicting key value violates exclusion constraint "booking_room_daterange_excl"
INSERT INTO booking VALUES (3, '2024-01-01', '2024-02-01'), (3, '2024-01-10', '2024-01-11');
> ERROR 23P01: conflicting key value violates exclusion constraint "booking_room_daterange_excl"
INSERT INTO booking VALUES (1, '2024-01-08', '2024-01-10', false), (2, '2025-01-01', '2025-01-02', true), (1, '2024-01-09', NULL, true) ON CONFLICT DO NOTHING RETURNING *;
> room:int4 | first:date | last:date | live:bool
> 1 | 2024-01-08 | 2024-01-10 | f
> 1 | 2024-01-09 | NULL | t
> INSERT 0 2
UPDATE booking SET live = true;
> ERROR 23P01: conflicting key value violates exclusion constraint "booking_room_daterange_excl"
UPDATE booking SET first = first - 9 WHERE room = 2;
> UPDATE 1
SELECT conname, contype, pg_get_constraintdef(oid) FROM pg_constraint WHERE conrelid = 'booking'::regclass;
> conname:name | contype:char | pg_get_constraintdef:text
> booking_room_daterange_excl | x | EXCLUDE USING gist (room WITH =, daterange(first, last) WITH &&) WHERE (live)
SELECT count(*) FROM information_schema.table_constraints WHERE table_name = 'booking';
> count:int8
> 0
CREATE TABLE copied (LIKE booking INCLUDING ALL);
> CREATE TABLE
INSERT INTO copied VALUES (1), (1);
> ERROR 23P01: conflicting key value violates exclusion constraint "copied_room_daterange_excl"
ALTER TABLE r ADD EXCLUDE USING gist (r WITH &&);
> ERROR 23P01: could not create exclusion constraint "r_r_excl"
DELETE FROM r WHERE r NOT IN ('[1,2)', '[2,2]');
> DELETE 7
ALTER TABLE r ADD CONSTRAINT apart EXCLUDE USING gist (r WITH &&) DEFERRABLE INITIALLY DEFERRED;
> ALTER TABLE
BEGIN;
> BEGIN
INSERT INTO r VALUES ('[0,1.5)');
> INSERT 0 1
DELETE FROM r WHERE r = '[1,2)';
> DELETE 1
COMMIT;
> COMMIT
INSERT INTO r VALUES ('[2,3)');
> ERROR 23P01: conflicting key value violates exclusion constraint "apart"

-- Multiranges.
SELECT '{ [1,3) , empty, [3,5], (7,9) }'::int4multirange, '{}'::nummultirange, int8multirange(), nummultirange(numrange(1, 2), numrange(2, 3, '()')), multirange(int4range(1, 2)), int4range(4, 5)::int4multirange;
> int4multirange:int4multirange | nummultirange:nummultirange | int8multirange:int8multirange | nummultirange:nummultirange | multirange:int4multirange | int4range:int4multirange
> {[1,6),[8,9)} | {} | {} | {[1,2),(2,3)} | {[1,2)} | {[4,5)}
SELECT '{[1,2),}'::int4multirange;
> ERROR 22P02: malformed multirange literal: "{[1,2),}"
SELECT '{[1,2) [3,4)}'::int4multirange;
> ERROR 22P02: malformed multirange literal: "{[1,2) [3,4)}"
SELECT '[1,2)'::int4multirange;
> ERROR 22P02: malformed multirange literal: "[1,2)"
CREATE TABLE busy (id int, at tsmultirange UNIQUE, n int4multirange);
> CREATE TABLE
INSERT INTO busy VALUES (1, '{["2024-01-01 10:00","2024-01-01 11:00"),[2024-02-01,)}', '{[1,4),[6,9)}'), (2, '{}', '{(,2),[8,)}'), (3, NULL, '{}'), (4, '{(,)}', '{[4,6)}');
> INSERT 0 4
SELECT id, at, lower(n), upper(n), isempty(n), lower_inf(n), upper_inc(n), range_merge(n), n @> 3, 8 <@ n, to_jsonb(n), ARRAY[n] FROM busy ORDER BY at;
> id:int4 | at:tsmultirange | lower:int4 | upper:int4 | isempty:bool | lower_inf:bool | upper_inc:bool | range_merge:int4range | ?column?:bool | ?column?:bool | to_jsonb:jsonb | array:_int4multirange
> 2 | {} | NULL | NULL | f | t | f | (,) | f | t | "{(,2),[8,)}" | {"{(,2),[8,)}"}
> 4 | {(,)} | 4 | 6 | f | f | f | [4,6) | f | f | "{[4,6)}" | {"{[4,6)}"}
> 1 | {["2024-01-01 10:00:00","2024-01-01 11:00:00"),["2024-02-01 00:00:00",)} | 1 | 9 | f | f | f | [1,9) | t | t | "{[1,4),[6,9)}" | {"{[1,4),[6,9)}"}
> 3 | NULL | NULL | NULL | t | f | f | empty | f | f | "{}" | {"{}"}
SELECT a.id, b.id, a.n + b.n, a.n * b.n, a.n - b.n, a.n && b.n, a.n @> b.n, a.n << b.n, a.n &< b.n, a.n -|- b.n, a.n < b.n, a.n @> range_merge(b.n), range_merge(a.n) @> b.n FROM busy a, busy b ORDER BY 1, 2;
> id:int4 | id:int4 | ?column?:int4multirange | ?column?:int4multirange | ?column?:int4multirange | ?column?:bool | ?column?:bool | ?column?:bool | ?column?:bool | ?column?:bool | ?column?:bool | ?column?:bool | ?column?:bool
> 1 | 1 | {[1,4),[6,9)} | {[1,4),[6,9)} | {} | t | t | f | t | f | f | f | t
> 1 | 2 | {(,4),[6,)} | {[1,2),[8,9)} | {[2,4),[6,8)} | t | f | f | t | f | f | f | f
> 1 | 3 | {[1,4),[6,9)} | {} | {[1,4),[6,9)} | f | t | f | f | f | f | t | t
> 1 | 4 | {[1,9)} | {} | {[1,4),[6,9)} | f | f | f | f | f | t | f | t
> 2 | 1 | {(,4),[6,)} | {[1,2),[8,9)} | {(,1),[9,)} | t | f | f | f | f | t | f | t
> 2 | 2 | {(,2),[8,)} | {(,2),[8,)} | {} | t | t | f | t | f | f | f | t
> 2 | 3 | {(,2),[8,)} | {} | {(,2),[8,)} | f | t | f | f | f | f | t | t
> 2 | 4 | {(,2),[4,6),[8,)} | {} | {(,2),[8,)} | f | f | f | f | f | t | f | t
> 3 | 1 | {[1,4),[6,9)} | {} | {} | f | f | f | f | f | t | f | f
> 3 | 2 | {(,2),[8,)} | {} | {} | f | f | f | f | f | t | f | f
> 3 | 3 | {} | {} | {} | f | t | f | f | f | f | t | t
> 3 | 4 | {[4,6)} | {} | {} | f | f | f | f | f | t | f | f
> 4 | 1 | {[1,9)} | {} | {[4,6)} | f | f | f | t | f | f | f | f
> 4 | 2 | {(,2),[4,6),[8,)} | {} | {[4,6)} | f | f | f | t | f | f | f | f
> 4 | 3 | {[4,6)} | {} | {[4,6)} | f | t | f | f | f | f | t | t
> 4 | 4 | {[4,6)} | {[4,6)} | {} | t | t | f | t | f | f | t | t
SELECT range_agg(n), range_intersect_agg(n), range_agg(range_merge(n)) FILTER (WHERE id > 2), range_agg(n) FILTER (WHERE false) FROM busy;
> range_agg:int4multirange | range_intersect_agg:int4multirange | range_agg:int4multirange | range_agg:int4multirange
> {(,)} | {} | {[4,6)} | NULL
SELECT unnest(int4multirange(int4range(0, 10)) - range_agg(n)) AS free FROM busy WHERE id IN (1, 3);
> free:int4range
> [0,1)
> [4,6)
> [9,10)
SELECT typtype, rngtypid::regtype FROM pg_type JOIN pg_range ON rngmultitypid = oid WHERE typname = 'datemultirange';
> typtype:char | rngtypid:regtype
> m | daterange

-- An index finds the members of a range.
CREATE TABLE days AS SELECT n, date '2024-01-01' + n AS day FROM generate_series(-500, 500) n;
> SELECT 1001
INSERT INTO days VALUES (NULL, 'infinity'), (2147483647, '-infinity');
> INSERT 0 2
CREATE INDEX ON days (day);
> CREATE INDEX
CREATE INDEX ON days (n DESC);
> CREATE INDEX
SET enable_seqscan = off;
> SET
SELECT r, (SELECT count(*) FROM days WHERE day <@ r) FROM unnest('{"[2024-01-01,2024-01-05]","(,2024-01-01)","[2024-01-01,)","[2024-01-01,infinity)",empty,NULL}'::daterange[]) r;
> r:daterange | count:int8
> [2024-01-01,2024-01-06) | 5
> (,2024-01-01) | 501
> [2024-01-01,) | 502
> [2024-01-01,infinity) | 501
> empty | 0
> NULL | 0
SELECT r, (SELECT count(*) FROM days WHERE r @> n) FROM unnest('{"(0,3)","(,)","[0,)","(,0]",empty}'::int4range[]) r;
> r:int4range | count:int8
> [1,3) | 2
> (,) | 1002
> [0,) | 502
> (,1) | 501
> empty | 0
RESET enable_seqscan;
> RESET
