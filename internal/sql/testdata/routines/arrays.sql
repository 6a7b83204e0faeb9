-- An element is assigned in place, which nothing that has taken the array before may notice.
CREATE TABLE kept (n int, a int[]);
> CREATE TABLE
CREATE TYPE pair AS (n int, a int[]);
> CREATE TYPE
CREATE FUNCTION same(a int[]) RETURNS int[] LANGUAGE plpgsql AS $$ BEGIN RETURN a; END $$;
> CREATE FUNCTION
CREATE FUNCTION holders(a int[]) RETURNS SETOF text LANGUAGE plpgsql AS $$
DECLARE b int[]; c int[]; d int[]; e int[]; f int[]; g int[]; p pair;
BEGIN
  a[1] := 10; a[1] := 11; b := a;
  a[1] := 12; a[1] := 13; SELECT a INTO c;
  a[1] := 14; a[1] := 15; d := same($1);
  a[1] := 16; a[1] := 17; p := ROW(1, a);
  a[1] := 18; a[1] := 19; EXECUTE 'SELECT $1' INTO e USING a;
  a[1] := 20; a[1] := 21; f := a[:];
  a[1] := 22; a[1] := 23; g := coalesce(NULL, holders.a);
  a[1] := 24; a[1] := 25; INSERT INTO kept VALUES (1, a);
  a[1] := 26; b[2] := 0;
  RETURN QUERY SELECT x::text FROM (VALUES (a), (b), (c), (d), (p.a), (e), (f), (g), ((SELECT k.a FROM kept k))) v (x);
END $$;
> CREATE FUNCTION
SELECT x, holders(x), x FROM (SELECT ARRAY[1, 2] AS x) s;
> x:_int4 | holders:text | x:_int4
> {1,2} | {26,2} | {1,2}
> {1,2} | {11,0} | {1,2}
> {1,2} | {13,2} | {1,2}
> {1,2} | {15,2} | {1,2}
> {1,2} | {17,2} | {1,2}
> {1,2} | {19,2} | {1,2}
> {1,2} | {21,2} | {1,2}
> {1,2} | {23,2} | {1,2}
> {1,2} | {25,2} | {1,2}
CREATE FUNCTION versions(OUT a int[]) RETURNS SETOF int[] LANGUAGE plpgsql AS $$
BEGIN
  a := '{0,0}';
  FOR i IN 1..3 LOOP a[1] := i; a[2] := -i; RETURN NEXT; END LOOP;
END $$;
> CREATE FUNCTION
SELECT * FROM versions();
> a:_int4
> {1,-1}
> {2,-2}
> {3,-3}
-- A cursor has the array as it was at its start, and so has FOREACH.
CREATE FUNCTION readers() RETURNS SETOF int LANGUAGE plpgsql AS $$
DECLARE a int[] := '{1,2,3}'; c refcursor; x int;
BEGIN
  a[1] := 1;
  OPEN c FOR SELECT a[n] FROM generate_series(1, 3) n;
  a[1] := 10; a[2] := 20;
  FETCH c INTO x; RETURN NEXT x;
  FETCH c INTO x; RETURN NEXT x;
  FOREACH x IN ARRAY a LOOP a[3] := 30; RETURN NEXT x; END LOOP;
END $$;
> CREATE FUNCTION
SELECT * FROM readers();
> readers:int4
> 1
> 2
> 10
> 20
> 3
-- A statement that is run again sees each change.
CREATE FUNCTION tests() RETURNS SETOF text LANGUAGE plpgsql AS $$
<<here>> DECLARE a int[] := array_fill(0, ARRAY[100]);
BEGIN
  FOR i IN 1..3 LOOP
    a[1] := i;
    RETURN NEXT (2 = ANY (a))::text;
    RETURN NEXT (SELECT here.a[1] + count(*) FROM kept);
  END LOOP;
END $$;
> CREATE FUNCTION
SELECT * FROM tests();
> tests:text
> false
> 2
> true
> 3
> false
> 4
-- An assignment that fails leaves the array as it was, and one before the error stays.
CREATE FUNCTION fails() RETURNS text LANGUAGE plpgsql AS $$
DECLARE a varchar(2)[] := '{a,b}';
BEGIN
  BEGIN a[1] := 'c'; a[1] := 'd'; a[2] := 'long'; EXCEPTION WHEN others THEN END;
  RETURN a;
END $$;
> CREATE FUNCTION
SELECT fails();
> fails:text
> {d,b}
-- Two appends to one long array or text get separate results.
CREATE FUNCTION forks() RETURNS SETOF text LANGUAGE plpgsql AS $$
DECLARE a int[]; b int[]; c int[]; s text := ''; t text; u text;
BEGIN
  FOR i IN 1..200 LOOP a[i] := i; s := s || 'abcdefghij' || i; END LOOP;
  a[1] := 0;
  b := a || -1; c := a || -2; a[201] := -3; a[200] := -4; a[204] := -5; b[199] := -6;
  t := s || 'x'; u := s || 'y'; s := s || 'z';
  RETURN QUERY VALUES (a[199:]::text), (b[199:]::text), (c[199:]::text), (right(s, 5)), (right(t, 5)), (right(u, 5)), (md5(s));
END $$;
> CREATE FUNCTION
SELECT * FROM forks();
> forks:text
> {199,-4,-3,NULL,NULL,-5}
> {-6,200,-1}
> {199,200,-2}
> j200z
> j200x
> j200y
> 786601dee0f9df923a94285f8ff3a4f0
CREATE FUNCTION sieve(n int) RETURNS int LANGUAGE plpgsql AS $$
DECLARE composite bool[] := array_fill(false, ARRAY[n]); primes int[];
BEGIN
  FOR i IN 2..n LOOP
    CONTINUE WHEN composite[i];
    primes := primes || i;
    FOR j IN 2 * i..cardinality(composite) BY i LOOP composite[j] := true; END LOOP;
  END LOOP;
  RETURN cardinality(primes);
END $$;
> CREATE FUNCTION
SELECT sieve(10000);
> sieve:int4
> 1229
