package group

import (
	"cmp"
	"errors"

	"github.com/quoratedb/quorate/internal/consensus/raftlog"
	"github.com/quoratedb/quorate/internal/disk"
	"github.com/quoratedb/quorate/internal/mvcc"
	"github.com/quoratedb/quorate/internal/node"
	"github.com/quoratedb/quorate/internal/state"
)

// Storage is what a group keeps on disk. Package bootstrap opens or creates it.
type Storage struct {
	Log   *raftlog.Log
	Store *mvcc.Store
	// Machine is the state machine on Store.
	Machine *state.Machine
	// StoreDisk is the file system of Store, which notices calls that do not return.
	StoreDisk *disk.Monitor
}

// Flush makes all that has been applied durable in the store. If the node fails meanwhile, it
// returns that fault.
func (s *Storage) Flush(n *node.Node) error {
	err := s.Store.Flush(n.Done())
	return cmp.Or(n.Err(), err)
}

// Close closes the parts that are open.
func (s *Storage) Close() (err error) {
	if s.Store != nil {
		err = s.Store.Close()
	}
	if s.Log != nil {
		err = errors.Join(err, s.Log.Close())
	}
	return err
}
