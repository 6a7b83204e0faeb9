package types

import (
	"slices"
	"strings"
)

// OID identifies a catalog object. Built-in types have PostgreSQL's numbers.
type OID uint32

// Category groups types for overload resolution, as pg_type.typcategory does.
type Category byte

// The categories.
const (
	CategoryArray     Category = 'A'
	CategoryBoolean   Category = 'B'
	CategoryComposite Category = 'C'
	CategoryDateTime  Category = 'D'
	CategoryEnum      Category = 'E'
	CategoryNetwork   Category = 'I'
	CategoryNumeric   Category = 'N'
	CategoryPseudo    Category = 'P'
	CategoryString    Category = 'S'
	CategoryTimespan  Category = 'T'
	CategoryUser      Category = 'U'
	CategoryBits      Category = 'V'
	CategoryUnknown   Category = 'X'
	CategoryInternal  Category = 'Z'
)

// NoMod is the modifier of a type that has none.
const NoMod = -1

// Type is a SQL type together with its modifier. Two Types with one OID are the
// same type; compare them with Is, not by pointer.
type Type struct {
	OID       OID
	ArrayOID  OID    // of the array of this type, or 0
	Name      string // as in pg_type: "int4"
	Schema    string // empty for a built-in type
	Mod       int32  // as in pg_attribute.atttypmod
	Category  Category
	Preferred bool
	Len       int16 // as in pg_type.typlen

	Elem    *Type   // of an array
	Subtype *Type   // of a range
	Labels  []Label // of an enum
	Fields  []Field // of a composite type, or of a record whose shape is known
	Domain  *Domain
	// Extension names the one that must have been created for a built-in type to be found.
	Extension string

	sqlName   string // the standard's spelling, if it differs: "integer"
	kind      Kind
	unordered bool
	nesting   Nesting
	codec     *codec
}

// Identity names a user-defined type.
type Identity struct {
	OID, ArrayOID OID
	Schema, Name  string
}

// Label is a member of an enum. Values store its Order, which never changes.
type Label struct {
	Name  string
	Order float64
}

// Field is a member of a composite type.
type Field struct {
	Name string
	Type *Type
	// Slot tells a field of a named type from the others, whatever is renamed, added or dropped.
	Slot int
}

// Domain is a type narrowed by constraints. [Type.Constrain] enforces them.
type Domain struct {
	Base    *Type
	NotNull bool
	Default StoredExpr // or nil
	Checks  []Check
}

// Check is a named condition on VALUE.
type Check struct {
	Name string
	Expr StoredExpr
}

// StoredExpr is a *catalog.Expr, which this package only carries.
type StoredExpr any

func (id Identity) newType(category Category, kind Kind, length int16, c *codec) *Type {
	return &Type{
		OID: id.OID, ArrayOID: id.ArrayOID, Name: id.Name, Schema: id.Schema,
		Mod: NoMod, Category: category, Len: length, kind: kind, codec: c,
	}
}

// NewEnum returns an enum type.
func NewEnum(id Identity, labels []Label) *Type {
	t := id.newType(CategoryEnum, KindFloat, 4, &enumCodec)
	t.Labels = labels
	return t
}

// NewDomain returns a domain.
func NewDomain(id Identity, d Domain) *Type {
	t := id.newType(d.Base.Category, d.Base.kind, d.Base.Len, nil)
	t.Domain = &d
	t.nesting.add(d.Base)
	return t
}

// NewComposite returns a named row type.
func NewComposite(id Identity, fields []Field) *Type {
	t := id.newType(CategoryComposite, KindRow, -1, &rowCodec)
	t.Fields = fields
	t.nesting = nestingOf(fields)
	return t
}

// NewRecord returns the type of an anonymous row with the given fields.
func NewRecord(fields []Field) *Type {
	t := *Record
	t.Fields = fields
	t.nesting = nestingOf(fields)
	return &t
}

// ArrayOf returns the type of arrays of elem, or nil if there is none.
func ArrayOf(elem *Type) *Type {
	switch {
	case elem.ArrayOID == 0 && elem.IsArray():
		return elem
	case elem.ArrayOID == 0:
		return nil
	}
	if t := ByOID(elem.ArrayOID); t != nil && t.Elem == elem {
		return t
	}
	return newArrayType(elem)
}

func newArrayType(elem *Type) *Type {
	id := Identity{OID: elem.ArrayOID, Schema: elem.Schema, Name: "_" + elem.Name}
	t := id.newType(CategoryArray, KindArray, -1, &arrayCodec)
	t.Elem = elem
	t.nesting.add(elem)
	t.Mod = elem.Mod
	t.Extension = elem.Extension
	return t
}

// Is reports whether t and u are the same type, whatever their modifiers.
func (t *Type) Is(u *Type) bool { return t.OID == u.OID }

// Base returns the type under any domains.
func (t *Type) Base() *Type {
	for t.Domain != nil {
		t = t.Domain.Base
	}
	return t
}

// Kind returns how values of t are represented.
func (t *Type) Kind() Kind { return t.kind }

// IsUnknown reports whether t is the type of a literal or parameter that has none yet.
func (t *Type) IsUnknown() bool { return t.Is(Unknown) }

// IsArray reports whether t is an array type. A domain over one is not.
func (t *Type) IsArray() bool { return t.Elem != nil }

// Ordered reports whether values of t may be compared, and so sorted, grouped
// and indexed.
func (t *Type) Ordered() bool {
	t = t.Base()
	for _, f := range t.Fields {
		if !f.Type.Ordered() {
			return false
		}
	}
	return !t.unordered && (t.Elem == nil || t.Elem.Ordered())
}

// HasConstraints reports whether t is a domain with a constraint, or is over one.
func (t *Type) HasConstraints() bool {
	d := t.Domain
	return d != nil && (d.NotNull || len(d.Checks) > 0 || d.Base.HasConstraints())
}

// HoldsDomain reports whether t is a domain, or has one among its elements or fields at any depth.
// Making a value of it may run a user's code.
func (t *Type) HoldsDomain() bool {
	return t.Domain != nil || t.Elem != nil && t.Elem.HoldsDomain() ||
		slices.ContainsFunc(t.Fields, func(f Field) bool { return f.Type.HoldsDomain() })
}

// HasOpenRecord reports whether t is or holds a record whose fields are not known until there is a
// value. Two such values may be rows of different types.
func (t *Type) HasOpenRecord() bool {
	if t.Elem != nil {
		return t.Elem.HasOpenRecord()
	}
	if !t.Is(Record) {
		return false
	}
	return t.Fields == nil || slices.ContainsFunc(t.Fields, func(f Field) bool { return f.Type.HasOpenRecord() })
}

// SameFields reports whether two types that are the same also agree in the fields of any anonymous
// record in them.
func (t *Type) SameFields(u *Type) bool {
	if t.Elem != nil && u.Elem != nil {
		return t.Elem.SameFields(u.Elem)
	}
	return !t.Is(Record) || slices.EqualFunc(t.Fields, u.Fields, func(a, b Field) bool {
		return a.Type.Is(b.Type) && a.Type.SameFields(b.Type)
	})
}

// KeyIsExact reports whether DecodeKey gives back the very value that was
// encoded. It does not where equal values can differ, as 1.0 and 1.00 do.
func (t *Type) KeyIsExact() bool {
	return t.kind == KindInt || t.kind == KindText || t.Category == CategoryEnum
}

// memberType returns the type of an element of an array or a field of a row.
func (t *Type) memberType(i int) *Type {
	switch {
	case t.Elem != nil:
		return t.Elem
	case i < len(t.Fields):
		return t.Fields[i].Type
	}
	return Unknown
}

// String returns the name of t as messages spell it, without its modifier.
func (t *Type) String() string { return t.Bare().spell() }

// Format returns t as it is written in a column definition.
func (t *Type) Format() string {
	switch {
	case t.IsArray() && t.ArrayOID == 0:
		return t.Elem.Format() + "[]"
	case t.Mod == NoMod && t.Is(Bpchar):
		return "bpchar" // a bare "character" would mean character(1)
	case t.Mod == NoMod && t.Is(Bit):
		return `"bit"`
	}
	return t.spell()
}

func (t *Type) spell() string {
	switch {
	case t.IsArray() && t.ArrayOID == 0:
		return t.Elem.spell() + "[]"
	case t.Schema != "" && t.Schema != "public":
		return QuoteIdentifier(t.Schema) + "." + QuoteIdentifier(t.Name)
	case t.Schema != "":
		return QuoteIdentifier(t.Name)
	case t.sqlName == "":
		return t.Name + t.modifierText()
	}
	if head, zone, ok := strings.Cut(t.sqlName, " with"); ok {
		return head + t.modifierText() + " with" + zone
	}
	return t.sqlName + t.modifierText()
}

// IsCollatable reports whether the type's values are, or are arrays of, strings.
func (t *Type) IsCollatable() bool {
	base := t.Base()
	if base.IsArray() {
		return base.Elem.IsCollatable()
	}
	return base.Category == CategoryString
}
