package pgcatalog

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/quoratedb/quorate/internal/sql/catalog"
	"github.com/quoratedb/quorate/internal/sql/indexam"
	"github.com/quoratedb/quorate/internal/sql/types"
)

// The OIDs of system relations that others refer to.
const (
	pgType       catalog.ID = 1247
	pgAttribute  catalog.ID = 1249
	pgProc       catalog.ID = 1255
	pgClass      catalog.ID = 1259
	pgDatabase   catalog.ID = 1262
	pgAttrdef    catalog.ID = 2604
	pgConstraint catalog.ID = 2606
	pgNamespace  catalog.ID = 2615
	pgRewrite    catalog.ID = 2618
	pgTrigger    catalog.ID = 2620
	pgExtension  catalog.ID = 3079
)

func init() {
	define(relation{
		id: pgClass, name: "pg_class", byHolder: []string{"oid"}, byValue: []string{"relname"}, describe: each(describeClass),
		columns: `oid oid, relname name, relnamespace oid, reltype oid, reloftype oid, relowner oid, relam oid,
			relfilenode oid, reltablespace oid, relpages int4, reltuples float4=-1, relallvisible int4, relallfrozen int4,
			reltoastrelid oid, relhasindex bool, relisshared bool, relpersistence char, relkind char, relnatts int2,
			relchecks int2, relhasrules bool, relhastriggers bool, relhassubclass bool, relrowsecurity bool,
			relforcerowsecurity bool, relispopulated bool=t, relreplident char=n, relispartition bool, relrewrite oid,
			relfrozenxid xid, relminmxid xid, relacl aclitem[], reloptions text[], relpartbound pg_node_tree`,
	})
	define(relation{
		id: pgAttribute, name: "pg_attribute", byHolder: []string{"attrelid"}, describe: each(describeAttributes),
		columns: `attrelid oid, attname name, atttypid oid, attlen int2, attnum int2, atttypmod int4, attndims int2,
			attbyval bool, attalign char, attstorage char, attcompression char=, attnotnull bool, atthasdef bool,
			atthasmissing bool, attidentity char=, attgenerated char=, attisdropped bool, attislocal bool=t,
			attinhcount int2, attcollation oid, attstattarget int2?, attacl aclitem[], attoptions text[],
			attfdwoptions text[], attmissingval text[]`,
	})
	define(relation{
		id: pgAttrdef, name: "pg_attrdef", byHolder: []string{"adrelid"},
		columns: `oid oid, adrelid oid, adnum int2, adbin pg_node_tree`,
		describe: each(func(b *builder, t *catalog.Table) {
			for slot, c := range t.Columns {
				if e := shownDefault(c); e != nil {
					b.add(Row{"oid": defaultID(t, slot), "adrelid": t.ID, "adnum": slot + 1, "adbin": nodeTree(e)})
				}
			}
		}),
	})
	define(relation{
		id: 2610, name: "pg_index", byHolder: []string{"indexrelid", "indrelid"}, describe: each(describeIndexes),
		columns: `indexrelid oid, indrelid oid, indnatts int2, indnkeyatts int2, indisunique bool, indnullsnotdistinct bool,
			indisprimary bool, indisexclusion bool, indimmediate bool, indisclustered bool, indisvalid bool,
			indcheckxmin bool, indisready bool=t, indislive bool=t, indisreplident bool, indkey int2vector,
			indcollation oidvector, indclass oidvector, indoption int2vector, indexprs pg_node_tree, indpred pg_node_tree`,
	})
	define(relation{
		id: pgConstraint, name: "pg_constraint", byHolder: []string{"oid", "conrelid", "contypid"},
		byValue: []string{"confrelid"}, describe: describeConstraints,
		columns: `oid oid, conname name, connamespace oid, contype char, condeferrable bool, condeferred bool,
			conenforced bool=t, convalidated bool=t, conrelid oid, contypid oid, conindid oid, conparentid oid, confrelid oid,
			confupdtype char, confdeltype char, confmatchtype char, conislocal bool=t, coninhcount int2, connoinherit bool,
			conperiod bool, conkey int2[], confkey int2[], conpfeqop oid[], conppeqop oid[], conffeqop oid[],
			confdelsetcols int2[], conexclop oid[], conbin pg_node_tree`,
	})
	define(relation{
		id: 2224, name: "pg_sequence", byHolder: []string{"seqrelid"},
		columns: `seqrelid oid, seqtypid oid, seqstart int8, seqincrement int8, seqmax int8, seqmin int8, seqcache int8, seqcycle bool`,
		describe: each(func(b *builder, t *catalog.Table) {
			if s := t.Sequence; s != nil {
				b.add(Row{
					"seqrelid": t.ID, "seqtypid": s.TypeID, "seqstart": s.Start, "seqincrement": s.Counter.Increment,
					"seqmax": s.Counter.Max, "seqmin": s.Counter.Min, "seqcache": s.Cache, "seqcycle": s.Counter.Cycle,
				})
			}
		}),
	})
	define(relation{ // A view's one rule has the view's own OID.
		id: pgRewrite, name: "pg_rewrite", byHolder: []string{"oid", "ev_class"},
		columns: `oid oid, rulename name=_RETURN, ev_class oid, ev_type char=1, ev_enabled char=O, is_instead bool=t,
			ev_qual pg_node_tree, ev_action pg_node_tree`,
		describe: each(func(b *builder, t *catalog.Table) {
			if t.Query != nil {
				b.add(Row{"oid": t.ID, "ev_class": t.ID, "ev_qual": "<>", "ev_action": ruleAction(t.Query)})
			}
		}),
	})
	define(relation{
		id: pgTrigger, name: "pg_trigger", byHolder: []string{"oid", "tgrelid"}, describe: each(describeTriggers),
		columns: `oid oid, tgrelid oid, tgparentid oid, tgname name, tgfoid oid, tgtype int2, tgenabled char,
			tgisinternal bool, tgconstrrelid oid, tgconstrindid oid, tgconstraint oid, tgdeferrable bool, tginitdeferred bool,
			tgnargs int2, tgattr int2vector, tgargs bytea, tgqual pg_node_tree, tgoldtable name, tgnewtable name`,
	})
}

// ruleAction writes the part of a view's query tree that PostgREST and its kin read, to follow
// foreign keys through views.
func ruleAction(q *catalog.Query) string {
	targets := make([]string, len(q.Origins))
	for i, origin := range q.Origins {
		targets[i] = fmt.Sprintf("{TARGETENTRY :resno %d :resorigtbl %d :resorigcol %d :resjunk false}", i+1, origin.Table, origin.Attnum)
	}
	return "({QUERY :commandType 1 :targetList (" + strings.Join(targets, " ") + ")})"
}

// relkind returns a relation's kind as PostgreSQL would have it.
func relkind(t *catalog.Table) catalog.Kind {
	if t.Kind == catalog.Virtual {
		if t.ID < firstViewID {
			return catalog.Ordinary
		}
		return catalog.View
	}
	return t.Kind
}

// indexesOf leaves out the indexes of virtual relations, which have no OIDs.
func indexesOf(t *catalog.Table) []*catalog.Index {
	if t.Kind == catalog.Virtual {
		return nil
	}
	return t.Indexes
}

func describeClass(b *builder, t *catalog.Table) {
	common := Row{
		"relnamespace": t.Schema, "relowner": t.Owner,
		"relpersistence": persistence(t),
	}
	stored := t.Stored() || relkind(t) == catalog.Ordinary
	var method catalog.ID
	if stored {
		method = heapMethod
	}
	b.add(common, Row{
		"oid": t.ID, "relname": t.Name, "reltype": t.RowType, "relkind": relkind(t), "relfilenode": t.Storage,
		"relam": method, "relreplident": replicaIdentity(t),
		"relnatts": len(t.Columns), "relchecks": len(t.Checks), "relhasindex": len(indexesOf(t)) > 0,
		"relhasrules": t.Query != nil, "relispopulated": !t.Unpopulated, "relacl": b.acl(t), "reloptions": t.Options,
		"relhastriggers": hasTriggers(t),
	}, b.partitionRow(t))
	for _, x := range indexesOf(t) {
		b.add(common, Row{
			"oid": x.ID, "relname": x.Name, "relkind": indexKind(t), "relispartition": x.Parent != 0,
			"relam": indexam.KindOf(x).OID, "relfilenode": x.Storage,
			"relnatts": len(x.Keys) + len(x.Include), "reloptions": x.Options,
		})
	}
}

func persistence(t *catalog.Table) string {
	if t.Temporary {
		return "t"
	}
	if t.Unlogged {
		return "u"
	}
	return "p"
}

func replicaIdentity(t *catalog.Table) string {
	if t.Stored() {
		return "d"
	}
	return "n"
}

func indexKind(t *catalog.Table) string {
	if t.Partitioning != nil {
		return "I"
	}
	return "i"
}

// shownDefault returns a column's row in pg_attrdef, or nil.
func shownDefault(c *catalog.Column) *catalog.Expr {
	if c.Identity != catalog.NoIdentity {
		return nil
	}
	return cmp.Or(c.Default, c.Generated)
}

// defaultID makes up an OID for a column's default, in a range that no object has.
func defaultID(t *catalog.Table, slot int) catalog.ID { return 1<<31 | t.ID<<11 | catalog.ID(slot) }

// defaultAt undoes defaultID.
func defaultAt(id catalog.ID) (table catalog.ID, slot int) {
	return id &^ (1 << 31) >> 11, int(id % (1 << 11))
}

func attribute(owner catalog.ID, slot int, name string, t *types.Type) Row {
	dimensions := 0
	if t.IsArray() {
		dimensions = 1
	}
	return Row{
		"attrelid": owner, "attnum": slot + 1, "attname": name, "atttypid": t.OID, "atttypmod": t.Mod, "attlen": t.Len,
		"attndims": dimensions, "attbyval": byValue(t), "attalign": alignment(t), "attstorage": storage(t),
		"attcollation": collationOf(t, ""),
	}
}

func describeAttributes(b *builder, t *catalog.Table) {
	for slot, c := range t.Columns {
		typeID := c.TypeID
		if c.Dropped {
			typeID = 0
		}
		var acl []string
		if len(c.Grants) > 0 {
			acl = b.aclItems(c.Grants, t.Owner)
		}
		b.add(attribute(t.ID, slot, c.Name, c.Type), Row{
			"atttypid": typeID, "attisdropped": c.Dropped, "attnotnull": c.NotNull,
			"atthasdef": shownDefault(c) != nil, "attidentity": c.Identity, "attcollation": collationOf(c.Type, c.Collation),
			"attacl":     acl,
			"attislocal": c.InheritedFrom == nil, "attinhcount": len(c.InheritedFrom),
			"attgenerated": generation(c),
		})
	}
	for _, x := range indexesOf(t) {
		names := x.ColumnNames
		for i, k := range indexColumns(t, x) {
			if x.ColumnNames == nil {
				names = append(names, catalog.KeyName(b.keyExpr(t, k), names))
			}
			b.add(attribute(x.ID, i, names[i], k.Type))
		}
	}
}

func generation(c *catalog.Column) string {
	if c.Generated == nil {
		return ""
	}
	if c.Virtual {
		return "v"
	}
	return "s"
}

// indexColumns returns an index's keys, followed by the columns that it includes.
func indexColumns(t *catalog.Table, x *catalog.Index) []catalog.IndexKey {
	var included []catalog.IndexKey
	for _, slot := range x.Include {
		included = append(included, catalog.IndexKey{Column: slot, Type: t.Columns[slot].Type})
	}
	return slices.Concat(x.Keys, included)
}

func describeIndexes(b *builder, t *catalog.Table) {
	for _, x := range indexesOf(t) {
		var exprs []*catalog.Expr
		for _, k := range x.Keys {
			exprs = append(exprs, k.Expr)
		}
		b.add(Row{
			"indexrelid": x.ID, "indrelid": t.ID, "indnatts": len(x.Keys) + len(x.Include), "indnkeyatts": len(x.Keys),
			"indisunique": x.Unique, "indnullsnotdistinct": x.NullsNotDistinct, "indisprimary": x.Primary, "indisexclusion": x.Exclusion != nil,
			"indimmediate": !x.Deferrable, "indisvalid": !x.Building, "indkey": attnums(append(x.KeySlots(), x.Include...)),
			"indexprs": nodeTree(exprs...), "indpred": nodeTree(x.Where), "indclass": operatorClasses(x),
			"indcollation": keyCollations(x),
			"indoption":    keyOptions(x),
		})
	}
}

func operatorClasses(x *catalog.Index) []types.OID {
	var all []types.OID
	for _, k := range x.Keys {
		all = append(all, operatorClassOf(k))
	}
	return all
}

func keyCollations(x *catalog.Index) []catalog.ID {
	var all []catalog.ID
	for _, k := range x.Keys {
		all = append(all, collationOf(k.Type, k.Collation))
	}
	return all
}

// keyOptions returns the bits of pg_index.indoption for each key.
func keyOptions(x *catalog.Index) []int {
	const descending, nullsFirst = 1, 2
	options := make([]int, len(x.Keys))
	for i, k := range x.Keys {
		if k.Descending {
			options[i] |= descending
		}
		if k.NullsFirst {
			options[i] |= nullsFirst
		}
	}
	return options
}

func describeConstraints(b *builder, d catalog.Descriptor) {
	common := Row{"connamespace": d.Common().Schema, "confupdtype": " ", "confdeltype": " ", "confmatchtype": " "}
	checkRow := func(c *catalog.Check) Row {
		return Row{"oid": c.ID, "conname": c.Name, "contype": "c", "convalidated": !c.NotValid, "conbin": nodeTree(c.Expr)}
	}
	if domain, ok := d.(*catalog.Type); ok {
		for _, c := range domain.Checks {
			b.add(common, checkRow(c), Row{"contypid": domain.ID})
		}
		if domain.NotNull { // which has the domain's own OID
			b.add(common, Row{"oid": domain.ID, "conname": domain.NotNullName, "contype": "n", "contypid": domain.ID})
		}
	}
	t, ok := d.(*catalog.Table)
	if !ok {
		return
	}
	for _, k := range t.Constraints() {
		var own Row
		switch fk := k.ForeignKey; {
		case k.Check != nil:
			own = checkRow(k.Check)
		case k.Index != nil:
			own = Row{"conindid": k.Index.ID, "connoinherit": true}
		case k.Trigger != nil:
			own = Row{"connoinherit": true}
		case fk != nil:
			matchType := "s"
			if fk.MatchFull {
				matchType = "f"
			}
			own = Row{
				"conindid": fk.ParentIndex, "confrelid": fk.Parent, "confkey": attnums(fk.ParentColumns),
				"confupdtype": fk.OnUpdate, "confdeltype": fk.OnDelete, "confmatchtype": matchType,
				"confdelsetcols": attnums(fk.SetColumns), "convalidated": !fk.NotValid, "connoinherit": true,
			}
		}
		b.add(common, Row{
			"oid": k.ID, "conname": k.Name, "contype": "ncpufxt"[k.Kind], "conrelid": t.ID, "conkey": attnums(k.Columns),
			"condeferrable": k.Deferrable, "condeferred": k.InitiallyDeferred,
		}, own, b.inheritedRow(k))
	}
}

func describeTriggers(b *builder, t *catalog.Table) {
	for _, g := range t.Triggers {
		enabled := cmp.Or(string(g.Replication), "O")
		if g.Disabled {
			enabled = "D"
		}
		forEachRow := 0
		if g.EachRow {
			forEachRow = 1
		}
		var args []string
		for _, arg := range g.Args {
			args = append(args, arg+"\x00")
		}
		var constraint Row
		if g.Constraint {
			constraint = Row{"tgconstraint": g.ID, "tgdeferrable": g.Deferrable, "tginitdeferred": g.InitiallyDeferred}
		}
		b.add(constraint, Row{
			"oid": g.ID, "tgrelid": t.ID, "tgparentid": g.Parent, "tgname": g.Name, "tgfoid": g.Function, "tgenabled": enabled,
			"tgtype": int(g.Timing) | int(g.Events) | forEachRow, "tgattr": attnums(g.Columns),
			"tgnargs": len(g.Args), "tgqual": nodeTree(g.When),
			"tgargs": strings.Join(args, ""),
		})
	}
}
