package consistency

import (
	"context"
	"fmt"
	"slices"
	"strings"
)

// Transactions append unique items to lists, and read them. The final lists then show the order of
// all writes, and each read shows which of them it followed, so the dependencies between
// transactions can be drawn, and searched for the cycles that a level forbids (Adya's anomalies).
const (
	listCount  = 4
	listSchema = `
		CREATE TABLE IF NOT EXISTS $lists (id int PRIMARY KEY, items text NOT NULL);
		INSERT INTO $lists SELECT n, '' FROM generate_series(0, 3) n ON CONFLICT DO NOTHING;`
)

type listTxn struct {
	Steps   []listStep
	Outcome outcome
}

// listStep appends an item or, if that is empty, reads.
type listStep struct {
	List     int
	Appended string
	Saw      []string
}

func (s *session) useLists(ctx context.Context) {
	var txn listTxn
	plan := make([]listStep, 1+s.random.IntN(4))
	for i := range plan {
		plan[i].List = s.random.IntN(listCount)
		if s.random.IntN(2) == 0 {
			plan[i].Appended = fmt.Sprint(s.numbers.Add(1))
		}
	}
	txn.Outcome = s.transact(ctx, s.level(), func(ctx context.Context) error {
		for _, step := range plan {
			statement := fmt.Sprintf("SELECT items FROM $lists WHERE id = %d", step.List)
			if step.Appended != "" {
				statement = fmt.Sprintf("UPDATE $lists SET items = items || ' %s' WHERE id = %d RETURNING items", step.Appended, step.List)
			}
			rows, err := s.query(ctx, "%s", statement)
			if err != nil {
				return err
			}
			if len(rows) != 1 {
				s.violate(fmt.Errorf("%s gave %d rows", statement, len(rows)))
				return context.Canceled
			}
			step.Saw = strings.Fields(rows[0][0])
			txn.Steps = append(txn.Steps, step)
			if err := Sleep(ctx, s.Pause/10); err != nil {
				return err
			}
		}
		return nil
	})
	s.mu.Lock()
	defer s.mu.Unlock()
	s.listTxns = append(s.listTxns, txn)
}

// dependency says that a transaction must come before another. If anti is set, that is only
// because it read what the other went on to overwrite.
type dependency struct {
	next int
	anti bool
}

func checkLists(level int, txns []listTxn, rows [][]string) error {
	var final [listCount][]string
	present := map[string]bool{}
	writer := map[string]int{}
	for list := range final {
		final[list] = strings.Fields(rows[list][0])
		for _, item := range final[list] {
			if present[item] {
				return fmt.Errorf("item %s was appended twice", item)
			}
			present[item] = true
		}
	}
	happened := make([]bool, len(txns))
	for i, txn := range txns {
		happened[i] = txn.Outcome == committed ||
			txn.Outcome == unknown && slices.ContainsFunc(txn.Steps, func(s listStep) bool { return present[s.Appended] })
		for _, step := range txn.Steps {
			writer[step.Appended] = i
			if step.Appended != "" && present[step.Appended] != happened[i] {
				return fmt.Errorf("%+v: the presence of item %s is %t", txn, step.Appended, present[step.Appended])
			}
		}
	}

	graph := make([][]dependency, len(txns))
	depend := func(from, to int, anti bool) {
		if from != to {
			graph[from] = append(graph[from], dependency{to, anti})
		}
	}
	for i, txn := range txns {
		for _, step := range txn.Steps {
			if !happened[i] {
				break
			}
			list := final[step.List]
			seen := len(step.Saw)
			if seen > len(list) || !slices.Equal(list[:seen], step.Saw) {
				return fmt.Errorf("%+v saw what the list %v never was", step, list)
			}
			if step.Appended != "" {
				seen--
			} else if seen < len(list) {
				depend(i, writer[list[seen]], true)
			}
			if seen > 0 {
				depend(writer[list[seen-1]], i, false)
			}
		}
	}
	if i := findForbiddenCycle(level, graph); i >= 0 {
		return fmt.Errorf("%+v lies on a cycle that %s forbids", txns[i], Levels[level])
	}
	return nil
}

// findForbiddenCycle returns a transaction on such a cycle, or -1. READ COMMITTED forbids cycles
// with no anti-dependency, snapshot isolation those without two in a row, and SERIALIZABLE all.
func findForbiddenCycle(level int, graph [][]dependency) int {
	type visit struct {
		txn     int
		viaAnti bool
	}
	onPath := map[visit]bool{}
	done := map[visit]bool{}
	var search func(visit) int
	search = func(v visit) int {
		if onPath[v] {
			return v.txn
		}
		if done[v] {
			return -1
		}
		onPath[v] = true
		done[v] = true
		defer delete(onPath, v)
		for _, d := range graph[v.txn] {
			if d.anti && (level == 0 || level == 1 && v.viaAnti) {
				continue
			}
			if found := search(visit{d.next, d.anti}); found >= 0 {
				return found
			}
		}
		return -1
	}
	for txn := range graph {
		if found := search(visit{txn: txn}); found >= 0 {
			return found
		}
	}
	return -1
}
