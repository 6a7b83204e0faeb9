-- The first release ran this script, and format1-long-keys.zip is its data directory afterwards.
CREATE TABLE t (k text PRIMARY KEY, sorted text, hashed text, n int);
CREATE INDEX t_sorted ON t (sorted);
CREATE INDEX t_hashed ON t USING hash (hashed);
CREATE INDEX t_n ON t (n);
INSERT INTO t SELECT long, long, long, g FROM generate_series(1, 3) g, concat(repeat('x', 20000), g) long;
