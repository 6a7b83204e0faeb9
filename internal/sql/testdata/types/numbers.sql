-- Input.
SELECT ' 12 '::int2, '0x1F'::int, '1_000'::int8, '-0b101'::int, '010'::int, '0o17'::numeric, '1e3'::numeric, '.5'::numeric, '1_0.0_1'::numeric;
> int2:int2 | int4:int4 | int8:int8 | int4:int4 | int4:int4 | numeric:numeric | numeric:numeric | numeric:numeric | numeric:numeric
> 12 | 31 | 1000 | -5 | 10 | 15 | 1000 | 0.5 | 10.01
SELECT '32768'::int2;
> ERROR 22003: value "32768" is out of range for type smallint
SELECT '1__0'::int;
> ERROR 22P02: invalid input syntax for type integer: "1__0"
SELECT '1.5'::int;
> ERROR 22P02: invalid input syntax for type integer: "1.5"
SELECT '1e'::numeric;
> ERROR 22P02: invalid input syntax for type numeric: "1e"
SELECT '1e400'::float8;
> ERROR 22003: "1e400" is out of range for type double precision
SELECT '1e-400'::float8;
> ERROR 22003: "1e-400" is out of range for type double precision
SELECT 'yes'::bool, ' OFF '::bool, 'tr'::bool;
> bool:bool | bool:bool | bool:bool
> t | f | t
SELECT 'o'::bool;
> ERROR 22P02: invalid input syntax for type boolean: "o"
SELECT '-1'::oid, '(3,4)'::tid;
> oid:oid | tid:tid
> 4294967295 | (3,4)

-- Integers never wrap.
SELECT 2147483647 + 1;
> ERROR 22003: integer out of range
SELECT (-9223372036854775808)::int8 / -1;
> ERROR 22003: bigint out of range
SELECT 4294967296 * 4294967296;
> ERROR 22003: bigint out of range
SELECT abs((-32768)::int2);
> ERROR 22003: smallint out of range
SELECT -7 / 2, -7 % 2, 1::int2 << 15, 1 << 33, 5::int2 + 5::int8, gcd(12, -18), lcm(4, 6), to_hex(-1), to_bin(5);
> ?column?:int4 | ?column?:int4 | ?column?:int2 | ?column?:int4 | ?column?:int8 | gcd:int4 | lcm:int4 | to_hex:text | to_bin:text
> -3 | -1 | -32768 | 2 | 10 | 6 | 12 | ffffffff | 101

-- Floats.
SELECT 1e15::float8, 1e14::float8, 0.0001::float8, 0.00001::float8, 1e6::float4, 123456::float4, -0.0::float8, '-0'::float8, 0.1::float4::float8;
> float8:float8 | float8:float8 | float8:float8 | float8:float8 | float4:float4 | float4:float4 | ?column?:float8 | float8:float8 | float8:float8
> 1e+15 | 100000000000000 | 0.0001 | 1e-05 | 1e+06 | 123456 | -0 | -0 | 0.10000000149011612
SELECT 'NaN'::float8 = 'NaN', 'NaN'::float8 > 'Infinity', '-0'::float8 = 0, 2.5::float8::int, 3.5::float8::int, 2.5::int;
> ?column?:bool | ?column?:bool | ?column?:bool | int4:int4 | int4:int4 | int4:int4
> t | t | t | 2 | 4 | 3
SELECT 1e308::float8 * 10;
> ERROR 22003: value out of range: overflow
SELECT 1e38::float4 * 10::float4;
> ERROR 22003: value out of range: overflow
SELECT 1::float8 / 0;
> ERROR 22012: division by zero
SELECT log(1000::float8), 2 ^ 10, |/ 16, ||/ 8, @ -5, degrees(pi()), round(2.5::float8), sign(-3::float8);
> log:float8 | ?column?:float8 | ?column?:float8 | ?column?:float8 | ?column?:int4 | degrees:float8 | round:float8 | sign:float8
> 3 | 1024 | 4 | 2 | 5 | 180 | 2 | -1
SELECT (-8) ^ 0.5;
> ERROR 2201F: a negative number raised to a non-integer power yields a complex result

-- Numeric keeps and picks scales.
SELECT 1.10 + 2.205, 1.10 * 2.0, 1 / 3.0, 10 / 4.0, 1e20 / 3, 0.00001 / 3, 12345678 / 0.001, 7.5 % 2, div(7.5, 2);
> ?column?:numeric | ?column?:numeric | ?column?:numeric | ?column?:numeric | ?column?:numeric | ?column?:numeric | ?column?:numeric | ?column?:numeric | div:numeric
> 3.305 | 2.200 | 0.33333333333333333333 | 2.5000000000000000 | 33333333333333333333 | 0.000003333333333333333333 | 12345678000.00000000 | 1.5 | 3
SELECT 9223372036854775807 + 1.0, 99999999999999999999 * 99999999999999999999, -9223372036854775808 - 0.5;
> ?column?:numeric | ?column?:numeric | ?column?:numeric
> 9223372036854775808.0 | 9999999999999999999800000000000000000001 | -9223372036854775808.5
SELECT round(1234.5678, -2), round(-0.5), round(1.5, 3), trunc(-1.99), ceil(-1.5), floor(-1.5), scale(1.230), min_scale(1.230), trim_scale(1.230);
> round:numeric | round:numeric | round:numeric | trunc:numeric | ceil:numeric | floor:numeric | scale:int4 | min_scale:int4 | trim_scale:numeric
> 1200 | -1 | 1.500 | -1 | -1 | -2 | 3 | 2 | 1.23
SELECT sqrt(2.0), sqrt(1e30), exp(1.0), exp(-20.0), ln(2.0), ln(1.0001), ln(1e50), log(100.0), log(2, 1024.0), 2.0 ^ 0.5, 1.1 ^ 100, 10.0 ^ -3, 0.0 ^ 0, factorial(25);
> sqrt:numeric | sqrt:numeric | exp:numeric | exp:numeric | ln:numeric | ln:numeric | ln:numeric | log:numeric | log:numeric | ?column?:numeric | ?column?:numeric | ?column?:numeric | ?column?:numeric | factorial:numeric
> 1.414213562373095 | 1000000000000000.0 | 2.7182818284590452 | 0.000000002061153622438558 | 0.6931471805599453 | 0.00009999500033330834 | 115.12925464970228 | 2.0000000000000000 | 10.0000000000000000 | 1.4142135623730950 | 13780.612339822270 | 0.0010000000000000000 | 1.0000000000000000 | 15511210043330985984000000
SELECT 'inf'::numeric + 1, 'inf'::numeric - 'inf', 1 / 'inf'::numeric, 'nan'::numeric > 'inf', -'inf'::numeric * 0;
> ?column?:numeric | ?column?:numeric | ?column?:numeric | ?column?:bool | ?column?:numeric
> Infinity | NaN | 0 | t | NaN
SELECT 'nan'::numeric::int;
> ERROR 0A000: cannot convert NaN to integer
SELECT 99.995::numeric(4,2);
> ERROR 22003: numeric field overflow
SELECT 12345::numeric(3,-2), 0.001234::numeric(3,5), 0.1::float8::numeric, (1/3.0)::float4::numeric;
> numeric:numeric | numeric:numeric | numeric:numeric | numeric:numeric
> 12300 | 0.00123 | 0.1 | 0.333333
SELECT 1e131072::numeric;
> ERROR 22003: value overflows numeric format
SELECT width_bucket(5.35, 0.024, 10.06, 5), width_bucket(1::float8, 10, 0, 3), pg_size_pretty(123456789::int8);
> width_bucket:int4 | width_bucket:int4 | pg_size_pretty:text
> 3 | 3 | 118 MB

-- Formatting.
SELECT to_char(1234.5, '9,999.99'), to_char(-0.5, '990.99'), to_char(0.5, '9.9'), to_char(0, '999'), to_char(12, '0000'), to_char(12345, '999'), to_char(0.10, 'FM9.99'), to_char(0, 'FM9.99'), to_char(5, 'FM9.99');
> to_char:text | to_char:text | to_char:text | to_char:text | to_char:text | to_char:text | to_char:text | to_char:text | to_char:text
>  1,234.50 |   -0.50 |   .5 |    0 |  0012 |  ### | .1 | 0. | 5.
SELECT to_char(-12, 'S999'), to_char(12, '999S'), to_char(-12, 'MI999'), to_char(12, 'SG999'), to_char(-12, '999PR'), to_char(22, '99TH'), to_char(1.5::float8, '"n="9D99'), to_char(12, 'PL99');
> to_char:text | to_char:text | to_char:text | to_char:text | to_char:text | to_char:text | to_char:text | to_char:text
>  -12 |  12+ | - 12 | + 12 |  <12> |  22ND | n= 1.50 | + 12
SELECT to_number('12,454.8-', '99G999D9S'), to_number('$1,234.56', 'L9,999.99');
> to_number:numeric | to_number:numeric
> -12454.8 | 1234.56

-- Overloads are picked as PostgreSQL picks them.
SELECT 1 + 1.0, 1::float4 + 1, 1::int2 + 1::int2, '1' + 1, round(1), abs('-1'), 1::float4 * 1::float4, coalesce(1, 1.0, 1::float4), 2::int8 ^ 2;
> ?column?:numeric | ?column?:float8 | ?column?:int2 | ?column?:int4 | round:float8 | abs:float8 | ?column?:float4 | coalesce:float4 | ?column?:float8
> 2.0 | 2 | 2 | 2 | 1 | 1 | 1 | 1 | 4
SELECT '1' + '1';
> ERROR 42725: operator is not unique: unknown + unknown
SELECT 1 + true;
> ERROR 42883: operator does not exist: integer + boolean
SELECT round(1::float8, 1);
> ERROR 42883: function round(double precision, integer) does not exist
SELECT coalesce(1, 'a'::text);
> ERROR 42804: COALESCE types integer and text cannot be matched

-- Aggregates.
SELECT sum(n), avg(n), stddev(n), var_pop(n), avg(n::float8), stddev_pop(n::float8), corr(n, n * n), regr_slope(n, 2 * n) FROM generate_series(1, 10) n;
> sum:int8 | avg:numeric | stddev:numeric | var_pop:numeric | avg:float8 | stddev_pop:float8 | corr:float8 | regr_slope:float8
> 55 | 5.5000000000000000 | 3.0276503540974917 | 8.2500000000000000 | 5.5 | 2.8722813232690143 | 0.9745586289152093 | 0.5
SELECT sum(n), avg(n) FROM (VALUES (9223372036854775807), (9223372036854775807), (-1)) v (n);
> sum:numeric | avg:numeric
> 18446744073709551613 | 6148914691236517204
SELECT sum(n), avg(n), min(n), count(n), variance(n), array_agg(n) FROM generate_series(1, 0) n;
> sum:int8 | avg:numeric | min:int4 | count:int8 | variance:numeric | array_agg:_int4
> NULL | NULL | NULL | 0 | NULL | NULL
SELECT percentile_cont(0.5) WITHIN GROUP (ORDER BY n), percentile_disc(ARRAY[0, 0.5, 1]) WITHIN GROUP (ORDER BY n), mode() WITHIN GROUP (ORDER BY n / 2) FROM generate_series(1, 4) n;
> percentile_cont:float8 | percentile_disc:_int4 | mode:int4
> 2.5 | {1,2,4} | 1
SELECT array_agg(n) FROM generate_series(1.0, 2, 0.25) n;
> array_agg:_numeric
> {1.0,1.25,1.50,1.75,2.00}
SELECT count(*) FROM generate_series(9223372036854775806, 9223372036854775807);
> count:int8
> 2

SELECT to_char(1234, '9.99EEEE'), to_char(-0.00012, '9.9EEEE'), to_char(1994, 'RN'), to_char(14, 'FMrn'), to_char(12.45, '99V9');
> to_char:text | to_char:text | to_char:text | to_char:text | to_char:text
>  1.23e+03 | -1.2e-04 |         MCMXCIV | xiv |  125
SELECT sind(30), cosd(60), cosd(90), sind(-180), tand(45), tand(90), cotd(45), asind(0.5), acosd(-1), atand(1), atan2d(1, -1), gamma(5), lgamma(1);
> sind:float8 | cosd:float8 | cosd:float8 | sind:float8 | tand:float8 | tand:float8 | cotd:float8 | asind:float8 | acosd:float8 | atand:float8 | atan2d:float8 | gamma:float8 | lgamma:float8
> 0.5 | 0.5 | 0 | -0 | 1 | Infinity | 1 | 30 | 180 | 45 | 135 | 24 | 0
SELECT setseed(0.25), random(), random(), random(1.5, 1.50), array_sample('{1,1,1}'::int[], 2), cardinality(array_shuffle('{1,2}'::int[]));
> setseed:void | random:float8 | random:float8 | random:numeric | array_sample:_int4 | cardinality:int4
>  | 0.19726358498438978 | 0.21053219395365486 | 1.50 | {1,1} | 2
SET extra_float_digits = 0;
> SET
SELECT 0.1::float8 + 0.2, 1::real / 3::real, 1e15::float8, 123456789::real;
> ?column?:float8 | ?column?:float4 | float8:float8 | float4:float4
> 0.3 | 0.333333 | 1e+15 | 1.23457e+08
RESET extra_float_digits;
> RESET
SELECT pg_size_bytes('1.5 MB'), pg_input_is_valid('x', 'int'), pg_input_is_valid('12.3', 'numeric(3,1)'), pg_input_is_valid('abcd', 'varchar(3)'), parse_ident('A."b.C"'), unistr('\0041\+01F600\\');
> pg_size_bytes:int8 | pg_input_is_valid:bool | pg_input_is_valid:bool | pg_input_is_valid:bool | parse_ident:_text | unistr:text
> 1572864 | f | t | f | {a,b.C} | A😀\
SELECT * FROM pg_input_error_info('99999999999', 'int');
> message:text | detail:text | hint:text | sql_error_code:text
> value "99999999999" is out of range for type integer | NULL | NULL | 22003
SELECT array_sort('{1,NULL,2}'::int[], true), array_sort('{1,NULL,2}'::int[], true, false), uuid_extract_timestamp(uuidv7('-2 days')) < now() - interval '1 day';
> array_sort:_int4 | array_sort:_int4 | ?column?:bool
> {NULL,2,1} | {2,1,NULL} | t

-- The shortest text of a float is never midway to the next.
SELECT 1e23::float8, -1e23::float8, 97750976::float4, 1e22::float8, 1.7976931348623157e308::float8, 3.4028235e38::float4, 5e-324::float8;
> float8:float8 | ?column?:float8 | float4:float4 | float8:float8 | float8:float8 | float4:float4 | float8:float8
> 9.999999999999999e+22 | -9.999999999999999e+22 | 9.7750976e+07 | 1e+22 | 1.7976931348623157e+308 | 3.4028235e+38 | 5e-324
SELECT md5(string_agg((n * 1237.0)::float4 || ' ' || (n * 1e17::float8) || ' ' || (n || 'e9')::float4 || ' ' || (n * 99991::float8 * 2 ^ 22), ',')) FROM generate_series(1, 30000) n;
> md5:text
> 8ae98574e05871413f107afaace14b97
