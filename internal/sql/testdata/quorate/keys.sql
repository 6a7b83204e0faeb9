-- etcd's keys as a table.
INSERT INTO etcd.kv (key, value) VALUES ('/a/1', 'one'), ('/a/2', 'two'), ('/b', '') RETURNING *;
> key:text | value:text | key_bytes:bytea | value_bytes:bytea | create_revision:int8 | mod_revision:int8 | version:int8 | lease:int8
> /a/1 | one | \x2f612f31 | \x6f6e65 | NULL | NULL | 1 | 0
> /a/2 | two | \x2f612f32 | \x74776f | NULL | NULL | 1 | 0
> /b |  | \x2f62 | \x | NULL | NULL | 1 | 0
> INSERT 0 3
INSERT INTO etcd.kv (key_bytes, value_bytes) VALUES ('\x2f61ff', '\x00') RETURNING key, value, key_bytes, value_bytes;
> key:text | value:text | key_bytes:bytea | value_bytes:bytea
> NULL | NULL | \x2f61ff | \x00
> INSERT 0 1
SELECT key, key_bytes, create_revision, mod_revision, version, lease FROM etcd.kv ORDER BY key;
> key:text | key_bytes:bytea | create_revision:int8 | mod_revision:int8 | version:int8 | lease:int8
> /a/1 | \x2f612f31 | 2 | 2 | 1 | 0
> /a/2 | \x2f612f32 | 2 | 2 | 1 | 0
> /b | \x2f62 | 2 | 2 | 1 | 0
> NULL | \x2f61ff | 3 | 3 | 1 | 0
SELECT key_bytes FROM etcd.kv ORDER BY key DESC;
> key_bytes:bytea
> \x2f61ff
> \x2f62
> \x2f612f32
> \x2f612f31
SELECT key FROM etcd.kv ORDER BY key_bytes DESC LIMIT 2;
> key:text
> /b
> NULL
SELECT key FROM etcd.kv WHERE key LIKE '/a%' ORDER BY key;
> key:text
> /a/1
> /a/2
SELECT key FROM etcd.kv WHERE key > '/a/1' AND key <= '/b' ORDER BY key DESC;
> key:text
> /b
> /a/2
SELECT key FROM etcd.kv WHERE key IN ('/b', '/a/1', 'none') ORDER BY key;
> key:text
> /a/1
> /b
SELECT count(*) FROM etcd.kv WHERE key IS NULL;
> count:int8
> 1
EXPLAIN (COSTS OFF) SELECT value FROM etcd.kv WHERE key LIKE '/a/%';
> QUERY PLAN:text
> Index Scan using kv_key on kv
>   Index Cond: (key ~~ '/a/%')
>   Filter: (key ~~ '/a/%')
> EXPLAIN

-- A transaction sees its own keys, whose revisions only its commit will tell.
BEGIN;
> BEGIN
UPDATE etcd.kv SET value = upper(value) WHERE key LIKE '/a/%' RETURNING old.value, new.value, new.value_bytes;
> value:text | value:text | value_bytes:bytea
> one | ONE | \x4f4e45
> two | TWO | \x54574f
> UPDATE 2
SAVEPOINT s;
> SAVEPOINT
DELETE FROM etcd.kv WHERE key = '/a/1';
> DELETE 1
UPDATE etcd.kv SET key = '/c' WHERE key = '/b';
> UPDATE 1
SELECT key, value, create_revision, mod_revision, version FROM etcd.kv WHERE key IS NOT NULL ORDER BY key;
> key:text | value:text | create_revision:int8 | mod_revision:int8 | version:int8
> /a/2 | TWO | 2 | NULL | 2
> /c |  | NULL | NULL | 1
ROLLBACK TO s;
> ROLLBACK
CREATE TABLE orders (id int PRIMARY KEY);
> CREATE TABLE
INSERT INTO orders VALUES (1);
> INSERT 0 1
COMMIT;
> COMMIT
SELECT key, value, mod_revision, quorate.revision() FROM etcd.kv WHERE key LIKE '/a/%' ORDER BY key;
> key:text | value:text | mod_revision:int8 | revision:int8
> /a/1 | ONE | 4 | 4
> /a/2 | TWO | 4 | 4

INSERT INTO etcd.kv (key, value) VALUES ('/a/1', 'x') ON CONFLICT (key) DO UPDATE SET value = kv.value || excluded.value RETURNING value, version;
> value:text | version:int8
> ONEx | 3
> INSERT 0 1
INSERT INTO etcd.kv (key, value) VALUES ('/a/1', 'x') ON CONFLICT DO NOTHING;
> INSERT 0 0
INSERT INTO etcd.kv (key, value) VALUES ('/b', 'x') ON CONFLICT (key_bytes) DO UPDATE SET value_bytes = excluded.value_bytes RETURNING value;
> value:text
> x
> INSERT 0 1
MERGE INTO etcd.kv USING (VALUES ('/a/2'), ('/d')) v(k) ON key = k
WHEN MATCHED THEN DELETE WHEN NOT MATCHED THEN INSERT (key, value) VALUES (k, 'new');
> MERGE 2
UPDATE etcd.kv SET value = 'text now' WHERE key IS NULL RETURNING value_bytes;
> value_bytes:bytea
> \x74657874206e6f77
> UPDATE 1

SELECT revision, event_type, key, value, prev_value FROM etcd.history WHERE revision > 3 ORDER BY revision, key;
> revision:int8 | event_type:text | key:text | value:text | prev_value:text
> 4 | PUT | /a/1 | ONE | one
> 4 | PUT | /a/2 | TWO | two
> 5 | PUT | /a/1 | ONEx | ONE
> 6 | PUT | /b | x |
> 7 | DELETE | /a/2 | NULL | TWO
> 7 | PUT | /d | new | NULL
> 8 | PUT | NULL | text now | NULL
SELECT revision, value FROM etcd.history WHERE key = '/a/1' ORDER BY revision DESC;
> revision:int8 | value:text
> 5 | ONEx
> 4 | ONE
> 2 | one
SELECT revision FROM etcd.history ORDER BY revision DESC LIMIT 1;
> revision:int8
> 8
SELECT key, value FROM etcd.kv AS OF SYSTEM TIME 2 ORDER BY key DESC;
> key:text | value:text
> /b |
> /a/2 | two
> /a/1 | one

-- What cannot be stored is refused.
INSERT INTO etcd.kv (key, value) VALUES ('/a/1', 'x');
> ERROR 23505: duplicate key value violates unique constraint "kv_key"
UPDATE etcd.kv SET key = '/b' WHERE key = '/a/1';
> ERROR 23505: duplicate key value violates unique constraint "kv_key"
INSERT INTO etcd.kv (key, value) VALUES ('', 'x');
> ERROR 23514: a key cannot be empty
INSERT INTO etcd.kv (key, value) VALUES (repeat('k', 32769), 'x');
> ERROR 54000: the key has 32769 bytes, and the limit is 32768
INSERT INTO etcd.kv (key) VALUES ('k');
> ERROR 23502: null value in column "value" of relation "kv" violates not-null constraint
UPDATE etcd.kv SET value = NULL WHERE key = '/b';
> ERROR 23502: null value in column "value" of relation "kv" violates not-null constraint
INSERT INTO etcd.kv (key, key_bytes, value) VALUES ('k', 'other', '');
> ERROR 23514: key and key_bytes are both given, and differ
INSERT INTO etcd.kv (key, value, version) VALUES ('k', '', 7);
> ERROR 428C9: column "version" of etcd.kv is set by the store
INSERT INTO etcd.kv (key, value, lease) VALUES ('k', '', 7);
> ERROR 23503: lease 7 does not exist
INSERT INTO etcd.kv (key, value) VALUES ('k', repeat('x', 2000000));
> ERROR 54000: the key and its value take 2000001 bytes, and --max-request-bytes is 1572864
DELETE FROM etcd.history;
> ERROR 42501: permission denied for table history
TRUNCATE etcd.kv;
> ERROR 42501: permission denied: system objects cannot be changed
DROP TABLE etcd.kv;
> ERROR 42501: permission denied: system objects cannot be changed
CREATE INDEX ON etcd.kv (value);
> ERROR 42501: permission denied: system objects cannot be changed
CREATE TABLE etcd.mine (a int);
> ERROR 42501: permission denied to create "etcd.mine"
CREATE TABLE child (k text REFERENCES etcd.kv (key));
> ERROR 42501: permission denied: system objects cannot be changed
BEGIN READ ONLY;
> BEGIN
DELETE FROM etcd.kv;
> ERROR 25006: cannot execute DELETE in a read-only transaction
ROLLBACK;
> ROLLBACK

-- A fence fails unless its key is there.
SELECT quorate.fence('/a/1', 2);
> fence:void
>
SELECT quorate.fence('/a/1', 3);
> ERROR 55000: the fence is down: there is no key "/a/1" with create_revision 3
SELECT quorate.fence('gone', 2);
> ERROR 55000: the fence is down: there is no key "gone" with create_revision 2
SELECT quorate.fence('/a/1', NULL);
> ERROR 22004: a fence needs a key and its create_revision, and neither may be null

-- Tools do not find these schemas, and so leave them alone.
SELECT count(*) FROM pg_namespace WHERE nspname IN ('etcd', 'quorate');
> count:int8
> 0
CREATE VIEW config AS SELECT key, value FROM etcd.kv WHERE key LIKE '/d%';
> CREATE VIEW
UPDATE config SET value = 'through a view' RETURNING *;
> key:text | value:text
> /d | through a view
> UPDATE 1
SELECT * FROM etcd.leases;
> id:int8 | granted_ttl:int8 | keys:int8 | ttl:int8
SELECT name, is_leader, is_learner, reachable, applied_index > 0 AS applied FROM quorate.members;
> name:text | is_leader:bool | is_learner:bool | reachable:bool | applied:bool
> host-0 | t | f | t | t
