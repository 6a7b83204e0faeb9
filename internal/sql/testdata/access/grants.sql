CREATE ROLE g_a;
> CREATE ROLE
CREATE ROLE g_b;
> CREATE ROLE
CREATE ROLE "g c";
> CREATE ROLE
CREATE TABLE t (id int, note text);
> CREATE TABLE
CREATE VIEW acl AS SELECT relacl, (SELECT attacl FROM pg_attribute WHERE attrelid = c.oid AND attname = 'note') FROM pg_class c WHERE relname = 't';
> CREATE VIEW
GRANT SELECT, UPDATE ON t TO g_a WITH GRANT OPTION;
> GRANT
GRANT INSERT (note), SELECT (note) ON t TO "g c", PUBLIC;
> GRANT
GRANT SELECT ON t TO PUBLIC WITH GRANT OPTION;
> ERROR 0LP01: grant options can only be granted to roles
GRANT EXECUTE ON t TO g_a;
> ERROR 0LP01: invalid privilege type EXECUTE for relation
GRANT FLY ON t TO g_a;
> ERROR 42601: unrecognized privilege type "fly"
GRANT SELECT (missing) ON t TO g_a;
> ERROR 42703: column "missing" of relation "t" does not exist
GRANT SELECT ON t TO g_nobody;
> ERROR 42704: role "g_nobody" does not exist

-- A grant lasts as long as its grantor's option.
SET ROLE g_a;
> SET
GRANT SELECT, DELETE ON t TO g_b WITH GRANT OPTION;
> GRANT
GRANT UPDATE (note) ON t TO g_b;
> GRANT
SET ROLE g_b;
> SET
GRANT ALL ON t TO "g c";
> GRANT
REVOKE SELECT ON t FROM g_a;
> REVOKE
RESET ROLE;
> RESET
TABLE acl;
> relacl:_aclitem | attacl:_aclitem
> {postgres=arwdDxtm/postgres,g_a=r*w*/postgres,g_b=r*/g_a,"\"g c\"=r/g_b"} | {"\"g c\"=ar/postgres",=ar/postgres,g_b=w/g_a}
SELECT grantor::regrole::text, grantee::regrole::text, privilege_type, is_grantable FROM acl, aclexplode(attacl) ORDER BY 1, 2, 3;
> grantor:text | grantee:text | privilege_type:text | is_grantable:bool
> g_a | g_b | UPDATE | f
> postgres | "g c" | INSERT | f
> postgres | "g c" | SELECT | f
> postgres | - | INSERT | f
> postgres | - | SELECT | f
SELECT grantor::text, grantee::text, privilege_type::text, is_grantable::text FROM information_schema.role_table_grants
WHERE table_name = 't' AND grantee <> 'postgres' ORDER BY 1, 2, 3;
> grantor:text | grantee:text | privilege_type:text | is_grantable:text
> g_a | g_b | SELECT | YES
> g_b | g c | SELECT | NO
> postgres | g_a | SELECT | YES
> postgres | g_a | UPDATE | YES
REVOKE SELECT ON t FROM g_a;
> ERROR 2BP01: dependent privileges exist
REVOKE GRANT OPTION FOR SELECT ON t FROM g_a CASCADE;
> REVOKE
REVOKE INSERT ON t FROM PUBLIC;
> REVOKE
TABLE acl;
> relacl:_aclitem | attacl:_aclitem
> {postgres=arwdDxtm/postgres,g_a=rw*/postgres} | {"\"g c\"=ar/postgres",=r/postgres,g_b=w/g_a}
ALTER TABLE t OWNER TO g_a;
> ALTER TABLE
TABLE acl;
> relacl:_aclitem | attacl:_aclitem
> {g_a=arw*dDxtm/g_a} | {"\"g c\"=ar/g_a",=r/g_a,g_b=w/g_a}

-- An owner can give up its privileges, and take them back.
SET ROLE g_a;
> SET
REVOKE ALL ON t FROM g_a;
> REVOKE
INSERT INTO t VALUES (1);
> ERROR 42501: permission denied for table t
GRANT INSERT ON t TO g_a;
> GRANT
INSERT INTO t VALUES (1);
> INSERT 0 1
RESET ROLE;
> RESET

-- Default privileges.
CREATE SCHEMA s;
> CREATE SCHEMA
ALTER DEFAULT PRIVILEGES GRANT SELECT ON TABLES TO g_b;
> ALTER DEFAULT PRIVILEGES
ALTER DEFAULT PRIVILEGES IN SCHEMA s GRANT INSERT ON TABLES TO g_a, g_b;
> ALTER DEFAULT PRIVILEGES
ALTER DEFAULT PRIVILEGES IN SCHEMA s GRANT USAGE ON SEQUENCES TO g_a;
> ALTER DEFAULT PRIVILEGES
ALTER DEFAULT PRIVILEGES REVOKE EXECUTE ON FUNCTIONS FROM PUBLIC;
> ALTER DEFAULT PRIVILEGES
SELECT defaclnamespace::regnamespace::text, defaclobjtype, defaclacl FROM pg_default_acl ORDER BY 1, 2;
> defaclnamespace:text | defaclobjtype:char | defaclacl:_aclitem
> - | f | {postgres=X/postgres}
> - | r | {postgres=arwdDxtm/postgres,g_b=r/postgres}
> s | S | {g_a=U/postgres}
> s | r | {g_a=a/postgres,g_b=a/postgres}
CREATE TABLE s.u (id serial);
> CREATE TABLE
CREATE FUNCTION s.f() RETURNS int LANGUAGE sql AS 'SELECT 1';
> CREATE FUNCTION
SELECT relname, relacl FROM pg_class WHERE relnamespace = 's'::regnamespace ORDER BY 1;
> relname:name | relacl:_aclitem
> u | {postgres=arwdDxtm/postgres,g_a=a/postgres,g_b=ar/postgres}
> u_id_seq | {postgres=rwU/postgres,g_a=U/postgres}
SELECT proacl FROM pg_proc WHERE pronamespace = 's'::regnamespace;
> proacl:_aclitem
> {postgres=X/postgres}
ALTER DEFAULT PRIVILEGES GRANT EXECUTE ON FUNCTIONS TO PUBLIC;
> ALTER DEFAULT PRIVILEGES
REVOKE ALL ON ALL TABLES IN SCHEMA s FROM g_a;
> REVOKE
SELECT relacl FROM pg_class WHERE relname = 'u';
> relacl:_aclitem
> {postgres=arwdDxtm/postgres,g_b=ar/postgres}

-- Types, and the database.
CREATE TYPE mood AS ENUM ('glad');
> CREATE TYPE
REVOKE USAGE ON TYPE mood FROM PUBLIC;
> REVOKE
SET ROLE g_b;
> SET
CREATE TEMP TABLE moods (m mood);
> ERROR 42501: permission denied for type mood
CREATE TEMP TABLE scratch (a int);
> CREATE TABLE
DROP TABLE scratch;
> DROP TABLE
RESET ROLE;
> RESET
DO $$BEGIN EXECUTE format('ALTER DATABASE %I OWNER TO g_b', current_database()); END$$;
> DO
SET ROLE g_b;
> SET
CREATE TABLE public.by_database_owner ();
> CREATE TABLE
CREATE SCHEMA by_database_owner;
> CREATE SCHEMA
RESET ROLE;
> RESET
REASSIGN OWNED BY g_b TO postgres;
> REASSIGN OWNED
DROP OWNED BY g_a, g_b, "g c";
> DROP OWNED
SELECT count(*) FROM pg_default_acl;
> count:int8
> 0
DROP ROLE g_a, g_b, "g c";
> DROP ROLE
