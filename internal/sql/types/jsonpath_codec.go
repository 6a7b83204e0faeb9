package types

import "github.com/quoratedb/quorate/internal/sql/types/jsonpath"

// JSONPath holds the canonical text of a path.
var JSONPath = declare(4072, 4073, "jsonpath", "", CategoryUser, KindText, -1, &jsonpathCodec).withoutOrder()

var jsonpathCodec codec

func init() {
	jsonpathCodec = versioned(codec{appendText: appendRaw, parse: func(_ *Type, _ Env, s string) (Value, error) {
		path, err := jsonpath.Parse(s)
		if err != nil {
			return Null, err
		}
		return NewText(path.String()), nil
	}})
}
