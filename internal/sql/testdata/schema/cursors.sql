CREATE TABLE item (id int PRIMARY KEY, name text);
> CREATE TABLE
INSERT INTO item VALUES (1, 'a'), (2, 'b'), (3, 'c'), (4, 'd');
> INSERT 0 4

-- A routine's cursors: bound, with arguments, and in a loop.
CREATE FUNCTION walk() RETURNS text LANGUAGE plpgsql AS $$
DECLARE
  past SCROLL CURSOR (low int, mark text) FOR SELECT id, name || mark AS name FROM item WHERE id > low ORDER BY id;
  other refcursor;
  r record;
  n int;
  trail text := '';
BEGIN
  OPEN past(mark := '!', low := 1);
  LOOP
    FETCH past INTO r;
    EXIT WHEN NOT FOUND;
    trail := trail || r.name;
  END LOOP;
  MOVE BACKWARD 2 IN past;
  FETCH RELATIVE -1 FROM past INTO n;
  trail := trail || n;
  FETCH LAST FROM past INTO n;
  CLOSE past;
  FOR x IN past(n - 2, '?') LOOP
    trail := trail || x.name;
  END LOOP;
  OPEN other FOR EXECUTE 'SELECT $1 + 1 WHERE false' USING n;
  FETCH NEXT FROM other INTO n;
  RETURN concat(trail, n, FOUND);
END $$;
> CREATE FUNCTION
SELECT walk();
> walk:text
> b!c!d!2c?d?f
DO $$ DECLARE c refcursor; BEGIN CLOSE c; END $$;
> ERROR 22004: cursor variable "c" is null

-- One that is returned lasts as long as the transaction.
CREATE FUNCTION items(c refcursor) RETURNS refcursor LANGUAGE plpgsql AS $$ BEGIN OPEN c FOR SELECT * FROM item ORDER BY id; RETURN c; END $$;
> CREATE FUNCTION
BEGIN;
> BEGIN
SELECT items('mine');
> items:refcursor
> mine
FETCH 2 FROM mine;
> id:int4 | name:text
> 1 | a
> 2 | b
> FETCH 2
COMMIT;
> COMMIT
FETCH mine;
> ERROR 34000: cursor "mine" does not exist

-- WHERE CURRENT OF.
DO $$ DECLARE c CURSOR FOR SELECT name FROM item WHERE id > 2 FOR UPDATE;
BEGIN FOR r IN c LOOP UPDATE item SET name = upper(r.name) WHERE CURRENT OF c; END LOOP; END $$;
> DO
BEGIN;
> BEGIN
DECLARE c CURSOR FOR SELECT name FROM item ORDER BY id DESC FOR UPDATE;
> DECLARE CURSOR
FETCH 2 FROM c;
> name:text
> D
> C
> FETCH 2
DELETE FROM item WHERE CURRENT OF c RETURNING *;
> id:int4 | name:text
> 3 | C
> DELETE 1
FETCH ALL FROM c;
> name:text
> b
> a
> FETCH 2
DELETE FROM item WHERE CURRENT OF c;
> ERROR 24000: cursor "c" is not positioned on a row
ROLLBACK;
> ROLLBACK

CREATE FUNCTION pieces() RETURNS SETOF text LANGUAGE plpgsql AS $$
DECLARE line int[]; a int; b text; doc jsonb;
BEGIN
  FOREACH line SLICE 1 IN ARRAY ARRAY[[1, 2], [3, 4]] LOOP RETURN NEXT line::text; END LOOP;
  FOREACH a, b IN ARRAY ARRAY(SELECT item FROM item ORDER BY id LIMIT 2) LOOP doc[b][a] := to_jsonb(a); END LOOP;
  RETURN NEXT doc::text;
END $$;
> CREATE FUNCTION
SELECT pieces();
> pieces:text
> {1,2}
> {3,4}
> {"a": [null, 1], "b": [null, null, 2]}
