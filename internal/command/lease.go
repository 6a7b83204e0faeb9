package command

import "github.com/quoratedb/quorate/internal/wire"

// LeaseRef names one grant of a lease, since clients may use an id again.
type LeaseRef struct {
	ID     int64
	Serial uint64
}

func writeLeaseRef(w *wire.Writer, ref LeaseRef) {
	w.Int(ref.ID)
	w.Uint(ref.Serial)
}

func readLeaseRef(r *wire.Reader) LeaseRef { return LeaseRef{r.Int(), r.Uint()} }

// ExpireLeases revokes leases that the leader found to have run out, each in a revision of its own.
type ExpireLeases struct{ Leases []LeaseRef }

func (e *ExpireLeases) Write(w *wire.Writer) { wire.WriteList(w, e.Leases, writeLeaseRef) }
func (e *ExpireLeases) Read(r *wire.Reader)  { e.Leases = wire.ReadList(r, readLeaseRef) }

// CheckpointLeases tells the next leader how long leases have left.
type CheckpointLeases struct{ Leases []LeaseCheckpoint }

// LeaseCheckpoint is the seconds that a lease has left, or 0 for its whole TTL.
type LeaseCheckpoint struct {
	LeaseRef
	Remaining int64
}

func (c *CheckpointLeases) Write(w *wire.Writer) {
	wire.WriteList(w, c.Leases, func(w *wire.Writer, c LeaseCheckpoint) {
		writeLeaseRef(w, c.LeaseRef)
		w.Int(c.Remaining)
	})
}

func (c *CheckpointLeases) Read(r *wire.Reader) {
	c.Leases = wire.ReadList(r, func(r *wire.Reader) LeaseCheckpoint { return LeaseCheckpoint{readLeaseRef(r), r.Int()} })
}
