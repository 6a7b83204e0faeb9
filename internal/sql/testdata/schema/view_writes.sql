CREATE TABLE item (id int PRIMARY KEY, price int);
> CREATE TABLE

-- WITH CHECK OPTION tests a view's own condition, or also those of the views under it.
CREATE VIEW priced AS SELECT id, price FROM item WHERE price > 0;
> CREATE VIEW
CREATE VIEW cheap AS SELECT * FROM priced WHERE price < 10 WITH LOCAL CHECK OPTION;
> CREATE VIEW
CREATE VIEW even AS SELECT * FROM priced WHERE id IN (SELECT generate_series(0, 10, 2)) WITH CHECK OPTION;
> CREATE VIEW
INSERT INTO cheap VALUES (1, -1), (2, 5);
> INSERT 0 2
INSERT INTO cheap VALUES (3, 10);
> ERROR 44000: new row violates check option for view "cheap"
INSERT INTO cheap VALUES (3, NULL);
> ERROR 44000: new row violates check option for view "cheap"
INSERT INTO even VALUES (4, -1);
> ERROR 44000: new row violates check option for view "priced"
UPDATE even SET id = 3;
> ERROR 44000: new row violates check option for view "even"
UPDATE even SET id = 4 RETURNING old.id, new.id;
> id:int4 | id:int4
> 2 | 4
> UPDATE 1
INSERT INTO cheap VALUES (4, 1) ON CONFLICT (id) DO UPDATE SET price = 50;
> ERROR 44000: new row violates check option for view "cheap"
SELECT table_name::text, check_option::text FROM information_schema.views WHERE table_schema = 'public' ORDER BY 1;
> table_name:text | check_option:text
> cheap | LOCAL
> even | CASCADED
> priced | NONE

-- INSTEAD OF triggers.
CREATE VIEW total AS SELECT id % 2 AS parity, sum(price)::int AS price FROM item GROUP BY 1;
> CREATE VIEW
CREATE FUNCTION write_total() RETURNS trigger LANGUAGE plpgsql AS $$
BEGIN
  IF TG_OP = 'DELETE' THEN DELETE FROM item WHERE id % 2 = OLD.parity; RETURN OLD; END IF;
  IF NEW.price < 0 THEN RETURN NULL; END IF;
  INSERT INTO item SELECT max(id) / 2 * 2 + 2 + NEW.parity, NEW.price - coalesce(OLD.price, 0) FROM item;
  NEW.parity := NEW.parity + length(TG_WHEN);
  RETURN NEW;
END $$;
> CREATE FUNCTION
CREATE TRIGGER writes INSTEAD OF INSERT OR UPDATE OR DELETE ON total FOR EACH ROW EXECUTE FUNCTION write_total();
> CREATE TRIGGER
CREATE TRIGGER writes INSTEAD OF INSERT ON item FOR EACH ROW EXECUTE FUNCTION write_total();
> ERROR 42809: "item" is a table
INSERT INTO total VALUES (1, 7), (0, -7) RETURNING *;
> parity:int4 | price:int4
> 11 | 7
> INSERT 0 1
UPDATE total SET price = price * 2 WHERE parity = 0 RETURNING *;
> parity:int4 | price:int4
> 10 | 10
> UPDATE 1
DELETE FROM total WHERE parity = 1 RETURNING *;
> parity:int4 | price:int4
> 1 | 6
> DELETE 1
SELECT * FROM item ORDER BY id;
> id:int4 | price:int4
> 4 | 5
> 8 | 5
SELECT pg_get_triggerdef(oid) FROM pg_trigger WHERE tgname = 'writes';
> pg_get_triggerdef:text
> CREATE TRIGGER writes INSTEAD OF INSERT OR DELETE OR UPDATE ON public.total FOR EACH ROW EXECUTE FUNCTION write_total()
DROP TRIGGER writes ON total;
> DROP TRIGGER
DELETE FROM total;
> ERROR 55000: cannot delete from view "total"

-- Transition tables.
CREATE TABLE audit (n bigint, rise bigint);
> CREATE TABLE
CREATE FUNCTION audit() RETURNS trigger LANGUAGE plpgsql AS $$
BEGIN INSERT INTO audit SELECT count(*), sum(n.price - was.price) FROM now n JOIN was USING (id); RETURN NULL; END $$;
> CREATE FUNCTION
CREATE TRIGGER audit AFTER UPDATE ON item REFERENCING OLD TABLE AS was NEW TABLE now FOR EACH STATEMENT EXECUTE FUNCTION audit();
> CREATE TRIGGER
UPDATE item SET price = price + id;
> UPDATE 2
UPDATE item SET price = 0 WHERE false;
> UPDATE 0
SELECT * FROM audit ORDER BY n;
> n:int8 | rise:int8
> 0 | NULL
> 2 | 12
SELECT pg_get_triggerdef(oid) FROM pg_trigger WHERE tgname = 'audit';
> pg_get_triggerdef:text
> CREATE TRIGGER audit AFTER UPDATE ON public.item REFERENCING OLD TABLE AS was NEW TABLE AS now FOR EACH STATEMENT EXECUTE FUNCTION audit()
-- The default of a view comes before that of its table.
CREATE TABLE filled (a int DEFAULT 1, b int DEFAULT 2, c int DEFAULT 3);
> CREATE TABLE
CREATE VIEW filled_inner AS SELECT c, b, a FROM filled;
> CREATE VIEW
CREATE VIEW filled_outer AS SELECT a, b FROM filled_inner;
> CREATE VIEW
ALTER VIEW filled_inner ALTER a SET DEFAULT 10;
> ALTER VIEW
ALTER VIEW filled_inner ALTER c SET DEFAULT 30;
> ALTER VIEW
ALTER VIEW filled_outer ALTER a SET DEFAULT 100;
> ALTER VIEW
INSERT INTO filled_inner (b) VALUES (0);
> INSERT 0 1
INSERT INTO filled_outer VALUES (DEFAULT, DEFAULT);
> INSERT 0 1
UPDATE filled_outer SET a = DEFAULT WHERE b = 0;
> UPDATE 1
SELECT * FROM filled ORDER BY b;
> a:int4 | b:int4 | c:int4
> 100 | 0 | 30
> 100 | 2 | 30

-- A view may show a column twice, and compute others. RETURNING computes those from the new row.
CREATE TABLE parcel (id int PRIMARY KEY, weight int DEFAULT 7, doubled int GENERATED ALWAYS AS (weight * 2) STORED);
> CREATE TABLE
CREATE VIEW labelled AS SELECT id, weight, weight AS again, weight + 1 AS rounded, doubled FROM parcel WHERE weight < 100 WITH CHECK OPTION;
> CREATE VIEW
CREATE VIEW summed AS SELECT id, again, rounded * 10 + (SELECT count(*) FROM parcel p WHERE p.id < l.id) AS total FROM labelled l;
> CREATE VIEW
INSERT INTO labelled (id, again) VALUES (1, 5) RETURNING old.*, new.*;
> id:int4 | weight:int4 | again:int4 | rounded:int4 | doubled:int4 | id:int4 | weight:int4 | again:int4 | rounded:int4 | doubled:int4
> NULL | NULL | NULL | NULL | NULL | 1 | 5 | 5 | 6 | 10
> INSERT 0 1
INSERT INTO labelled (id, weight, again) VALUES (2, 1, 2);
> ERROR 42601: multiple assignments to same column "weight"
INSERT INTO labelled (id, weight, again) VALUES (2, DEFAULT, 2) RETURNING *;
> id:int4 | weight:int4 | again:int4 | rounded:int4 | doubled:int4
> 2 | 2 | 2 | 3 | 4
> INSERT 0 1
INSERT INTO labelled (id, again) VALUES (3, 3), (4, DEFAULT) RETURNING *;
> id:int4 | weight:int4 | again:int4 | rounded:int4 | doubled:int4
> 3 | 3 | 3 | 4 | 6
> 4 | 7 | 7 | 8 | 14
> INSERT 0 2
UPDATE summed SET again = again + 1 WHERE id = 3 RETURNING old.total, new.total, summed;
> total:int8 | total:int8 | summed:user-defined
> 42 | 52 | (3,4,52)
> UPDATE 1
INSERT INTO labelled (id, weight) VALUES (1, 50) ON CONFLICT (id) DO UPDATE SET weight = excluded.rounded WHERE labelled.rounded = 6 RETURNING *;
> id:int4 | weight:int4 | again:int4 | rounded:int4 | doubled:int4
> 1 | 51 | 51 | 52 | 102
> INSERT 0 1
DELETE FROM summed WHERE id = 2 RETURNING total, new.total;
> total:int8 | total:int8
> 31 | NULL
> DELETE 1
UPDATE labelled SET rounded = 1;
> ERROR 0A000: cannot update column "rounded" of view "labelled"
INSERT INTO labelled (id, weight) VALUES (1, 500);
> ERROR 23505: duplicate key value violates unique constraint "parcel_pkey"

-- An UPDATE takes only the view's own default, and an INSERT may not put one where no value can go.
UPDATE labelled SET weight = DEFAULT WHERE id = 1;
> ERROR 44000: new row violates check option for view "labelled"
ALTER VIEW labelled ALTER doubled SET DEFAULT 1;
> ALTER VIEW
INSERT INTO labelled (id) VALUES (9);
> ERROR 428C9: cannot insert a non-DEFAULT value into column "doubled"
ALTER VIEW labelled ALTER doubled DROP DEFAULT, ALTER rounded SET DEFAULT 1;
> ALTER VIEW
INSERT INTO labelled (id) VALUES (9);
> ERROR 0A000: cannot insert into column "rounded" of view "labelled"
CREATE VIEW counted AS SELECT DISTINCT weight FROM parcel WITH CHECK OPTION;
> ERROR 0A000: WITH CHECK OPTION is supported only on automatically updatable views

-- A view has no primary key for its other columns to depend on.
CREATE VIEW every_parcel AS TABLE parcel;
> CREATE VIEW
SELECT id, weight FROM every_parcel GROUP BY id;
> ERROR 42803: column "every_parcel.weight" must appear in the GROUP BY clause or be used in an aggregate function

-- MERGE passes over a view's trigger for an action that it does not take.
CREATE FUNCTION swallow() RETURNS trigger LANGUAGE plpgsql AS $$ BEGIN RETURN NULL; END $$;
> CREATE FUNCTION
CREATE TRIGGER swallow INSTEAD OF INSERT ON every_parcel FOR EACH ROW EXECUTE FUNCTION swallow();
> CREATE TRIGGER
MERGE INTO every_parcel p USING (VALUES (1)) AS s (id) ON p.id = s.id WHEN MATCHED THEN UPDATE SET weight = 8 RETURNING p.*;
> id:int4 | weight:int4 | doubled:int4
> 1 | 8 | 16
> MERGE 1
