package routine

import (
	"cmp"
	_ "embed" // for the names of conditions
	"regexp"
	"slices"
	"strings"

	"github.com/quoratedb/quorate/internal/sql/sqlerr"
	"github.com/quoratedb/quorate/internal/sql/syntax"
	"github.com/quoratedb/quorate/internal/sql/types"
)

// The SQLSTATEs of PL/pgSQL itself.
const (
	errorInAssignment       sqlerr.Code = "22005"
	noActiveHandler         sqlerr.Code = "0Z002"
	noReturn                sqlerr.Code = "2F005"
	triggerProtocolViolated sqlerr.Code = "39P01"
	noDataFound             sqlerr.Code = "P0002"
	tooManyRows             sqlerr.Code = "P0003"
	assertFailure           sqlerr.Code = "P0004"
)

// conditionNames lists each SQLSTATE with its name.
//
//go:embed conditions.txt
var conditionNames string

// conditions gives the SQLSTATE of each condition that can be named.
var conditions = func() map[string]sqlerr.Code {
	codes := make(map[string]sqlerr.Code)
	for pair := range slices.Chunk(strings.Fields(conditionNames), 2) {
		codes[pair[1]] = sqlerr.Code(pair[0])
	}
	return codes
}()

var validCode = regexp.MustCompile(`^[0-9A-Z]{5}$`)

// codeOf returns the SQLSTATE that a code or a condition's name stands for.
func codeOf(text string) (sqlerr.Code, error) {
	if code, named := conditions[text]; named || validCode.MatchString(text) {
		return cmp.Or(code, sqlerr.Code(text)), nil
	}
	return "", sqlerr.New(sqlerr.UndefinedObject, `unrecognized exception condition "%s"`, text)
}

func (p *parser) condition() sqlerr.Code {
	if p.accept("sqlstate") {
		return sqlerr.Must(codeOf(p.take(syntax.Token.IsString)))
	}
	return sqlerr.Must(codeOf(p.name()))
}

// others stands for the condition OTHERS.
const others sqlerr.Code = ""

func catches(condition, code sqlerr.Code) bool {
	if condition == others {
		return code != assertFailure && code != sqlerr.QueryCanceled
	}
	return condition == code || strings.HasSuffix(string(condition), "000") && condition[:2] == code[:2]
}

// handlers parses an EXCEPTION section, and returns the body with those handlers around it.
func (p *parser) handlers(body step) step {
	defer p.enter("")()
	state := p.scope.declare("sqlstate", types.Text)
	message := p.scope.declare("sqlerrm", types.Text)
	type handler struct {
		condition sqlerr.Code
		body      step
	}
	var all []handler
	for len(all) == 0 || p.seesAny("when") {
		p.expect("when")
		first := len(all)
		for more := true; more; more = p.accept("or") {
			all = append(all, handler{condition: others})
			if !p.accept("others") {
				all[len(all)-1].condition = p.condition()
			}
		}
		p.expect("then")
		for handle, i := p.statements(), first; i < len(all); i++ {
			all[i].body = handle
		}
	}
	return func(f *frame) error {
		var chosen step
		caught, err := f.host.Try(func() error { return body(f) }, func(e *sqlerr.Error) bool {
			i := slices.IndexFunc(all, func(h handler) bool { return catches(h.condition, e.Code) })
			if i >= 0 {
				chosen = all[i].body
			}
			return i >= 0
		})
		if caught == nil || err != nil {
			return err
		}
		texts := f.exec.Memory.Reserve(aMessage)
		defer texts.Free()
		if err := texts.Grow(f.ctx, errorBytes(caught)); err != nil {
			return err
		}
		f.values[state.slot] = types.NewText(string(caught.Code))
		f.values[message.slot] = types.NewText(caught.Message)
		defer func(outer *sqlerr.Error) { f.caught = outer }(f.caught)
		f.caught = caught
		return chosen(f)
	}
}

// errorFields are the options of RAISE, and with another spelling the items of
// GET STACKED DIAGNOSTICS.
func errorFields(e *sqlerr.Error) map[string]*string {
	return map[string]*string{
		"message": &e.Message, "detail": &e.Detail, "hint": &e.Hint, "errcode": (*string)(&e.Code), "context": &e.Where,
		"column": &e.Column, "constraint": &e.Constraint, "datatype": &e.DataType, "table": &e.Table, "schema": &e.Schema,
	}
}

var diagnosticItems = map[string]string{
	"message_text": "message", "pg_exception_detail": "detail", "pg_exception_hint": "hint", "returned_sqlstate": "errcode",
	"pg_exception_context": "context", "column_name": "column", "constraint_name": "constraint",
	"pg_datatype_name": "datatype", "table_name": "table", "schema_name": "schema",
}

func (f *frame) handling(statement string) (*sqlerr.Error, error) {
	if f.caught == nil {
		return nil, sqlerr.New(noActiveHandler, "%s cannot be used outside an exception handler", statement)
	}
	return f.caught, nil
}

func (p *parser) diagnostics() step {
	stacked := !p.accept("current") && p.accept("stacked")
	p.expect("diagnostics")
	var steps []step
	for more := true; more; more = p.accept(",") {
		t := p.assigned()
		p.assignmentSign()
		item := p.name()
		if stacked && diagnosticItems[item] == "" || !stacked && item != "row_count" && item != "pg_context" {
			panic(sqlerr.Refusal{Err: sqlerr.Unsupported("the diagnostics item %s here", strings.ToUpper(item))})
		}
		steps = append(steps, assign(t, func(f *frame) (typed, error) {
			if item == "pg_context" {
				return typed{types.NewText(f.body.context()), types.Text}, nil
			} else if !stacked {
				return typed{types.NewInt(f.rowCount), types.Int8}, nil
			}
			caught, err := f.handling("GET STACKED DIAGNOSTICS")
			if err != nil {
				return typed{}, err
			}
			return typed{types.NewText(*errorFields(caught)[diagnosticItems[item]]), types.Text}, nil
		}))
	}
	return sequence(steps)
}

// raising is a RAISE statement.
type raising struct {
	level   string
	code    sqlerr.Code
	message string   // if no format gives one
	format  []string // the pieces between its placeholders
	args    []expression
	options map[string]expression
}

func (p *parser) raise() step {
	if p.seesAny(";") {
		return func(f *frame) error {
			caught, err := f.handling("RAISE without parameters")
			if err != nil {
				return err
			}
			return caught
		}
	}
	r := &raising{level: "exception", options: make(map[string]expression)}
	if p.seesAny("debug", "log", "info", "notice", "warning", "exception") {
		r.level = p.name()
	}
	if p.peek(0).IsString() {
		r.format = splitFormat(p.take(syntax.Token.IsString))
		for p.accept(",") {
			r.args = append(r.args, p.expr(",", "using"))
		}
		switch placeholders := len(r.format) - 1; {
		case len(r.args) < placeholders:
			sqlerr.Refuse(sqlerr.SyntaxError, "too few parameters specified for RAISE")
		case len(r.args) > placeholders:
			sqlerr.Refuse(sqlerr.SyntaxError, "too many parameters specified for RAISE")
		}
	} else if !p.seesAny("using") {
		r.message = p.peek(0).Text
		if p.seesAny("sqlstate") {
			r.message = p.peek(1).Text
		}
		r.code = p.condition()
	}
	for more := p.accept("using"); more; more = p.accept(",") {
		name := p.name()
		if errorFields(new(sqlerr.Error))[name] == nil || !p.assignmentSign() {
			sqlerr.Refuse(sqlerr.SyntaxError, `unrecognized RAISE statement option at or near "%s"`, name)
		}
		r.options[name] = p.expr(",")
	}
	return r.run
}

func splitFormat(format string) []string {
	pieces := strings.Split(strings.ReplaceAll(format, "%%", "\x00"), "%")
	for i := range pieces {
		pieces[i] = strings.ReplaceAll(pieces[i], "\x00", "%")
	}
	return pieces
}

func (r *raising) run(f *frame) (err error) {
	codes := map[string]sqlerr.Code{"exception": sqlerr.RaiseException, "warning": sqlerr.GenericWarning}
	e := &sqlerr.Error{Code: cmp.Or(r.code, codes[r.level], sqlerr.SuccessfulCompletion)}
	texts := f.exec.Memory.Reserve(aMessage)
	defer texts.Free()
	pieces := []string{r.message}
	for i, piece := range r.format {
		pieces = append(pieces, piece)
		if i < len(r.args) {
			v, err := r.args[i](f)
			if err != nil {
				return err
			}
			text := f.textOr(v, "<NULL>")
			if err := texts.Grow(f.ctx, 2*len(text)); err != nil { // By itself, and in the message.
				return err
			}
			pieces = append(pieces, text)
		}
	}
	e.Message = strings.Join(pieces, "")
	for name, option := range r.options {
		v, err := option(f)
		if err != nil || v.IsNull() {
			return cmp.Or[error](err, sqlerr.New(sqlerr.NullValueNotAllowed, "RAISE statement option cannot be null"))
		}
		text := f.text(v)
		if err := texts.Grow(f.ctx, len(text)); err != nil {
			return err
		}
		*errorFields(e)[name] = text
	}
	e.Message = cmp.Or(e.Message, string(e.Code))
	e.Code, err = codeOf(string(e.Code))
	if err != nil {
		return err
	}
	switch r.level {
	case "exception":
		return e
	case "info", "notice", "warning":
		f.session().Notice(e.WithSeverity(sqlerr.Severity(strings.ToUpper(r.level))))
	}
	return nil
}

func (f *frame) textOr(v typed, null string) string {
	if v.IsNull() {
		return null
	}
	return f.text(v)
}

func (p *parser) assertion() step {
	condition := p.expr(",")
	message := p.exprFrom("NULL")
	if p.accept(",") {
		message = p.expr()
	}
	return firstTrue([]branch{{condition, sequence(nil)}}, func(f *frame) error {
		v, err := message(f)
		if err != nil {
			return err
		}
		return sqlerr.New(assertFailure, "%s", f.textOr(v, "assertion failed"))
	})
}
