SET default_text_search_config = english;
> SET
SELECT $$b:2,1A a 'it''s':3 b:2C$$::tsvector, $$!a & (b | c:*AB) <2> d$$::tsquery;
> tsvector:tsvector | tsquery:tsquery
> 'a' 'b':1A,2C 'it''s':3 | !'a' & ( 'b' | 'c':*AB ) <2> 'd'
SELECT 'a b'::tsquery;
> ERROR 42601: syntax error in tsquery: "a b"
SELECT to_tsvector('The <b>running</b> dogs, well-known since 3.5, ran to a@example.com'), to_tsvector('simple', 'The Dogs');
> to_tsvector:tsvector | to_tsvector:tsvector
> '3.5':8 'a@example.com':11 'dog':3 'known':6 'ran':9 'run':2 'sinc':7 'well':5 'well-known':4 | 'dogs':2 'the':1
SELECT to_tsquery('Dogs & !the | cats:* <-> the <-> rats'), plainto_tsquery('the fat rats'), phraseto_tsquery('cats of the world');
> to_tsquery:tsquery | plainto_tsquery:tsquery | phraseto_tsquery:tsquery
> 'dog' | 'cat':* <2> 'rat' | 'fat' & 'rat' | 'cat' <3> 'world'
SELECT websearch_to_tsquery('"sad cats" or fat rats -dogs');
> websearch_to_tsquery:tsquery
> 'sad' <-> 'cat' | 'fat' & 'rat' & !'dog'
SELECT q, to_tsvector('a fat cat sat on a mat, and the fat rat ate') @@ to_tsquery(q) AS found,
  round(ts_rank(to_tsvector('a fat cat sat on a mat, and the fat rat ate'), to_tsquery(q))::numeric, 5) AS rank
FROM unnest(ARRAY['fat', 'fat & rats', 'cat | dog', 'fat <-> rat', 'cat <-> fat', '!cat', 'ma:*', 'cat:A']) WITH ORDINALITY t(q, n) ORDER BY n;
> q:text | found:bool | rank:numeric
> fat | t | 0.07599
> fat & rats | t | 0.14572
> cat | dog | t | 0.03040
> fat <-> rat | t | 0.14572
> cat <-> fat | f | 0.16770
> !cat | f | 0.06079
> ma:* | t | 0.06079
> cat:A | f | 0.06079
SELECT setweight(to_tsvector('cats'), 'A') || to_tsvector('and dogs'), strip('a:1 b:2'), 'a'::tsquery && 'b | c';
> ?column?:tsvector | strip:tsvector | ?column?:tsquery
> 'cat':1A 'dog':3 | 'a' 'b' | 'a' & ( 'b' | 'c' )
CREATE TABLE doc (title text, body text, words tsvector);
> CREATE TABLE
CREATE TRIGGER reduce BEFORE INSERT OR UPDATE ON doc FOR EACH ROW EXECUTE FUNCTION tsvector_update_trigger(words, 'pg_catalog.english', title, body);
> CREATE TRIGGER
INSERT INTO doc VALUES ('Cats', 'The story of cats') RETURNING words;
> words:tsvector
> 'cat':1,5 'stori':3
> INSERT 0 1

-- Addresses, paths and numbers.
SELECT to_tsvector('See https://example.com/a/b?x=1 and /usr/bin/foo v1.2.3 -5 1e10 foo_bar it''s U.S.A. 3-d co-op2 c++ 12:30');
> to_tsvector:tsvector
> '-5':8 '/a/b?x=1':4 '/usr/bin/foo':6 '12':21 '1e10':9 '3':15 '30':22 'bar':11 'c':20 'co':18 'co-op2':17 'd':16 'example.com':3 'example.com/a/b?x=1':2 'foo':10 'op2':19 'see':1 'u.s.a':14 'v1.2.3':7
SELECT to_tsvector('Mail a.b-c@mail.example.org: COVID-19 and/or state-of-the-art, 1/2 of 3.50, node.js 2.0.1 (x86_64) <a href="x">né-là</a> &amp; end.');
> to_tsvector:tsvector
> '-19':4 '1/2':11 '2.0.1':15 '3.50':13 '64':17 'a.b-c@mail.example.org':2 'and/or':5 'art':10 'covid':3 'end':21 'là':20 'mail':1 'node.js':14 'né':19 'né-là':18 'state':7 'state-of-the-art':6 'x86':16
SELECT to_tsvector('{"a": "fat cats", "b": ["the", "rats", 7]}'::jsonb), jsonb_to_tsvector('simple', '{"a": "cat", "b": 7}', '["key", "numeric"]');
> to_tsvector:tsvector | jsonb_to_tsvector:tsvector
> 'cat':2 'fat':1 'rat':5 | '7':5 'a':1 'b':3

CREATE TABLE story AS SELECT 'Once upon a time there lived a fat cat in a small house near the old river, and every morning it chased a thin rat through the long grass until both were tired. In the evening the cat slept on a mat, and the rat counted its 12 pieces of cheese.' AS s;
> SELECT 1
SELECT ts_headline(s, q::tsquery) FROM story, unnest(ARRAY['cat', 'cat & rat', 'chees', 'dog', 'fat <-> cat', 'tire:*']) q;
> ts_headline:text
> <b>cat</b> in a small house near the old river, and every morning it chased a thin
> <b>cat</b> in a small house near the old river, and every morning it chased a thin <b>rat</b>
> evening the cat slept on a mat, and the rat counted its 12 pieces of <b>cheese</b>.
> Once upon a time there lived a fat cat in a small house near the
> <b>fat</b> <b>cat</b> in a small house near the old river, and every morning it chased
> <b>tired</b>. In the evening the cat slept on a mat, and the rat counted its 12 pieces
SELECT ts_headline('english', s, to_tsquery('rats'), 'MaxWords=6, MinWords=3, StartSel="[ ", StopSel=]'), ts_headline(s, 'mat | river', 'MaxFragments=2, MaxWords=7, MinWords=3'), ts_headline('A <i>cat</i>.', 'cat', 'HighlightAll=true'), ts_headline('The fat cat sat.', 'cat') FROM story;
> ERROR 42725: function ts_headline(unknown, unknown, unknown) is not unique
SELECT n, ts_rank(v, 'cat | rat', n), ts_rank_cd(v, 'cat & rat', n), ts_rank_cd('{0.5,0.2,0.4,1}', v, 'cat | hous', n) FROM story, to_tsvector(s) v, unnest('{0,1,2,4,8,16,32}'::int[]) n;
> n:int4 | ts_rank:float4 | ts_rank_cd:float4 | ts_rank_cd:float4
> 0 | 0.075990885 | 0.028228022 | 1.5
> 1 | 0.015807213 | 0.008471276 | 0.45015246
> 2 | 0.0028144773 | 0.0010454823 | 0.055555556
> 4 | 0.075990885 | 0.0015898541 | 0.145
> 8 | 0.0030396355 | 0.0011291209 | 0.06
> 16 | 0.016166762 | 0.0060054003 | 0.31911907
> 32 | 0.0706241 | 0.027453076 | 0.6
SELECT s @@ 'fat cats', s @@ to_tsquery('!cat'), !!'a'::tsquery, numnode('a & b'), tsquery_phrase('a', 'b', 3), ts_delete('a b'::tsvector, 'a'), array_to_tsvector('{b,a}') FROM story;
> ?column?:bool | ?column?:bool | ?column?:tsquery | numnode:int4 | tsquery_phrase:tsquery | ts_delete:tsvector | array_to_tsvector:tsvector
> t | f | !'a' | 3 | 'a' <3> 'b' | 'b' | 'a' 'b'
SELECT * FROM unnest('cat:2A,3 rat'::tsvector);
> lexeme:text | positions:_int2 | weights:_text
> cat | {2,3} | {A,D}
> rat | NULL | NULL
