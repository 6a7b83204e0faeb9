package etcdapi

import (
	"context"
	"math"
	"slices"

	pb "go.etcd.io/etcd/api/v3/etcdserverpb"
	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/status"
	"google.golang.org/protobuf/proto"

	"github.com/quoratedb/quorate/internal/auth"
	"github.com/quoratedb/quorate/internal/maintenance"
	"github.com/quoratedb/quorate/internal/state"
)

// kvService is etcd's KV service.
type kvService struct {
	*backend
	cleaner *maintenance.Cleaner
}

func (s *kvService) rangeKeys(ctx context.Context, who auth.Identity, request *pb.RangeRequest) (*pb.RangeResponse, error) {
	if err := checkRange(request); err != nil {
		return nil, err
	}
	if err := s.awaitRead(ctx, request.Serializable); err != nil {
		return nil, err
	}
	return s.readRange(ctx, who, request, math.MaxInt)
}

func (s *kvService) readRange(ctx context.Context, who auth.Identity, request *pb.RangeRequest, maxBytes int) (*pb.RangeResponse, error) {
	return readMetered(ctx, func(meter *state.Meter) (*pb.RangeResponse, error) {
		return s.state.Range(who, request, maxBytes, meter)
	})
}

// longReadSteps is about 5 ms of the applier's time.
const longReadSteps = 32 << 10

// proposeReading proposes a request, once there is memory for what it will read.
func proposeReading[Response any](ctx context.Context, b *backend, who auth.Identity, request proto.Message) (none Response, err error) {
	c := callOf(ctx)
	if err := c.holdMeasured(ctx, b.state.MeasureAnswer(who, request, c.newMeter())); err != nil {
		return none, err
	}
	if c.meter.Steps > longReadSteps {
		select {
		case b.longRead <- struct{}{}:
			defer func() { <-b.longRead }()
		case <-ctx.Done():
			return none, context.Cause(ctx)
		}
	}
	return propose[Response](ctx, b, who, request)
}

func (s *kvService) put(ctx context.Context, who auth.Identity, request *pb.PutRequest) (*pb.PutResponse, error) {
	if err := checkPut(request); err != nil {
		return nil, err
	}
	if request.PrevKv {
		return proposeReading[*pb.PutResponse](ctx, s.backend, who, request)
	}
	return propose[*pb.PutResponse](ctx, s.backend, who, request)
}

func (s *kvService) deleteRange(ctx context.Context, who auth.Identity, request *pb.DeleteRangeRequest) (*pb.DeleteRangeResponse, error) {
	if err := checkKey(request.Key); err != nil {
		return nil, err
	}
	return proposeReading[*pb.DeleteRangeResponse](ctx, s.backend, who, request)
}

func (s *kvService) txn(ctx context.Context, who auth.Identity, request *pb.TxnRequest) (*pb.TxnResponse, error) {
	if err := checkTxn(request, s.cfg.MaxTxnOps); err != nil {
		return nil, err
	}
	if anyOp(request, func(op *pb.RequestOp) bool { return op.GetRequestRange() == nil }) {
		return proposeReading[*pb.TxnResponse](ctx, s.backend, who, request)
	}
	// etcd also takes a transaction of compares alone as serializable, unasked.
	serializable := len(request.Success)+len(request.Failure) > 0 &&
		!anyOp(request, func(op *pb.RequestOp) bool { return !op.GetRequestRange().Serializable })
	if err := s.awaitRead(ctx, serializable); err != nil {
		return nil, err
	}
	return readMetered(ctx, func(meter *state.Meter) (*pb.TxnResponse, error) { return s.state.ReadTxn(who, request, meter) })
}

func anyOp(txn *pb.TxnRequest, test func(*pb.RequestOp) bool) bool {
	return slices.ContainsFunc(txn.Success, test) || slices.ContainsFunc(txn.Failure, test)
}

func (s *kvService) compact(ctx context.Context, who auth.Identity, request *pb.CompactionRequest) (*pb.CompactionResponse, error) {
	response, err := propose[*pb.CompactionResponse](ctx, s.backend, who, request)
	if err == nil && request.Physical {
		err = s.cleaner.CollectGarbage(ctx)
	}
	return response, err
}

// rangeStream sends a range in chunks of about --max-request-bytes.
//
// It reads each chunk afresh at the first one's revision. Holding one view
// instead would let a client that stops reading pin the store's old files.
func (s *kvService) rangeStream(ctx context.Context, who auth.Identity, messages stream) error {
	request := &pb.RangeRequest{}
	if err := messages.RecvMsg(request); err != nil {
		return err
	}
	if err := checkRangeStream(request); err != nil {
		return err
	}
	if err := s.awaitRead(ctx, request.Serializable); err != nil {
		return err
	}
	if request.SortTarget != pb.RangeRequest_KEY {
		return s.streamSorted(ctx, who, request, messages)
	}
	if request.Limit <= 0 {
		request.Limit = math.MaxInt64
	}
	var first *pb.RangeResponse
	for ctx.Err() == nil {
		chunk, err := s.readRange(ctx, who, request, s.cfg.MaxRequestBytes)
		if err != nil {
			return err
		}
		if first == nil {
			first = &pb.RangeResponse{Header: s.fillHeader(chunk.Header), Count: chunk.Count}
		}
		request.Limit -= int64(len(chunk.Kvs))
		if !chunk.More || request.Limit == 0 {
			chunk.Header = first.Header
			chunk.Count = first.Count
			return messages.SendMsg(&pb.RangeStreamResponse{RangeResponse: chunk})
		}
		if err := messages.SendMsg(&pb.RangeStreamResponse{RangeResponse: &pb.RangeResponse{Kvs: chunk.Kvs}}); err != nil {
			return err
		}
		request.Key = append(slices.Clip(chunk.Kvs[len(chunk.Kvs)-1].Key), 0)
		if request.Revision <= 0 {
			request.Revision = first.Header.Revision
		}
	}
	return ctx.Err()
}

// streamSorted sends a range that names a sort target, and so must be read whole before any of it is sent.
func (s *kvService) streamSorted(ctx context.Context, who auth.Identity, request *pb.RangeRequest, messages stream) error {
	rest, err := s.readRange(ctx, who, request, math.MaxInt)
	if err != nil {
		return err
	}
	for {
		keys, size := 0, 0
		for ; keys < len(rest.Kvs) && size < s.cfg.MaxRequestBytes; keys++ {
			size += len(rest.Kvs[keys].Key) + len(rest.Kvs[keys].Value)
		}
		if keys == len(rest.Kvs) {
			s.fillHeader(rest.Header)
			return messages.SendMsg(&pb.RangeStreamResponse{RangeResponse: rest})
		}
		if err := messages.SendMsg(&pb.RangeStreamResponse{RangeResponse: &pb.RangeResponse{Kvs: rest.Kvs[:keys]}}); err != nil {
			return err
		}
		rest.Kvs = rest.Kvs[keys:]
	}
}

func checkRangeStream(r *pb.RangeRequest) error {
	switch err := checkRange(r); {
	case err != nil:
		return err
	case r.SortOrder == pb.RangeRequest_DESCEND, r.SortOrder == pb.RangeRequest_ASCEND && r.SortTarget != pb.RangeRequest_KEY:
		return status.Error(codes.Unimplemented, "RangeStream does not support custom sort orders")
	case r.MinModRevision != 0 || r.MaxModRevision != 0 || r.MinCreateRevision != 0 || r.MaxCreateRevision != 0:
		return status.Error(codes.Unimplemented, "RangeStream does not support revision filters")
	}
	return nil
}
