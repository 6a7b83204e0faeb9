package catalog

import (
	"bytes"
	"cmp"
	"encoding/json"
	"slices"

	"github.com/quoratedb/quorate/internal/sql/definition"
	"github.com/quoratedb/quorate/internal/sql/syntax"
)

// Format 1 stored each definition as text. Such a descriptor is still read: by the migration, and
// from the history before it. Its definitions then appear as [syntax.Invalid], which keeps the text.

// definitionKeys are the fields under which format 1 held an expression or a query.
var definitionKeys = []string{"Default", "Generated", "Where", "Expr", "When", "Step", "Final", "Query"}

func unmarshalFormat1(text []byte, d Descriptor) error {
	text, err := fromFormat1(text)
	if err != nil {
		return err
	}
	if err := json.Unmarshal(text, d); err != nil {
		return err
	}
	nameConstraints(d)
	return nil
}

// nameConstraints gives names to the constraints that had none of their own in format 1.
func nameConstraints(d Descriptor) {
	switch d := d.(type) {
	case *Type:
		if d.NotNull {
			d.NotNullName = d.Name + "_not_null"
		}
	case *Table:
		for _, g := range d.Triggers {
			if g.Constraint {
				g.ConstraintName = g.Name
			}
		}
	}
}

// fromFormat1 turns the JSON of a descriptor in format 1 into today's.
func fromFormat1(text []byte) ([]byte, error) {
	decoder := json.NewDecoder(bytes.NewReader(text))
	decoder.UseNumber()
	var descriptor any
	if err := decoder.Decode(&descriptor); err != nil {
		return nil, err
	}
	if err := convertDefinitions(descriptor); err != nil {
		return nil, err
	}
	return json.Marshal(descriptor)
}

func convertDefinitions(value any) (err error) {
	switch value := value.(type) {
	case []any:
		for _, item := range value {
			err = cmp.Or(err, convertDefinitions(item))
		}
	case map[string]any:
		for key, field := range value {
			if old, isObject := field.(map[string]any); isObject && slices.Contains(definitionKeys, key) {
				err = cmp.Or(err, convertDefinition(old, key == "Query"))
			} else {
				err = cmp.Or(err, convertDefinitions(field))
			}
		}
	}
	return err
}

func convertDefinition(fields map[string]any, isQuery bool) error {
	var old struct {
		Text    string
		Columns []int
		Uses    []syntax.ObjectID
	}
	text, err := json.Marshal(fields)
	if err = cmp.Or(err, json.Unmarshal(text, &old)); err != nil {
		return err
	}
	invalid := &syntax.Invalid{Text: old.Text, Uses: old.Uses, Slots: old.Columns}
	var tree syntax.Node = invalid
	if isQuery {
		tree = &syntax.Query{Body: invalid}
	}
	var uses []Use
	for _, id := range old.Uses {
		uses = append(uses, Use{ID: ID(id)})
	}
	fields["Encoded"] = json.RawMessage(definition.Encode(tree))
	fields["Uses"] = uses
	return nil
}
