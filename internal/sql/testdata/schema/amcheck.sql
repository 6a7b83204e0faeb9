-- Sound indexes pass their checks, whatever has been done to the rows.
CREATE EXTENSION amcheck;
> CREATE EXTENSION
CREATE TABLE t (id int PRIMARY KEY, word text, tags int[], n int UNIQUE DEFERRABLE);
> CREATE TABLE
CREATE INDEX by_word ON t (lower(word) DESC) INCLUDE (n) WHERE id > 2;
> CREATE INDEX
CREATE INDEX by_tags ON t USING gin (tags);
> CREATE INDEX
CREATE INDEX by_hash ON t USING hash (word);
> CREATE INDEX
INSERT INTO t SELECT g, 'W' || g % 7, ARRAY[g % 3, g % 5], nullif(g, 4) FROM generate_series(1, 50) g;
> INSERT 0 50
UPDATE t SET id = -id, tags = tags || 9 WHERE id % 4 = 0;
> UPDATE 12
UPDATE t SET word = lower(word), n = n + 100 WHERE id % 3 = 0;
> UPDATE 16
DELETE FROM t WHERE id % 5 = 0;
> DELETE 10
SELECT bt_index_check('t_pkey'), bt_index_check('by_word', true), bt_index_check(index => 't_n_key', heapallindexed => true, checkunique => true);
> bt_index_check:void | bt_index_check:void | bt_index_check:void
>  |  |
SELECT bt_index_parent_check('by_word', true, true), gin_index_check('by_tags');
> bt_index_parent_check:void | gin_index_check:void
>  |

-- Each function takes one kind of index.
SELECT bt_index_check('by_hash');
> ERROR 0A000: expected "btree" index as targets for verification
SELECT gin_index_check('by_word');
> ERROR 0A000: expected "gin" index as targets for verification
SELECT bt_index_check('t');
> ERROR 42809: "t" is not an index
CREATE TABLE parent (k int PRIMARY KEY) PARTITION BY LIST (k);
> CREATE TABLE
SELECT bt_index_check('parent_pkey');
> ERROR 0A000: expected "btree" index as targets for verification

-- Only a superuser may call them.
SET ROLE pg_monitor;
> SET
SELECT bt_index_check('by_word');
> ERROR 42501: permission denied for function bt_index_check
RESET ROLE;
> RESET
