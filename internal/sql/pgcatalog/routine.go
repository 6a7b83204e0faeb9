package pgcatalog

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/quoratedb/quorate/internal/sql/builtin"
	"github.com/quoratedb/quorate/internal/sql/catalog"
	"github.com/quoratedb/quorate/internal/sql/definition"
	"github.com/quoratedb/quorate/internal/sql/syntax"
	"github.com/quoratedb/quorate/internal/sql/types"
)

var languages = map[string]catalog.ID{"internal": 12, "c": 13, "sql": 14, "plpgsql": 13001}

const defaultCost, defaultRows = 100, 1000

func init() {
	define(relation{
		id: pgProc, name: "pg_proc", byHolder: []string{"oid"}, byValue: []string{"proname"},
		columns: `oid oid, proname name, pronamespace oid=11, proowner oid=10, prolang oid=12, procost float4=1, prorows float4=0,
			provariadic oid, prosupport regproc, prokind char=f, prosecdef bool, proleakproof bool, proisstrict bool,
			proretset bool, provolatile char, proparallel char=u, pronargs int2, pronargdefaults int2, prorettype oid,
			proargtypes oidvector, proallargtypes oid[], proargmodes char[], proargnames text[], proargdefaults pg_node_tree,
			protrftypes oid[], prosrc text, probin text, prosqlbody pg_node_tree, proconfig text[], proacl aclitem[]`,
		fixed: func(b *builder) {
			for _, f := range builtin.Functions() {
				if !strings.Contains(f.Name, ".") { // Quorate's own schemas are not listed
					b.add(routineRow(describeBuiltin(f)), Row{"prokind": builtinKind(f)})
				}
			}
		},
		describe: each(func(b *builder, f *catalog.Function) {
			b.add(routineRow(f), Row{"procost": cmp.Or(f.Cost, defaultCost), "proacl": b.acl(f)})
		}),
	})
	define(relation{
		id: 2600, name: "pg_aggregate", personal: true, describe: each(describeAggregate),
		columns: `aggfnoid regproc, aggkind char=n, aggnumdirectargs int2,
			aggtransfn regproc, aggfinalfn regproc, aggcombinefn regproc, aggserialfn regproc, aggdeserialfn regproc,
			aggmtransfn regproc, aggminvtransfn regproc, aggmfinalfn regproc, aggfinalextra bool,
			aggmfinalextra bool, aggfinalmodify char=r, aggmfinalmodify char=r, aggsortop oid, aggtranstype oid,
			aggtransspace int4, aggmtranstype oid, aggmtransspace int4, agginitval text, aggminitval text`,
	})
	define(relation{
		id: 2617, name: "pg_operator",
		columns: `oid oid, oprname name, oprnamespace oid=11, oprowner oid=10, oprkind char, oprcanmerge bool, oprcanhash bool,
			oprleft oid, oprright oid, oprresult oid, oprcom oid, oprnegate oid, oprcode regproc, oprrest regproc, oprjoin regproc`,
		fixed: func(b *builder) {
			for _, f := range builtin.Operators() {
				kind := "l"
				var left types.OID
				if len(f.Args) == 2 {
					kind = "b"
					left = f.Args[0].OID
				}
				b.add(Row{
					"oid": f.OID, "oprname": f.Name, "oprkind": kind, "oprresult": f.Result.OID,
					"oprleft": left, "oprright": f.Args[len(f.Args)-1].OID,
					"oprcom": linkedOID(f.Commutator), "oprnegate": linkedOID(f.Negator),
				})
			}
		},
	})
	define(relation{
		id: 2612, name: "pg_language",
		columns: `oid oid, lanname name, lanowner oid=10, lanispl bool, lanpltrusted bool, lanplcallfoid oid, laninline oid,
			lanvalidator oid, lanacl aclitem[]`,
		fixed: func(b *builder) {
			for _, name := range slices.Sorted(maps.Keys(languages)) {
				b.add(Row{"oid": languages[name], "lanname": name, "lanispl": name == "plpgsql", "lanpltrusted": strings.HasSuffix(name, "sql")})
			}
		},
	})
	defineText("pg_get_function_arguments(oid)", routineText(func(l *lookup, f *catalog.Function) string { return l.arguments(f, true) }))
	defineText("pg_get_function_identity_arguments(oid)", routineText(func(l *lookup, f *catalog.Function) string { return l.arguments(f, false) }))
	defineText("pg_get_function_result(oid)", func(l *lookup, args []types.Value) (string, bool) {
		if f := l.routine(idOf(args[0])); f != nil && !f.Procedure {
			return l.result(f), true
		}
		return "", false
	})
	defineText("pg_get_functiondef(oid)", routineText((*lookup).routineDefinition))
	defineText("pg_get_function_sqlbody(oid)", func(l *lookup, args []types.Value) (string, bool) {
		if f := l.routine(idOf(args[0])); f != nil {
			return l.standardBody(f)
		}
		return "", false
	})
}

func builtinKind(f *builtin.Function) string {
	switch {
	case f.Aggregate != nil || f.OrderedSet:
		return "a"
	case f.Window != 0:
		return "w"
	}
	return "f"
}

// linkedOID returns the OID of a commutator or a negator, or zero if there is none.
func linkedOID(operator *builtin.Function) types.OID {
	if operator == nil {
		return 0
	}
	return operator.OID
}

// describeBuiltin returns the descriptor that a built-in function would have.
func describeBuiltin(f *builtin.Function) *catalog.Function {
	d := &catalog.Function{
		Object:  catalog.Object{ID: catalog.ID(f.OID), Name: f.Name, Schema: catalog.SystemSchema, Owner: catalog.Superuser},
		Returns: catalog.ID(f.Result.OID), ReturnsSet: f.Set != nil, Language: "internal", Body: f.Name, Strict: f.Strict, Leakproof: f.Leakproof,
		Volatility: []string{builtin.Immutable: "immutable", builtin.Stable: "stable", builtin.Volatile: "volatile"}[f.Volatility],
	}
	for _, t := range f.Args {
		d.Params = append(d.Params, catalog.Param{Mode: syntax.InParam, TypeID: catalog.ID(t.OID)})
	}
	return d
}

// routine returns a function, built in or not, or nil.
func (l *lookup) routine(id catalog.ID) *catalog.Function {
	if id < catalog.FirstUserID {
		all := builtin.Functions()
		if i := slices.IndexFunc(all, func(f *builtin.Function) bool { return catalog.ID(f.OID) == id }); i >= 0 {
			return describeBuiltin(all[i])
		} else if f := builtin.NamedOperator(types.OID(id)); f != nil {
			return describeBuiltin(f)
		}
	}
	f, _ := l.holder(id).(*catalog.Function)
	return f
}

func routineRow(f *catalog.Function) Row {
	inputs := f.InputTypes()
	row := Row{
		"oid": f.ID, "proname": f.Name, "pronamespace": f.Schema, "proowner": f.Owner, "prolang": languages[f.Language],
		"prokind": routineKind(f), "prosecdef": f.SecurityDefiner, "proisstrict": f.Strict,
		"proretset": f.ReturnsSet, "prorows": estimatedRows(f),
		"proparallel": cmp.Or(f.Parallel, "unsafe")[:1], "proleakproof": f.Leakproof, "provolatile": f.Volatility[:1],
		"pronargs": len(inputs), "proargtypes": inputs, "prorettype": f.Returns, "prosrc": types.NewText(f.Body),
		"pronargdefaults": len(slices.DeleteFunc(slices.Clone(f.Params), func(p catalog.Param) bool { return p.Default == nil })),
		"proconfig":       routineSettings(f),
	}
	if f.Standard != nil && f.Body == "" {
		row["prosqlbody"] = string(f.Standard.Encoded)
	}
	if slices.ContainsFunc(f.Params, func(p catalog.Param) bool { return p.Mode != syntax.InParam }) {
		var allTypes []catalog.ID
		for _, p := range f.Params {
			allTypes = append(allTypes, p.TypeID)
		}
		row["proallargtypes"] = allTypes
		var modes []syntax.ParamMode
		for _, p := range f.Params {
			modes = append(modes, p.Mode)
		}
		row["proargmodes"] = modes
	}
	if slices.ContainsFunc(f.Params, func(p catalog.Param) bool { return p.Name != "" }) {
		var names []types.Value
		for _, p := range f.Params {
			names = append(names, types.NewText(p.Name))
		}
		row["proargnames"] = names
	}
	return row
}

func routineKind(f *catalog.Function) string {
	if f.Aggregate != nil {
		return "a"
	}
	if f.Procedure {
		return "p"
	}
	return "f"
}

func estimatedRows(f *catalog.Function) float64 {
	if f.ReturnsSet {
		return cmp.Or(f.Rows, defaultRows)
	}
	return 0
}

func routineSettings(f *catalog.Function) []string {
	var all []string
	for _, s := range f.Settings {
		all = append(all, s.Name+"="+strings.Join(s.Values, ", "))
	}
	return all
}

func describeAggregate(b *builder, f *catalog.Function) {
	a := f.Aggregate
	if a == nil {
		return
	}
	row := Row{"aggfnoid": f.ID, "aggtranstype": a.State, "aggtransfn": b.calleeID(a.Step)}
	if a.Final != nil {
		row["aggfinalfn"] = b.calleeID(a.Final)
	}
	if a.Initial != nil {
		row["agginitval"] = types.NewText(*a.Initial)
	}
	b.add(row)
}

// calleeID returns the OID of one of an aggregate's functions.
func (l *lookup) calleeID(stored *catalog.Expr) catalog.ID {
	call, ok := stored.Tree.(*syntax.Call)
	if !ok {
		return 0
	}
	if call.Name.ID != 0 {
		return catalog.ID(call.Name.ID)
	}
	f, err := definition.BuiltIn(call)
	if err != nil {
		l.note(err)
		return 0
	}
	return catalog.ID(f.OID)
}

func routineText(text func(*lookup, *catalog.Function) string) textFunc {
	return func(l *lookup, args []types.Value) (string, bool) {
		if f := l.routine(idOf(args[0])); f != nil {
			return text(l, f), true
		}
		return "", false
	}
}

var modeWords = map[syntax.ParamMode]string{
	syntax.InParam: "IN", syntax.OutParam: "OUT", syntax.InOutParam: "INOUT", syntax.VariadicParam: "VARIADIC",
}

func (l *lookup) parameter(p catalog.Param) string {
	if p.Name == "" {
		return l.typeName(p.TypeID)
	}
	return syntax.QuoteIdent(p.Name) + " " + l.typeName(p.TypeID)
}

func (l *lookup) arguments(f *catalog.Function, withDefaults bool) string {
	var all []string
	for _, p := range f.Params {
		text := l.parameter(p)
		if p.Mode != syntax.InParam || f.Procedure {
			text = modeWords[p.Mode] + " " + text
		}
		if p.Default != nil && withDefaults {
			text += " DEFAULT " + l.expr(p.Default, nil, false)
		}
		if p.Mode != syntax.TableParam {
			all = append(all, text)
		}
	}
	return strings.Join(all, ", ")
}

func (l *lookup) result(f *catalog.Function) string {
	if outputs := f.Outputs(); len(outputs) > 0 && outputs[0].Mode == syntax.TableParam {
		var columns []string
		for _, p := range outputs {
			columns = append(columns, l.parameter(p))
		}
		return "TABLE(" + strings.Join(columns, ", ") + ")"
	}
	if f.ReturnsSet {
		return "SETOF " + l.typeName(f.Returns)
	}
	return l.typeName(f.Returns)
}

func (l *lookup) routineDefinition(f *catalog.Function) string {
	noun := "function"
	if f.Procedure {
		noun = "procedure"
	}
	name := syntax.Name{Schema: l.schemaName(f.Schema), Name: f.Name}
	text := fmt.Sprintf("CREATE OR REPLACE %s %s(%s)\n", strings.ToUpper(noun), name.Quoted(), l.arguments(f, true))
	if !f.Procedure {
		text += " RETURNS " + l.result(f) + "\n"
	}
	text += " LANGUAGE " + f.Language + "\n"
	if traits := routineTraits(f); traits != nil {
		text += " " + strings.Join(traits, " ") + "\n"
	}
	for _, s := range f.Settings {
		var values []string
		for _, value := range s.Values {
			values = append(values, syntax.QuoteString(value))
		}
		text += " SET " + s.Name + " TO " + strings.Join(values, ", ") + "\n"
	}
	if body, standard := l.standardBody(f); standard {
		return text + body + "\n"
	}
	quote := "$" + noun
	for strings.Contains(f.Body, quote) {
		quote += "x"
	}
	return text + "AS " + quote + "$" + f.Body + quote + "$\n"
}

// routineTraits returns the clauses of a routine's definition that differ from their defaults.
func routineTraits(f *catalog.Function) (clauses []string) {
	if f.Volatility != "volatile" {
		clauses = append(clauses, strings.ToUpper(f.Volatility))
	}
	if f.Parallel != "" {
		clauses = append(clauses, "PARALLEL "+strings.ToUpper(f.Parallel))
	}
	if f.Strict {
		clauses = append(clauses, "STRICT")
	}
	if f.SecurityDefiner {
		clauses = append(clauses, "SECURITY DEFINER")
	}
	if f.Leakproof {
		clauses = append(clauses, "LEAKPROOF")
	}
	if f.Cost != 0 && f.Cost != defaultCost {
		clauses = append(clauses, fmt.Sprintf("COST %g", f.Cost))
	}
	if f.Rows != 0 && f.Rows != defaultRows {
		clauses = append(clauses, fmt.Sprintf("ROWS %g", f.Rows))
	}
	return clauses
}
