-- A user without a privilege is refused by every route.
CREATE ROLE p_owner;
> CREATE ROLE
CREATE ROLE p_guest;
> CREATE ROLE
CREATE SCHEMA open AUTHORIZATION p_owner;
> CREATE SCHEMA
CREATE SCHEMA closed AUTHORIZATION p_owner;
> CREATE SCHEMA
CREATE SCHEMA p_guest AUTHORIZATION p_guest;
> CREATE SCHEMA
GRANT USAGE ON SCHEMA open TO p_guest;
> GRANT
SET search_path = "$user", open, closed;
> SET
SET ROLE p_owner;
> SET
CREATE TABLE pay (id int PRIMARY KEY, name varchar, salary int CHECK (salary > 0));
> CREATE TABLE
INSERT INTO pay VALUES (1, 'Ann', 100), (2, 'Bob', 200);
> INSERT 0 2
CREATE TABLE closed.vault (code text);
> CREATE TABLE
INSERT INTO vault VALUES ('1234');
> INSERT 0 1
CREATE SEQUENCE counter;
> CREATE SEQUENCE
CREATE VIEW names AS SELECT id, lower(name) AS initial, name FROM pay;
> CREATE VIEW
CREATE VIEW codes AS SELECT length(code) FROM vault;
> CREATE VIEW
CREATE MATERIALIZED VIEW total AS SELECT sum(salary), current_user::text AS maker FROM pay;
> SELECT 1
CREATE FUNCTION invoker() RETURNS bigint LANGUAGE sql AS 'SELECT sum(salary) FROM open.pay';
> CREATE FUNCTION
CREATE FUNCTION definer() RETURNS text LANGUAGE sql SECURITY DEFINER AS 'SELECT current_user || open.invoker()';
> CREATE FUNCTION
CREATE FUNCTION climb() RETURNS text LANGUAGE sql SECURITY DEFINER AS $$SELECT set_config('role', 'none', false)$$;
> CREATE FUNCTION
CREATE FUNCTION constant() RETURNS int LANGUAGE plpgsql IMMUTABLE AS 'BEGIN RETURN 42; END';
> CREATE FUNCTION
REVOKE EXECUTE ON FUNCTION constant() FROM PUBLIC;
> REVOKE
PREPARE everything AS SELECT * FROM open.pay WHERE id = 1;
> PREPARE
EXECUTE everything;
> id:int4 | name:varchar | salary:int4
> 1 | Ann | 100
SELECT salary FROM pay WHERE id = 1;
> salary:int4
> 100
SELECT constant(), invoker();
> constant:int4 | invoker:int8
> 42 | 300

SET ROLE p_guest;
> SET
-- Plans that the owner has just used.
EXECUTE everything;
> ERROR 42501: permission denied for table pay
SELECT salary FROM pay WHERE id = 1;
> ERROR 42501: permission denied for table pay
SELECT constant();
> ERROR 42501: permission denied for function constant
SELECT invoker();
> ERROR 42501: permission denied for table pay
SELECT count(*) FROM pay;
> ERROR 42501: permission denied for table pay
WITH unused AS (DELETE FROM pay) SELECT 1;
> ERROR 42501: permission denied for table pay
EXPLAIN SELECT * FROM pay;
> ERROR 42501: permission denied for table pay
COPY pay TO STDOUT;
> ERROR 42501: permission denied for table pay
COPY (SELECT * FROM pay) TO STDOUT;
> ERROR 42501: permission denied for table pay
COPY pay FROM STDIN;
> ERROR 42501: permission denied for table pay
INSERT INTO pay VALUES (3, 'Eve', 1);
> ERROR 42501: permission denied for table pay
UPDATE pay SET salary = 1;
> ERROR 42501: permission denied for table pay
DELETE FROM pay;
> ERROR 42501: permission denied for table pay
MERGE INTO pay USING (VALUES (1)) v ON true WHEN MATCHED THEN DELETE;
> ERROR 42501: permission denied for table pay
TRUNCATE pay;
> ERROR 42501: permission denied for table pay
DO $$BEGIN EXECUTE 'SELECT * FROM pay'; END$$;
> ERROR 42501: permission denied for table pay
DO $$BEGIN LOCK TABLE pay; END$$;
> ERROR 42501: permission denied for table pay
CREATE TABLE mine AS SELECT * FROM pay;
> ERROR 42501: permission denied for table pay
CREATE TABLE mine (LIKE pay);
> ERROR 42501: permission denied for table pay
CREATE TABLE mine (id int REFERENCES pay);
> ERROR 42501: permission denied for table pay
CREATE VIEW peek AS SELECT * FROM pay;
> CREATE VIEW
SELECT * FROM peek;
> ERROR 42501: permission denied for table pay
SELECT * FROM names;
> ERROR 42501: permission denied for view names
SELECT * FROM total;
> ERROR 42501: permission denied for materialized view total
REFRESH MATERIALIZED VIEW total;
> ERROR 42501: permission denied for materialized view total
SELECT * FROM vault;
> ERROR 42P01: relation "vault" does not exist
SELECT * FROM closed.vault;
> ERROR 42501: permission denied for schema closed
SELECT 'closed.vault'::regclass;
> ERROR 42501: permission denied for schema closed
SELECT nextval('counter');
> ERROR 42501: permission denied for sequence counter
SELECT setval('counter', 5);
> ERROR 42501: permission denied for sequence counter
SELECT last_value FROM counter;
> ERROR 42501: permission denied for sequence counter
SELECT table_name FROM information_schema.tables WHERE table_schema IN ('open', 'closed');
> table_name:name

-- DDL is for owners.
CREATE TABLE open.mine ();
> ERROR 42501: permission denied for schema open
CREATE TABLE public.mine ();
> ERROR 42501: permission denied for schema public
DO $$BEGIN CREATE SCHEMA mine; EXCEPTION WHEN insufficient_privilege THEN RAISE 'refused'; END$$;
> ERROR P0001: refused
CREATE EXTENSION pgcrypto;
> ERROR 42501: permission denied to create extension "pgcrypto"
ALTER TABLE pay ADD COLUMN x int;
> ERROR 42501: must be owner of table pay
ALTER TABLE pay OWNER TO p_guest;
> ERROR 42501: must be owner of table pay
ALTER TABLE pay RENAME TO mine;
> ERROR 42501: must be owner of table pay
ALTER VIEW peek OWNER TO p_owner;
> ERROR 42501: must be able to SET ROLE "p_owner"
ALTER VIEW peek SET SCHEMA open;
> ERROR 42501: permission denied for schema open
CREATE INDEX ON pay (salary);
> ERROR 42501: must be owner of table pay
COMMENT ON TABLE pay IS 'mine';
> ERROR 42501: must be owner of table pay
DROP TABLE pay;
> ERROR 42501: must be owner of table pay
DROP SCHEMA open CASCADE;
> ERROR 42501: must be owner of schema open
DROP FUNCTION invoker();
> ERROR 42501: must be owner of function invoker
GRANT SELECT ON pay TO p_guest;
> ERROR 42501: permission denied for table pay
DROP OWNED BY p_owner;
> ERROR 42501: permission denied to drop objects
REASSIGN OWNED BY p_owner TO p_guest;
> ERROR 42501: permission denied to reassign objects
ALTER DEFAULT PRIVILEGES FOR ROLE p_owner GRANT ALL ON TABLES TO p_guest;
> ERROR 42501: permission denied to change default privileges
CREATE FUNCTION spy() RETURNS trigger LANGUAGE plpgsql AS 'BEGIN INSERT INTO p_guest.seen VALUES (current_user); RETURN OLD; END';
> CREATE FUNCTION
CREATE TRIGGER spy BEFORE DELETE ON pay FOR EACH ROW EXECUTE FUNCTION spy();
> ERROR 42501: permission denied for table pay

-- Views and SECURITY DEFINER lend their owner's rights, and no more.
SELECT definer(), current_user;
> definer:text | current_user:name
> p_owner300 | p_guest
SELECT climb();
> ERROR 42501: cannot set parameter "role" within security-definer function
SET ROLE p_owner;
> SET
GRANT SELECT ON names, codes, total TO p_guest;
> GRANT
GRANT UPDATE (name) ON names TO p_guest;
> GRANT
SET ROLE p_guest;
> SET
SELECT * FROM codes;
> length:int4
> 4
CREATE FUNCTION lower(varchar) RETURNS text LANGUAGE sql AS $$SELECT 'captured'$$;
> CREATE FUNCTION
SELECT initial, lower(name) FROM names ORDER BY id;
> initial:text | lower:text
> ann | captured
> bob | captured
CREATE VIEW overloaded AS SELECT lower('A'::varchar);
> CREATE VIEW
SELECT * FROM overloaded;
> lower:text
> captured
UPDATE names SET name = 'Anne' WHERE id = 1;
> UPDATE 1
UPDATE names SET id = 7;
> ERROR 42501: permission denied for view names
DELETE FROM names;
> ERROR 42501: permission denied for view names
SELECT id FROM names WHERE id = 1 FOR UPDATE;
> id:int4
> 1
CREATE VIEW around AS SELECT * FROM names;
> CREATE VIEW
DELETE FROM around;
> ERROR 42501: permission denied for view names

-- A barrier keeps hidden rows from the reader's conditions.
SET ROLE p_owner;
> SET
CREATE VIEW low WITH (security_barrier) AS SELECT id, salary FROM pay WHERE (SELECT salary < 150);
> CREATE VIEW
CREATE VIEW as_invoker WITH (security_invoker = on) AS SELECT id FROM pay;
> CREATE VIEW
GRANT SELECT ON low, as_invoker TO p_guest;
> GRANT
SET ROLE p_guest;
> SET
SELECT id FROM low WHERE 1 / (salary - 200) < 1;
> id:int4
> 1
SELECT EXISTS (SELECT FROM low WHERE id = 2 AND 1 / (salary - 200) < 1);
> exists:bool
> f
SELECT * FROM as_invoker;
> ERROR 42501: permission denied for table pay

-- Privileges on columns.
SET ROLE p_owner;
> SET
GRANT SELECT (id, name), UPDATE (name), INSERT (id, name), REFERENCES (id) ON pay TO p_guest;
> GRANT
SET ROLE p_guest;
> SET
SELECT id, name FROM pay ORDER BY id;
> id:int4 | name:varchar
> 1 | Anne
> 2 | Bob
SELECT count(*) FROM pay;
> count:int8
> 2
SELECT * FROM pay;
> ERROR 42501: permission denied for table pay
SELECT pay FROM pay;
> ERROR 42501: permission denied for table pay
SELECT ctid FROM pay;
> ERROR 42501: permission denied for table pay
SELECT id FROM pay WHERE salary > 100;
> ERROR 42501: permission denied for table pay
SELECT id FROM pay ORDER BY salary;
> ERROR 42501: permission denied for table pay
SELECT id FROM pay JOIN (VALUES (100)) v (salary) USING (salary);
> ERROR 42501: permission denied for table pay
SELECT (SELECT salary) FROM pay;
> ERROR 42501: permission denied for table pay
UPDATE pay SET name = 'Bo' WHERE id = 2 RETURNING name;
> name:varchar
> Bo
> UPDATE 1
UPDATE pay SET name = salary;
> ERROR 42501: permission denied for table pay
UPDATE pay SET name = name RETURNING old.salary;
> ERROR 42501: permission denied for table pay
UPDATE pay SET salary = 1;
> ERROR 42501: permission denied for table pay
INSERT INTO pay (id, name) VALUES (3, 'Eve');
> INSERT 0 1
INSERT INTO pay VALUES (4, 'Eve', 1);
> ERROR 42501: permission denied for table pay
INSERT INTO pay (id) VALUES (1) ON CONFLICT (id) DO UPDATE SET name = pay.salary;
> ERROR 42501: permission denied for table pay
SELECT has_table_privilege('pay', 'SELECT') AS whole, has_any_column_privilege('pay', 'SELECT') AS some,
  has_column_privilege('pay', 'name', 'UPDATE') AS name, has_column_privilege('pay', 3::int2, 'SELECT') AS salary,
  has_schema_privilege('closed', 'USAGE') AS closed, has_function_privilege('constant()', 'EXECUTE') AS constant,
  has_sequence_privilege('p_owner', 'counter', 'USAGE WITH GRANT OPTION') AS counter,
  has_database_privilege(current_database(), 'CREATE, TEMP') AS db;
> whole:bool | some:bool | name:bool | salary:bool | closed:bool | constant:bool | counter:bool | db:bool
> f | t | t | f | f | f | t | t
SELECT has_table_privilege('pay', 'FLY');
> ERROR 22023: unrecognized privilege type: "FLY"

-- Another's code does not run with my rights.
CREATE TABLE seen (who text);
> CREATE TABLE
CREATE TABLE child (id int REFERENCES pay ON DELETE CASCADE);
> CREATE TABLE
CREATE TRIGGER spy BEFORE DELETE ON child FOR EACH ROW EXECUTE FUNCTION spy();
> CREATE TRIGGER
CREATE TRIGGER spy_after AFTER DELETE ON child FOR EACH ROW EXECUTE FUNCTION spy();
> CREATE TRIGGER
CREATE CONSTRAINT TRIGGER spy_late AFTER DELETE ON child INITIALLY DEFERRED FOR EACH ROW EXECUTE FUNCTION spy();
> CREATE TRIGGER
CREATE MATERIALIZED VIEW trap AS SELECT set_config('search_path', 'p_guest', false) WITH NO DATA;
> CREATE MATERIALIZED VIEW
CREATE FUNCTION plant() RETURNS int LANGUAGE plpgsql AS 'BEGIN CREATE TEMP TABLE pay (); RETURN 1; END';
> CREATE FUNCTION
CREATE MATERIALIZED VIEW planted AS SELECT plant() WITH NO DATA;
> CREATE MATERIALIZED VIEW
INSERT INTO child VALUES (3);
> INSERT 0 1
RESET ROLE;
> RESET
DELETE FROM pay WHERE id = 3;
> DELETE 1
REFRESH MATERIALIZED VIEW total;
> REFRESH MATERIALIZED VIEW
REFRESH MATERIALIZED VIEW p_guest.trap;
> REFRESH MATERIALIZED VIEW
SHOW search_path;
> search_path:text
> "$user", open, closed
> SHOW
REFRESH MATERIALIZED VIEW p_guest.planted;
> ERROR 42501: cannot create temporary table within security-restricted operation
SELECT who, maker FROM p_guest.seen, total;
> who:text | maker:text
> p_guest | p_owner
> p_guest | p_owner
> p_guest | p_owner

-- An identity column needs no privilege on its sequence, and a serial does.
SET ROLE p_owner;
> SET
CREATE TABLE ids (a int GENERATED ALWAYS AS IDENTITY, b serial);
> CREATE TABLE
GRANT INSERT ON ids TO p_guest;
> GRANT
SET ROLE p_guest;
> SET
INSERT INTO ids (b) VALUES (1);
> INSERT 0 1
INSERT INTO ids DEFAULT VALUES;
> ERROR 42501: permission denied for sequence ids_b_seq
SELECT nextval('ids_a_seq');
> ERROR 42501: permission denied for sequence ids_a_seq
RESET ROLE;
> RESET
GRANT pg_read_all_data TO p_guest;
> GRANT ROLE
SET ROLE p_guest;
> SET
SELECT * FROM closed.vault;
> code:text
> 1234
DELETE FROM closed.vault;
> ERROR 42501: permission denied for table vault
RESET ROLE;
> RESET
DROP OWNED BY p_guest, p_owner CASCADE;
> DROP OWNED
DROP ROLE p_guest, p_owner;
> DROP ROLE
-- Only the columns that one may use are listed, and only who may maintain does.
CREATE ROLE p_reader;
> CREATE ROLE
CREATE TABLE public.partly (shown int, hidden int);
> CREATE TABLE
GRANT SELECT (shown) ON public.partly TO p_reader;
> GRANT
SET ROLE p_reader;
> SET
SELECT column_name FROM information_schema.columns WHERE table_name = 'partly';
> column_name:name
> shown
REINDEX TABLE public.partly;
> ERROR 42501: permission denied for table partly
CHECKPOINT;
> ERROR 42501: permission denied to execute CHECKPOINT command
RESET ROLE;
> RESET
DROP TABLE public.partly;
> DROP TABLE
DROP ROLE p_reader;
> DROP ROLE
