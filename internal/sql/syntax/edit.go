package syntax

import (
	"reflect"
	"strconv"
)

// These work by reflection, so that they cover each node without a case for it. They serve DDL,
// where their cost does not matter.

// Clone returns a copy of a tree that shares nothing with it, and in which no node occurs twice.
func Clone[T Node](tree T) T {
	detach(reflect.ValueOf(&tree).Elem())
	return tree
}

// detach replaces all that v points at by copies.
func detach(v reflect.Value) {
	switch v.Kind() {
	case reflect.Interface, reflect.Pointer:
		if v.IsNil() {
			return
		}
		original := reflect.Indirect(v.Elem())
		copied := reflect.New(original.Type())
		copied.Elem().Set(original)
		detach(copied.Elem())
		v.Set(copied)
	case reflect.Slice:
		if v.IsNil() {
			return
		}
		v.Set(reflect.AppendSlice(reflect.MakeSlice(v.Type(), 0, v.Len()), v))
		for i := range v.Len() {
			detach(v.Index(i))
		}
	case reflect.Struct:
		for i := range v.NumField() {
			detach(v.Field(i))
		}
	}
}

// EditChildren replaces each node directly below n by what edit returns for it. A node for which
// edit returns itself is not written to, so that shared trees can be visited.
func EditChildren(n Node, edit func(child Node) Node) { editIn(reflect.ValueOf(n).Elem(), edit) }

func editIn(v reflect.Value, edit func(Node) Node) {
	switch v.Kind() {
	case reflect.Interface, reflect.Pointer:
		if v.IsNil() {
			return
		}
		child, ok := v.Interface().(Node)
		if !ok {
			editIn(v.Elem(), edit)
		} else if edited := edit(child); edited != child {
			v.Set(reflect.ValueOf(edited))
		}
	case reflect.Slice:
		for i := range v.Len() {
			editIn(v.Index(i), edit)
		}
	case reflect.Struct:
		for i := range v.NumField() {
			editIn(v.Field(i), edit)
		}
	}
}

// EachChild calls visit for each node directly below n.
func EachChild(n Node, visit func(Node)) {
	EditChildren(n, func(child Node) Node {
		visit(child)
		return child
	})
}

// FromList returns the items that a query or a change of rows ranges over, the changed table first.
func FromList(n Node) []TableExpr {
	switch n := n.(type) {
	case *Query:
		if body, ok := n.Body.(*Select); ok {
			return body.From
		}
	case *Insert:
		return []TableExpr{n.Table}
	case *Update:
		return append([]TableExpr{n.Table}, n.From...)
	case *Delete:
		return append([]TableExpr{n.Table}, n.Using...)
	case *Merge:
		return []TableExpr{n.Table, n.Source}
	}
	return nil
}

// FromItems is FromList with the sides of each join, which come before the join itself.
func FromItems(n Node) []TableExpr {
	var items []TableExpr
	var add func(TableExpr)
	add = func(item TableExpr) {
		if join, ok := item.(*Join); ok {
			add(join.Left)
			add(join.Right)
		}
		items = append(items, item)
	}
	for _, item := range FromList(n) {
		add(item)
	}
	return items
}

// AliasOf returns the alias of a FROM item.
func AliasOf(item TableExpr) *Alias {
	switch item := item.(type) {
	case *Table:
		return &item.Alias
	case *DerivedTable:
		return &item.Alias
	case *FunctionTable:
		return &item.Alias
	}
	return &item.(*Join).Alias
}

// TargetsOf returns the list that names the outputs of a statement, which VALUES lacks.
func TargetsOf(s Statement) []Target {
	if q, ok := s.(*Query); ok {
		switch body := q.Body.(type) {
		case *Select:
			return body.Targets
		case *SetOperation:
			return TargetsOf(body.Left)
		}
	}
	if returning := ReturningOf(s); returning != nil {
		return returning.Targets
	}
	return nil
}

// ReturningOf returns the RETURNING clause of a statement, or nil.
func ReturningOf(s Statement) *Returning {
	switch s := s.(type) {
	case *Insert:
		return s.Returning
	case *Update:
		return s.Returning
	case *Delete:
		return s.Returning
	case *Merge:
		return s.Returning
	}
	return nil
}

// OutputNames returns the names of the outputs of a resolved statement, in which each has an alias.
func OutputNames(s Statement) (names []string) {
	if q, ok := s.(*Query); ok {
		switch body := q.Body.(type) {
		case *SetOperation:
			return OutputNames(body.Left)
		case *Values:
			for i := range body.Rows[0] {
				names = append(names, "column"+strconv.Itoa(i+1))
			}
		}
	}
	for _, target := range TargetsOf(s) {
		names = append(names, target.Alias)
	}
	return names
}
