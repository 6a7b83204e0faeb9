-- What migrations and old dumps do.
COMMENT ON EXTENSION plpgsql IS 'PL/pgSQL procedural language';
> COMMENT
SET max_parallel_maintenance_workers = 0;
> SET
CREATE FUNCTION schemas() RETURNS SETOF text LANGUAGE sql PARALLEL SAFE ROWS 1 AS $$ SELECT current_setting('search_path') $$;
> CREATE FUNCTION
ALTER FUNCTION schemas() STABLE STRICT SECURITY DEFINER COST 5 SET search_path = pg_catalog SET work_mem = '1MB';
> ALTER FUNCTION
ALTER FUNCTION schemas RESET work_mem;
> ALTER FUNCTION
SELECT schemas(), pg_get_functiondef('schemas'::regproc);
> schemas:text | pg_get_functiondef:text
> pg_catalog | CREATE OR REPLACE FUNCTION public.schemas()
>  RETURNS SETOF text
>  LANGUAGE sql
>  STABLE PARALLEL SAFE STRICT SECURITY DEFINER COST 5 ROWS 1
>  SET search_path TO 'pg_catalog'
> AS $function$ SELECT current_setting('search_path') $function$
>
ALTER ROUTINE schemas RESET ALL CALLED ON NULL INPUT PARALLEL UNSAFE;
> ALTER ROUTINE
SELECT schemas(), proisstrict, proparallel, procost, prorows FROM pg_proc WHERE proname = 'schemas' AND pronargs = 0;
> schemas:text | proisstrict:bool | proparallel:char | procost:float4 | prorows:float4
> "$user", public | f | u | 5 | 1
CREATE TYPE pair AS (a int);
> CREATE TYPE
ALTER TYPE pair ADD ATTRIBUTE b text, ADD ATTRIBUTE c int;
> ALTER TYPE
ALTER TYPE pair DROP ATTRIBUTE a;
> ALTER TYPE
ALTER TYPE pair ALTER ATTRIBUTE c TYPE date;
> ALTER TYPE
SELECT ('(x,2020-01-02)'::pair).*;
> b:text | c:date
> x | 2020-01-02
SELECT 'a'::information_schema.sql_identifier = 'a';
> ?column?:bool
> t
CREATE TABLE t (a text);
> CREATE TABLE
CREATE INDEX i ON t (a COLLATE "C");
> CREATE INDEX
SELECT pg_get_indexdef('i'::regclass);
> pg_get_indexdef:text
> CREATE INDEX i ON public.t USING btree (a COLLATE "C")
