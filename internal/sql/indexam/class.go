package indexam

import (
	"math"
	"slices"
	"strings"

	"github.com/quoratedb/quorate/internal/sql/catalog"
	"github.com/quoratedb/quorate/internal/sql/sqlerr"
	"github.com/quoratedb/quorate/internal/sql/types"
)

// Class is an operator class: a way in which one kind of index takes one type.
//
// An ordered index sorts a type alike under all its classes, so there a class is only checked and
// recorded. In an inverted index it decides what the terms of a value are.
type Class struct {
	Name string
	// Type is the name in pg_type of the type that it takes, which may be one such as anyarray.
	Type      string
	Default   bool
	Extension string // that it comes with, if any
}

// Types that several kinds of index take, by their names in pg_type.
const (
	numbersAndTimes = "int2 int4 int8 float4 float8 numeric oid date time timetz timestamp timestamptz interval uuid macaddr "
	stringTypes     = "text bpchar bytea "
	basicTypes      = numbersAndTimes + stringTypes
)

var (
	patternClasses = optional("text_pattern_ops:text varchar_pattern_ops:text varchar_ops:text bpchar_pattern_ops:bpchar cidr_ops:inet")
	familyClasses  = defaults("array_ops:anyarray enum_ops:anyenum range_ops:anyrange multirange_ops:anymultirange record_ops:record")

	btreeClasses = slices.Concat(
		defaults(named("T_ops", basicTypes+"bit varbit bool char name inet jsonb money oidvector tid tsquery tsvector xid8")),
		familyClasses, patternClasses, optional("record_image_ops:record"),
		from("citext", defaults("citext_ops:citext"), optional("citext_pattern_ops:citext")),
		from("hstore", defaults("btree_hstore_ops:hstore")),
	)
	hashClasses = slices.Concat(
		defaults(named("T_ops", basicTypes+"aclitem bool char name inet jsonb oidvector tid xid xid8")),
		familyClasses, patternClasses,
		from("citext", defaults("citext_ops:citext")),
		from("hstore", defaults("hash_hstore_ops:hstore")),
	)
	ginClasses = slices.Concat(
		defaults("array_ops:anyarray jsonb_ops:jsonb tsvector_ops:tsvector"), optional("jsonb_path_ops:jsonb"),
		from("btree_gin", defaults(named("T_ops", basicTypes+"bit varbit bool char name inet cidr money varchar")+" enum_ops:anyenum")),
		from("hstore", defaults("gin_hstore_ops:hstore")),
		from("pg_trgm", optional("gin_trgm_ops:text")),
	)
	gistClasses = slices.Concat(
		defaults("range_ops:anyrange multirange_ops:anymultirange point_ops:point tsquery_ops:tsquery tsvector_ops:tsvector"),
		optional("inet_ops:inet"),
		from("btree_gist", defaults(named("gist_T_ops", basicTypes+"bit bool inet cidr")+" gist_vbit_ops:varbit gist_cash_ops:money gist_enum_ops:anyenum")),
		from("hstore", defaults("gist_hstore_ops:hstore")),
		from("pg_trgm", optional("gist_trgm_ops:text")),
	)
	brinClasses = slices.Concat(
		defaults(named("T_minmax_ops", basicTypes+"bit varbit char name tid")+" inet_inclusion_ops:inet range_inclusion_ops:anyrange"),
		optional(named("T_bloom_ops", basicTypes+"char name inet tid")),
		optional(named("T_minmax_multi_ops", numbersAndTimes+"inet tid")+" inet_minmax_ops:inet"),
	)
	spgistClasses = slices.Concat(
		defaults("text_ops:text inet_ops:inet range_ops:anyrange quad_point_ops:point"), optional("kd_point_ops:point"),
	)
)

// named lists a class for each of some types, whose name takes the place of T in the pattern.
func named(pattern, typeNames string) string {
	var list []string
	for name := range strings.FieldsSeq(typeNames) {
		list = append(list, strings.Replace(pattern, "T", name, 1)+":"+name)
	}
	return strings.Join(list, " ")
}

// optional declares the classes in a list of words of the form class:type.
func optional(list string) []*Class {
	var classes []*Class
	for word := range strings.FieldsSeq(list) {
		name, typeName, _ := strings.Cut(word, ":")
		classes = append(classes, &Class{Name: name, Type: typeName})
	}
	return classes
}

// defaults is optional for classes that are each the default for their type.
func defaults(list string) []*Class {
	classes := optional(list)
	for _, c := range classes {
		c.Default = true
	}
	return classes
}

func from(extension string, lists ...[]*Class) []*Class {
	classes := slices.Concat(lists...)
	for _, c := range classes {
		c.Extension = extension
	}
	return classes
}

// binaryCoercible lists, for a type, the others whose classes take its values as they are. It
// uses the default class of the first that has one.
var binaryCoercible = map[string][]string{
	"varchar": {"text", "bpchar"}, "text": {"bpchar", "varchar"}, "citext": {"text", "varchar"}, "pg_node_tree": {"text"},
	"cidr": {"inet"}, "bit": {"varbit"}, "varbit": {"bit"}, "int4": {"oid"},
	"regclass": {"oid"}, "regtype": {"oid"}, "regproc": {"oid"}, "regprocedure": {"oid"}, "regnamespace": {"oid"},
	"regrole": {"oid"}, "regconfig": {"oid"}, "regdictionary": {"oid"},
}

// takenAs returns the names of the types as which a class may take t, the best first.
func takenAs(t *types.Type) []string {
	t = t.Base()
	var names []string
	if t.Schema == "" {
		names = append([]string{t.Name}, binaryCoercible[t.Name]...)
	}
	switch {
	case !t.Ordered(): // no class of a family can compare its values
	case t.IsArray():
		names = append(names, "anyarray")
	case t.Category == types.CategoryEnum:
		names = append(names, "anyenum")
	case t.IsRange():
		names = append(names, "anyrange")
	case slices.ContainsFunc(types.Multiranges, t.Is):
		names = append(names, "anymultirange")
	case t.Kind() == types.KindRow:
		names = append(names, "record")
	}
	return names
}

// ClassOf returns the class of a key of an index that exists. It is nil if the key dates from
// before classes were checked, and has none.
func (k *Kind) ClassOf(key catalog.IndexKey) *Class {
	if key.OperatorClass != "" {
		return k.findClass(func(c *Class) bool { return c.Name == key.OperatorClass })
	}
	return k.defaultClass(key.Type)
}

func (k *Kind) findClass(match func(*Class) bool) *Class {
	if i := slices.IndexFunc(k.Classes, match); i >= 0 {
		return k.Classes[i]
	}
	return nil
}

func (k *Kind) defaultClass(t *types.Type) *Class {
	for _, name := range takenAs(t) {
		if class := k.findClass(func(c *Class) bool { return c.Default && c.Type == name }); class != nil {
			return class
		}
	}
	return nil
}

const maxSignatureBytes = 2024

// ClassParameters returns the options that a key's class takes. They size PostgreSQL's signatures and
// summaries, which Quorate does not keep.
func (k *Kind) ClassParameters(key catalog.IndexKey) catalog.Parameters {
	switch name := k.ClassOf(key).Name; {
	case k.Name == "gist" && slices.Contains([]string{"tsvector_ops", "gist_trgm_ops", "gist_hstore_ops"}, name):
		return catalog.Parameters{"siglen": catalog.IntParameter(1, maxSignatureBytes)}
	case strings.HasSuffix(name, "_minmax_multi_ops"):
		return catalog.Parameters{"values_per_range": catalog.IntParameter(8, 256)}
	case strings.HasSuffix(name, "_bloom_ops"):
		return catalog.Parameters{
			"n_distinct_per_range": catalog.RealParameter(-1, math.MaxInt32),
			"false_positive_rate":  catalog.RealParameter(0.0001, 0.25),
		}
	}
	return nil
}

// ResolveClass checks that this kind of index takes a key under the class that it names, or else
// under a default one. It returns the name to store, which is empty for the default class.
func (k *Kind) ResolveClass(c *catalog.Catalog, key catalog.IndexKey) (string, error) {
	class := k.ClassOf(key)
	if class != nil && class.Extension != "" {
		extension, err := c.Extension(class.Extension)
		if err != nil {
			return "", err
		}
		if extension == nil {
			class = nil
		}
	}
	switch {
	case class == nil && key.OperatorClass != "":
		return "", sqlerr.New(sqlerr.UndefinedObject, `operator class "%s" does not exist for access method "%s"`, key.OperatorClass, k.Name)
	case class == nil:
		return "", sqlerr.New(sqlerr.UndefinedObject, `data type %s has no default operator class for access method "%s"`, key.Type.Bare(), k.Name).
			WithHint("You must specify an operator class for the index or define a default operator class for the data type.")
	case !slices.Contains(takenAs(key.Type), class.Type):
		return "", sqlerr.New(sqlerr.DatatypeMismatch, `operator class "%s" does not accept data type %s`, class.Name, key.Type.Bare())
	case class == k.defaultClass(key.Type):
		return "", nil
	}
	return class.Name, nil
}
