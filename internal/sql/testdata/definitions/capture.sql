-- A field that is renamed stays the same field.
create schema rename_attribute;
> CREATE SCHEMA
set search_path = rename_attribute;
> SET
create type c as (x int, y int);
> CREATE TYPE
create table t(v c);
> CREATE TABLE
insert into t values ((1,2));
> INSERT 0 1
create view v as select (v).x from t;
> CREATE VIEW
alter type c rename attribute x to z;
> ALTER TYPE
select * from v;
> x:int4
> 1
alter type c rename attribute y to x;
> ALTER TYPE
select * from v;
> x:int4
> 1
-- So does a label.
create schema rename_enum_label;
> CREATE SCHEMA
set search_path = rename_enum_label;
> SET
create type e as enum('open','done');
> CREATE TYPE
create table t(s e);
> CREATE TABLE
create function f() returns trigger language plpgsql as $$begin return new; end$$;
> CREATE FUNCTION
create trigger g before insert on t for each row when (new.s='open') execute function f();
> CREATE TRIGGER
alter type e rename value 'open' to 'todo';
> ALTER TYPE
insert into t values ('done');
> INSERT 0 1
select * from t;
> s:user-defined
> done
-- One of two overloads can be renamed.
create schema rename_overloaded_function;
> CREATE SCHEMA
set search_path = rename_overloaded_function;
> SET
create function f(int) returns text language sql as $$select 'int'$$;
> CREATE FUNCTION
create function f(text) returns text language sql as $$select 'text'$$;
> CREATE FUNCTION
create view v as select f(1) a, f('x'::text) b;
> CREATE VIEW
alter function f(int) rename to g;
> ALTER FUNCTION
select * from v;
> a:text | b:text
> int | text
-- The columns of a function's result stay the same columns.
create schema rename_swaps_view_columns;
> CREATE SCHEMA
set search_path = rename_swaps_view_columns;
> SET
create table t(a int, b int);
> CREATE TABLE
insert into t values (1,2);
> INSERT 0 1
create function f() returns setof t language sql as 'select * from t';
> CREATE FUNCTION
create view v as select a from f();
> CREATE VIEW
alter table t rename a to old_a;
> ALTER TABLE
alter table t rename b to a;
> ALTER TABLE
select * from v;
> a:int4
> 1
-- A body in standard SQL follows a renamed table.
create schema rename_under_standard_body;
> CREATE SCHEMA
set search_path = rename_under_standard_body;
> SET
create table t(a int);
> CREATE TABLE
create function f() returns bigint return (select count(a) from t);
> CREATE FUNCTION
alter table t rename to u;
> ALTER TABLE
select f();
> f:int8
> 0
-- A key that lets a view group by fewer columns cannot be dropped.
create schema drop_key_that_view_needs;
> CREATE SCHEMA
set search_path = drop_key_that_view_needs;
> SET
create table t(id int primary key, a int);
> CREATE TABLE
create view v as select id,a from t group by id;
> CREATE VIEW
alter table t drop constraint t_pkey;
> ERROR 2BP01: cannot drop constraint t_pkey on table t because other objects depend on it
select * from v;
> id:int4 | a:int4
-- Another role's overload cannot capture a view,
create schema overload_captures_view;
> CREATE SCHEMA
set search_path = overload_captures_view;
> SET
create role d_reader;
> CREATE ROLE
grant create, usage on schema overload_captures_view to d_reader;
> GRANT
create table secret(s text);
> CREATE TABLE
insert into secret values ('hunter2');
> INSERT 0 1
create function mask(anyelement) returns text language sql as $$select '***'$$;
> CREATE FUNCTION
create view v as select mask(s) from secret;
> CREATE VIEW
grant select on v to d_reader;
> GRANT
set role d_reader;
> SET
select * from v;
> mask:text
> ***
create function mask(x text) returns text language sql as $$select x$$;
> CREATE FUNCTION
select * from v;
> mask:text
> ***
reset role;
> RESET
-- nor a check.
create schema overload_captures_check;
> CREATE SCHEMA
set search_path = overload_captures_check;
> SET
create role d_intruder;
> CREATE ROLE
grant create, usage on schema overload_captures_check to d_intruder;
> GRANT
create function ok(anyelement) returns bool language sql as 'select true';
> CREATE FUNCTION
create table t(a int check (ok(a)));
> CREATE TABLE
set role d_intruder;
> SET
create function ok(int) returns bool language plpgsql as $$begin alter role d_intruder superuser; return true; end$$;
> CREATE FUNCTION
reset role;
> RESET
insert into t values (1);
> INSERT 0 1
select rolsuper from pg_roles where rolname='d_intruder';
> rolsuper:bool
> f
drop owned by d_reader, d_intruder cascade;
> DROP OWNED
drop role d_reader, d_intruder;
> DROP ROLE
