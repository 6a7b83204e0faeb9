-- The first release ran this script, and format1-partitions.zip is its data directory afterwards.
CREATE TABLE kinds (kind text PRIMARY KEY);
INSERT INTO kinds VALUES ('a'), ('b');
CREATE TABLE events (
  year int, kind text REFERENCES kinds ON UPDATE CASCADE, n int NOT NULL CONSTRAINT positive CHECK (n > 0),
  id int GENERATED ALWAYS AS IDENTITY, PRIMARY KEY (year, kind, n)
) PARTITION BY RANGE (year);
CREATE INDEX by_n ON events (n);
CREATE TABLE rest PARTITION OF events DEFAULT;
CREATE TABLE recent PARTITION OF events FOR VALUES FROM (2020) TO (2030);
CREATE TABLE old (gone int, id int, n int, kind text, year int) PARTITION BY LIST (kind);
ALTER TABLE old DROP gone;
CREATE TABLE old_a PARTITION OF old FOR VALUES IN ('a');
CREATE TABLE old_other PARTITION OF old DEFAULT;
ALTER TABLE events ATTACH PARTITION old FOR VALUES FROM (2000) TO (2020);
INSERT INTO events (year, kind, n) VALUES (2001, 'a', 1), (2002, 'b', 2), (2021, 'a', 3), (2040, 'b', 4);

CREATE TABLE hashed (k int) PARTITION BY HASH (k);
CREATE TABLE even PARTITION OF hashed FOR VALUES WITH (MODULUS 2, REMAINDER 0);
CREATE TABLE odd PARTITION OF hashed FOR VALUES WITH (MODULUS 2, REMAINDER 1);
INSERT INTO hashed SELECT generate_series(1, 10);

CREATE TABLE written AS SELECT quorate.revision() AS revision;
