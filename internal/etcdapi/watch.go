package etcdapi

import (
	"context"
	"errors"
	"io"
	"sync"
	"time"

	pb "go.etcd.io/etcd/api/v3/etcdserverpb"
	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/status"

	"github.com/quoratedb/quorate/internal/auth"
	"github.com/quoratedb/quorate/internal/grpcerr"
	"github.com/quoratedb/quorate/internal/memory"
	"github.com/quoratedb/quorate/internal/watch"
)

// watchService is etcd's Watch service.
type watchService struct {
	*backend
	authorizer *authorizer
	hub        *watch.Hub
}

// watch serves one stream of watchers. It goes on after the client has closed
// its side, which clients of the JSON gateway do at once.
func (s *watchService) watch(ctx context.Context, _ auth.Identity, messages stream) error {
	ctx, cancel := context.WithCancelCause(ctx)
	defer cancel(nil)
	w := &watchCall{service: s, watchers: s.hub.NewStream()}
	defer w.close()
	go func() {
		if err := w.receive(ctx, messages); !errors.Is(err, io.EOF) {
			cancel(err)
		}
	}()

	answer := &callOf(ctx).answer
	header := &pb.ResponseHeader{}
	message := &watchMessage{header: header}
	for {
		answer.Free()
		responses, err := w.watchers.Next(ctx)
		if shortage, ok := errors.AsType[*memory.Shortage](err); ok {
			// On this code a client resumes its watchers, and on ResourceExhausted it gives them up.
			return status.Error(codes.Unavailable, "quorate: out of memory: "+shortage.Error())
		} else if err != nil {
			return err
		}
		s.fillHeader(header)
		for _, response := range responses {
			header.Revision = int64(response.Revision)
			message.Response = response
			for rest := response.Events; ; {
				message.Events, rest = cutFragment(response.Fragment, rest, maxMessageBytes(s.cfg))
				message.more = len(rest) > 0
				if err := messages.SendMsg(message); err != nil {
					return err
				}
				if !message.more {
					break
				}
			}
		}
		// Next gives back the memory of these events, and may then wait for long.
		message.Response = watch.Response{}
	}
}

// cutFragment takes the events of the next message: all of them, unless the
// watcher allows fragments.
func cutFragment(allowed bool, events []watch.Event, maxBytes int) (fragment, rest []watch.Event) {
	const envelopeBytes = 64
	if allowed {
		size := envelopeBytes
		for i, event := range events {
			size += len(event.Field)
			if size > maxBytes && i > 0 {
				return events[:i], events[i:]
			}
		}
	}
	return events, nil
}

// A watchCall is the receiving half of a watch stream. Its goroutine is freed
// only by the end of the call, so it may still have a request in hand then.
type watchCall struct {
	service  *watchService
	watchers *watch.Stream

	mu       sync.Mutex
	closed   bool
	progress *time.Timer // nil until a watcher asks for periodic notices
}

func (w *watchCall) receive(ctx context.Context, messages stream) error {
	for {
		var request pb.WatchRequest
		if err := messages.RecvMsg(&request); err != nil {
			return err
		}
		switch r := request.RequestUnion.(type) {
		case *pb.WatchRequest_CreateRequest:
			if err := w.service.checkWatcher(ctx, r.CreateRequest); err != nil {
				w.watchers.Refuse(grpcerr.FromCore(err).Error())
			} else {
				w.create(r.CreateRequest)
			}
		case *pb.WatchRequest_CancelRequest:
			w.watchers.Cancel(r.CancelRequest.WatchId)
		case *pb.WatchRequest_ProgressRequest:
			w.watchers.RequestProgress()
		}
	}
}

func (s *watchService) checkWatcher(ctx context.Context, request *pb.WatchCreateRequest) error {
	who, err := s.authorizer.identify(ctx)
	if err != nil {
		return err
	}
	key := request.Key
	if len(key) == 0 {
		key = []byte{0}
	}
	return s.state.Auth().CheckRead(who, key, request.RangeEnd)
}

func (w *watchCall) create(request *pb.WatchCreateRequest) {
	w.mu.Lock()
	defer w.mu.Unlock()
	if w.closed {
		return
	}
	w.watchers.Create(request)
	if request.ProgressNotify && w.progress == nil {
		w.progress = time.AfterFunc(w.service.cfg.WatchProgressInterval, w.notifyIdle)
	}
}

func (w *watchCall) notifyIdle() {
	w.mu.Lock()
	defer w.mu.Unlock()
	if !w.closed {
		w.watchers.NotifyIdle()
		w.progress.Reset(w.service.cfg.WatchProgressInterval)
	}
}

func (w *watchCall) close() {
	w.mu.Lock()
	defer w.mu.Unlock()
	w.closed = true
	w.watchers.Close()
	if w.progress != nil {
		w.progress.Stop()
	}
}
