package syntax

import "strings"

func (f *formatter) call(c *Call) {
	if c.Name.Schema == "" && keywords[c.Name.Name].class == functionOnly {
		f.print(`"`, c.Name.Name, `"`)
	} else {
		f.print(c.Name.Quoted())
	}
	f.print("(")
	f.printIf(c.Star, "*")
	f.printIf(c.Distinct, "DISTINCT ")
	for i, arg := range c.Args {
		f.printIf(i > 0, ", ")
		f.printIf(c.Variadic && i == len(c.Args)-1, "VARIADIC ")
		if c.ArgNames != nil && c.ArgNames[i] != "" {
			f.print(QuoteIdent(c.ArgNames[i]), " => ")
		}
		f.expr(arg)
	}
	if c.WithinGroup {
		f.print(") WITHIN GROUP (")
	} else {
		f.printIf(c.OrderBy != nil, " ")
	}
	f.orderBy(c.OrderBy)
	f.print(")")
	f.printIf(c.Filter != nil, " FILTER (WHERE ", c.Filter, ")")
	if c.Over != nil {
		f.print(" OVER ")
		f.window(c.Over)
	}
}

func (f *formatter) keywordCall(c *Call) {
	switch args := c.Args; c.Name.Name {
	case "extract":
		unit := args[0]
		if typed, ok := unit.(*Cast); ok {
			unit = typed.Expr
		}
		if word, ok := unit.(*Literal); ok {
			unit = &ColumnRef{Names: []string{word.Text}}
		}
		f.print("EXTRACT(", unit, " FROM ", args[1], ")")
	case "position":
		f.print("POSITION((", args[1], ") IN (", args[0], "))")
	case "timezone":
		f.print("(")
		f.operand(args[len(args)-1], castLevel)
		if len(args) == 1 {
			f.print(" AT LOCAL")
		} else {
			f.print(" AT TIME ZONE ")
			f.operand(args[0], castLevel)
		}
		f.print(")")
	case "substring", "overlay":
		words := []string{"SUBSTRING("}
		if c.Name.Name == "overlay" {
			words = []string{"OVERLAY(", " PLACING "}
		}
		for i, word := range append(words, " FROM ", " FOR ")[:len(args)] {
			f.print(word, args[i])
		}
		f.print(")")
	default:
		f.print("TRIM(", map[string]string{"btrim": "BOTH", "ltrim": "LEADING", "rtrim": "TRAILING"}[c.Name.Name])
		f.printIf(len(args) > 1, " ", args[1:])
		f.print(" FROM ", args[0], ")")
	}
}

// key writes an expression that a query sorts or groups by.
func (f *formatter) key(e Expr) {
	switch e := e.(type) {
	case *ColumnRef, *Literal, *Row, *GroupingSet:
		f.expr(e)
	case *Call:
		f.enclose(true, e)
	case *Cast:
		_, isConstant := e.Expr.(*Literal)
		f.enclose(f.Bare && !isConstant, e)
	default:
		f.enclose(f.Bare, e)
	}
}

func (f *formatter) orderBy(items []OrderItem) {
	f.printIf(items != nil, "ORDER BY ")
	separated(f, items, ", ", func(item OrderItem) {
		f.key(item.Expr)
		f.print(FormatDirection(item.Descending, item.NullsFirst))
	})
}

// FormatDirection returns what follows a sort key, if it is not the default.
func FormatDirection(descending, nullsFirst bool) string {
	switch {
	case descending && nullsFirst:
		return " DESC"
	case descending:
		return " DESC NULLS LAST"
	case nullsFirst:
		return " NULLS FIRST"
	}
	return ""
}

func (f *formatter) window(w *Window) {
	if w.Bare {
		f.ident(w.Base)
		return
	}
	f.print("(")
	start := f.Len()
	space := func() { f.printIf(f.Len() > start, " ") }
	f.printIf(w.Base != "", QuoteIdent(w.Base))
	if w.PartitionBy != nil {
		space()
		f.print("PARTITION BY ")
		separated(f, w.PartitionBy, ", ", f.key)
	}
	if w.OrderBy != nil {
		space()
		f.orderBy(w.OrderBy)
	}
	if frame := w.Frame; frame != nil {
		space()
		f.print(strings.ToUpper(frameUnits[frame.Unit]), " BETWEEN ")
		separated(f, []FrameBound{frame.Start, frame.End}, " AND ", func(b FrameBound) {
			words := []string{"UNBOUNDED PRECEDING", " PRECEDING", "CURRENT ROW", " FOLLOWING", "UNBOUNDED FOLLOWING"}
			f.print(b.Offset, words[b.Kind])
		})
		f.printIf(frame.Exclude != ExcludeNothing, " EXCLUDE ", strings.ToUpper(exclusions[frame.Exclude]))
	}
	f.print(")")
}
