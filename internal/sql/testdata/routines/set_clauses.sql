-- A SET clause lasts for the call. A SET in the body outlasts it, and a SET LOCAL of the same name does not.
SET app.a = 'a0';
> SET
SET app.b = 'b0';
> SET
CREATE FUNCTION both_settings() RETURNS text LANGUAGE sql AS $$ SELECT current_setting('app.a') || ' ' || current_setting('app.b') $$;
> CREATE FUNCTION
CREATE FUNCTION under_clause(command text) RETURNS text SET app.a = 'clause' LANGUAGE plpgsql AS $$ BEGIN EXECUTE command; RETURN both_settings(); END $$;
> CREATE FUNCTION
SELECT under_clause('SELECT 1'), both_settings();
> under_clause:text | both_settings:text
> clause b0 | a0 b0
BEGIN;
> BEGIN
SELECT under_clause('SET LOCAL app.a = local; SET LOCAL app.b = local'), both_settings();
> under_clause:text | both_settings:text
> local local | a0 local
COMMIT;
> COMMIT
SELECT both_settings();
> both_settings:text
> a0 b0
BEGIN;
> BEGIN
SELECT under_clause('SET app.a = plain'), both_settings();
> under_clause:text | both_settings:text
> plain b0 | plain b0
ROLLBACK;
> ROLLBACK
SELECT both_settings();
> both_settings:text
> a0 b0
SELECT under_clause('SET app.a = clause'), both_settings();
> under_clause:text | both_settings:text
> clause b0 | clause b0
SELECT both_settings();
> both_settings:text
> clause b0
BEGIN;
> BEGIN
SELECT under_clause('SET app.a = plain; SET LOCAL app.a = local'), both_settings();
> under_clause:text | both_settings:text
> local b0 | local b0
COMMIT;
> COMMIT
SELECT both_settings();
> both_settings:text
> plain b0
SELECT under_clause('SET app.b = plain'), both_settings();
> under_clause:text | both_settings:text
> clause plain | plain plain
SELECT both_settings();
> both_settings:text
> plain plain
SET app.a = 'a0';
> SET
SELECT under_clause('DO $$ BEGIN SET app.a = undone; RAISE ''x''; EXCEPTION WHEN others THEN NULL; END $$'), both_settings();
> under_clause:text | both_settings:text
> clause plain | a0 plain
SELECT under_clause('SELECT under_clause(''SET LOCAL app.a = deep'')'), both_settings();
> under_clause:text | both_settings:text
> clause plain | a0 plain
SELECT under_clause('SELECT under_clause(''SET app.a = deep'')'), both_settings();
> under_clause:text | both_settings:text
> deep plain | deep plain
SELECT under_clause('RESET app.a'), both_settings();
> under_clause:text | both_settings:text
>  plain |  plain
SET app.a = 'a0';
> SET
SELECT under_clause('RESET ALL'), both_settings();
> under_clause:text | both_settings:text
>   |
BEGIN;
> BEGIN
SET LOCAL app.a = 'outer';
> SET
SELECT under_clause('SET app.b = b1'), both_settings();
> under_clause:text | both_settings:text
> clause b1 | outer b1
COMMIT;
> COMMIT
SELECT both_settings();
> both_settings:text
>  b1
SELECT under_clause('SELECT 1 / 0');
> ERROR 22012: division by zero
SELECT both_settings();
> both_settings:text
>  b1
-- Settings that change what values and names mean.
CREATE SCHEMA other;
> CREATE SCHEMA
CREATE TABLE other.t AS SELECT 'other' AS name;
> SELECT 1
CREATE TABLE t AS SELECT 'public' AS name;
> SELECT 1
CREATE FUNCTION follows() RETURNS text LANGUAGE plpgsql AS $$ BEGIN RETURN (SELECT name FROM t); END $$;
> CREATE FUNCTION
CREATE FUNCTION fixed() RETURNS text SET search_path = other, public LANGUAGE sql AS $$ SELECT follows() $$;
> CREATE FUNCTION
SELECT follows(), fixed(), follows();
> follows:text | fixed:text | follows:text
> public | other | public
SET TimeZone = 'UTC';
> SET
CREATE FUNCTION in_tokyo(t timestamptz) RETURNS text SET TimeZone = 'Asia/Tokyo' IMMUTABLE LANGUAGE sql AS $$ SELECT t::text $$;
> CREATE FUNCTION
SELECT in_tokyo(t), t::text FROM (VALUES (timestamptz '2020-01-01 00:00+00')) v (t);
> in_tokyo:text | t:text
> 2020-01-01 09:00:00+09 | 2020-01-01 00:00:00+00
CREATE FUNCTION many() RETURNS SETOF text SET app.a = 'set' LANGUAGE sql AS $$ SELECT current_setting('app.a') FROM generate_series(1, 2) $$;
> CREATE FUNCTION
SELECT many(), current_setting('app.a');
> many:text | current_setting:text
> set |
> set |
SET app.a = 'then';
> SET
CREATE FUNCTION captured() RETURNS text SET app.a FROM CURRENT LANGUAGE sql AS $$ SELECT current_setting('app.a') $$;
> CREATE FUNCTION
SET app.a = 'now';
> SET
SELECT captured();
> captured:text
> then
ALTER FUNCTION captured() SET app.a = 'altered';
> ALTER FUNCTION
SELECT captured();
> captured:text
> altered
ALTER FUNCTION captured() RESET ALL;
> ALTER FUNCTION
SELECT captured();
> captured:text
> now
CREATE FUNCTION bad() RETURNS int SET work_mem = 'much' LANGUAGE sql AS 'SELECT 1';
> ERROR 22023: invalid value for parameter "work_mem": "much"
CREATE FUNCTION bad() RETURNS int SET no_such_setting = 1 LANGUAGE sql AS 'SELECT 1';
> ERROR 42704: unrecognized configuration parameter "no_such_setting"
-- Roles.
CREATE FUNCTION who() RETURNS text LANGUAGE sql AS $$ SELECT current_user || ' ' || (session_user = 'pg_monitor') $$;
> CREATE FUNCTION
CREATE FUNCTION as_role() RETURNS text SET role = pg_monitor LANGUAGE sql AS 'SELECT who()';
> CREATE FUNCTION
SELECT as_role(), current_user = session_user;
> as_role:text | ?column?:bool
> pg_monitor false | t
CREATE FUNCTION as_owner(command text) RETURNS text SECURITY DEFINER LANGUAGE plpgsql AS $$ BEGIN EXECUTE command; RETURN who(); END $$;
> CREATE FUNCTION
ALTER FUNCTION as_owner OWNER TO pg_monitor;
> ALTER FUNCTION
SELECT as_owner('SELECT 1'), current_user = session_user;
> as_owner:text | ?column?:bool
> pg_monitor false | t
SELECT as_owner('SET ROLE NONE');
> ERROR 42501: cannot set parameter "role" within security-definer function
SELECT as_owner('RESET ROLE');
> ERROR 42501: cannot set parameter "role" within security-definer function
SELECT as_owner('SET SESSION AUTHORIZATION DEFAULT');
> ERROR 42501: cannot set parameter "session_authorization" within security-definer function
SELECT as_owner('SELECT set_config(''role'', ''none'', true)');
> ERROR 42501: cannot set parameter "role" within security-definer function
SELECT as_owner('SELECT as_role()');
> ERROR 42501: cannot set parameter "role" within security-definer function
SELECT as_owner('RESET ALL');
> as_owner:text
> pg_monitor false
SELECT as_owner('SELECT * FROM t');
> ERROR 42501: permission denied for table t
SELECT as_owner('SET session_replication_role = replica');
> ERROR 42501: permission denied to set parameter "session_replication_role"
PREPARE reads AS SELECT * FROM t;
> PREPARE
SELECT as_owner('EXECUTE reads');
> ERROR 42501: permission denied for table t
-- A cursor's privileges are checked when it is opened.
CREATE FUNCTION lend() RETURNS refcursor SECURITY DEFINER LANGUAGE plpgsql AS $$ DECLARE c refcursor := 'lent'; BEGIN OPEN c FOR SELECT name, who() FROM t; RETURN c; END $$;
> CREATE FUNCTION
BEGIN;
> BEGIN
SET LOCAL ROLE pg_monitor;
> SET
SELECT lend();
> lend:refcursor
> lent
FETCH lent;
> name:text | who:text
> public | pg_monitor false
> FETCH 1
COMMIT;
> COMMIT
CREATE FUNCTION becomes() RETURNS text LANGUAGE plpgsql AS $$ BEGIN SET LOCAL ROLE pg_monitor; RETURN who(); END $$;
> CREATE FUNCTION
SELECT becomes(), current_user;
> becomes:text | current_user:name
> pg_monitor false | pg_monitor
SELECT current_user = session_user;
> ?column?:bool
> t
