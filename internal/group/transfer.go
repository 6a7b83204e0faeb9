package group

import (
	"context"
	"errors"
	"fmt"
	"io"
	"math"
	"time"

	"github.com/quoratedb/quorate/internal/coreerr"
	"github.com/quoratedb/quorate/internal/node"
	"github.com/quoratedb/quorate/internal/peer"
	"github.com/quoratedb/quorate/internal/wire"
)

const (
	// transferStepBytes is how much of a snapshot moves between two pauses, or two looks at the disk.
	transferStepBytes = 1 << 20
	// While the group has other work, a transfer takes one part in transferShare of the time.
	transferShare    = 3
	maxTransferPause = time.Second
	// incomingLifetime is how long a transfer that has broken off is kept, in case it is resumed.
	incomingLifetime = 10 * time.Minute
)

// offerAnswer is what a member says when it is offered a snapshot.
type offerAnswer struct {
	// room is how large a snapshot it can take, with the files that it has kept of earlier transfers.
	room int64
	kept map[string]int64
}

func (a offerAnswer) checkRoom(bytes int64) error {
	if a.room < bytes {
		return fmt.Errorf("%w: it takes %d bytes, and there are %d", errNoSnapshotRoom, bytes, max(a.room, 0))
	}
	return nil
}

// offer spares a transfer that the receiver would have to break off, and the files that it has.
func (s *snapshots) offer(member uint64, source string) (offerAnswer, error) {
	n := s.group.node
	reply, err := n.Ask(n.Context(), member, node.MethodSnapshotOffer, []byte(source))
	if refusal, ok := errors.AsType[*coreerr.Error](err); ok && refusal.Kind == coreerr.Unsupported {
		return offerAnswer{room: math.MaxInt64}, nil // It has the first release.
	} else if err != nil {
		return offerAnswer{}, err
	}
	r := wire.NewReader(reply)
	answer := offerAnswer{room: r.Int(), kept: map[string]int64{}}
	for r.More() {
		name := r.Text()
		answer.kept[name] = r.Int()
	}
	return answer, r.Finish()
}

func (s *snapshots) serveOffer(_ context.Context, _ peer.Caller, source []byte) ([]byte, error) {
	if !s.startReceiving() {
		return nil, errSnapshotBusy
	}
	defer s.endReceiving()
	kept, err := s.group.storage.Store.Kept(string(source))
	var w wire.Writer
	w.Int(s.room() + totalBytes(kept))
	for name, size := range kept {
		w.String(name)
		w.Int(size)
	}
	return w, err
}

func totalBytes(files map[string]int64) (total int64) {
	for _, size := range files {
		total += size
	}
	return total
}

// room is how much more of a snapshot this member can take. Temporary files give way to it.
func (s *snapshots) room() int64 {
	n := s.group.node
	usage, temporaryBytes := n.Scratch().Measure()
	return usage.SnapshotRoom() + temporaryBytes
}

func (s *snapshots) startReceiving() bool {
	select {
	case s.receiving <- struct{}{}:
		return true
	default:
		return false
	}
}

func (s *snapshots) endReceiving() { <-s.receiving }

// discardAbandoned removes, now and then, what is left of a transfer that nobody has resumed.
func (s *snapshots) discardAbandoned() {
	n := s.group.node
	for node.Sleep(n.Context(), incomingLifetime) {
		if !s.startReceiving() {
			continue
		}
		if time.Since(s.brokeOffAt) > incomingLifetime {
			if err := s.group.storage.Store.DiscardIncoming(); err != nil {
				n.Logger().Warn("could not remove what is left of a snapshot", "error", err)
			}
		}
		s.endReceiving()
	}
}

// roomReader breaks off a snapshot that is about to fill the disk.
type roomReader struct {
	data      io.Reader
	snapshots *snapshots
	credit    int
}

func (r *roomReader) Read(p []byte) (int, error) {
	if r.credit <= 0 {
		r.credit = int(min(r.snapshots.room(), transferStepBytes))
	}
	if r.credit <= 0 {
		return 0, errNoSnapshotRoom
	}
	n, err := r.data.Read(p)
	r.credit -= n
	return n, err
}

// pacedWriter leaves most of the time to clients, while there are any. It rests in proportion to what
// each step has taken, and so needs to know neither the disks' speed nor the network's.
type pacedWriter struct {
	io.Writer
	group *Group

	stepBytes int
	stepStart time.Time
	// applied is the group's applied index, which last moved at busyAt.
	applied uint64
	busyAt  time.Time
}

func newPacedWriter(w io.Writer, g *Group) *pacedWriter {
	return &pacedWriter{Writer: w, group: g, stepStart: time.Now(), applied: g.Applied().Index}
}

func (w *pacedWriter) Write(p []byte) (int, error) {
	if w.stepBytes >= transferStepBytes {
		w.rest()
		w.stepBytes = 0
		w.stepStart = time.Now()
	}
	w.stepBytes += len(p)
	return w.Writer.Write(p)
}

func (w *pacedWriter) rest() {
	n := w.group.node
	if applied := w.group.Applied().Index; applied != w.applied {
		w.applied = applied
		w.busyAt = time.Now()
	}
	if time.Since(w.busyAt) < n.Heartbeat() {
		node.Sleep(n.Context(), min((transferShare-1)*time.Since(w.stepStart), maxTransferPause))
	}
}
