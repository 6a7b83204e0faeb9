package bind

import (
	"slices"
	"strings"

	"github.com/quoratedb/quorate/internal/sql/builtin"
	"github.com/quoratedb/quorate/internal/sql/syntax"
	"github.com/quoratedb/quorate/internal/sql/types"
)

func (b *binder) jsonCall(s *scope, e *syntax.JSONCall) *Expr {
	args := b.exprs(s, e.Args)
	returning := func(otherwise *types.Type) *types.Type {
		if e.Returning == nil {
			return otherwise
		}
		return b.resolveType(e.Returning)
	}
	switch e.Name {
	case "is json":
		return newCall(builtin.IsJSON(e.Form), b.explicit(e, args[0], types.Text))
	case "json":
		return b.explicit(e, args[0], types.JSON)
	case "json_scalar":
		return b.builtinCall(e, "to_json", b.unknownAsText(args[0]))
	case "json_serialize":
		return b.explicit(e, b.explicit(e, args[0], types.JSON), returning(types.Text))
	case "json_object", "json_array":
		args = mapSlice(args, b.unknownAsText)
		built := types.JSON
		if slices.ContainsFunc(typesOf(args), types.JSONB.Is) || returning(built).Is(types.JSONB) {
			built = types.JSONB
		}
		return b.explicit(e, newCall(builtin.JSONConstructor(e.Name == "json_object", e.AbsentOnNull, typesOf(args), built), args...), returning(built))
	}
	result := returning(map[string]*types.Type{"json_exists": types.Bool, "json_value": types.Text, "json_query": types.JSONB}[e.Name])
	var variables []*Expr
	for i, name := range e.Passing {
		variables = append(variables, NewConst(types.Text, types.NewText(name)), b.unknownAsText(args[2+i]))
	}
	query := builtin.JSONQuery{
		Name: e.Name, Result: result, Wrapper: e.Form, OmitQuotes: e.OmitQuotes,
		FailsOnEmpty: e.OnEmpty.Words == "error", FailsOnError: e.OnError.Words == "error",
	}
	fallback := func(written syntax.JSONBehavior) *Expr {
		value := NewConst(types.Unknown, types.Null)
		switch words := written.Words; {
		case written.Default != nil:
			value = b.expr(s, written.Default)
		case words == "empty object":
			value.Value = types.NewText("{}")
		case strings.HasPrefix(words, "empty"):
			value.Value = types.NewText("[]")
		case e.Name == "json_exists" && words != "unknown":
			value = NewBool(words == "true")
		}
		return b.explicit(e, value, result.Base())
	}
	return b.explicit(e, newCall(query.Call(), b.explicit(e, args[0], types.JSONB), b.explicit(e, args[1], types.JSONPath),
		b.builtinCall(e, "jsonb_build_object", variables...), fallback(e.OnEmpty), fallback(e.OnError)), result)
}
