-- Of a user's function and a built-in one that take the same types, the search path picks the first.
CREATE FUNCTION public.lower(text) RETURNS text RETURN 'mine';
> CREATE FUNCTION
CREATE FUNCTION public.random() RETURNS float8 RETURN 2;
> CREATE FUNCTION
CREATE FUNCTION public.generate_series(int, int) RETURNS SETOF int LANGUAGE sql AS 'SELECT 9';
> CREATE FUNCTION
SELECT lower('A'), lower('A'::text), lower('A'::varchar), random() < 1, generate_series(1, 1);
> lower:text | lower:text | lower:text | ?column?:bool | generate_series:int4
> a | a | a | t | 1
CREATE VIEW built_in AS SELECT lower(current_user::text) <> 'mine' AS x;
> CREATE VIEW
SET search_path = public, pg_catalog;
> SET
SELECT lower('A'), lower('A'::text), lower('A'::varchar), random() < 1, generate_series(1, 1);
> lower:text | lower:text | lower:text | ?column?:bool | generate_series:int4
> mine | mine | mine | f | 9
SELECT pg_catalog.lower('A'), lower(int4range(1, 2));
> lower:text | lower:int4
> a | 1
CREATE VIEW users AS SELECT lower('A') AS x;
> CREATE VIEW
SELECT pg_get_viewdef('built_in') ~ 'pg_catalog.lower', pg_get_viewdef('users') ~ 'public.lower';
> ?column?:bool | ?column?:bool
> t | f
RESET search_path;
> RESET
SELECT pg_get_viewdef('built_in') ~ 'pg_catalog.lower', pg_get_viewdef('users') ~ 'public.lower';
> ?column?:bool | ?column?:bool
> f | t
SELECT * FROM built_in, users;
> x:bool | x:text
> t | mine
