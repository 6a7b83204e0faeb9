package exec

import "github.com/quoratedb/quorate/internal/txn"

// A serializable transaction commits only if nobody has written the keys that it has read. But DDL
// takes no notice of readers, and it changes the keys under which later rows are written:
//
//  1. We search an index for a value, and find no row.
//  2. Another transaction drops or rebuilds the index, truncates the table, or adds a partition.
//  3. A third inserts a row with that value. It writes no key in the span that we have read.
//
// So the descriptor of a table counts as read along with its rows, and step 2 is the conflict.

// dependOnDescriptor is called when a scan of stored rows starts.
func (o *scan) dependOnDescriptor(reader *txn.Reader) {
	if !o.dependsOnDescriptor {
		reader.DependOn(o.descriptorKey)
		o.dependsOnDescriptor = true
	}
}

// dependOnHierarchies covers the partitioned tables, which have no scans of their own.
func (r *Rows) dependOnHierarchies() {
	if r.env.Tables.Txn.Isolation() != txn.Serializable {
		return
	}
	for _, h := range r.plan.Query.Hierarchies {
		for _, descriptorKey := range h.Parents {
			r.snapshot.DependOn(descriptorKey)
		}
	}
}
