package simulation

import (
	"context"
	"slices"
	"time"
)

// pauseLockHolder pauses the member of a client that is in the middle of holding a lock, and returns
// when it wakes. It comes before the other faults, which would mostly crash the holder or stop its rivals.
func (w *world) pauseLockHolder(ctx context.Context) {
	var m *machine
	select {
	case <-ctx.Done():
		return
	case holder := <-w.tables.Holders:
		defer close(holder.Resume)
		m = holder.Conn.CustomData()[machineKey].(*machine)
	}
	// The leader frees its locks after three or four seconds, and the rivals need a moment more.
	const name, lasts = "pause of a lock's holder", 4500 * time.Millisecond
	w.logger.Info("FAULT", "name", name, "host", m.host, "lasts", lasts)
	w.counters.add(name, 1)
	pause := faults[slices.IndexFunc(faults, func(f fault) bool { return f.name == "pause" })]
	pause.strike(w, m, m.process.Load(), nil, lasts)
	time.Sleep(lasts)
}

// machineKey names the machine that a SQL connection leads to, among its custom data.
const machineKey = "machine"
