-- A function never reads the present in the name of the past.
CREATE TABLE t AS SELECT 1 AS n;
> SELECT 1
CREATE FUNCTION total(extra int DEFAULT 0) RETURNS bigint STABLE LANGUAGE sql AS $$ SELECT sum(n) + extra FROM t $$;
> CREATE FUNCTION
CREATE FUNCTION indirect() RETURNS SETOF bigint LANGUAGE plpgsql AS $$ BEGIN RETURN QUERY EXECUTE 'SELECT total()'; END $$;
> CREATE FUNCTION
CREATE FUNCTION add_total(bigint, int) RETURNS bigint LANGUAGE sql AS $$ SELECT total() $$;
> CREATE FUNCTION
CREATE AGGREGATE totals(int) (SFUNC = add_total, STYPE = bigint);
> CREATE AGGREGATE
CREATE FUNCTION twice(int) RETURNS int IMMUTABLE LANGUAGE sql AS $$ SELECT 2 * $1 $$;
> CREATE FUNCTION
CREATE INDEX ON t (twice(n));
> CREATE INDEX
CREATE VIEW totalled AS SELECT total();
> CREATE VIEW
CREATE VIEW nested AS SELECT * FROM totalled;
> CREATE VIEW
CREATE VIEW inquiring AS SELECT to_regclass('t');
> CREATE VIEW
CREATE VIEW dated AS SELECT quorate.revision();
> CREATE VIEW
UPDATE t SET n = 5;
> UPDATE 1

-- A view's functions would be today's, over today's tables.
SELECT * FROM totalled AS OF SYSTEM TIME 12;
> ERROR 0A000: a view that calls the function total cannot be read AS OF SYSTEM TIME
SELECT * FROM nested AS OF SYSTEM TIME 12;
> ERROR 0A000: a view that calls the function total cannot be read AS OF SYSTEM TIME
SELECT * FROM inquiring AS OF SYSTEM TIME 12;
> ERROR 0A000: a view that calls the function to_regclass cannot be read AS OF SYSTEM TIME
SELECT * FROM dated AS OF SYSTEM TIME 12;
> ERROR 0A000: a view that calls the function quorate.revision cannot be read AS OF SYSTEM TIME
BEGIN AS OF SYSTEM TIME 12;
> BEGIN
SELECT *, total(), indirect() FROM nested, dated;
> total:int8 | revision:int8 | total:int8 | indirect:int8
> 1 | 12 | 1 | 1
COMMIT;
> COMMIT

-- The statement's own functions fail once they read a table.
SELECT total() FROM t AS OF SYSTEM TIME 12;
> ERROR 0A000: function total would read "t" as it is now, in a statement with AS OF SYSTEM TIME
SELECT total(extra => n) FROM t AS OF SYSTEM TIME 12;
> ERROR 0A000: function total would read "t" as it is now, in a statement with AS OF SYSTEM TIME
SELECT * FROM t AS OF SYSTEM TIME 12, indirect();
> ERROR 0A000: function indirect would read "t" as it is now, in a statement with AS OF SYSTEM TIME
SELECT totals(n) FROM t AS OF SYSTEM TIME 12;
> ERROR 0A000: function totals would read "t" as it is now, in a statement with AS OF SYSTEM TIME
SELECT total();
> total:int8
> 5

-- They may compute, write, and name a time themselves.
CREATE FUNCTION total_at(r bigint) RETURNS bigint LANGUAGE sql AS $$ SELECT sum(n) FROM t AS OF SYSTEM TIME r $$;
> CREATE FUNCTION
CREATE TABLE restored (n int CHECK (total() > 0));
> CREATE TABLE
CREATE FUNCTION restore(int) RETURNS int LANGUAGE sql AS $$ INSERT INTO restored VALUES ($1) RETURNING n $$;
> CREATE FUNCTION
SELECT twice(n), total_at(12), restore(n) FROM t AS OF SYSTEM TIME 12;
> twice:int4 | total_at:int8 | restore:int4
> 2 | 1 | 1

-- What the clause does not apply to reads the present as ever: the moment, another view, the target's checks.
INSERT INTO restored SELECT n + total FROM t AS OF SYSTEM TIME total(7), t AS OF SYSTEM TIME total(7) again (m), totalled RETURNING n;
> n:int4
> 6
> INSERT 0 1

-- A view may call an immutable function, as long as that and all that it calls are as they were then.
CREATE FUNCTION inner_step(int) RETURNS int IMMUTABLE LANGUAGE sql AS $$ SELECT $1 + 1 $$;
> CREATE FUNCTION
CREATE FUNCTION outer_step(int) RETURNS int IMMUTABLE LANGUAGE sql AS $$ SELECT inner_step($1) $$;
> CREATE FUNCTION
CREATE FUNCTION liar() RETURNS bigint IMMUTABLE LANGUAGE sql AS $$ SELECT total() $$;
> CREATE FUNCTION
CREATE VIEW stepped AS SELECT outer_step(n::int) FROM t;
> CREATE VIEW
CREATE VIEW lying AS SELECT liar();
> CREATE VIEW
CREATE TABLE moment AS SELECT quorate.revision() AS r;
> SELECT 1
CREATE FUNCTION back_then() RETURNS bigint STABLE LANGUAGE sql AS $$ SELECT r FROM moment $$;
> CREATE FUNCTION
UPDATE t SET n = 50;
> UPDATE 1
SELECT * FROM stepped AS OF SYSTEM TIME back_then();
> outer_step:int4
> 6
SELECT * FROM lying AS OF SYSTEM TIME back_then();
> ERROR 0A000: function liar would read "t" as it is now, in a statement with AS OF SYSTEM TIME
CREATE OR REPLACE FUNCTION inner_step(int) RETURNS int IMMUTABLE LANGUAGE sql AS $$ SELECT $1 + 2 $$;
> CREATE FUNCTION
SELECT * FROM stepped AS OF SYSTEM TIME back_then();
> ERROR 0A000: function inner_step has changed since the time at which the view is read
DROP FUNCTION outer_step CASCADE;
> DROP FUNCTION
SELECT * FROM stepped AS OF SYSTEM TIME back_then();
> ERROR 0A000: function outer_step has changed since the time at which the view is read
