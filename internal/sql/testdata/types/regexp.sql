-- Which match is found, and how it is divided among the groups.
SELECT regexp_replace('café x', '\y', '|', 'g'), regexp_replace('café x', '\m', '<', 'g'), regexp_replace('café x', '\M', '>', 'g'), regexp_replace('né x', '\Y', '-', 'g'), 'café' ~ '\ycaf\y', 'a b' ~ 'a\m';
> regexp_replace:text | regexp_replace:text | regexp_replace:text | regexp_replace:text | ?column?:bool | ?column?:bool
> |café| |x| | <café <x | café> x> | n-é x | f | f
SELECT regexp_replace('abc', 'b*', 'X', 'g'), regexp_count('abc', 'b*'), regexp_split_to_array('abbc', 'b*'), regexp_replace('aaa', '^a', 'X', 'g'), regexp_replace('aaa', '^a', 'X', 2), regexp_replace(E'a\na', '^a', 'X', 'gn');
> regexp_replace:text | regexp_count:int4 | regexp_split_to_array:_text | regexp_replace:text | regexp_replace:text | regexp_replace:text
> XaXXcX | 4 | {a,c} | Xaa | aaa | X
> X
SELECT regexp_match('ab12', '(.*?)(\d+)'), regexp_match('ab12', '(.*?)(\d+)$'), regexp_match('abc01234xyz', '(.*?)(\d+)(.*)'), regexp_match('xaaa', 'x*(a+?)'), regexp_match('abb', '(a|c).*?');
> regexp_match:_text | regexp_match:_text | regexp_match:_text | regexp_match:_text | regexp_match:_text
> {ab,1} | {ab,12} | {abc,0,""} | {aaa} | {a}
SELECT regexp_match('ab', '(a|ab)(b?)'), regexp_match('abcd', '(a|ab)(c|bcd)(d*)'), regexp_match('weeknights', '(week|wee)(night|knights)'), regexp_match('ab', 'a?(?:ab)?(b?)'), regexp_match('ab', '(a?(ab)?)(b?)');
> regexp_match:_text | regexp_match:_text | regexp_match:_text | regexp_match:_text | regexp_match:_text
> {ab,""} | {ab,c,d} | {wee,knights} | {""} | {ab,ab,""}
SELECT regexp_match('abab', '(a|b)*'), regexp_match('aaa', '(a*)*'), regexp_match('aaa', '(a*)+'), regexp_match('b', '(a*)*'), regexp_match('ab', '((a)|(b))+'), regexp_match('aaaa', '(a+){2}'), regexp_match('aaa', '(a+?)*');
> regexp_match:_text | regexp_match:_text | regexp_match:_text | regexp_match:_text | regexp_match:_text | regexp_match:_text | regexp_match:_text
> {b} | {aaa} | {""} | {""} | {b,NULL,b} | {a} | {a}
SELECT regexp_match('k=v; x', '^(\w+)(?:=(\w*))?(;|,)?\s*(.*?)$'), regexp_replace('<a>é</a><b>', '<(.+?)>', '[\1]', 'g'), regexp_match('A.b', '(?i)\m(a)[.|](B)\M'), regexp_match(E'a\nb', '(a|c)(.)(b)'), regexp_match('a|(b', 'a|(b', 'q');
> regexp_match:_text | regexp_replace:text | regexp_match:_text | regexp_match:_text | regexp_match:_text
> {k,v,;,x} | [a]é[/a][b] | {A,b} | {a,"
> ",b} | {a|(b}
SELECT substring('foobar' SIMILAR '%#"o+#"%' ESCAPE '#'), substring('aab' SIMILAR 'a*#"a*b#"' ESCAPE '#'), regexp_match('ab', '(x){0}a(b){1,3}');
> substring:text | substring:text | regexp_match:_text
> oo | aab | {NULL,b}

-- Classes, line modes and counted repeats.
SELECT E'\u2003' ~ '\s', '¿' ~ '[[:punct:]]', '€' ~ '[[:punct:]]', '٣' ~ '\d', 'é' ~ '[\W]', 'é' ~* '[[:upper:]]', 'é' ~ '[[:graph:]]', E'\u00a0' ~ '[[:blank:]]', ']' ~ '[]a]', '-' ~ '[a-]', 'a{' ~ 'a{';
> ?column?:bool | ?column?:bool | ?column?:bool | ?column?:bool | ?column?:bool | ?column?:bool | ?column?:bool | ?column?:bool | ?column?:bool | ?column?:bool | ?column?:bool
> t | t | t | f | f | t | t | f | t | t | t
SELECT regexp_match(E'a\nb', '[^x]+', 'n'), regexp_match(E'a\nb', '[^x]+$', 'p'), regexp_match(E'a\nb', '^.+', 'w'), regexp_match(E'a\nb', '\D+', 'n'), 'a.' ~ '***=a.', 'A' ~ '\x41|\101', 'ab' ~ '(?x) a # c';
> regexp_match:_text | regexp_match:_text | regexp_match:_text | regexp_match:_text | ?column?:bool | ?column?:bool | ?column?:bool
> {a} | {b} | {"a
> b"} | {"a
> b"} | t | t | t
SELECT regexp_match('aaa', '(a+?){1,1}'), regexp_match('aaa', '(a+?){1}'), regexp_match('aaa', '(a+){1}?'), regexp_match('aaa', '(a+){1,1}?'), regexp_match('abab', '(a|ab|bab){0,2}');
> regexp_match:_text | regexp_match:_text | regexp_match:_text | regexp_match:_text | regexp_match:_text
> {aaa} | {a} | {aaa} | {a} | {ab}

-- Lookaround and back references.
SELECT regexp_replace('1234567', '(\d)(?=(\d{3})+$)', '\1,', 'g'), regexp_split_to_array('oneTwoThree', '(?<=[a-z])(?=[A-Z])'), 'Passw0rd' ~ '^(?=.*\d)(?!.*\s).{8,}$', substring('$12 €34' FROM '(?<!\$|\d)\d+');
> regexp_replace:text | regexp_split_to_array:_text | ?column?:bool | substring:text
> 1,234,567 | {one,Two,Three} | t | 34
SELECT regexp_replace('the the cat Cat', '\m(\w+) \1\M', '\1', 'gi'), regexp_replace('aaabccdd', '(.)\1+', '\1', 'g'), regexp_match('<b>x</i></b>', '<(\w)>(.*?)</\1>'), 'b' ~ '(a)?b\1';
> regexp_replace:text | regexp_replace:text | regexp_match:_text | ?column?:bool
> the cat | abcd | {b,x</i>} | f
SELECT 'a' ~ '(a\1)';
> ERROR 2201B: invalid regular expression: invalid backreference number
SELECT 'a' ~ 'a{256}';
> ERROR 2201B: invalid regular expression: invalid repetition count(s)
SELECT 'a' ~ '[b-a]';
> ERROR 2201B: invalid regular expression: invalid character range
SELECT 'a' ~ '\q';
> ERROR 2201B: invalid regular expression: invalid escape \ sequence
SELECT 'a' ~ 'a**';
> ERROR 2201B: invalid regular expression: quantifier operand invalid
SELECT 'a' ~ '(a';
> ERROR 2201B: invalid regular expression: parentheses () not balanced
SELECT 'a' ~ '[a';
> ERROR 2201B: invalid regular expression: brackets [] not balanced
