CREATE TABLE customers (id int PRIMARY KEY, email text, region int);
> CREATE TABLE
CREATE TABLE orders (id int PRIMARY KEY, customer int, placed int NOT NULL, open bool, total int);
> CREATE TABLE
INSERT INTO customers SELECT n, 'user' || n, n % 10 FROM generate_series(1, 500) n;
> INSERT 0 500
INSERT INTO orders SELECT n, n % 500 + 1, n * 7 % 2003, n % 100 = 0, n % 97 FROM generate_series(1, 2500) n;
> INSERT 0 2500
CREATE INDEX by_email ON customers (email);
> CREATE INDEX
CREATE INDEX by_lower_email ON customers (lower(email));
> CREATE INDEX
CREATE INDEX by_customer ON orders (customer, placed DESC) INCLUDE (total);
> CREATE INDEX
CREATE INDEX by_placed ON orders (placed);
> CREATE INDEX
CREATE INDEX open_orders ON orders (total) WHERE open;
> CREATE INDEX
ANALYZE;
> ANALYZE

-- Constants are folded, and then found in an index.
EXPLAIN (COSTS OFF) SELECT * FROM orders WHERE id = 2 + 3 AND (1 < 2 OR open);
> QUERY PLAN:text
> Index Scan using orders_pkey on orders
>   Index Cond: (id = 5)
> EXPLAIN
EXPLAIN (COSTS OFF) SELECT * FROM orders WHERE NOT (placed < 10 OR placed >= 20);
> QUERY PLAN:text
> Index Scan using by_placed on orders
>   Index Cond: ((placed >= 10) AND (placed < 20))
> EXPLAIN
EXPLAIN (COSTS OFF) SELECT * FROM customers WHERE email LIKE 'user12%';
> QUERY PLAN:text
> Index Scan using by_email on customers
>   Index Cond: (email ~~ 'user12%')
>   Filter: (email ~~ 'user12%')
> EXPLAIN
EXPLAIN (COSTS OFF) SELECT * FROM customers WHERE lower(email) = 'user7';
> QUERY PLAN:text
> Index Scan using by_lower_email on customers
>   Index Cond: (lower(email) = 'user7')
> EXPLAIN
EXPLAIN (COSTS OFF) SELECT * FROM orders WHERE open AND total > 90;
> QUERY PLAN:text
> Index Scan using open_orders on orders
>   Index Cond: (total > 90)
>   Filter: open
> EXPLAIN
EXPLAIN (COSTS OFF) SELECT total FROM orders WHERE customer = 7 AND placed > 100;
> QUERY PLAN:text
> Index Only Scan using by_customer on orders
>   Index Cond: ((customer = 7) AND (placed > 100))
> EXPLAIN
EXPLAIN (COSTS OFF) SELECT * FROM orders WHERE id = 1 OR id = 5 OR id = 9;
> QUERY PLAN:text
> Index Scan using orders_pkey on orders
>   Index Cond: (id = ANY (ARRAY[1, 5, 9]))
> EXPLAIN
EXPLAIN (COSTS OFF) SELECT * FROM orders WHERE customer = 7 OR placed = 7;
> QUERY PLAN:text
> Index Union
>   ->  Index Scan using by_customer on orders
>         Index Cond: (customer = 7)
>   ->  Index Scan using by_placed on orders
>         Index Cond: (placed = 7)
>         Filter: (NOT COALESCE((customer = 7), false))
> EXPLAIN

-- A condition that most rows meet is no reason to use an index.
EXPLAIN (COSTS OFF) SELECT * FROM orders WHERE placed > 10;
> QUERY PLAN:text
> Seq Scan on orders
>   Filter: (placed > 10)
> EXPLAIN

-- An index yields its order, in both directions.
EXPLAIN (COSTS OFF) SELECT * FROM orders ORDER BY placed DESC, id DESC LIMIT 5;
> QUERY PLAN:text
> Limit
>   ->  Index Scan Backward using by_placed on orders
> EXPLAIN
EXPLAIN (COSTS OFF) SELECT * FROM orders WHERE customer = 7 ORDER BY placed LIMIT 5;
> QUERY PLAN:text
> Limit
>   ->  Index Scan Backward using by_customer on orders
>         Index Cond: (customer = 7)
> EXPLAIN
EXPLAIN (COSTS OFF) SELECT * FROM orders WHERE (placed, id) > (50, 7) ORDER BY placed, id LIMIT 5;
> QUERY PLAN:text
> Limit
>   ->  Index Scan using by_placed on orders
>         Index Cond: (placed >= 50)
>         Filter: ((placed > 50) OR ((placed = 50) AND (id > 7)))
> EXPLAIN
EXPLAIN (COSTS OFF) SELECT * FROM orders ORDER BY total LIMIT 5;
> QUERY PLAN:text
> Limit
>   ->  Top-N Sort
>         Sort Key: total
>         ->  Seq Scan on orders
> EXPLAIN
EXPLAIN (COSTS OFF) SELECT min(placed), max(id) FROM orders;
> QUERY PLAN:text
> Result
>   Compute: (InitPlan 1), (InitPlan 2)
>   InitPlan 1
>     ->  Limit
>           ->  Index Only Scan using by_placed on orders
>                 Filter: (placed IS NOT NULL)
>   InitPlan 2
>     ->  Limit
>           ->  Index Scan Backward using orders_pkey on orders
>                 Filter: (id IS NOT NULL)
> EXPLAIN
EXPLAIN (COSTS OFF) SELECT customer, sum(total) FROM orders GROUP BY customer;
> QUERY PLAN:text
> GroupAggregate
>   Group Key: customer
>   ->  Index Only Scan using by_customer on orders
> EXPLAIN

-- Few rows are joined by index, and many by hashing the smaller side.
EXPLAIN (COSTS OFF) SELECT * FROM orders o JOIN customers c ON c.id = o.customer WHERE c.email = 'user7';
> QUERY PLAN:text
> Nested Loop
>   ->  Index Scan using by_email on customers c
>         Index Cond: (c.email = 'user7')
>   ->  Index Scan using by_customer on orders o
>         Index Cond: (c.id = o.customer)
> EXPLAIN
EXPLAIN (COSTS OFF) SELECT * FROM customers c JOIN orders o ON c.id = o.customer;
> QUERY PLAN:text
> Hash Join
>   Hash Cond: (o.customer = c.id)
>   ->  Seq Scan on orders o
>   ->  Seq Scan on customers c
> EXPLAIN
EXPLAIN (COSTS OFF) SELECT * FROM customers c JOIN orders o ON c.id = o.customer ORDER BY o.placed LIMIT 5;
> QUERY PLAN:text
> Limit
>   ->  Nested Loop
>         ->  Index Scan using by_placed on orders o
>         ->  Index Scan using customers_pkey on customers c
>               Index Cond: (c.id = o.customer)
> EXPLAIN
EXPLAIN (COSTS OFF) SELECT * FROM customers c LEFT JOIN orders o ON c.id = o.customer WHERE o.id = 3;
> QUERY PLAN:text
> Nested Loop
>   ->  Index Scan using orders_pkey on orders o
>         Index Cond: (o.id = 3)
>   ->  Index Scan using customers_pkey on customers c
>         Index Cond: (c.id = o.customer)
> EXPLAIN

-- A left join or a common table does not stand in the way of the join order.
EXPLAIN (COSTS OFF) SELECT * FROM orders o JOIN customers c ON c.id = o.customer LEFT JOIN orders prior ON prior.id = o.id - 1 JOIN customers referrer ON referrer.id = c.region WHERE referrer.email = 'user7' AND c.id < 20;
> QUERY PLAN:text
> Nested Loop Left Join
>   ->  Nested Loop
>         ->  Nested Loop
>               Join Filter: (referrer.id = c.region)
>               ->  Index Scan using customers_pkey on customers c
>                     Index Cond: (c.id < 20)
>               ->  Materialize
>                     ->  Index Scan using by_email on customers referrer
>                           Index Cond: (referrer.email = 'user7')
>         ->  Index Scan using by_customer on orders o
>               Index Cond: (c.id = o.customer)
>   ->  Index Scan using orders_pkey on orders prior
>         Index Cond: (prior.id = (o.id - 1))
> EXPLAIN
EXPLAIN (COSTS OFF) WITH o AS (SELECT * FROM orders) SELECT * FROM customers c JOIN o ON o.customer = c.id WHERE c.email = 'user7';
> QUERY PLAN:text
> Nested Loop
>   ->  Index Scan using by_email on customers c
>         Index Cond: (c.email = 'user7')
>   ->  Index Scan using by_customer on orders
>         Index Cond: (orders.customer = c.id)
> EXPLAIN

-- EXISTS and IN are joins, which either side can drive.
EXPLAIN (COSTS OFF) SELECT * FROM customers c WHERE NOT EXISTS (SELECT FROM orders WHERE total = c.region);
> QUERY PLAN:text
> Hash Right Anti Join
>   Hash Cond: (orders.total = c.region)
>   ->  Seq Scan on orders
>   ->  Seq Scan on customers c
> EXPLAIN
EXPLAIN (COSTS OFF) SELECT * FROM customers c WHERE id = 7 AND EXISTS (SELECT FROM orders WHERE customer = c.id);
> QUERY PLAN:text
> Nested Loop Semi Join
>   ->  Index Scan using customers_pkey on customers c
>         Index Cond: (c.id = 7)
>   ->  Index Only Scan using by_customer on orders
>         Index Cond: (orders.customer = c.id)
> EXPLAIN
EXPLAIN (COSTS OFF) SELECT * FROM orders WHERE customer IN (SELECT id FROM customers WHERE email = 'user7');
> QUERY PLAN:text
> Nested Loop
>   ->  GroupAggregate
>         Group Key: customers.id
>         ->  Index Only Scan using by_email on customers
>               Index Cond: (customers.email = 'user7')
>   ->  Index Scan using by_customer on orders
>         Index Cond: (orders.customer = customers.id)
> EXPLAIN
EXPLAIN (COSTS OFF) DELETE FROM orders WHERE id IN (SELECT id FROM orders ORDER BY placed LIMIT 1 FOR UPDATE SKIP LOCKED);
> QUERY PLAN:text
> Delete on orders
>   ->  Index Scan using orders_pkey on orders
>         Index Cond: (ANY (id = id) OF (InitPlan 1))
>         InitPlan 1
>           ->  Limit
>                 ->  LockRows
>                       ->  Index Only Scan using by_placed on orders
> EXPLAIN

-- Conditions reach through common tables, unions and groups.
EXPLAIN (COSTS OFF) WITH spent AS (SELECT customer, sum(total) FROM orders GROUP BY 1) SELECT * FROM spent WHERE customer = 7;
> QUERY PLAN:text
> GroupAggregate
>   Group Key: orders.customer
>   ->  Index Only Scan using by_customer on orders
>         Index Cond: (orders.customer = 7)
> EXPLAIN
EXPLAIN (COSTS OFF) SELECT * FROM (SELECT id FROM orders UNION SELECT id FROM customers) ids WHERE id = 7;
> QUERY PLAN:text
> HashAggregate
>   Group Key: id
>   ->  Append
>         ->  Index Scan using orders_pkey on orders
>               Index Cond: (orders.id = 7)
>         ->  Index Scan using customers_pkey on customers
>               Index Cond: (customers.id = 7)
> EXPLAIN

-- ANALYZE shows what each step did.
EXPLAIN (ANALYZE, COSTS OFF, TIMING OFF, SUMMARY OFF) SELECT email, (SELECT sum(total) FROM orders WHERE customer = c.id) FROM customers c WHERE id <= 20 AND region = 1;
> QUERY PLAN:text
> Index Scan using customers_pkey on customers c (actual rows=2.00 loops=1)
>   Index Cond: (c.id <= 20)
>   Filter: (c.region = 1)
>   Rows Removed by Filter: 18
>   Compute: (SubPlan 1)
>   SubPlan 1
>     ->  Aggregate (actual rows=1.00 loops=2)
>           ->  Index Only Scan using by_customer on orders (actual rows=5.00 loops=2)
>                 Index Cond: (orders.customer = c.id)
> EXPLAIN

-- Without the optimizer, a query runs as it was written.
SET quorate.optimizer = off;
> SET
EXPLAIN (COSTS OFF) SELECT * FROM orders o JOIN customers c ON c.id = o.customer WHERE c.id = 2 + 3;
> QUERY PLAN:text
> Nested Loop
>   Join Filter: (c.id = o.customer)
>   Filter: (c.id = (2 + 3))
>   ->  Seq Scan on orders o
>   ->  Materialize
>         ->  Seq Scan on customers c
> EXPLAIN

-- A plan for programs.
EXPLAIN (FORMAT JSON, COSTS OFF) SELECT count(*) FROM pg_class c WHERE relpages > 0;
> QUERY PLAN:json
> [
>   {
>     "Plan": {
>       "Node Type": "Aggregate",
>       "Plans": [
>         {
>           "Node Type": "Seq Scan",
>           "Relation Name": "pg_class",
>           "Alias": "c",
>           "Filter": "(relpages > 0)"
>         }
>       ]
>     }
>   }
> ]
> EXPLAIN
