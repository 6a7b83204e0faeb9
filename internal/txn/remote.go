package txn

import (
	"cmp"
	"context"
	"sync"

	"github.com/quoratedb/quorate/internal/command"
	"github.com/quoratedb/quorate/internal/consensus"
	"github.com/quoratedb/quorate/internal/mvcc"
	"github.com/quoratedb/quorate/internal/peer"
	"github.com/quoratedb/quorate/internal/replica"
	"github.com/quoratedb/quorate/internal/wire"
)

// Each call is the term that it is meant for, and then its arguments.
const (
	methodAcquire = replica.FirstFreeMethod + iota
	methodRelease
	methodCommit
	methodRetaken
	methodCount
	methodSurvey
	methodSessions // which any member answers, and has no term
	methodRetake   // since protocol version 2
)

// remoteLeader reaches the office of another member.
type remoteLeader struct {
	replica    *replica.Replica
	leadership *consensus.Leadership
}

func (l remoteLeader) request() wire.Writer {
	w := make(wire.Writer, 0, 128)
	w.Uint(l.leadership.Term)
	return w
}

func (l remoteLeader) call(ctx context.Context, method peer.Method, request wire.Writer) (*wire.Reader, error) {
	reply, err := l.replica.Call(ctx, l.leadership, method, request)
	return wire.NewReader(reply), err
}

func (c claim) write(w *wire.Writer) {
	c.id.Write(w)
	w.Count(c.held)
}

// readNumber reads a number of locks, which cannot come out negative.
func readNumber(r *wire.Reader) int { return int(r.Uint() & (1<<31 - 1)) }

func readClaim(r *wire.Reader) claim { return claim{command.ReadTxnID(r), readNumber(r)} }

func writeLock(w *wire.Writer, lock Lock) {
	w.Bytes(lock.Key)
	w.Byte(byte(lock.Mode))
}

func readLock(r *wire.Reader) Lock { return Lock{Key: r.Bytes(), Mode: Mode(r.Byte()) % modeCount} }

func (l remoteLeader) acquire(ctx context.Context, request lockRequest) (grant, error) {
	w := l.request()
	request.claim.write(&w)
	request.party.Write(&w)
	w.Byte(byte(request.wait))
	w.Bool(request.retakes)
	w.Bool(request.barrier)
	w.Bool(request.lastIfFree)
	wire.WriteList(&w, request.locks, writeLock)
	w.Uint(uint64(request.seen))
	r, err := l.call(ctx, methodAcquire, w)
	if err != nil {
		return grant{}, err
	}
	return grant{r.Uint(), mvcc.Revision(r.Uint()), r.Int(), readNumber(r), r.Bool()}, r.Finish()
}

func readLockRequest(r *wire.Reader) (lockRequest, error) {
	return lockRequest{readClaim(r), command.ReadTxnID(r), Wait(r.Byte()), r.Bool(), r.Bool(), r.Bool(), wire.ReadList(r, readLock), mvcc.Revision(r.Uint())}, r.Finish()
}

func serveAcquire(ctx context.Context, l localLeader, r *wire.Reader, w *wire.Writer) error {
	request, err := readLockRequest(r)
	if err != nil {
		return err
	}
	return l.writeGrant(ctx, request, w)
}

// maxQuickRequestBytes keeps the work on a connection's reader short.
const maxQuickRequestBytes = 4 << 10

// acquireAtOnce serves the usual request, for a few locks that are free.
func (m *Manager) acquireAtOnce(from peer.Caller, encoded []byte) (reply []byte, done bool) {
	r, o := wire.NewReader(encoded), m.office.Load()
	if len(encoded) > maxQuickRequestBytes || o == nil || o.reign.Term != r.Uint() || !o.open.Load() {
		return nil, false
	}
	request, err := readLockRequest(r)
	if err != nil || request.wait == firstFree {
		return nil, false
	}
	w := make(wire.Writer, 0, 32)
	request.wait = atOnce
	err = localLeader{o, from.Member, from.Connected}.writeGrant(from.Connected, request, &w)
	return w, err == nil
}

func (l localLeader) writeGrant(ctx context.Context, request lockRequest, w *wire.Writer) error {
	g, err := l.acquire(ctx, request)
	w.Uint(g.index)
	w.Uint(uint64(g.revision))
	w.Int(g.epoch)
	w.Count(g.passed)
	w.Bool(g.barrier)
	return err
}

func (l remoteLeader) release(c claim) {
	w := l.request()
	c.write(&w)
	if c.held == 0 {
		l.replica.Tell(l.leadership.Leader, methodRelease, w)
		return
	}
	// This member may have lost sight of the leader and found it again, which would cancel the call.
	if now := l.replica.Leadership(); now.Term == l.leadership.Term && now.Leader != 0 {
		l.leadership = now
	}
	// If the call fails, so has the connection or the reign, and the locks have gone with it.
	_, _ = l.call(context.Background(), methodRelease, w)
}

func serveRelease(ctx context.Context, l localLeader, r *wire.Reader, _ *wire.Writer) error {
	c := readClaim(r)
	if err := r.Finish(); err != nil {
		return err
	}
	l.table.release(ctx, c)
	return nil
}

func (l remoteLeader) commit(ctx context.Context, held int, c *command.Commit) error {
	w := l.request()
	w.Count(held)
	c.Write(&w)
	_, err := l.call(ctx, methodCommit, w)
	return err
}

func serveCommit(ctx context.Context, l localLeader, r *wire.Reader, _ *wire.Writer) error {
	held, c := readNumber(r), new(command.Commit)
	c.Read(r)
	if err := r.Finish(); err != nil {
		return err
	}
	return l.commit(ctx, held, c)
}

func (l remoteLeader) retake(ctx context.Context, requests []retakeRequest) ([]bool, error) {
	if l.replica.State().Cluster().InUse() < 2 {
		return l.retakeSeparately(ctx, requests)
	}
	w := l.request()
	wire.WriteList(&w, requests, func(w *wire.Writer, request retakeRequest) {
		request.claim.write(w)
		request.party.Write(w)
		w.Int(request.epoch)
		wire.WriteList(w, request.locks, writeLock)
	})
	r, err := l.call(ctx, methodRetake, w)
	if err != nil {
		return nil, err
	}
	granted := make([]bool, len(requests))
	for i := range granted {
		granted[i] = r.Bool()
	}
	return granted, r.Finish()
}

// retakeSeparately is for a leader that may not know methodRetake. Its calls overlap, so that they too
// take one round trip.
func (l remoteLeader) retakeSeparately(ctx context.Context, requests []retakeRequest) ([]bool, error) {
	granted := make([]bool, len(requests))
	errs := make([]error, len(requests))
	var calls sync.WaitGroup
	for i, request := range requests {
		calls.Go(func() { granted[i], errs[i] = retakeOne(ctx, l, request) })
	}
	calls.Wait()
	return granted, cmp.Or(errs...)
}

func serveRetake(ctx context.Context, l localLeader, r *wire.Reader, w *wire.Writer) error {
	requests := wire.ReadList(r, func(r *wire.Reader) retakeRequest {
		return retakeRequest{readClaim(r), command.ReadTxnID(r), r.Int(), wire.ReadList(r, readLock)}
	})
	if err := r.Finish(); err != nil {
		return err
	}
	granted, err := l.retake(ctx, requests)
	for _, ok := range granted {
		w.Bool(ok)
	}
	return err
}

func (l remoteLeader) retaken(ctx context.Context) error {
	_, err := l.call(ctx, methodRetaken, l.request())
	return err
}

func serveRetaken(ctx context.Context, l localLeader, _ *wire.Reader, _ *wire.Writer) error {
	return l.retaken(ctx)
}

func (l remoteLeader) count(ctx context.Context, request countRequest) (counter, error) {
	w := l.request()
	w.Bytes(request.Key)
	for _, field := range []int64{request.Start, request.Increment, request.Min, request.Max, request.take, request.set.value} {
		w.Int(field)
	}
	for _, flag := range []bool{request.Cycle, request.sets, request.set.used} {
		w.Bool(flag)
	}
	r, err := l.call(ctx, methodCount, w)
	if err != nil {
		return counter{}, err
	}
	return counter{r.Int(), r.Bool()}, r.Finish()
}

func serveCount(ctx context.Context, l localLeader, r *wire.Reader, w *wire.Writer) error {
	request := countRequest{Sequence: Sequence{Key: r.Bytes(), Start: r.Int(), Increment: r.Int(), Min: r.Int(), Max: r.Int()}}
	request.take, request.set.value = r.Int(), r.Int()
	request.Cycle, request.sets, request.set.used = r.Bool(), r.Bool(), r.Bool()
	if err := r.Finish(); err != nil {
		return err
	}
	c, err := l.count(ctx, request)
	w.Int(c.value)
	w.Bool(c.used)
	return err
}

// handleCalls makes this member's office reachable from the others.
func (m *Manager) handleCalls() {
	m.replica.Handle(methodSessions, m.answerMember)
	m.replica.HandleAtOnce(methodAcquire, m.acquireAtOnce)
	for method, serve := range map[peer.Method]func(context.Context, localLeader, *wire.Reader, *wire.Writer) error{
		methodAcquire: serveAcquire, methodRelease: serveRelease, methodCommit: serveCommit,
		methodRetake: serveRetake, methodRetaken: serveRetaken, methodCount: serveCount, methodSurvey: serveSurvey,
	} {
		m.replica.Handle(method, func(ctx context.Context, from peer.Caller, request []byte) ([]byte, error) {
			r := wire.NewReader(request)
			o, err := m.officeIn(ctx, r.Uint())
			if err != nil {
				return nil, err
			}
			var reply wire.Writer
			err = serve(ctx, localLeader{o, from.Member, from.Connected}, r, &reply)
			return reply, err
		})
	}
}
