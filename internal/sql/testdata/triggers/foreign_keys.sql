CREATE FUNCTION say() RETURNS trigger LANGUAGE plpgsql AS $$
BEGIN
  RAISE INFO '% % % % on % at depth %: % -> %', tg_name, tg_when, tg_level, tg_op, tg_table_name, pg_trigger_depth(), OLD, NEW;
  RETURN coalesce(NEW, OLD);
END $$;
> CREATE FUNCTION
CREATE FUNCTION old_rows() RETURNS trigger LANGUAGE plpgsql AS $$
BEGIN RAISE INFO '% old: %', tg_name, (SELECT array_agg(o::text ORDER BY o::text) FROM o); RETURN NULL; END $$;
> CREATE FUNCTION
CREATE FUNCTION new_rows() RETURNS trigger LANGUAGE plpgsql AS $$
BEGIN RAISE INFO '% new: %', tg_name, (SELECT array_agg(n::text ORDER BY n::text) FROM n); RETURN NULL; END $$;
> CREATE FUNCTION

-- An action is a statement on the child, with all its triggers. Its AFTER events join the parent's queue.
CREATE TABLE cart (id int PRIMARY KEY);
> CREATE TABLE
CREATE TABLE item (n int PRIMARY KEY, cart int REFERENCES cart ON DELETE CASCADE ON UPDATE CASCADE, note text);
> CREATE TABLE
CREATE TABLE memo (cart int REFERENCES cart ON DELETE SET NULL ON UPDATE SET NULL);
> CREATE TABLE
INSERT INTO cart VALUES (1), (2), (3), (4), (5);
> INSERT 0 5
INSERT INTO item VALUES (1, 1), (2, 1), (3, 2), (4, 3);
> INSERT 0 4
INSERT INTO memo VALUES (1), (2), (3);
> INSERT 0 3
CREATE TRIGGER "A" AFTER UPDATE OR DELETE ON cart FOR EACH ROW EXECUTE FUNCTION say();
> CREATE TRIGGER
CREATE TRIGGER z AFTER UPDATE OR DELETE ON cart FOR EACH ROW EXECUTE FUNCTION say();
> CREATE TRIGGER
CREATE TRIGGER zs AFTER UPDATE OR DELETE ON cart EXECUTE FUNCTION say();
> CREATE TRIGGER
CREATE TRIGGER bs BEFORE UPDATE OR DELETE ON item EXECUTE FUNCTION say();
> CREATE TRIGGER
CREATE TRIGGER br BEFORE UPDATE OR DELETE ON item FOR EACH ROW EXECUTE FUNCTION say();
> CREATE TRIGGER
CREATE TRIGGER ar AFTER UPDATE OR DELETE ON item FOR EACH ROW EXECUTE FUNCTION say();
> CREATE TRIGGER
CREATE TRIGGER gone AFTER DELETE ON item REFERENCING OLD TABLE o EXECUTE FUNCTION old_rows();
> CREATE TRIGGER
CREATE TRIGGER of_note AFTER UPDATE OF note ON item FOR EACH ROW EXECUTE FUNCTION say();
> CREATE TRIGGER
CREATE TRIGGER of_cart AFTER UPDATE OF cart ON item EXECUTE FUNCTION say();
> CREATE TRIGGER
CREATE TRIGGER nested AFTER UPDATE ON memo FOR EACH ROW WHEN (pg_trigger_depth() = 1) EXECUTE FUNCTION say();
> CREATE TRIGGER
CREATE TRIGGER emptied AFTER UPDATE ON memo REFERENCING NEW TABLE n EXECUTE FUNCTION new_rows();
> CREATE TRIGGER
UPDATE item SET note = 'x' WHERE n = 4;
> INFO: bs BEFORE STATEMENT UPDATE on item at depth 1: <NULL> -> <NULL>
> INFO: br BEFORE ROW UPDATE on item at depth 1: (4,3,) -> (4,3,x)
> INFO: ar AFTER ROW UPDATE on item at depth 1: (4,3,) -> (4,3,x)
> INFO: of_note AFTER ROW UPDATE on item at depth 1: (4,3,) -> (4,3,x)
> UPDATE 1
DELETE FROM cart WHERE id < 3;
> INFO: A AFTER ROW DELETE on cart at depth 1: (1) -> <NULL>
> INFO: bs BEFORE STATEMENT DELETE on item at depth 2: <NULL> -> <NULL>
> INFO: br BEFORE ROW DELETE on item at depth 2: (1,1,) -> <NULL>
> INFO: br BEFORE ROW DELETE on item at depth 2: (2,1,) -> <NULL>
> INFO: z AFTER ROW DELETE on cart at depth 1: (1) -> <NULL>
> INFO: A AFTER ROW DELETE on cart at depth 1: (2) -> <NULL>
> INFO: br BEFORE ROW DELETE on item at depth 2: (3,2,) -> <NULL>
> INFO: z AFTER ROW DELETE on cart at depth 1: (2) -> <NULL>
> INFO: zs AFTER STATEMENT DELETE on cart at depth 1: <NULL> -> <NULL>
> INFO: ar AFTER ROW DELETE on item at depth 1: (1,1,) -> <NULL>
> INFO: ar AFTER ROW DELETE on item at depth 1: (2,1,) -> <NULL>
> INFO: nested AFTER ROW UPDATE on memo at depth 1: (1) -> ()
> INFO: ar AFTER ROW DELETE on item at depth 1: (3,2,) -> <NULL>
> INFO: gone old: {"(1,1,)","(2,1,)","(3,2,)"}
> INFO: nested AFTER ROW UPDATE on memo at depth 1: (2) -> ()
> INFO: emptied new: {(),()}
> DELETE 2
UPDATE cart SET id = 30 WHERE id = 3;
> INFO: A AFTER ROW UPDATE on cart at depth 1: (3) -> (30)
> INFO: bs BEFORE STATEMENT UPDATE on item at depth 2: <NULL> -> <NULL>
> INFO: br BEFORE ROW UPDATE on item at depth 2: (4,3,x) -> (4,30,x)
> INFO: z AFTER ROW UPDATE on cart at depth 1: (3) -> (30)
> INFO: zs AFTER STATEMENT UPDATE on cart at depth 1: <NULL> -> <NULL>
> INFO: ar AFTER ROW UPDATE on item at depth 1: (4,3,x) -> (4,30,x)
> INFO: of_cart AFTER STATEMENT UPDATE on item at depth 1: <NULL> -> <NULL>
> INFO: nested AFTER ROW UPDATE on memo at depth 1: (3) -> ()
> INFO: emptied new: {()}
> UPDATE 1
-- Statement triggers fire for a parent without children too, but not for a key that stays.
DELETE FROM cart WHERE id = 4;
> INFO: A AFTER ROW DELETE on cart at depth 1: (4) -> <NULL>
> INFO: bs BEFORE STATEMENT DELETE on item at depth 2: <NULL> -> <NULL>
> INFO: z AFTER ROW DELETE on cart at depth 1: (4) -> <NULL>
> INFO: zs AFTER STATEMENT DELETE on cart at depth 1: <NULL> -> <NULL>
> INFO: gone old: <NULL>
> INFO: emptied new: <NULL>
> DELETE 1
UPDATE cart SET id = id WHERE id = 5;
> INFO: A AFTER ROW UPDATE on cart at depth 1: (5) -> (5)
> INFO: z AFTER ROW UPDATE on cart at depth 1: (5) -> (5)
> INFO: zs AFTER STATEMENT UPDATE on cart at depth 1: <NULL> -> <NULL>
> UPDATE 1

-- In a table that refers to itself, a trigger that has seen its transition table fires again for the rest.
CREATE TABLE tree (id int PRIMARY KEY, up int REFERENCES tree ON DELETE CASCADE);
> CREATE TABLE
CREATE TRIGGER bs BEFORE DELETE ON tree EXECUTE FUNCTION say();
> CREATE TRIGGER
CREATE TRIGGER gone AFTER DELETE ON tree REFERENCING OLD TABLE o EXECUTE FUNCTION old_rows();
> CREATE TRIGGER
INSERT INTO tree VALUES (1, NULL), (2, 1), (3, 2), (4, 3);
> INSERT 0 4
DELETE FROM tree WHERE id = 1;
> INFO: bs BEFORE STATEMENT DELETE on tree at depth 1: <NULL> -> <NULL>
> INFO: gone old: {"(1,)","(2,1)","(3,2)","(4,3)"}
> DELETE 1
CREATE TRIGGER row_gone AFTER DELETE ON tree REFERENCING OLD TABLE o FOR EACH ROW EXECUTE FUNCTION old_rows();
> CREATE TRIGGER
INSERT INTO tree VALUES (1, NULL), (2, 1), (3, 2);
> INSERT 0 3
DELETE FROM tree WHERE id = 1;
> INFO: bs BEFORE STATEMENT DELETE on tree at depth 1: <NULL> -> <NULL>
> INFO: row_gone old: {"(1,)","(2,1)"}
> INFO: bs BEFORE STATEMENT DELETE on tree at depth 2: <NULL> -> <NULL>
> INFO: row_gone old: {"(1,)","(2,1)"}
> INFO: gone old: {"(1,)","(2,1)"}
> INFO: row_gone old: {"(3,2)"}
> INFO: gone old: {"(3,2)"}
> DELETE 1

-- Triggers fire in the order of their names, and those of a foreign key start with RI_.
CREATE TABLE p (id int PRIMARY KEY);
> CREATE TABLE
CREATE TABLE c (p int REFERENCES p);
> CREATE TABLE
CREATE FUNCTION adopt() RETURNS trigger LANGUAGE plpgsql AS $$ BEGIN INSERT INTO p VALUES (NEW.p); RETURN NULL; END $$;
> CREATE FUNCTION
CREATE TRIGGER "A_first" AFTER INSERT ON c FOR EACH ROW EXECUTE FUNCTION adopt();
> CREATE TRIGGER
INSERT INTO c VALUES (1), (2);
> INSERT 0 2
ALTER TRIGGER "A_first" ON c RENAME TO too_late;
> ALTER TRIGGER
INSERT INTO c VALUES (3);
> ERROR 23503: insert or update on table "c" violates foreign key constraint "c_p_fkey"
DROP TRIGGER too_late ON c;
> DROP TRIGGER
CREATE FUNCTION disown() RETURNS trigger LANGUAGE plpgsql AS $$ BEGIN DELETE FROM c WHERE p = OLD.id; RETURN NULL; END $$;
> CREATE FUNCTION
CREATE TRIGGER too_late AFTER DELETE ON p FOR EACH ROW EXECUTE FUNCTION disown();
> CREATE TRIGGER
DELETE FROM p;
> ERROR 23503: update or delete on table "p" violates foreign key constraint "c_p_fkey" on table "c"
ALTER TRIGGER too_late ON p RENAME TO "A_first";
> ALTER TRIGGER
DELETE FROM p;
> DELETE 2
-- A trigger of an earlier row comes before the check of a later one.
CREATE FUNCTION next_parent() RETURNS trigger LANGUAGE plpgsql AS $$ BEGIN INSERT INTO p VALUES (NEW.p + 1); RETURN NULL; END $$;
> CREATE FUNCTION
CREATE TRIGGER next_parent AFTER INSERT ON c FOR EACH ROW EXECUTE FUNCTION next_parent();
> CREATE TRIGGER
INSERT INTO p VALUES (1);
> INSERT 0 1
INSERT INTO c SELECT generate_series(1, 1500);
> INSERT 0 1500

-- Checks and actions go row by row, and key by key in the order in which the keys were made.
CREATE TABLE q (id int PRIMARY KEY);
> CREATE TABLE
CREATE TABLE two (kept int REFERENCES q, owner int REFERENCES q ON DELETE CASCADE);
> CREATE TABLE
INSERT INTO q VALUES (1), (2);
> INSERT 0 2
INSERT INTO two VALUES (1, 1);
> INSERT 0 1
DELETE FROM q;
> ERROR 23503: update or delete on table "q" violates foreign key constraint "two_kept_fkey" on table "two"
UPDATE two SET kept = 2;
> UPDATE 1
DELETE FROM q;
> DELETE 2
-- An action finds a child that a trigger has added for a later parent.
CREATE FUNCTION move_on() RETURNS trigger LANGUAGE plpgsql AS $$
BEGIN SET LOCAL session_replication_role = replica; INSERT INTO two VALUES (NULL, 2); RESET session_replication_role; RETURN NULL; END $$;
> CREATE FUNCTION
CREATE TRIGGER move_on AFTER DELETE ON q FOR EACH ROW WHEN (OLD.id = 1) EXECUTE FUNCTION move_on();
> CREATE TRIGGER
INSERT INTO q VALUES (1), (2);
> INSERT 0 2
DELETE FROM q;
> DELETE 2
TABLE two;
> kept:int4 | owner:int4
-- And one whose own key an earlier action has changed.
CREATE TABLE r (id int PRIMARY KEY);
> CREATE TABLE
CREATE TABLE pair (a int REFERENCES r ON UPDATE CASCADE, b int REFERENCES r ON UPDATE CASCADE, PRIMARY KEY (a, b));
> CREATE TABLE
INSERT INTO r VALUES (1), (2), (3);
> INSERT 0 3
INSERT INTO pair VALUES (1, 2), (2, 1), (3, 3), (1, 3);
> INSERT 0 4
UPDATE r SET id = id + 10;
> UPDATE 3
SELECT * FROM pair ORDER BY 1, 2;
> a:int4 | b:int4
> 11 | 12
> 11 | 13
> 12 | 11
> 13 | 13

-- A key that is equal but looks different has changed.
CREATE EXTENSION citext;
> CREATE EXTENSION
CREATE TABLE person (name citext PRIMARY KEY, n numeric UNIQUE);
> CREATE TABLE
CREATE TABLE follows (name citext REFERENCES person ON UPDATE CASCADE, n numeric REFERENCES person (n) ON UPDATE SET NULL);
> CREATE TABLE
CREATE TABLE waits (name citext REFERENCES person);
> CREATE TABLE
INSERT INTO person VALUES ('bob', 1.0);
> INSERT 0 1
INSERT INTO follows VALUES ('bob', 1);
> INSERT 0 1
INSERT INTO waits VALUES ('bob');
> INSERT 0 1
UPDATE person SET name = 'Bob', n = 1.00;
> UPDATE 1
SELECT name::text, n FROM follows;
> name:text | n:numeric
> Bob | NULL
CREATE TABLE insists (name citext REFERENCES person ON UPDATE RESTRICT);
> CREATE TABLE
INSERT INTO insists VALUES ('bob');
> INSERT 0 1
UPDATE person SET name = 'BOB';
> ERROR 23001: update or delete on table "person" violates RESTRICT setting of foreign key constraint "insists_name_fkey" on table "insists"

-- Children are found though the only index on their key is inverted.
CREATE EXTENSION btree_gin;
> CREATE EXTENSION
CREATE TABLE tagged (r int REFERENCES r, tags text[]);
> CREATE TABLE
CREATE INDEX ON tagged USING gin (r, tags);
> CREATE INDEX
INSERT INTO r VALUES (1);
> INSERT 0 1
INSERT INTO tagged VALUES (1, '{a}');
> INSERT 0 1
DELETE FROM r WHERE id = 1;
> ERROR 23503: update or delete on table "r" violates foreign key constraint "tagged_r_fkey" on table "tagged"

-- SET DEFAULT takes the default of a domain, and is checked at once even if the key is deferred.
CREATE DOMAIN fallback AS int DEFAULT 100;
> CREATE DOMAIN
CREATE TABLE spare (r fallback REFERENCES r ON DELETE SET DEFAULT INITIALLY DEFERRED);
> CREATE TABLE
INSERT INTO r VALUES (100), (101);
> INSERT 0 2
INSERT INTO spare VALUES (101);
> INSERT 0 1
DELETE FROM r WHERE id = 101;
> DELETE 1
TABLE spare;
> r:int4
> 100
BEGIN;
> BEGIN
DELETE FROM r WHERE id = 100;
> ERROR 23503: update or delete on table "r" violates foreign key constraint "spare_r_fkey" on table "spare"
ROLLBACK;
> ROLLBACK

-- MATCH FULL is checked when the key is, and a deferred check keeps both its tables from TRUNCATE.
CREATE TABLE full_key (a int, b int, FOREIGN KEY (a, b) REFERENCES pair MATCH FULL INITIALLY DEFERRED);
> CREATE TABLE
BEGIN;
> BEGIN
INSERT INTO full_key VALUES (11, NULL);
> INSERT 0 1
UPDATE full_key SET b = 12;
> UPDATE 1
COMMIT;
> COMMIT
BEGIN;
> BEGIN
INSERT INTO full_key VALUES (11, NULL);
> INSERT 0 1
COMMIT;
> ERROR 23503: insert or update on table "full_key" violates foreign key constraint "full_key_a_b_fkey"
BEGIN;
> BEGIN
DELETE FROM pair;
> DELETE 4
TRUNCATE pair, full_key;
> ERROR 55006: cannot TRUNCATE "pair" because it has pending trigger events
ROLLBACK;
> ROLLBACK

-- A trigger on the child can keep it from the action.
CREATE TABLE stubborn (r int REFERENCES r ON DELETE CASCADE);
> CREATE TABLE
CREATE FUNCTION refuse() RETURNS trigger LANGUAGE plpgsql AS $$ BEGIN RETURN NULL; END $$;
> CREATE FUNCTION
CREATE TRIGGER stay BEFORE DELETE ON stubborn FOR EACH ROW EXECUTE FUNCTION refuse();
> CREATE TRIGGER
INSERT INTO r VALUES (7);
> INSERT 0 1
INSERT INTO stubborn VALUES (7);
> INSERT 0 1
DELETE FROM r WHERE id = 7;
> DELETE 1
TABLE stubborn;
> r:int4
> 7
TRUNCATE stubborn;
> TRUNCATE TABLE
