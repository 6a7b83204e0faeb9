-- An extension's names exist once it has been created.
SELECT 'a'::citext;
> ERROR 42704: type "citext" does not exist
SELECT digest('a', 'md5');
> ERROR 42883: function digest(unknown, unknown) does not exist
CREATE SCHEMA ext;
> CREATE SCHEMA
CREATE EXTENSION citext;
> CREATE EXTENSION
CREATE EXTENSION hstore;
> CREATE EXTENSION
CREATE EXTENSION pgcrypto;
> CREATE EXTENSION
CREATE EXTENSION pg_trgm;
> CREATE EXTENSION
CREATE EXTENSION unaccent;
> CREATE EXTENSION
CREATE EXTENSION "uuid-ossp" WITH SCHEMA ext;
> CREATE EXTENSION
SELECT uuid_nil();
> ERROR 42883: function uuid_nil() does not exist
SELECT ext.uuid_generate_v5(ext.uuid_ns_dns(), 'example.com'), uuid_extract_version(ext.uuid_generate_v1mc());
> uuid_generate_v5:uuid | uuid_extract_version:int2
> cfbff0d1-9375-5685-968c-48ce8b15ae17 | 1

CREATE TABLE person (id uuid DEFAULT ext.uuid_generate_v4(), email citext PRIMARY KEY, attrs hstore DEFAULT '', aliases public.citext[]);
> CREATE TABLE
CREATE INDEX names ON person USING gin ((email::text) gin_trgm_ops, attrs);
> CREATE INDEX
INSERT INTO person (email, attrs) VALUES ('Ann@Example.com', 'a=>1, "b c"=>NULL'), ('bob@example.com', '');
> INSERT 0 2
INSERT INTO person (email) VALUES ('ANN@example.COM');
> ERROR 23505: duplicate key value violates unique constraint "person_pkey"
SELECT email::text, attrs::text FROM person WHERE email = 'ann@EXAMPLE.com' AND attrs ? 'a';
> email:text | attrs:text
> Ann@Example.com | "a"=>"1", "b c"=>NULL
SELECT email::text, email = 'ann@example.com'::text, email LIKE 'a%', email ~ '^B', email IN ('BOB@example.com', 'x'), length(email) FROM person ORDER BY email;
> email:text | ?column?:bool | ?column?:bool | ?column?:bool | ?column?:bool | length:int4
> Ann@Example.com | f | t | f | f | 15
> bob@example.com | f | f | t | t | 15
SELECT count(DISTINCT c), max(c)::text FROM unnest('{a,A,B}'::citext[]) c;
> count:int8 | max:text
> 2 | B
SELECT replace('aXbx'::citext, 'x', '-'), strpos('aXb'::citext, 'x'), split_part('aXb'::citext, 'x', 2), regexp_replace('aXb'::citext, 'x', ''), translate('aXb'::citext, 'x', 'y');
> replace:text | strpos:int4 | split_part:text | regexp_replace:text | translate:text
> a-b- | 2 | b | ab | ayb
SET search_path = '';
> SET
SELECT format_type(atttypid, atttypmod), pg_get_expr(adbin, adrelid) FROM pg_attribute LEFT JOIN pg_attrdef ON (adrelid, adnum) = (attrelid, attnum) WHERE attrelid = 'public.person'::regclass AND attnum > 0 ORDER BY attnum;
> format_type:text | pg_get_expr:text
> uuid | ext.uuid_generate_v4()
> public.citext | NULL
> public.hstore | ''::public.hstore
> public.citext[] | NULL
SELECT pg_get_indexdef('public.names'::regclass) LIKE '% public.gin_trgm_ops, attrs)';
> ?column?:bool
> t
RESET search_path;
> RESET
DROP EXTENSION hstore;
> ERROR 2BP01: cannot drop extension hstore because other objects depend on it
DROP EXTENSION "uuid-ossp";
> ERROR 2BP01: cannot drop extension uuid-ossp because other objects depend on it

SELECT 'b=>2, a=>1, a=>3, "q\"x" => "NULL", n => null'::hstore::text;
> text:text
> "a"=>"1", "b"=>"2", "n"=>NULL, "q\"x"=>"NULL"
SELECT 'a=>'::hstore;
> ERROR 42601: syntax error in hstore: unexpected end of string
SELECT h -> 'a', h -> '{b,z}'::text[], h ?& '{a,b}', h @> 'a=>1', defined(h, 'b'), akeys(h), avals(h), %% h, to_jsonb(h), h::json FROM (SELECT 'a=>1, b=>NULL'::hstore) t (h);
> ?column?:text | ?column?:_text | ?column?:bool | ?column?:bool | defined:bool | akeys:_text | avals:_text | ?column?:_text | to_jsonb:jsonb | h:json
> 1 | {NULL,NULL} | t | t | f | {a,b} | {1,NULL} | {a,1,b,NULL} | {"a": "1", "b": null} | {"a": "1", "b": null}
SELECT (h || 'c=>3')::text, (h - 'a'::text)::text, (h - 'a=>2, b=>2'::hstore)::text, slice(h, '{b}')::text FROM (SELECT hstore('{a,b}'::text[], '{1,2}')) t (h);
> text:text | text:text | text:text | slice:text
> "a"=>"1", "b"=>"2", "c"=>"3" | "b"=>"2" | "a"=>"1" | "b"=>"2"
SELECT * FROM each(hstore(ROW(1, true, NULL)));
> key:text | value:text
> f1 | 1
> f2 | t
> f3 | NULL
CREATE TYPE pair AS (n int, label text);
> CREATE TYPE
SELECT * FROM populate_record(NULL::pair, 'n=>5');
> n:int4 | label:text
> 5 | NULL
DROP EXTENSION hstore CASCADE;
> DROP EXTENSION
SELECT attname FROM pg_attribute WHERE attrelid = 'person'::regclass AND attnum > 0 AND NOT attisdropped ORDER BY attnum;
> attname:name
> id
> email
> aliases

SELECT show_trgm('Two w'), similarity('word', 'two words'), word_similarity('word', 'two words'), strict_word_similarity('word', 'two words'), 'word' <-> 'ward', 'word' <% 'two words', show_limit();
> show_trgm:_text | similarity:float4 | word_similarity:float4 | strict_word_similarity:float4 | ?column?:float4 | ?column?:bool | show_limit:float4
> {"  t","  w"," tw"," w ",two,"wo "} | 0.36363637 | 0.8 | 0.5714286 | 0.75 | t | 0.3
SELECT word_similarity('postgre', 'a post about postgresql'), word_similarity('abc abd', 'x abd y abc'), strict_word_similarity('big cat', 'the big black cat'), similarity('', '');
> word_similarity:float4 | word_similarity:float4 | strict_word_similarity:float4 | similarity:float4
> 0.875 | 0.75 | 0.61538464 | 0
SET pg_trgm.similarity_threshold = 0.9;
> SET
SELECT 'word' % 'words';
> ?column?:bool
> f
SELECT unaccent('Hôtel Ñandú Straße Łódź й');
> unaccent:text
> Hotel Nandu Strasse Lodz й

SELECT crypt('secret', '$2a$04$abcdefghijklmnopqrstuu'), h = crypt('x', h), h = crypt('y', h) FROM crypt('x', gen_salt('bf', 4)) h;
> crypt:text | ?column?:bool | ?column?:bool
> $2a$04$abcdefghijklmnopqrstuu2r9OfJnfCsdneAXAGHnS4UpFFP8WIrW | t | f
SELECT encrypt('hello', 'key', 'aes'), decrypt(encrypt('hello', 'key', 'aes'), 'key', 'aes'), encrypt_iv('hello', 'key', 'iv', 'aes-cbc/pad:pkcs');
> encrypt:bytea | decrypt:bytea | encrypt_iv:bytea
> \x5e27050b59c889fee9f953137259bf6b | \x68656c6c6f | \x9856ab116395d46fe0778854a7cf9db2
SELECT pgp_sym_decrypt(pgp_sym_encrypt('héllo', 'pw', 'cipher-algo=aes256, compress-algo=1'), 'pw');
> pgp_sym_decrypt:text
> héllo
SELECT pgp_sym_decrypt(pgp_sym_encrypt('héllo', 'pw'), 'other');
> ERROR 39000: Wrong key or corrupt data
SELECT pgp_sym_decrypt('\xc30d040703021c4ea82d0e057fad6ed2400144c7ece81cad0fbd94665b6c6929db54606d127aaac705708007ca39d8653d6e2c0085425216388a0b3ccf931449ae90c3ede6a5f34fd7f7541c291d53c3d7', 'pw');
> pgp_sym_decrypt:text
> from PostgreSQL
-- The same with its last byte changed, and a message that the first release wrote.
SELECT pgp_sym_decrypt('\xc30d040703021c4ea82d0e057fad6ed2400144c7ece81cad0fbd94665b6c6929db54606d127aaac705708007ca39d8653d6e2c0085425216388a0b3ccf931449ae90c3ede6a5f34fd7f7541c291d53c3d6', 'pw');
> ERROR 39000: Wrong key or corrupt data
SELECT pgp_sym_decrypt('\xc31e04070308388078a290810932603c7f8fbdb18fb5ef032d2111942efb9056d2e60180356bcf6beaa7917746c248b6a317b498e083032160454691fb944f5835ee273a58d8fa86203087fe41d82774f13ad67ac52050daf595c3ad22e5e99ab6d8e3a1e0014bf8a693fde100b800', 'pw');
> pgp_sym_decrypt:text
> from the first release
-- This one asks for Argon2 over 2 TiB of memory.
SELECT pgp_sym_decrypt('\xc3160407040102030405060708090a0b0c0d0e0f1001011fd21401000102030405060708090a0b0c0d0e0f101112', 'pw');
> ERROR 39000: Bad S2K mode

-- A stored operator keeps its extension's schema.
CREATE TABLE tag (name citext CHECK (name OPERATOR(public.<>) 'root'), CHECK (name ~ '^[a-z]+$'));
> CREATE TABLE
INSERT INTO tag VALUES ('ROOT');
> ERROR 23514: new row for relation "tag" violates check constraint "tag_name_check"
SET search_path = '';
> SET
SELECT pg_get_constraintdef(oid) FROM pg_constraint WHERE conrelid = 'public.tag'::regclass ORDER BY conname;
> pg_get_constraintdef:text
> CHECK ((name OPERATOR(public.<>) 'root'::public.citext))
> CHECK ((name OPERATOR(public.~) '^[a-z]+$'::public.citext))
INSERT INTO public.tag VALUES ('ABC');
> INSERT 0 1

CREATE EXTENSION fuzzystrmatch;
> ERROR 3F000: no schema has been selected to create in
SELECT a, b, levenshtein(a, b), levenshtein(a, b, 2, 3, 4), levenshtein_less_equal(a, b, 9), soundex(a), soundex(b), difference(a, b)
FROM (VALUES ('kitten', 'sitting'), ('', 'Ashcraft'), ('Tymczak', '1 o''Hara-ross'), ('Pfister', 'Pfïster'), ('b-b', 'bb')) v (a, b);
> ERROR 42883: function levenshtein(text, text) does not exist
