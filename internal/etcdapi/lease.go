package etcdapi

import (
	"context"
	"errors"
	"io"
	"sync"

	pb "go.etcd.io/etcd/api/v3/etcdserverpb"

	"github.com/quoratedb/quorate/internal/auth"
	"github.com/quoratedb/quorate/internal/lessor"
	"github.com/quoratedb/quorate/internal/state"
)

// leaseService is etcd's Lease service.
type leaseService struct {
	*backend
	authorizer *authorizer
	lessor     *lessor.Lessor
}

func (s *leaseService) leaseTimeToLive(ctx context.Context, who auth.Identity, request *pb.LeaseTimeToLiveRequest) (*pb.LeaseTimeToLiveResponse, error) {
	response := &pb.LeaseTimeToLiveResponse{ID: request.ID}
	var err error
	if request.Keys {
		if err = s.group.ReadBarrier(ctx); err == nil {
			response.Keys, err = readMetered(ctx, func(meter *state.Meter) ([][]byte, error) { return s.state.LeaseKeys(who, request.ID, meter) })
		}
		if err != nil {
			return nil, err
		}
	}
	response.TTL, response.GrantedTTL, err = s.lessor.TimeToLive(ctx, request.ID)
	if response.TTL < 0 {
		response.Keys = nil
	}
	response.Header = s.header()
	return response, err
}

// leaseStatusBytes is the memory of one lease in a list of them.
const leaseStatusBytes = 64

// leaseLeases is for callers who may read the keys of all leases.
func (s *leaseService) leaseLeases(ctx context.Context, who auth.Identity, _ *pb.LeaseLeasesRequest) (*pb.LeaseLeasesResponse, error) {
	if err := s.awaitCheckedRead(ctx); err != nil {
		return nil, err
	}
	if err := callOf(ctx).hold(ctx, s.state.Summary().Leases*leaseStatusBytes); err != nil {
		return nil, err
	}
	response := &pb.LeaseLeasesResponse{Header: s.header()}
	readsAll := s.state.Auth().CheckAdmin(who) == nil
	for _, id := range s.state.Leases() {
		if !readsAll {
			if err := s.state.CheckLeaseRead(who, id); err != nil {
				return nil, err
			}
		}
		response.Leases = append(response.Leases, &pb.LeaseStatus{ID: id})
	}
	return response, nil
}

// leaseKeepAlive answers renewals in order, and ends when its client closes its
// side. One stream often carries thousands of leases, so those that arrive
// during a round to the leader share the next round.
func (s *leaseService) leaseKeepAlive(ctx context.Context, _ auth.Identity, messages stream) error {
	ctx, cancel := context.WithCancelCause(ctx)
	defer cancel(nil)
	pending := newRenewals()
	go func() { pending.end(pending.receive(messages)) }()
	context.AfterFunc(ctx, func() { pending.end(context.Cause(ctx)) })

	var ids []int64
	response := &pb.LeaseKeepAliveResponse{Header: &pb.ResponseHeader{}}
	for {
		var err error
		if ids, err = pending.take(ids[:0]); errors.Is(err, io.EOF) {
			return nil
		} else if err != nil {
			return err
		}
		// Taken first, so that a revocation which follows the renewal has a later one.
		response.Header.Revision = int64(s.state.Revision())
		allowed, refusal := s.renewable(ctx, ids)
		ttls, err := s.lessor.Renew(ctx, allowed)
		if err != nil {
			return err
		}
		s.fillHeader(response.Header)
		for i, id := range allowed {
			response.ID = id
			response.TTL = ttls[i]
			if err := messages.SendMsg(response); err != nil {
				return err
			}
		}
		if refusal != nil {
			return refusal
		}
	}
}

// renewable returns the ids before the first that the caller may not renew. It
// checks the credentials anew, since a stream outlives tokens and passwords.
func (s *leaseService) renewable(ctx context.Context, ids []int64) (allowed []int64, refusal error) {
	who, err := s.authorizer.identify(ctx)
	if err == nil {
		err = s.state.Auth().CheckSignedIn(who)
	}
	if err != nil {
		return nil, err
	}
	for i, id := range ids {
		if err := s.state.CheckRenew(who, id); err != nil {
			return ids[:i], err
		}
	}
	return ids, nil
}

// maxPendingRenewals is where a stream stops reading until it has answered.
const maxPendingRenewals = 1024

// renewals is a bounded queue of lease ids that is emptied all at once.
type renewals struct {
	mu      sync.Mutex
	changed sync.Cond
	ids     []int64
	ended   error
}

func newRenewals() *renewals {
	r := &renewals{}
	r.changed.L = &r.mu
	return r
}

func (r *renewals) receive(messages stream) error {
	for {
		var request pb.LeaseKeepAliveRequest
		if err := messages.RecvMsg(&request); err != nil {
			return err
		}
		if err := r.add(request.ID); err != nil {
			return err
		}
	}
}

func (r *renewals) add(id int64) error {
	r.mu.Lock()
	defer r.mu.Unlock()
	for len(r.ids) >= maxPendingRenewals && r.ended == nil {
		r.changed.Wait()
	}
	if r.ended == nil {
		r.ids = append(r.ids, id)
		r.changed.Broadcast()
	}
	return r.ended
}

func (r *renewals) end(why error) {
	r.mu.Lock()
	defer r.mu.Unlock()
	if r.ended == nil {
		r.ended = why
	}
	r.changed.Broadcast()
}

// take waits for ids, or else for the end. It keeps spare for the next ones.
func (r *renewals) take(spare []int64) ([]int64, error) {
	r.mu.Lock()
	defer r.mu.Unlock()
	for len(r.ids) == 0 {
		if r.ended != nil {
			return nil, r.ended
		}
		r.changed.Wait()
	}
	ids := r.ids
	r.ids = spare
	r.changed.Broadcast()
	return ids, nil
}
