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
