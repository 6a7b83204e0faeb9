-- Lengths count characters, and padding does not count.
SELECT 'héllo'::varchar(2), 'a'::char(3) || '|', 'a'::char(3) = 'a ', length('a'::char(3)), octet_length('é'::char(3)), 'abc'::char, 'abc'::"char", length(repeat('x', 70)::name);
> varchar:varchar | ?column?:text | ?column?:bool | length:int4 | octet_length:int4 | bpchar:bpchar | char:char | length:int4
> hé | a| | t | 1 | 4 | a | a | 63
CREATE TABLE t (v varchar(3), c char(3));
> CREATE TABLE
INSERT INTO t VALUES ('abcd', 'a');
> ERROR 22001: value too long for type character varying(3)
INSERT INTO t VALUES ('abc  ', 'a') RETURNING v, c, c LIKE 'a', c::text LIKE 'a';
> v:varchar | c:bpchar | ?column?:bool | ?column?:bool
> abc | a   | f | t
> INSERT 0 1
SELECT substr('héllo', 0, 3), substring('héllo' FROM 4), left('héllo', -1), right('héllo', -1), overlay('héllo' PLACING 'EE' FROM 2 FOR 1), position('l' IN 'héllo');
> substr:text | substring:text | left:text | right:text | overlay:text | position:int4
> hé | lo | héll | éllo | hEEllo | 3
SELECT substr('a', 1, -1);
> ERROR 22011: negative substring length not allowed
SELECT lpad('é', 4, 'xy'), rpad('hello', 2), btrim('xxaxx', 'x'), initcap('élan o''neil 1st'), upper('straße é'), translate('12345', '143', 'ax'), split_part('a,b,c', ',', -1), chr(233), ascii('é');
> lpad:text | rpad:text | btrim:text | initcap:text | upper:text | translate:text | split_part:text | chr:text | ascii:int4
> xyxé | he | a | Élan O'Neil 1st | STRAßE É | a2x5 | c | é | 233
SELECT concat(1, NULL, true, 'x'), concat_ws('-', VARIADIC ARRAY[1, NULL, 2]), 'a' || 1 || true, NULL || 'a', quote_ident('select'), quote_ident('a_1'), quote_literal(E'a\\''b'), quote_nullable(NULL);
> concat:text | concat_ws:text | ?column?:text | ?column?:text | quote_ident:text | quote_ident:text | quote_literal:text | quote_nullable:text
> 1tx | 1-2 | a1true | NULL | "select" | a_1 | E'a\\''b' | NULL
SELECT format('%s %I %L %L %% %2$s|%5s|%-5s|%*s', 1, 'a b', 'it''s', NULL, 3, 'x');
> format:text
> 1 "a b" 'it''s' NULL % a b| it's|     |  x
SELECT format('%s %s', 1);
> ERROR 22023: too few arguments for format()
SELECT format('%d', 1);
> ERROR 22023: unrecognized format() type specifier "d"
SELECT length(normalize('é')), string_to_array('a,,b', ',', ''), string_to_array('ab', NULL), string_to_array('', ',');
> length:int4 | string_to_array:_text | string_to_array:_text | string_to_array:_text
> 1 | {a,NULL,b} | {a,b} | {}
SELECT repeat('x', 2000000000);
> ERROR 54000: requested length too large

-- Patterns.
SELECT 'abc' LIKE 'a_c', 'é' LIKE '_', 'a%' LIKE 'a\%', 'abab' LIKE '%ab', 'ÉA' ILIKE 'éa', 'a_' LIKE 'a#_' ESCAPE '#', 'a\' LIKE 'a\' ESCAPE '', '' LIKE '%%';
> ?column?:bool | ?column?:bool | ?column?:bool | ?column?:bool | ?column?:bool | ?column?:bool | ?column?:bool | ?column?:bool
> t | t | t | t | t | t | t | t
SELECT 'ab' LIKE 'a\';
> ERROR 22025: LIKE pattern must not end with escape character
SELECT 'abc' SIMILAR TO '%(b|d)%', 'a.c' SIMILAR TO 'a.c', 'abc' SIMILAR TO 'a.c', substring('foobar' SIMILAR '%#"o_b#"%' ESCAPE '#');
> ?column?:bool | ?column?:bool | ?column?:bool | substring:text
> t | t | f | oob
SELECT 'é' ~ '^\w$', 'a b' ~ '\mb\M', 'A' ~* '[[:lower:]]', E'a\nb' ~ 'a.b', substring('abcd' FROM 'a|ab|abc'), substring('foobar' FROM 'o(.)b'), 'a]' ~ '[]]';
> ?column?:bool | ?column?:bool | ?column?:bool | ?column?:bool | substring:text | substring:text | ?column?:bool
> t | t | t | t | abc | o | t
SELECT regexp_replace('a1b22', '\d+', '<\&>', 'g'), regexp_replace('abc', '(a)(x)?', '\2\1\\'), regexp_replace('aaa', 'a', 'b', 2), regexp_replace('aaa', 'a', 'b', 1, 3), regexp_replace('<a><b>', '<.*?>', '');
> regexp_replace:text | regexp_replace:text | regexp_replace:text | regexp_replace:text | regexp_replace:text
> a<1>b<22> | a\bc | aba | aab | <b>
SELECT regexp_match('ab', '(a)(x)?'), regexp_split_to_array('a  b c', '\s+'), regexp_split_to_array('abc', ''), regexp_count('banana', 'an'), regexp_instr('béna', 'n'), regexp_substr('a1b2', '\d', 1, 2);
> regexp_match:_text | regexp_split_to_array:_text | regexp_split_to_array:_text | regexp_count:int4 | regexp_instr:int4 | regexp_substr:text
> {a,NULL} | {a,b,c} | {a,b,c} | 2 | 3 | 2
SELECT regexp_matches('a1b2', '([a-z])(\d)', 'g');
> regexp_matches:_text
> {a,1}
> {b,2}
SELECT regexp_like('a', 'a', 'z');
> ERROR 22023: invalid regular expression option: "z"

-- Bytes, hashes and UUIDs.
SELECT '\x01 ff'::bytea, 'a\\\001'::bytea, encode('\x00ff5c', 'escape'), decode('YQ==', 'base64'), get_byte('ab', 1), set_byte('ab', 0, 65), convert_to('é', 'LATIN1'), position('\x02'::bytea IN '\x0102');
> bytea:bytea | bytea:bytea | encode:text | decode:bytea | get_byte:int4 | set_byte:bytea | convert_to:bytea | position:int4
> \x01ff | \x615c01 | \000\377\\ | \x61 | 98 | \x4162 | \xe9 | 2
SELECT '\x1'::bytea;
> ERROR 22023: invalid hexadecimal data: odd number of digits
SELECT convert_from('\xff', 'UTF8');
> ERROR 22021: invalid byte sequence for encoding "UTF8": 0xff
SELECT md5('a'), sha224('a'), crc32c('a');
> md5:text | sha224:bytea | crc32c:int8
> 0cc175b9c0f1b6a831c399e269772661 | \xabd37534c7d9a2efb9465de931cd7055ffdb8879563ae98078d6d6d5 | 3251651376
SELECT '{A0EEBC99-9C0B4EF8-BB6D6BB9-BD380A11}'::uuid, uuid_extract_version(gen_random_uuid()), uuid_extract_version(uuidv7()), uuid_extract_timestamp('019535d9-3df7-79fb-b466-fa907fa17f9e');
> uuid:uuid | uuid_extract_version:int2 | uuid_extract_version:int2 | uuid_extract_timestamp:timestamptz
> a0eebc99-9c0b-4ef8-bb6d-6bb9bd380a11 | 4 | 7 | 2025-02-24 02:46:24.503+00
SELECT 'a0eebc99'::uuid;
> ERROR 22P02: invalid input syntax for type uuid: "a0eebc99"

-- Bits and networks.
SELECT B'101' || X'A', 5::bit(4), (-1)::bit(3), B'1010'::int, B'10'::bit(4), ~B'10', B'1100' >> 1, set_bit(B'00', 1, 1), substring(B'1100' FROM 2 FOR 2);
> ?column?:varbit | bit:bit | bit:bit | int4:int4 | bit:bit | ?column?:bit | ?column?:bit | set_bit:bit | substring:bit
> 1011010 | 0101 | 111 | 10 | 1000 | 01 | 0110 | 01 | 10
SELECT B'1' & B'10';
> ERROR 22026: cannot AND bit strings of different sizes
SELECT '10.0.0.1/32'::inet, '10.1/16'::cidr, '10.0.0.1'::inet::text, '10.0.0.255'::inet + 1, '::ffff:1.2.3.4'::inet, hostmask('10.0.0.0/12'), '10.0.0.5/8'::inet::cidr, '10.0.0.0/8'::cidr >> '10.2.3.4';
> inet:inet | cidr:cidr | text:text | ?column?:inet | inet:inet | hostmask:inet | cidr:cidr | ?column?:bool
> 10.0.0.1 | 10.1.0.0/16 | 10.0.0.1/32 | 10.0.1.0 | ::ffff:1.2.3.4 | 0.15.255.255 | 10.0.0.0/8 | t
SELECT '10.0.0.1/8'::cidr;
> ERROR 22P02: invalid cidr value: "10.0.0.1/8"
SELECT '10.0.0.256'::inet;
> ERROR 22P02: invalid input syntax for type inet: "10.0.0.256"

SELECT '\xc3a900'::bytea LIKE '___', 65::"char", 'A'::"char"::int, lcm(4.0, 6), width_bucket(5, ARRAY[1, 4, 8]);
> ?column?:bool | char:char | int4:int4 | lcm:numeric | width_bucket:int4
> t | A | 65 | 12.0 | 2
