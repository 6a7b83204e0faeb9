package replica

import (
	"context"
	"math/rand/v2"
	"time"

	pb "go.etcd.io/etcd/api/v3/etcdserverpb"

	"github.com/quoratedb/quorate/internal/auth"
	"github.com/quoratedb/quorate/internal/command"
	"github.com/quoratedb/quorate/internal/peer"
	"github.com/quoratedb/quorate/internal/wire"
)

// GrantLease picks an id if the request has none, and raises a TTL that an election could outlast.
func (r *Replica) GrantLease(ctx context.Context, who auth.Identity, request *pb.LeaseGrantRequest) (*pb.LeaseGrantResponse, error) {
	minTTL := (3*r.options.ElectionTimeout/2 + time.Second - 1) / time.Second
	grant := &pb.LeaseGrantRequest{ID: request.ID, TTL: max(request.TTL, int64(minTTL))}
	for grant.ID == 0 {
		grant.ID = rand.Int64()
	}
	response, err := r.Propose(ctx, command.Command{Identity: who, Op: grant})
	if err != nil {
		return nil, err
	}
	return response.(*pb.LeaseGrantResponse), nil
}

// RenewLeases gives each lease its whole TTL again, and returns those TTLs in seconds, with 0 for a
// lease that is gone. They all share one round to the leader.
func (r *Replica) RenewLeases(ctx context.Context, ids []int64) ([]int64, error) {
	return r.askOfLeases(ctx, methodRenew, ids)
}

// LeaseTimeToLive returns the whole seconds that a lease has left, and those it was granted. For a
// lease that is gone they are -1 and 0.
func (r *Replica) LeaseTimeToLive(ctx context.Context, id int64) (left, granted int64, err error) {
	seconds, err := r.askOfLeases(ctx, methodTimeToLive, []int64{id})
	if err != nil {
		return 0, 0, err
	}
	return seconds[0], seconds[1], nil
}

// SecondsLeft is LeaseTimeToLive's first result for many leases.
func (r *Replica) SecondsLeft(ctx context.Context, ids []int64) ([]int64, error) {
	seconds, err := r.askOfLeases(ctx, methodTimeToLive, ids)
	for i := range len(seconds) / 2 {
		seconds[i] = seconds[2*i]
	}
	return seconds[:len(seconds)/2], err
}

func (r *Replica) askOfLeases(ctx context.Context, method peer.Method, ids []int64) ([]int64, error) {
	if err := r.machine.CheckSound(); err != nil {
		return nil, err
	}
	reply, err := r.AskLeader(ctx, method, encodeInts(ids))
	if err != nil {
		return nil, err
	}
	return decodeInts(reply)
}

func encodeInts(ints []int64) []byte {
	var w wire.Writer
	wire.WriteList(&w, ints, (*wire.Writer).Int)
	return w
}

func decodeInts(data []byte) ([]int64, error) {
	r := wire.NewReader(data)
	return wire.ReadList(r, (*wire.Reader).Int), r.Finish()
}

func (r *Replica) answerRenew(ctx context.Context, _ peer.Caller, request []byte) ([]byte, error) {
	return r.answerOfLeases(ctx, request, true, func(clock *leaseClock, ids []int64) ([]int64, error) {
		return clock.renew(ctx, ids)
	})
}

func (r *Replica) answerTimeToLive(ctx context.Context, _ peer.Caller, request []byte) ([]byte, error) {
	return r.answerOfLeases(ctx, request, false, func(clock *leaseClock, ids []int64) (seconds []int64, _ error) {
		for _, id := range ids {
			left, granted := clock.timeToLive(id)
			seconds = append(seconds, left, granted)
		}
		return seconds, nil
	})
}

func (r *Replica) answerOfLeases(ctx context.Context, request []byte, renews bool, answer func(*leaseClock, []int64) ([]int64, error)) ([]byte, error) {
	ids, err := decodeInts(request)
	if err != nil {
		return nil, err
	}
	reign, err := r.Reign(ctx)
	if err != nil {
		return nil, err
	}
	if renews {
		// A lease must not run out because its renewal had to wait for us.
		reign.leases.extend(ids)
	}
	if err := r.confirm(ctx, reign); err != nil {
		return nil, err
	}
	answers, err := answer(reign.leases, ids)
	return encodeInts(answers), err
}

// expireLeases is a leader's duty.
func (r *Replica) expireLeases(reign *Reign) {
	o := r.options
	var graceUntil time.Time
	for last := time.Now(); sleep(reign.ctx, o.Heartbeat); last = time.Now() {
		// While this process or its disk stood still, renewals may have piled up unheard.
		if time.Since(last) > o.ElectionTimeout || r.diskIsStalling() {
			graceUntil = time.Now().Add(o.ElectionTimeout)
		}
		if time.Now().Before(graceUntil) {
			continue
		}
		for reign.leases.decide() {
		}
	}
}
