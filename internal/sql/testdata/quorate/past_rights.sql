-- A dropped table keeps the privileges that it had as it was dropped, committed or not.
CREATE ROLE reader;
> CREATE ROLE
CREATE TABLE kept AS SELECT 1 AS n;
> SELECT 1
CREATE TABLE revoked AS SELECT 1 AS n;
> SELECT 1
CREATE TABLE by_column AS SELECT 1 AS n;
> SELECT 1
CREATE TABLE given_away AS SELECT 1 AS n;
> SELECT 1
CREATE TABLE undone AS SELECT 1 AS n;
> SELECT 1
GRANT SELECT ON kept, revoked, undone TO reader;
> GRANT
GRANT SELECT (n) ON by_column TO reader;
> GRANT
ALTER TABLE given_away OWNER TO reader;
> ALTER TABLE
SELECT quorate.revision();
> revision:int8
> 10
BEGIN;
> BEGIN
REVOKE SELECT ON revoked FROM reader;
> REVOKE
REVOKE SELECT (n) ON by_column FROM reader;
> REVOKE
ALTER TABLE given_away OWNER TO postgres;
> ALTER TABLE
SAVEPOINT s;
> SAVEPOINT
REVOKE SELECT ON undone FROM reader;
> REVOKE
DROP TABLE undone;
> DROP TABLE
ROLLBACK TO s;
> ROLLBACK
DROP TABLE kept, revoked, by_column, given_away, undone;
> DROP TABLE
COMMIT;
> COMMIT
SET ROLE reader;
> SET
SELECT * FROM kept AS OF SYSTEM TIME 10, undone AS OF SYSTEM TIME 10;
> n:int4 | n:int4
> 1 | 1
SELECT n FROM revoked AS OF SYSTEM TIME 10;
> ERROR 42501: permission denied for table revoked
SELECT n FROM by_column AS OF SYSTEM TIME 10;
> ERROR 42501: permission denied for table by_column
SELECT n FROM given_away AS OF SYSTEM TIME 10;
> ERROR 42501: permission denied for table given_away
SELECT operation FROM quorate.changes('revoked', 1);
> ERROR 42501: permission denied for table revoked
BEGIN AS OF SYSTEM TIME 10;
> BEGIN
SELECT n FROM revoked;
> ERROR 42501: permission denied for table revoked
ROLLBACK;
> ROLLBACK
RESET ROLE;
> RESET
