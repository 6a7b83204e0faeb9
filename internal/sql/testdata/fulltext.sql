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
