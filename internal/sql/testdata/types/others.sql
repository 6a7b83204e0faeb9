SELECT '$1,234.567'::money, '(5)'::money, '-.5'::money, 12.345::money, 7::money, '9.99'::money::numeric, '10'::money / 3, '10'::money * 0.335, 2 * '1.5'::money - '1', '1'::money / '8'::money, '2'::money > '10';
> money:money | money:money | money:money | money:money | money:money | numeric:numeric | ?column?:money | ?column?:money | ?column?:money | ?column?:float8 | ?column?:bool
> $1,234.57 | -$5.00 | -$0.50 | $12.35 | $7.00 | 9.99 | $3.33 | $3.35 | $2.00 | 0.125 | f
SELECT sum(m), max(m), to_json(min(m)) FROM unnest('{1.10,"$2,000"}'::money[]) m;
> sum:money | max:money | to_json:json
> $2,001.10 | $2,000.00 | "$1.10"
SELECT '1x'::money;
> ERROR 22P02: invalid input syntax for type money: "1x"
SELECT '08:00:2B:01:02:03'::macaddr, '0800.2b01.0203'::macaddr = '08002b-010203';
> macaddr:macaddr | ?column?:bool
> 08:00:2b:01:02:03 | t
SELECT '08:00:2b'::macaddr;
> ERROR 22P02: invalid input syntax for type macaddr: "08:00:2b"
SELECT p, p[0], p[2], p <-> point(4, 6), p + '1,1', p ~= '(1,2)' FROM (SELECT ' ( 1 , 2.0 ) '::point) t (p);
> p:point | p:float8 | p:float8 | ?column?:float8 | ?column?:point | ?column?:bool
> (1,2) | 1 | NULL | 5 | (2,3) | t
SELECT '(1,2'::point;
> ERROR 22P02: invalid input syntax for type point: "(1,2"
SELECT DISTINCT point(1, 2);
> ERROR 42883: could not identify an equality operator for type point
