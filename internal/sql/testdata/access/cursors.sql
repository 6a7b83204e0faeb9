-- Whoever opens a cursor must be allowed to call its functions. They run as whoever fetches.
CREATE ROLE c_owner;
> CREATE ROLE
CREATE ROLE c_guest;
> CREATE ROLE
GRANT CREATE ON SCHEMA public TO c_owner;
> GRANT
SET ROLE c_owner;
> SET
CREATE FUNCTION private() RETURNS text LANGUAGE plpgsql AS $$ BEGIN RETURN current_user; END $$;
> CREATE FUNCTION
REVOKE EXECUTE ON FUNCTION private FROM PUBLIC;
> REVOKE
CREATE FUNCTION indirect() RETURNS text LANGUAGE plpgsql AS $$ BEGIN RETURN private(); END $$;
> CREATE FUNCTION
CREATE FUNCTION opens(c refcursor, query text) RETURNS refcursor SECURITY DEFINER LANGUAGE plpgsql AS $$ BEGIN OPEN c FOR EXECUTE query; RETURN c; END $$;
> CREATE FUNCTION
SET ROLE c_guest;
> SET
BEGIN;
> BEGIN
SELECT opens('direct', 'SELECT private()'), opens('indirect', 'SELECT indirect()');
> opens:refcursor | opens:refcursor
> direct | indirect
FETCH direct;
> private:text
> c_guest
> FETCH 1
FETCH indirect;
> ERROR 42501: permission denied for function private
ROLLBACK;
> ROLLBACK
SELECT private();
> ERROR 42501: permission denied for function private
RESET ROLE;
> RESET
DROP OWNED BY c_owner;
> DROP OWNED
DROP ROLE c_owner, c_guest;
> DROP ROLE
