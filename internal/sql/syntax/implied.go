package syntax

import "cmp"

// ImpliedName returns the name that an expression gives to a query's output or an index's key, or ""
// if it gives none. subqueryName is asked for that of a scalar subquery's output.
func ImpliedName(e Expr, subqueryName func() string) string {
	name, _ := impliedName(e, subqueryName)
	return name
}

// impliedName also reports whether the name is firm, so that a cast or a CASE around it keeps it.
func impliedName(e Expr, subqueryName func() string) (name string, firm bool) {
	switch e := e.(type) {
	case *ColumnRef:
		if len(e.Names) > 0 {
			return e.Names[len(e.Names)-1], true
		}
	case *Field:
		return e.Name, true
	case *Call:
		return cmp.Or(e.Label, e.Name.Name), true
	case *JSONCall:
		if e.Name != "is json" {
			return e.Name, true
		}
	case *Conditional:
		return e.Name, true
	case *SessionValue:
		return e.Name, true
	case *Grouping:
		return "grouping", true
	case *Exists:
		return "exists", true
	case *Array:
		return "array", true
	case *Row:
		return "row", true
	case *Subscript:
		return impliedName(e.Expr, subqueryName)
	case *Collate:
		return impliedName(e.Expr, subqueryName)
	case *Subquery:
		return subqueryName(), true
	case *Cast:
		if name, firm := impliedName(e.Expr, subqueryName); firm {
			return name, true
		}
		return e.Type.Name.Name, false
	case *Case:
		if name, firm := impliedName(e.Else, subqueryName); firm {
			return name, true
		}
		return "case", false
	}
	return "", false
}
