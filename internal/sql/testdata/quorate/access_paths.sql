-- Conditions that an index must serve.
CREATE EXTENSION pg_trgm;
> CREATE EXTENSION
CREATE TABLE docs (id int PRIMARY KEY, tags text[], body jsonb, title text, at timestamp, day date);
> CREATE TABLE
INSERT INTO docs SELECT i, ARRAY['t' || i], jsonb_build_object('k', i), 'title number ' || i, timestamp '2024-01-01' + i * interval '1 hour', date '2024-01-01' + i FROM generate_series(1, 2000) i;
> INSERT 0 2000
CREATE INDEX ON docs USING gin (tags);
> CREATE INDEX
CREATE INDEX ON docs USING gin (body jsonb_path_ops);
> CREATE INDEX
CREATE INDEX docs_words ON docs USING gin (to_tsvector('english', title));
> CREATE INDEX
CREATE INDEX ON docs USING gin (title gin_trgm_ops);
> CREATE INDEX
CREATE INDEX ON docs (at);
> CREATE INDEX
CREATE INDEX ON docs (day);
> CREATE INDEX
ANALYZE docs;
> ANALYZE

EXPLAIN (COSTS OFF) SELECT id FROM docs WHERE tags && ARRAY['t1', 't2'];
> QUERY PLAN:text
> Inverted Index Scan using docs_tags_idx on docs
>   Index Cond: (tags && '{t1,t2}')
>   Filter: (tags && '{t1,t2}')
> EXPLAIN
EXPLAIN (COSTS OFF) SELECT id FROM docs WHERE body @> '{"k": 7}';
> QUERY PLAN:text
> Inverted Index Scan using docs_body_idx on docs
>   Index Cond: (body @> '{"k": 7}')
>   Filter: (body @> '{"k": 7}')
> EXPLAIN
EXPLAIN (COSTS OFF) SELECT id FROM docs WHERE to_tsvector('english', title) @@ websearch_to_tsquery('english', '77');
> QUERY PLAN:text
> Inverted Index Scan using docs_words on docs
>   Index Cond: (to_tsvector(english, title) @@ '''77''')
>   Filter: (to_tsvector(english, title) @@ '''77''')
> EXPLAIN
EXPLAIN (COSTS OFF) SELECT id FROM docs WHERE title ILIKE '%1234%';
> QUERY PLAN:text
> Inverted Index Scan using docs_title_idx on docs
>   Index Cond: (title ~~* '%1234%')
>   Filter: (title ~~* '%1234%')
> EXPLAIN

-- Comparisons across types.
EXPLAIN (COSTS OFF) SELECT id FROM docs WHERE at BETWEEN now() - interval '1 day' AND now();
> QUERY PLAN:text
> Index Only Scan using docs_at_idx on docs
>   Index Cond: ((at >= lowest((now() - '1 day'))) AND (at <= highest(now())))
>   Filter: ((at::timestamp with time zone >= (now() - '1 day')) AND (at::timestamp with time zone <= now()))
> EXPLAIN
EXPLAIN (COSTS OFF) SELECT id FROM docs WHERE day BETWEEN now() - interval '1 day' AND now();
> QUERY PLAN:text
> Index Only Scan using docs_day_idx on docs
>   Index Cond: ((day >= lowest((now() - '1 day'))) AND (day <= highest(now())))
>   Filter: ((day::timestamp with time zone >= (now() - '1 day')) AND (day::timestamp with time zone <= now()))
> EXPLAIN

-- Rows by their ctid.
EXPLAIN (COSTS OFF) DELETE FROM docs WHERE ctid IN (SELECT ctid FROM docs ORDER BY at LIMIT 10);
> QUERY PLAN:text
> Delete on docs
>   ->  Nested Loop
>         ->  HashAggregate
>               Group Key: ctid(row key)
>               ->  Limit
>                     ->  Index Only Scan using docs_at_idx on docs
>         ->  Tid Scan on docs
>               Index Cond: (ctid(row key) = ctid(row key))
> EXPLAIN

-- A second copy of a column has the order of the first.
EXPLAIN (COSTS OFF) SELECT id, id AS pk FROM docs ORDER BY pk LIMIT 1;
> QUERY PLAN:text
> Limit
>   ->  Index Scan using docs_pkey on docs
> EXPLAIN

-- A subquery runs only for the rows that a limit keeps.
EXPLAIN (COSTS OFF) SELECT id, (SELECT title FROM docs WHERE id = d.id + 1) FROM docs d ORDER BY d.title LIMIT 5;
> QUERY PLAN:text
> Limit
>   ->  Top-N Sort
>         Sort Key: d.title
>         Compute: (SubPlan 1)
>         SubPlan 1
>           ->  Index Scan using docs_pkey on docs
>                 Index Cond: (docs.id = (d.id + 1))
>         ->  Seq Scan on docs d
> EXPLAIN

-- An EXISTS that is no join is hashed, unless an index serves it or it runs for few rows.
EXPLAIN (COSTS OFF) SELECT EXISTS (SELECT FROM docs WHERE body = d.body), EXISTS (SELECT FROM docs WHERE id = d.id) FROM docs d;
> QUERY PLAN:text
> Seq Scan on docs d
>   Compute: ((d.body IS NOT NULL) AND (ANY (d.body = docs.body) OF (InitPlan 1))), EXISTS(SubPlan 2)
>   InitPlan 1
>     ->  Seq Scan on docs
>           Filter: (docs.body IS NOT NULL)
>   SubPlan 2
>     ->  Index Scan using docs_pkey on docs
>           Index Cond: (docs.id = d.id)
> EXPLAIN
EXPLAIN (COSTS OFF) SELECT EXISTS (SELECT FROM docs WHERE body = d.body) FROM docs d WHERE id = 1;
> QUERY PLAN:text
> Index Scan using docs_pkey on docs d
>   Index Cond: (d.id = 1)
>   Compute: EXISTS(SubPlan 1)
>   SubPlan 1
>     ->  Seq Scan on docs
>           Filter: (docs.body = d.body)
> EXPLAIN

-- Each branch gives only its first rows.
EXPLAIN (COSTS OFF) SELECT id, at FROM docs UNION ALL SELECT -id, at FROM docs ORDER BY at DESC LIMIT 5 OFFSET 5;
> QUERY PLAN:text
> Limit
>   ->  Top-N Sort
>         Sort Key: at DESC
>         ->  Append
>               ->  Limit
>                     ->  Index Only Scan Backward using docs_at_idx on docs
>               ->  Limit
>                     ->  Index Only Scan Backward using docs_at_idx on docs
> EXPLAIN

PREPARE tagged(text) AS SELECT id FROM docs WHERE tags @> ARRAY[$1];
> PREPARE
EXPLAIN (COSTS OFF) EXECUTE tagged('t1');
> QUERY PLAN:text
> Inverted Index Scan using docs_tags_idx on docs
>   Index Cond: (tags @> ARRAY[$1])
>   Filter: (tags @> ARRAY[$1])
> EXPLAIN

-- A condition that a parameter can turn off.
PREPARE one_or_all(int) AS SELECT title FROM docs WHERE $1 IS NULL OR id = $1;
> PREPARE
EXPLAIN (COSTS OFF) EXECUTE one_or_all(1);
> QUERY PLAN:text
> Index Scan using docs_pkey on docs
>   Index Cond: (id = $1)
> EXPLAIN
EXPLAIN (COSTS OFF) EXECUTE one_or_all(NULL);
> QUERY PLAN:text
> Seq Scan on docs
> EXPLAIN

EXPLAIN (COSTS OFF) SELECT id FROM docs WHERE at <@ tsrange('2024-01-05', '2024-01-06');
> QUERY PLAN:text
> Index Only Scan using docs_at_idx on docs
>   Index Cond: ((at >= lowest('["2024-01-05 00:00:00","2024-01-06 00:00:00")')) AND (at <= highest('["2024-01-05 00:00:00","2024-01-06 00:00:00")')))
>   Filter: (at <@ '["2024-01-05 00:00:00","2024-01-06 00:00:00")')
> EXPLAIN
