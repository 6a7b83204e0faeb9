package lockmgr

import (
	"cmp"
	"context"
	"encoding/json"
	"sync"

	"github.com/quoratedb/quorate/internal/command"
	"github.com/quoratedb/quorate/internal/consensus"
	"github.com/quoratedb/quorate/internal/group"
	"github.com/quoratedb/quorate/internal/mvcc"
	"github.com/quoratedb/quorate/internal/node"
	"github.com/quoratedb/quorate/internal/peer"
	"github.com/quoratedb/quorate/internal/wire"
)

// Each call starts with the term of the server that it is meant for.

// remoteEndpoint reaches the server of another member.
type remoteEndpoint struct {
	client     *Client
	leadership *consensus.Leadership
}

func (e remoteEndpoint) request() wire.Writer {
	w := make(wire.Writer, 0, 128)
	w.Uint(e.leadership.Term)
	return w
}

func (e remoteEndpoint) call(ctx context.Context, method peer.Method, request wire.Writer) (*wire.Reader, error) {
	reply, err := e.client.router.Call(ctx, e.leadership, method, request)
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

func (e remoteEndpoint) acquire(ctx context.Context, request lockRequest) (grant, error) {
	w := e.request()
	request.claim.write(&w)
	request.session.Write(&w)
	w.Byte(byte(request.wait))
	w.Bool(request.reacquires)
	w.Bool(request.barrier)
	w.Bool(request.lastIfFree)
	wire.WriteList(&w, request.locks, writeLock)
	w.Uint(uint64(request.seen))
	r, err := e.call(ctx, node.MethodAcquireLocks, w)
	if err != nil {
		return grant{}, err
	}
	return grant{r.Uint(), mvcc.Revision(r.Uint()), r.Int(), readNumber(r), r.Bool()}, r.Finish()
}

func readLockRequest(r *wire.Reader) (lockRequest, error) {
	return lockRequest{
		claim: readClaim(r), session: command.ReadTxnID(r), wait: WaitPolicy(r.Byte()),
		reacquires: r.Bool(), barrier: r.Bool(), lastIfFree: r.Bool(),
		locks: wire.ReadList(r, readLock), seen: mvcc.Revision(r.Uint()),
	}, r.Finish()
}

func serveAcquire(ctx context.Context, e localEndpoint, r *wire.Reader, w *wire.Writer) error {
	request, err := readLockRequest(r)
	if err != nil {
		return err
	}
	return e.writeGrant(ctx, request, w)
}

// maxInlineRequestBytes keeps the work on a connection's reader short.
const maxInlineRequestBytes = 4 << 10

// acquireInline serves the usual request, for a few locks that are free. The server may be nil.
func acquireInline(s *server, from peer.Caller, encoded []byte) (reply []byte, done bool) {
	r := wire.NewReader(encoded)
	if len(encoded) > maxInlineRequestBytes || s == nil || s.term.Number != r.Uint() || !s.open.Load() {
		return nil, false
	}
	request, err := readLockRequest(r)
	if err != nil || request.wait == firstFree {
		return nil, false
	}
	w := make(wire.Writer, 0, 32)
	request.wait = inline
	err = localEndpoint{s, from.Member, from.Connected}.writeGrant(from.Connected, request, &w)
	return w, err == nil
}

func (e localEndpoint) writeGrant(ctx context.Context, request lockRequest, w *wire.Writer) error {
	g, err := e.acquire(ctx, request)
	w.Uint(g.index)
	w.Uint(uint64(g.revision))
	w.Int(g.epoch)
	w.Count(g.skipped)
	w.Bool(g.barrier)
	return err
}

func (e remoteEndpoint) release(c claim) {
	w := e.request()
	c.write(&w)
	if c.held == 0 {
		e.client.node.Transport().Notify(e.leadership.Leader, node.MethodReleaseLocks, w)
		return
	}
	// A call is canceled once its Leadership is replaced. That also happens if this member loses sight
	// of the leader and finds it again in the same term, so use the current one.
	if now := e.client.group.Leadership(); now.Term == e.leadership.Term && now.Leader != 0 {
		e.leadership = now
	}
	// If the call fails, so has the connection or the term, and the locks have gone with it.
	_, _ = e.call(context.Background(), node.MethodReleaseLocks, w)
}

func serveRelease(ctx context.Context, e localEndpoint, r *wire.Reader, _ *wire.Writer) error {
	c := readClaim(r)
	if err := r.Finish(); err != nil {
		return err
	}
	e.table.release(ctx, c)
	return nil
}

func (e remoteEndpoint) commit(ctx context.Context, held int, c *command.Commit) error {
	w := e.request()
	w.Count(held)
	c.Write(&w)
	_, err := e.call(ctx, node.MethodCommit, w)
	return err
}

func serveCommit(ctx context.Context, e localEndpoint, r *wire.Reader, _ *wire.Writer) error {
	held := readNumber(r)
	c := new(command.Commit)
	c.Read(r)
	if err := r.Finish(); err != nil {
		return err
	}
	return e.commit(ctx, held, c)
}

func (e remoteEndpoint) reacquire(ctx context.Context, requests []reacquireRequest) ([]bool, error) {
	if e.client.group.State().Cluster().VersionInUse() < 2 {
		return e.reacquireSeparately(ctx, requests)
	}
	w := e.request()
	wire.WriteList(&w, requests, func(w *wire.Writer, request reacquireRequest) {
		request.claim.write(w)
		request.session.Write(w)
		w.Int(request.epoch)
		wire.WriteList(w, request.locks, writeLock)
	})
	r, err := e.call(ctx, node.MethodReacquireLocks, w)
	if err != nil {
		return nil, err
	}
	granted := make([]bool, len(requests))
	for i := range granted {
		granted[i] = r.Bool()
	}
	return granted, r.Finish()
}

// reacquireSeparately is for a leader that may not know node.MethodReacquireLocks. Its calls overlap, so that they too
// take one round trip.
func (e remoteEndpoint) reacquireSeparately(ctx context.Context, requests []reacquireRequest) ([]bool, error) {
	granted := make([]bool, len(requests))
	errs := make([]error, len(requests))
	var calls sync.WaitGroup
	for i, request := range requests {
		calls.Go(func() { granted[i], errs[i] = reacquireOne(ctx, e, request) })
	}
	calls.Wait()
	return granted, cmp.Or(errs...)
}

func serveReacquire(ctx context.Context, e localEndpoint, r *wire.Reader, w *wire.Writer) error {
	requests := wire.ReadList(r, func(r *wire.Reader) reacquireRequest {
		return reacquireRequest{readClaim(r), command.ReadTxnID(r), r.Int(), wire.ReadList(r, readLock)}
	})
	if err := r.Finish(); err != nil {
		return err
	}
	granted, err := e.reacquire(ctx, requests)
	for _, ok := range granted {
		w.Bool(ok)
	}
	return err
}

func (e remoteEndpoint) finishReacquire(ctx context.Context) error {
	_, err := e.call(ctx, node.MethodFinishReacquire, e.request())
	return err
}

func serveFinishReacquire(ctx context.Context, e localEndpoint, _ *wire.Reader, _ *wire.Writer) error {
	return e.finishReacquire(ctx)
}

func (e remoteEndpoint) list(ctx context.Context) (all []LockState, err error) {
	r, err := e.call(ctx, node.MethodListLocks, e.request())
	if err != nil {
		return nil, err
	}
	err = json.Unmarshal(r.Rest(), &all)
	return all, err
}

func serveList(ctx context.Context, e localEndpoint, _ *wire.Reader, w *wire.Writer) error {
	all, err := e.list(ctx)
	if err == nil {
		*w, err = json.Marshal(all)
	}
	return err
}

// handleCalls makes this member's server reachable from the others.
func handleCalls(n *node.Node, servers *group.PerTerm[server]) {
	n.HandleInline(node.MethodAcquireLocks, func(from peer.Caller, request []byte) ([]byte, bool) {
		return acquireInline(servers.Peek(), from, request)
	})
	for method, serve := range map[peer.Method]func(context.Context, localEndpoint, *wire.Reader, *wire.Writer) error{
		node.MethodAcquireLocks:    serveAcquire,
		node.MethodReleaseLocks:    serveRelease,
		node.MethodCommit:          serveCommit,
		node.MethodReacquireLocks:  serveReacquire,
		node.MethodFinishReacquire: serveFinishReacquire,
		node.MethodListLocks:       serveList,
	} {
		n.Handle(method, func(ctx context.Context, from peer.Caller, request []byte) ([]byte, error) {
			r := wire.NewReader(request)
			s, err := servers.Get(ctx, r.Uint())
			if err != nil {
				return nil, err
			}
			var reply wire.Writer
			err = serve(ctx, localEndpoint{s, from.Member, from.Connected}, r, &reply)
			return reply, err
		})
	}
}
