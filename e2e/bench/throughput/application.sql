-- What an application does to serve one page of a shop. pgbench runs it.
\set customer random(1, 50000)
\set product random_exponential(1, 10000, 4)
SELECT id, name FROM customers WHERE email = 'customer' || :customer || '@example.com' \gset
SELECT o.id, o.placed, p.name, o.quantity * p.price FROM orders o JOIN products p ON p.id = o.product WHERE o.customer = :id;
SELECT c.name, o.placed FROM orders o JOIN customers c ON c.id = o.customer WHERE o.product = :product ORDER BY o.placed DESC LIMIT 10;
INSERT INTO views AS v VALUES (:product, 1, now()) ON CONFLICT (product) DO UPDATE SET count = v.count + 1, latest = excluded.latest;
