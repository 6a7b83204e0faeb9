package bind

import (
	"slices"

	"github.com/quoratedb/quorate/internal/sql/builtin"
	"github.com/quoratedb/quorate/internal/sql/catalog"
	"github.com/quoratedb/quorate/internal/sql/definition"
	"github.com/quoratedb/quorate/internal/sql/sqlerr"
	"github.com/quoratedb/quorate/internal/sql/syntax"
	"github.com/quoratedb/quorate/internal/sql/types"
)

// A recorder notes what the binder makes of each part of a definition. The tree stays as it is
// until binding has ended, since some parts are bound twice. A nil recorder notes nothing.
type recorder struct {
	catalog *catalog.Catalog
	names   definition.Names

	// annotations set the resolved fields of nodes.
	annotations []func()
	// forms holds what takes the place of an expression, and stars the outputs that each star stands for.
	forms map[syntax.Expr]syntax.Expr
	stars map[syntax.Expr]func() []syntax.Target
	// constants holds what each literal was read as, or nil if that was no single type.
	constants map[*syntax.Literal]*Expr
	// types holds the type of each expression. casts holds the type that the construct around it
	// took it as, or nil if there were several.
	types, casts map[syntax.Expr]*types.Type
	// arrays holds the IN lists that became arrays.
	arrays map[*syntax.In]inArray
	// extensions holds the extension of each operator that belongs to one.
	extensions map[syntax.Expr]syntax.ObjectID
	// written leads from a bound expression back to its node.
	written map[*Expr]syntax.Expr
	// keepsNames holds the joins and functions whose columns keep their present names: those whose
	// whole row is read, as a record that carries them, and as in PostgreSQL those of a composite type.
	keepsNames map[*source]bool
	// copiedNodes counts toward maxCopiedNodes.
	copiedNodes int
}

// inArray gives the type of the array that an IN list made, and the type that it was compared as.
type inArray struct{ made, compared *types.Type }

func newRecorder(c *catalog.Catalog) *recorder {
	return &recorder{
		catalog: c, names: c.Names.DefinitionNames(),
		forms: map[syntax.Expr]syntax.Expr{}, stars: map[syntax.Expr]func() []syntax.Target{},
		constants: map[*syntax.Literal]*Expr{}, types: map[syntax.Expr]*types.Type{}, casts: map[syntax.Expr]*types.Type{},
		arrays: map[*syntax.In]inArray{}, extensions: map[syntax.Expr]syntax.ObjectID{},
		written: map[*Expr]syntax.Expr{}, keepsNames: map[*source]bool{},
	}
}

func (r *recorder) annotate(set func()) { r.annotations = append(r.annotations, set) }

// expr notes what an expression was bound as.
func (r *recorder) expr(e syntax.Expr, bound *Expr) {
	if r != nil {
		r.written[bound] = e
		r.types[e] = bound.Type
	}
}

// alias notes that one bound expression stands for the value of another.
func (r *recorder) alias(standIn, value *Expr) {
	if r != nil {
		r.written[standIn] = r.written[value]
	}
}

// replace notes that an expression is another way to write form.
func (r *recorder) replace(e, form syntax.Expr) {
	if r != nil {
		r.forms[e] = form
	}
}

// literal notes the value of a literal, which has no type yet if it is a string or NULL.
func (r *recorder) literal(e *syntax.Literal, value *Expr) {
	if r == nil {
		return
	}
	value.literal = e
	if !value.Type.IsUnknown() {
		r.typedLiteral(value)
	}
}

// typedLiteral notes a type and a value that a literal has been given.
func (r *recorder) typedLiteral(value *Expr) {
	if r == nil || value.literal == nil {
		return
	}
	earlier, seen := r.constants[value.literal]
	if !seen {
		r.constants[value.literal] = NewConst(value.Type, value.Value)
	} else if earlier != nil && !earlier.Type.Is(value.Type) {
		r.constants[value.literal] = nil
	}
}

// cast notes that e was taken as a value of some type.
func (r *recorder) cast(e *Expr, to *types.Type) {
	if r == nil || e.Type.IsUnknown() || r.written[e] == nil {
		return
	}
	written := r.written[e]
	earlier, seen := r.casts[written]
	if !seen {
		r.casts[written] = to
	} else if earlier != nil && !earlier.Is(to) {
		r.casts[written] = nil
	}
}

// arguments notes how a call took its arguments.
func (r *recorder) arguments(call *builtin.Call, args []*Expr) {
	if r == nil {
		return
	}
	declared := call.Func.Args
	for i, arg := range args {
		switch {
		case len(declared) > 0 && declared[min(i, len(declared)-1)].Is(types.Any):
			if arg.Type.IsUnknown() && arg.literal != nil { // It stays without a type.
				r.constants[arg.literal] = nil
			}
		case call.Func.Comparison != 0 && arg.Type.Category == types.CategoryDateTime && arg.Type.Domain == nil:
			// PostgreSQL compares dates and timestamps with each other as they are.
		default:
			r.cast(arg, call.Args[i])
		}
	}
}

// call notes which function a call means.
func (r *recorder) call(e *syntax.Call, call *builtin.Call) {
	if r == nil {
		return
	}
	name := syntax.Name{ID: syntax.ObjectID(call.Func.OID)}
	callee := syntax.Callee{Passed: typeIDs(call.Args)}
	if catalog.ID(call.Func.OID) < catalog.FirstUserID {
		name = syntax.Name{Name: e.Name.Name}
		callee.Declared = typeIDs(call.Func.Args)
		if call.Func.Extension != "" {
			callee.Extension = syntax.ObjectID(sqlerr.Must(r.catalog.Extension(call.Func.Extension)).ID)
		} else if e.Name.Schema != syntax.SystemSchema {
			name.Schema = e.Name.Schema
		}
	}
	r.annotate(func() {
		e.Name = name
		e.Callee = callee
	})
}

// typeIDs never returns nil, which in a [syntax.Callee] would mean that it is not resolved.
func typeIDs(list []*types.Type) []syntax.ObjectID {
	ids := make([]syntax.ObjectID, len(list))
	for i, t := range list {
		ids[i] = syntax.ObjectID(t.OID)
	}
	return ids
}

// callAsCast notes that a call has turned out to be a cast.
func (r *recorder) callAsCast(e *syntax.Call, to *types.Type) {
	if r != nil {
		cast := castTo(e.Args[0], to)
		r.forms[e] = cast
		r.types[cast] = to
	}
}

// columnAsCall notes that t.f has turned out to be f(t).
func (r *recorder) columnAsCall(ref *syntax.ColumnRef, src *source, call *builtin.Call) {
	if r == nil {
		return
	}
	row := new(syntax.ColumnRef)
	r.wholeRow(row, src)
	form := &syntax.Call{Name: syntax.Name{Name: ref.Names[len(ref.Names)-1]}, Args: []syntax.Expr{row}}
	r.call(form, call)
	r.forms[ref] = form
}

func (r *recorder) typeName(name *syntax.TypeName, t *types.Type) {
	if r == nil {
		return
	}
	if name.Array {
		t = t.Elem
	}
	r.annotate(func() { name.Name = syntax.Name{ID: syntax.ObjectID(t.OID)} })
}

// column notes which column a name stands for. Those of a bare VALUES list have no key, and keep their names.
func (r *recorder) column(ref *syntax.ColumnRef, key syntax.ColumnKey) {
	if r != nil && key.Item != 0 {
		r.forms[ref] = &syntax.Column{ColumnKey: key}
	}
}

func (r *recorder) wholeRow(ref *syntax.ColumnRef, src *source) {
	switch {
	case r == nil:
	case src.scalar:
		r.column(ref, src.fields[0].key)
	default:
		r.column(ref, src.row)
		r.keepsNames[src] = true
	}
}

func (r *recorder) systemColumn(ref *syntax.ColumnRef, src *source, name string) {
	r.column(ref, syntax.ColumnKey{Item: src.row.Item, Part: src.row.Part, Name: name})
}

// star notes the columns that * or t.* stands for.
func (r *recorder) star(ref *syntax.ColumnRef, fields []field) {
	if r == nil {
		return
	}
	var targets []syntax.Target
	for _, f := range fields {
		targets = append(targets, syntax.Target{Expr: &syntax.Column{ColumnKey: f.key}, Alias: f.name})
	}
	r.stars[ref] = func() []syntax.Target { return targets }
}

// rowStar notes that (x).*, or a variable with a star, stands for the fields of a row.
func (r *recorder) rowStar(e syntax.Expr, rowType *types.Type) {
	if r == nil {
		return
	}
	operand := r.forms[e]
	if selection, ok := e.(*syntax.Field); ok {
		operand = selection.Expr
	}
	r.stars[e] = func() (targets []syntax.Target) {
		row := r.expression(operand)
		for _, f := range rowType.Base().Fields {
			selection := &syntax.Field{Expr: r.copy(row), Name: f.Name}
			r.resolveField(selection, rowType)
			targets = append(targets, syntax.Target{Expr: selection, Alias: f.Name})
		}
		return targets
	}
}

func (r *recorder) field(e *syntax.Field, rowType *types.Type) {
	if r != nil {
		r.annotate(func() { r.resolveField(e, rowType) })
	}
}

// resolveField leaves alone a field of an anonymous record, whose name nothing can change.
func (r *recorder) resolveField(e *syntax.Field, rowType *types.Type) {
	if t := rowType.Base(); isComposite(t) && e.Type == 0 {
		e.Type = syntax.ObjectID(t.OID)
		e.Slot = r.slotOfField(t, e.Name)
		e.Name = ""
	}
}

func (r *recorder) slotOfField(t *types.Type, name string) int {
	return r.names.Slots(t)[slices.IndexFunc(t.Fields, func(f types.Field) bool { return f.Name == name })]
}

func isComposite(t *types.Type) bool { return t.Category == types.CategoryComposite }

// rowCast notes that a row constructor makes a value of a composite type.
func (r *recorder) rowCast(bound *Expr, to *types.Type) {
	if r == nil || !isComposite(to) {
		return
	}
	if row, ok := r.written[bound].(*syntax.Row); ok {
		r.annotate(func() {
			row.Type = syntax.ObjectID(to.OID)
			row.Slots = r.names.Slots(to)
		})
	}
}

// outputName notes the name of an output, which must not change with what it was taken from.
func (r *recorder) outputName(t *syntax.Target, name string) {
	if r != nil {
		r.annotate(func() { t.Alias = name })
	}
}

// output notes that a key of ORDER BY or its like names an item of the select list.
func (r *recorder) output(key syntax.Expr, index int) { r.replace(key, &syntax.Output{Index: index}) }

// groupingKey notes that a query relies on a primary key to read columns that it does not group by.
func (r *recorder) groupingKey(sel *syntax.Select, primary *catalog.Index) {
	if r == nil {
		return
	}
	r.annotate(func() {
		if id := syntax.ObjectID(primary.Constraint); !slices.Contains(sel.Keys, id) {
			sel.Keys = append(sel.Keys, id)
		}
	})
}

func (r *recorder) relation(written *syntax.Table, t *catalog.Table) {
	if r == nil {
		return
	}
	name := syntax.Name{ID: syntax.ObjectID(t.ID)}
	if t.Kind == catalog.Virtual {
		name = syntax.Name{Schema: t.SchemaName, Name: t.Name}
	}
	r.annotate(func() { written.Name = name })
}

// columnAliases ties the names in an alias to the columns that now stand at their positions.
func (r *recorder) columnAliases(alias *syntax.Alias, src *source) {
	if r == nil {
		return
	}
	r.annotate(func() {
		named := src.fields[:len(alias.Columns)]
		if r.keepsNames[src] && src.table == nil {
			named = src.fields
		}
		for _, f := range named {
			alias.Renamed = append(alias.Renamed, syntax.ColumnAlias{Column: f.key, Name: f.name})
		}
		alias.Columns = nil
	})
}

// tableFunction notes the columns of a function in FROM. rowType is set if they are its fields.
func (r *recorder) tableFunction(src *source, f *syntax.TableFunction, rowType *types.Type, fields []field) {
	if r == nil {
		return
	}
	r.keepsNames[src] = r.keepsNames[src] || rowType != nil
	r.annotate(func() {
		if rowType != nil {
			f.RowType = syntax.ObjectID(rowType.OID)
			return
		}
		f.Names = nil
		for _, column := range fields {
			f.Names = append(f.Names, column.name)
		}
	})
}

// join notes the columns that USING or NATURAL matched.
func (r *recorder) join(j *syntax.Join, names []string, pairs []syntax.UsingPair) {
	if r == nil {
		return
	}
	r.annotate(func() {
		if j.Natural && names == nil && j.Kind == syntax.InnerJoin {
			j.Kind = syntax.CrossJoin
		} else if j.Natural && names == nil {
			j.On = definition.NewConstant(types.Bool, types.NewBool(true), r.names.Slots)
		}
		j.Natural = false
		j.Using = names
		j.Pairs = pairs
	})
}

// locking notes the numbers of the items that FOR UPDATE OF names.
func (r *recorder) locking(clause *syntax.Locking, items []int) {
	if r != nil {
		r.annotate(func() {
			clause.Of = nil
			clause.Items = items
		})
	}
}

func (r *recorder) arbiter(c *syntax.OnConflict, index *catalog.Index) {
	if r != nil {
		r.annotate(func() {
			c.Constraint = ""
			c.ConstraintID = syntax.ObjectID(index.Constraint)
		})
	}
}
