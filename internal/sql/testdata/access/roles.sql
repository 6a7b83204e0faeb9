-- Roles belong to the cluster, so each script has its own names and drops them.
CREATE ROLE r_staff;
> CREATE ROLE
CREATE USER r_ann PASSWORD 'secret' CONNECTION LIMIT 3 VALID UNTIL '2100-01-01' IN ROLE r_staff;
> CREATE ROLE
CREATE USER r_boss CREATEROLE CREATEDB NOINHERIT;
> CREATE ROLE
SELECT rolname, rolsuper, rolinherit, rolcreaterole, rolcreatedb, rolcanlogin, rolconnlimit, rolpassword, rolvaliduntil
FROM pg_roles WHERE rolname LIKE 'r\_%' ORDER BY 1;
> rolname:name | rolsuper:bool | rolinherit:bool | rolcreaterole:bool | rolcreatedb:bool | rolcanlogin:bool | rolconnlimit:int4 | rolpassword:text | rolvaliduntil:timestamptz
> r_ann | f | t | f | f | t | 3 | ******** | 2100-01-01 00:00:00+00
> r_boss | f | f | t | t | t | -1 | ******** | NULL
> r_staff | f | t | f | f | f | -1 | ******** | NULL
SELECT left(rolpassword, 19) FROM pg_authid WHERE rolname = 'r_ann';
> left:text
> SCRAM-SHA-256$4096:
CREATE ROLE r_ann;
> ERROR 42710: role "r_ann" already exists
CREATE ROLE pg_mine;
> ERROR 42939: role name "pg_mine" is reserved
CREATE ROLE r_x LOGIN NOLOGIN;
> ERROR 42601: conflicting or redundant options
CREATE ROLE r_x FLYING;
> ERROR 42601: unrecognized role option "flying"
DROP ROLE r_nobody;
> ERROR 42704: role "r_nobody" does not exist
DROP ROLE IF EXISTS r_nobody;
> DROP ROLE
DROP ROLE postgres;
> ERROR 55006: current user cannot be dropped
GRANT r_ann TO r_staff;
> ERROR 0LP01: role "r_ann" is a member of role "r_staff"

-- They are transactional.
BEGIN;
> BEGIN
CREATE ROLE r_brief;
> CREATE ROLE
SAVEPOINT s;
> SAVEPOINT
ALTER ROLE r_brief RENAME TO r_short;
> ALTER ROLE
SET ROLE r_short;
> SET
SELECT current_user, session_user;
> current_user:name | session_user:name
> r_short | postgres
ROLLBACK TO s;
> ROLLBACK
SELECT current_user, 'r_brief'::regrole::text, to_regrole('r_short') IS NULL AS gone;
> current_user:name | text:text | gone:bool
> postgres | r_brief | t
ROLLBACK;
> ROLLBACK
SELECT count(*) FROM pg_roles WHERE rolname = 'r_brief';
> count:int8
> 0

-- SET ROLE goes by the session's user.
SET SESSION AUTHORIZATION r_ann;
> SET
SHOW is_superuser;
> is_superuser:text
> off
> SHOW
SET ROLE r_boss;
> ERROR 42501: permission denied to set role "r_boss"
SELECT set_config('role', 'postgres', false);
> ERROR 42501: permission denied to set role "postgres"
SET ROLE r_nobody;
> ERROR 22023: role "r_nobody" does not exist
SET ROLE r_staff;
> SET
RESET ALL;
> RESET
SELECT current_user, session_user, current_setting('role');
> current_user:name | session_user:name | current_setting:text
> r_staff | r_ann | r_staff
RESET ROLE;
> RESET
BEGIN;
> BEGIN
SET LOCAL ROLE r_staff;
> SET
SET TRANSACTION ISOLATION LEVEL SERIALIZABLE;
> SET
COMMIT;
> COMMIT
SELECT current_user;
> current_user:name
> r_ann

-- An ordinary user changes only its own password and settings.
CREATE ROLE r_x;
> ERROR 42501: permission denied to create role
CREATE DATABASE r_x;
> ERROR 42501: permission denied to create database
ALTER ROLE r_ann SUPERUSER;
> ERROR 42501: permission denied to alter role
ALTER ROLE r_ann CONNECTION LIMIT -1;
> ERROR 42501: permission denied to alter role
ALTER ROLE r_boss PASSWORD 'mine';
> ERROR 42501: permission denied to alter role
ALTER ROLE postgres PASSWORD 'mine';
> ERROR 42501: permission denied to alter role
ALTER ROLE r_boss SET work_mem = '1MB';
> ERROR 42501: permission denied to alter role
GRANT r_boss TO r_ann;
> ERROR 42501: permission denied to grant role "r_boss"
GRANT pg_read_all_data TO r_ann;
> ERROR 42501: permission denied to grant role "pg_read_all_data"
DROP ROLE r_boss;
> ERROR 42501: permission denied to drop role
ALTER ROLE r_ann PASSWORD 'other';
> ALTER ROLE
ALTER ROLE CURRENT_USER SET search_path = a, "B";
> ALTER ROLE
ALTER ROLE r_ann SET timezone = 'UTC';
> ALTER ROLE
SELECT rolconfig FROM pg_roles WHERE rolname = current_user;
> rolconfig:_text
> {"search_path=a, \"B\"",TimeZone=UTC}
ALTER ROLE r_ann RESET ALL;
> ALTER ROLE
SELECT rolpassword FROM pg_authid;
> ERROR 42501: permission denied for table pg_authid
SELECT passwd FROM pg_user WHERE usename = 'r_ann';
> passwd:text
> ********

-- CREATEROLE reaches only the roles that it administers.
SET SESSION AUTHORIZATION r_boss;
> SET
CREATE ROLE r_x SUPERUSER;
> ERROR 42501: permission denied to create role
CREATE ROLE r_x REPLICATION;
> ERROR 42501: permission denied to create role
CREATE ROLE r_x IN ROLE r_staff;
> ERROR 42501: permission denied to grant role "r_staff"
CREATE ROLE r_team CREATEDB;
> CREATE ROLE
ALTER ROLE r_ann PASSWORD 'mine';
> ERROR 42501: permission denied to alter role
DROP ROLE r_ann;
> ERROR 42501: permission denied to drop role
SET ROLE r_team;
> ERROR 42501: permission denied to set role "r_team"
GRANT r_team TO r_ann WITH ADMIN OPTION, INHERIT FALSE;
> GRANT ROLE
SET SESSION AUTHORIZATION r_ann;
> SET
SELECT pg_has_role('r_team', 'MEMBER') AS member, pg_has_role('r_team', 'USAGE') AS usage, pg_has_role('r_team', 'SET') AS "set";
> member:bool | usage:bool | set:bool
> t | f | t
GRANT r_team TO r_staff;
> GRANT ROLE
RESET SESSION AUTHORIZATION;
> RESET
SELECT roleid::regrole::text, member::regrole::text, grantor::regrole::text, admin_option, inherit_option, set_option
FROM pg_auth_members WHERE roleid::regrole::text LIKE 'r\_%' ORDER BY 1, 2;
> roleid:text | member:text | grantor:text | admin_option:bool | inherit_option:bool | set_option:bool
> r_staff | r_ann | postgres | f | t | t
> r_team | r_ann | r_boss | t | f | t
> r_team | r_boss | postgres | t | f | f
> r_team | r_staff | r_ann | f | t | t
DROP ROLE r_boss;
> ERROR 2BP01: role "r_boss" cannot be dropped because some objects depend on it
REVOKE ADMIN OPTION FOR r_team FROM r_ann GRANTED BY r_boss;
> ERROR 2BP01: dependent privileges exist
REVOKE r_team FROM r_ann GRANTED BY r_boss CASCADE;
> REVOKE ROLE
SELECT pg_has_role('r_staff', 'r_team', 'MEMBER');
> pg_has_role:bool
> f

-- A role cannot go while anything refers to it.
CREATE TABLE t (id serial);
> CREATE TABLE
ALTER TABLE t OWNER TO r_ann;
> ALTER TABLE
GRANT SELECT ON t TO r_staff;
> GRANT
ALTER SEQUENCE t_id_seq OWNER TO r_boss;
> ERROR 0A000: cannot change owner of sequence "t_id_seq"
DROP ROLE r_ann;
> ERROR 2BP01: role "r_ann" cannot be dropped because some objects depend on it
DROP ROLE r_staff;
> ERROR 2BP01: role "r_staff" cannot be dropped because some objects depend on it
REASSIGN OWNED BY r_ann TO r_team;
> REASSIGN OWNED
SELECT relname, relowner::regrole::text, relacl FROM pg_class WHERE relname IN ('t', 't_id_seq') ORDER BY 1;
> relname:name | relowner:text | relacl:_aclitem
> t | r_team | {r_team=arwdDxtm/r_team,r_staff=r/r_team}
> t_id_seq | r_team | NULL
DROP OWNED BY r_staff;
> DROP OWNED
SELECT relacl FROM pg_class WHERE relname = 't';
> relacl:_aclitem
> {r_team=arwdDxtm/r_team}
DROP OWNED BY r_team;
> DROP OWNED
SELECT to_regclass('t');
> to_regclass:regclass
> NULL
COMMENT ON ROLE r_team IS 'a team';
> COMMENT
SELECT shobj_description('r_team'::regrole, 'pg_authid');
> shobj_description:text
> a team
DROP ROLE r_ann, r_staff, r_team, r_boss;
> DROP ROLE
