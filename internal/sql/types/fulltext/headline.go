package fulltext

import (
	"slices"
	"strings"

	"github.com/quoratedb/quorate/internal/sql/cpu"
)

// HeadlineOptions are those of ts_headline.
type HeadlineOptions struct {
	StartSel, StopSel, FragmentDelimiter        string
	MaxWords, MinWords, ShortWord, MaxFragments int
	HighlightAll                                bool
}

// page is a text that a headline is taken from.
type page struct {
	HeadlineOptions
	task   *cpu.Task
	tokens []token
	// words holds the index of each token that has a position, and wanted tells which words the query names.
	words  []int
	wanted []bool
}

// stretch is the words from first to last, counted from 0.
type stretch struct {
	first, last int
	trails      bool // it ran out of words, and so keeps what follows the last
}

// Headline returns the part of a text that best shows why it meets a query, with the query's words marked.
func (c Config) Headline(task *cpu.Task, text string, q *Query, options HeadlineOptions) string {
	p := page{HeadlineOptions: options, task: task, tokens: tokens(task, text)}
	document := make(Vector)
	for i, t := range p.tokens {
		task.Poll()
		if t.counts() {
			lexeme := c.lexeme(t)
			document.Add(lexeme, Position{At: len(p.words) + 1})
			p.words = append(p.words, i)
			p.wanted = append(p.wanted, lexeme != "" && q.mentions(lexeme, 0))
		}
	}
	if p.HighlightAll || len(p.words) == 0 {
		return p.show(0, len(p.tokens)-1)
	}
	delete(document, "")
	var candidates []stretch
	for _, cover := range document.covers(task, q) {
		candidates = append(candidates, p.widen(stretch{first: cover[0].At - 1, last: cover[len(cover)-1].At - 1}))
	}
	slices.SortStableFunc(candidates, func(a, b stretch) int { return p.score(b) - p.score(a) })
	var chosen []stretch
	for _, s := range candidates {
		task.Poll()
		overlaps := func(other stretch) bool { return s.first <= other.last && other.first <= s.last }
		if len(chosen) < max(p.MaxFragments, 1) && !slices.ContainsFunc(chosen, overlaps) {
			chosen = append(chosen, s)
		}
	}
	if chosen == nil {
		chosen = []stretch{{last: min(p.MinWords, len(p.words)) - 1, trails: len(p.words) < p.MinWords}}
	}
	slices.SortFunc(chosen, func(a, b stretch) int { return a.first - b.first })
	fragments := make([]string, len(chosen))
	for i, s := range chosen {
		from, to := p.words[s.first], p.words[s.last]
		if s.trails {
			to = len(p.tokens) - 1
		}
		fragments[i] = p.show(from, to)
	}
	return strings.Join(fragments, p.FragmentDelimiter)
}

// poorEnd reports whether a headline should not start or end with a word.
func (p *page) poorEnd(word int) bool {
	p.task.Poll()
	t := p.tokens[p.words[word]]
	return !p.wanted[word] && (len(t.text) <= p.ShortWord || t.kind == numeral || t.kind == compound)
}

func (p *page) score(s stretch) (score int) {
	p.task.Poll()
	for _, wanted := range p.wanted[s.first : s.last+1] {
		if wanted {
			score += 2
		}
	}
	if !p.poorEnd(s.last) {
		score++
	}
	return score
}

// widen makes a headline, or a fragment of one, from a cover.
func (p *page) widen(cover stretch) stretch {
	s := stretch{first: cover.first, last: min(cover.last, cover.first+p.MaxWords-1)}
	end := len(p.words) - 1
	length := func() int { return s.last - s.first + 1 }
	if p.MaxFragments > 0 {
		for s.first = max(s.first-(p.MaxWords-length())/2, 0); s.first < cover.first && p.poorEnd(s.first); {
			s.first++
		}
		for s.last = min(s.first+p.MaxWords-1, end); s.last > cover.last && p.poorEnd(s.last); {
			s.last--
		}
		return s
	}
	for s.last < end && length() < p.MaxWords && (length() < p.MinWords || p.poorEnd(s.last)) {
		s.last++
	}
	s.trails = s.last == end && length() < p.MaxWords && (length() < p.MinWords || p.poorEnd(end))
	for short := length() < p.MinWords; short && s.first > 0 && length() < p.MaxWords; short = length() < p.MinWords || p.poorEnd(s.first) {
		s.first--
	}
	return s
}

// show joins the tokens from one to another.
func (p *page) show(from, to int) string {
	var text strings.Builder
	for i := from; i <= to; i++ {
		p.task.Poll()
		word, counts := slices.BinarySearch(p.words, i)
		switch t := p.tokens[i]; {
		case t.kind == compound:
		case t.kind == markup && !p.HighlightAll:
			text.WriteString(" ")
		case counts && p.wanted[word]:
			text.WriteString(p.StartSel + t.text + p.StopSel)
		default:
			text.WriteString(t.text)
		}
	}
	return text.String()
}
