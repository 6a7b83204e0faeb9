package ddl

import (
	"strings"

	"github.com/quoratedb/quorate/internal/sql/catalog"
	"github.com/quoratedb/quorate/internal/sql/table"
)

// indexTask describes the building of an index from a table's rows. As in PostgreSQL, an index that
// ALTER TABLE makes counts as CREATE INDEX.
func indexTask(cmd *command, t *catalog.Table, index catalog.ID) table.Task {
	task := table.Task{Command: "CREATE INDEX", Table: t.ID, Index: index, Rows: table.RowSpan(t)}
	if strings.HasPrefix(cmd.tag, "REINDEX") {
		task.Command = "REINDEX"
	}
	return task
}

func concurrentIndexTask(cmd *command, t *catalog.Table, index catalog.ID) table.Task {
	task := indexTask(cmd, t, index)
	task.Command += " CONCURRENTLY"
	return task
}

// showBuild shows that the statement builds an index of the table, until end is called.
func (w *rowWork) showBuild(cmd *command, index catalog.ID) (end func()) {
	task := indexTask(cmd, w.stored, index)
	task.Partitions = w.partitions
	task.PartitionsDone = w.partitionsBefore
	return cmd.tables.Progress.Start(task)
}

// numberPartitions counts the partitions whose indexes are to be built.
func (p *rowPhase) numberPartitions() {
	var partitions []*rowWork
	for _, w := range p.tables {
		if w.indexes != nil && w.stored.Partition != nil && w.stored.Partitioning == nil {
			partitions = append(partitions, w)
		}
	}
	for i, w := range partitions {
		w.partitions = len(partitions)
		w.partitionsBefore = i
	}
}
