-- Series keep all their digits, however long the result is and however close to 1 the argument.
SELECT md5(power(-0.125, -4423)::text), md5(exp(5000.5)::text), md5(ln(('2.' || repeat('3', 999))::numeric)::text);
> md5:text | md5:text | md5:text
> 64264d028b85e04c6fdd21a02d6204da | 115f9ded2d488fec492a26811f5e643a | 1c13aff40384a1ba8f121802757f04df
SELECT power(1 + 1e-30, 1e30), power(-1.0, 1e30 + 1), power(0.0, 0.5), ln(1e131000), log(2.0, 1024);
> power:numeric | power:numeric | power:numeric | ln:numeric | log:numeric
> 2.718281828459045235360287471351 | -1.0000000000000000 | 0.0000000000000000 | 301638.64718221998 | 10.0000000000000000
SELECT power(1 + 1e-30, 1e40);
> ERROR 22003: value overflows numeric format
