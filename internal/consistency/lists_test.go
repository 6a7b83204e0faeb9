package consistency

import (
	"strings"
	"testing"
)

func TestEachLevelForbidsItsAnomalies(t *testing.T) {
	read := func(list int, saw string) listStep { return listStep{List: list, Saw: strings.Fields(saw)} }
	add := func(list int, saw string) listStep {
		return listStep{List: list, Appended: saw[len(saw)-1:], Saw: strings.Fields(saw)}
	}
	for _, test := range []struct {
		name          string
		first, second []listStep
		final         [2]string
		// forbiddenFrom is the weakest level that forbids it.
		forbiddenFrom int
	}{
		{"serial", []listStep{add(0, "a")}, []listStep{read(0, "a"), add(0, "a b")}, [2]string{"a b", ""}, 3},
		{"write skew", []listStep{read(1, ""), add(0, "a")}, []listStep{read(0, ""), add(1, "b")}, [2]string{"a", "b"}, 2},
		{"read skew", []listStep{read(0, ""), read(1, "b")}, []listStep{add(0, "a"), add(1, "b")}, [2]string{"a", "b"}, 1},
		{"write cycle", []listStep{add(0, "a"), add(1, "d b")}, []listStep{add(0, "a c"), add(1, "d")}, [2]string{"a c", "d b"}, 0},
		{"lost update", []listStep{add(0, "a")}, []listStep{add(0, "b")}, [2]string{"b", ""}, 0},
	} {
		for level, name := range Levels {
			txns := []listTxn{{test.first, committed}, {test.second, committed}}
			err := checkLists(level, txns, [][]string{{test.final[0]}, {test.final[1]}, {""}, {""}})
			if (err != nil) != (level >= test.forbiddenFrom) {
				t.Errorf("%s at %s: got %v", test.name, name, err)
			}
		}
	}
}
