package plan

import (
	"bytes"
	"encoding/json"
	"fmt"
	"math"
	"slices"
	"strings"

	"github.com/quoratedb/quorate/internal/sql/bind"
	"github.com/quoratedb/quorate/internal/sql/syntax"
	"github.com/quoratedb/quorate/internal/sql/types"
)

// Explanation describes a plan, in the manner of PostgreSQL.
type Explanation struct {
	root *step
	// Milliseconds holds how long the phases of the statement took, if that is to be shown.
	Milliseconds []Property
}

// Property is a named fact.
type Property struct {
	Name  string
	Value any
}

// step is the description of one node.
type step struct {
	subplan string // the name of the subplan that it is the top of, if any
	title   string
	figures string
	// facts has the title and the figures once more, for programs.
	facts    []Property
	details  []string // each a label, a colon and a text
	children []*step
}

// Memory returns what it takes to make the explanation's text or JSON. Each level of the plan indents it more.
func (e *Explanation) Memory() int { return types.BufferCopies * e.root.textBytes(0) }

func (s *step) textBytes(depth int) int {
	const indentBytes, lineBytes = 8, 64
	bytes := len(s.title) + (len(s.facts)+len(s.details)+2)*(lineBytes+indentBytes*depth)
	for _, detail := range s.details {
		bytes += len(detail)
	}
	for _, child := range s.children {
		bytes += child.textBytes(depth + 1)
	}
	return bytes
}

// Lines returns the explanation as text.
func (e *Explanation) Lines() []string {
	lines := e.root.appendLines(nil, "", "")
	for _, phase := range e.Milliseconds {
		lines = append(lines, fmt.Sprintf("%s: %.3f ms", phase.Name, phase.Value))
	}
	return lines
}

// ExplainColumn returns the column of a statement's result, whose type goes with its format.
func ExplainColumn(stmt *syntax.Explain) bind.Output {
	if slices.ContainsFunc(stmt.Options, func(o syntax.Option) bool { return o.Name == "format" && strings.EqualFold(o.Value, "json") }) {
		return bind.Output{Name: "QUERY PLAN", Type: types.JSON}
	}
	return bind.Output{Name: "QUERY PLAN", Type: types.Text}
}

// Rows returns the values of that column.
func (e *Explanation) Rows(column bind.Output) ([]string, error) {
	if column.Type.Is(types.JSON) {
		text, err := e.JSON()
		return []string{text}, err
	}
	return e.Lines(), nil
}

func (s *step) appendLines(lines []string, indent, arrow string) []string {
	if s.subplan != "" {
		lines = append(lines, indent+s.subplan)
		indent += "  "
	}
	lines = append(lines, indent+arrow+s.title+s.figures)
	indent += strings.Repeat(" ", len(arrow)+2)
	for _, detail := range s.details {
		lines = append(lines, indent+detail)
	}
	for _, child := range s.children {
		lines = child.appendLines(lines, indent, "->  ")
	}
	return lines
}

// JSON returns the explanation with the names that PostgreSQL's JSON format has.
func (e *Explanation) JSON() (string, error) {
	var text strings.Builder
	encoder := json.NewEncoder(&text)
	encoder.SetIndent("", "  ")
	encoder.SetEscapeHTML(false)
	err := encoder.Encode([]object{append(object{{"Plan", e.root.object()}}, e.Milliseconds...)})
	return strings.TrimSpace(text.String()), err
}

func (s *step) object() object {
	o := object(s.facts)
	if s.subplan != "" {
		o = append(o, Property{"Subplan Name", s.subplan})
	}
	for _, detail := range s.details {
		label, text, _ := strings.Cut(detail, ": ")
		o = append(o, Property{label, text})
	}
	var children []object
	for _, child := range s.children {
		children = append(children, child.object())
	}
	if children != nil {
		o = append(o, Property{"Plans", children})
	}
	return o
}

// object is a JSON object that keeps its order.
type object []Property

func (o object) MarshalJSON() ([]byte, error) {
	var text bytes.Buffer
	encoder := json.NewEncoder(&text)
	encoder.SetEscapeHTML(false)
	for i, p := range o {
		if f, ok := p.Value.(float64); ok {
			p.Value = math.Round(min(f, 1e15)*1000) / 1000
		}
		text.WriteByte("{,"[min(i, 1)])
		if err := encoder.Encode(p.Name); err != nil {
			return nil, err
		}
		text.WriteByte(':')
		if err := encoder.Encode(p.Value); err != nil {
			return nil, err
		}
	}
	return append(text.Bytes(), '}'), nil
}
