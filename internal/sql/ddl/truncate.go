package ddl

import (
	"github.com/quoratedb/quorate/internal/lockmgr"
	"github.com/quoratedb/quorate/internal/sql/catalog"
	"github.com/quoratedb/quorate/internal/sql/sqlerr"
	"github.com/quoratedb/quorate/internal/sql/syntax"
)

func truncate(cmd *command, s *syntax.Truncate) {
	var ids []catalog.ID
	listed := map[catalog.ID]bool{}
	add := func(root *catalog.Table) {
		for _, t := range append([]*catalog.Table{root}, lockDescendants(cmd, root, lockmgr.AccessExclusive, lockmgr.Wait)...) {
			if !listed[t.ID] {
				listed[t.ID] = true
				ids = append(ids, t.ID)
			}
		}
	}
	for _, named := range s.Tables {
		t := cmd.resolve(lockmgr.AccessExclusive).withPrivilege("TRUNCATE").relation(named.Name, catalog.Ordinary)
		if named.Only && t.Partitioning != nil {
			check(sqlerr.New(sqlerr.WrongObjectType, "cannot truncate only a partitioned table").
				WithHint("Do not specify the ONLY keyword, or use TRUNCATE ONLY on the partitions directly."))
		}
		add(t)
	}
	for next := 0; next != len(ids); next++ { // CASCADE adds to the list meanwhile.
		parent := must(cmd.TableByID(ids[next]))
		for _, id := range parent.ReferencedBy {
			if listed[id] {
				continue
			}
			child := lock[*catalog.Table](cmd, id, lockmgr.AccessExclusive)
			if !s.Cascade {
				check(sqlerr.New(sqlerr.FeatureNotSupported, "cannot truncate a table referenced in a foreign key constraint").
					WithDetail(`Table "%s" references "%s".`, child.Name, parent.Name).
					WithHint(`Truncate table "%s" at the same time, or use TRUNCATE ... CASCADE.`, child.Name))
			}
			check(cmd.Access.Check(child, "TRUNCATE"))
			cmd.notice(sqlerr.SuccessfulCompletion, `truncate cascades to table "%s"`, child.Name)
			add(child)
		}
	}
	for _, id := range ids {
		refuseInUse(cmd, must(cmd.TableByID(id)), "TRUNCATE")
	}
	for _, id := range ids {
		check(cmd.tables.BeforeTruncate(cmd.ctx, must(cmd.TableByID(id))))
	}
	cmd.edit() // triggers may have run
	for _, id := range ids {
		cmd.alter(id).discardRows("TRUNCATE")
		if s.RestartIdentity {
			for _, owned := range ownedSequences(cmd, id) {
				check(cmd.Access.CheckOwner(owned))
				changeSequence(cmd, lock[*catalog.Table](cmd, owned.ID, lockmgr.AccessExclusive), syntax.SequenceOptions{Restart: true})
			}
		}
	}
	check(cmd.tables.FinishStatement(cmd.ctx))
}
