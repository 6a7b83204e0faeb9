package jsonpath

import (
	"cmp"
	"context"
	"strings"

	"github.com/quoratedb/quorate/internal/sql/cpu"
	"github.com/quoratedb/quorate/internal/sql/types/jsonb"
)

// truth is the value of a predicate, as the JSON literal that it is yielded as.
type truth jsonb.Kind

const (
	unknown = truth(jsonb.Null)
	no      = truth(jsonb.False)
	yes     = truth(jsonb.True)
)

func truthOf(b bool) truth {
	if b {
		return yes
	}
	return no
}

// test evaluates a predicate. An error over the document makes it unknown.
func (e *evaluation) test(n *node, at place) (truth, error) {
	t, err := e.testOrFail(n, at)
	switch {
	case IsDataError(err):
		return unknown, nil
	case err != nil:
		return unknown, err
	}
	return t, nil
}

func (e *evaluation) testOrFail(n *node, at place) (truth, error) {
	switch n.kind {
	case exists:
		found, err := e.exists(n.left, at)
		return truthOf(found), err
	case comparison, likeRegex:
		return e.testPairs(n, at)
	}
	left, err := e.test(n.left, at)
	switch decisive := truthOf(n.kind == or); {
	case n.kind == isUnknown:
		return truthOf(left == unknown), err
	case n.kind == not && left != unknown:
		return truthOf(left == no), err
	case n.kind == not || left == decisive || err != nil:
		return left, err
	default:
		right, err := e.test(n.right, at)
		if left == unknown && right != decisive {
			return unknown, err
		}
		return right, err
	}
}

// testPairs asks whether any pair of items meets a condition. One for which that
// is unknown decides in strict mode, and otherwise only if none meets it.
func (e *evaluation) testPairs(n *node, at place) (truth, error) {
	lefts, err := e.operands(n.left, at)
	defer e.releaseOperands(lefts)
	rights := make([]item, 1)
	if err == nil && n.right != nil {
		rights, err = e.operands(n.right, at)
		defer e.releaseOperands(rights)
	}
	result := no
	for i := 0; i < len(lefts) && err == nil; i++ {
		for _, right := range rights {
			t, err := e.testPair(n, lefts[i], right)
			if err != nil || t == yes && e.lax || t == unknown && !e.lax {
				return t, err
			} else if t != no {
				result = t
			}
		}
		err = context.Cause(e.ctx)
	}
	return result, err
}

func (e *evaluation) testPair(n *node, a, b item) (truth, error) {
	isText := func(it item) bool { return it.typeName() == "string" }
	switch {
	case n.kind == likeRegex && isText(a):
		bytes := n.pattern.Memory(len(a.Doc))
		defer e.release(bytes)
		if err := e.hold(bytes); err != nil {
			return unknown, err
		}
		found, err := n.pattern.Matches(cpu.TaskOf(e.ctx), a.Content())
		return truthOf(found), err
	case n.kind == likeRegex, n.text == "starts with" && (!isText(a) || !isText(b)):
		return unknown, nil
	case n.text == "starts with":
		return truthOf(strings.HasPrefix(a.Content(), b.Content())), nil
	case a.moment != nil && b.moment != nil:
		order, err := e.compareMoments(a.moment, b.moment)
		return holds(n.text, order), err
	case (a.Kind() == jsonb.Null) != (b.Kind() == jsonb.Null):
		return truthOf(n.text == "!="), nil
	case a.typeName() != b.typeName() || !a.IsScalar():
		return unknown, nil
	}
	return holds(n.text, jsonb.Compare(a.Doc, b.Doc)), nil
}

func holds(operator string, order int) truth {
	if operator == "!=" {
		return truthOf(order != 0)
	}
	return truthOf(strings.IndexByte(operator, "<=>"[1+cmp.Compare(order, 0)]) >= 0)
}
