package state

import (
	"bytes"
	"cmp"
	"errors"
	"math"
	"slices"

	pb "go.etcd.io/etcd/api/v3/etcdserverpb"

	"github.com/quoratedb/quorate/internal/auth"
	"github.com/quoratedb/quorate/internal/coreerr"
	"github.com/quoratedb/quorate/internal/mvcc"
)

// A Txn runs in three passes. The first evaluates every compare, nested ones too, against the state
// before it, and so flattens it into a list of steps. The second checks each step. The third, which
// can no longer be refused, runs them.

// step is one range, put or delete, and the place in the response tree for its answer.
type step struct {
	request  *pb.RequestOp
	response *pb.ResponseOp
}

var errNotReadOnly = coreerr.New(coreerr.Internal, "quorate: a transaction that writes must go through the log")

func chooseSteps(r keyReader, txn *pb.TxnRequest, steps *[]step) (*pb.TxnResponse, error) {
	response := &pb.TxnResponse{Header: &pb.ResponseHeader{}, Succeeded: true}
	branch := txn.Success
	for _, c := range txn.Compare {
		holds, err := evaluate(r, c)
		if err != nil {
			return nil, err
		}
		if !holds {
			response.Succeeded = false
			branch = txn.Failure
			break
		}
	}
	answers := make([]pb.ResponseOp, len(branch))
	response.Responses = make([]*pb.ResponseOp, len(branch))
	*steps = slices.Grow(*steps, len(branch))
	for i, op := range branch {
		response.Responses[i] = &answers[i]
		if op.GetRequestTxn() == nil {
			*steps = append(*steps, step{op, &answers[i]})
			continue
		}
		nested, err := chooseSteps(r, op.GetRequestTxn(), steps)
		if err != nil {
			return nil, err
		}
		answers[i].Response = &pb.ResponseOp_ResponseTxn{ResponseTxn: nested}
	}
	return response, nil
}

func evaluate(r keyReader, c *pb.Compare) (bool, error) {
	found, holds := false, true
	var fault error
	err := eachKey(r, c.Key, c.RangeEnd, func(key []byte, record mvcc.Record) bool {
		if c.Target == pb.Compare_VALUE {
			record, fault = r.WithValue(key, record)
		}
		found = true
		holds = fault == nil && compare(c, record)
		return holds
	})
	if !found {
		// A missing key has zeros for numbers, but no value at all.
		holds = c.Target != pb.Compare_VALUE && compare(c, mvcc.Record{})
	}
	return holds, cmp.Or(fault, err)
}

func compare(c *pb.Compare, record mvcc.Record) bool {
	order := 0
	switch c.Target {
	case pb.Compare_VALUE:
		order = bytes.Compare(record.Value, c.GetValue())
	case pb.Compare_VERSION:
		order = cmp.Compare(record.Version, c.GetVersion())
	case pb.Compare_CREATE:
		order = cmp.Compare(int64(record.Create), c.GetCreateRevision())
	case pb.Compare_MOD:
		order = cmp.Compare(int64(record.Mod), c.GetModRevision())
	case pb.Compare_LEASE:
		order = cmp.Compare(record.Lease, c.GetLease())
	}
	switch c.Result {
	case pb.Compare_EQUAL:
		return order == 0
	case pb.Compare_NOT_EQUAL:
		return order != 0
	case pb.Compare_GREATER:
		return order > 0
	case pb.Compare_LESS:
		return order < 0
	}
	return true
}

func (s step) read(r keyReader, header *pb.ResponseHeader, meter *Meter) error {
	response, err := readRange(r, s.request.GetRequestRange(), math.MaxInt, header, meter)
	s.response.Response = &pb.ResponseOp_ResponseRange{ResponseRange: response}
	return err
}

// ReadTxn runs a transaction that only reads, on the newest view.
func (m *Machine) ReadTxn(who auth.Identity, txn *pb.TxnRequest, meter *Meter) (*pb.TxnResponse, error) {
	return view(m, func(v *mvcc.View) (*pb.TxnResponse, error) {
		if err := cmp.Or(m.CheckNotCorrupt(), permissions{m.Auth(), &v.Reader, who}.txn(txn)); err != nil {
			return nil, err
		}
		var steps []step
		response, err := chooseSteps(v, txn, &steps)
		if err != nil {
			return nil, err
		}
		response.Header.Revision = int64(v.Revision())
		for _, s := range steps {
			request := s.request.GetRequestRange()
			if request == nil {
				return nil, errNotReadOnly
			}
			if err := checkRange(v, request); err != nil {
				return nil, err
			}
			if err := s.read(v, &pb.ResponseHeader{Revision: response.Header.Revision}, meter); err != nil {
				return nil, err
			}
		}
		return response, nil
	})
}

func (a *applier) applyTxn(who auth.Identity, txn *pb.TxnRequest) (*pb.TxnResponse, error) {
	if a.cluster.OutOfSpace() && HasPut(txn) {
		return nil, coreerr.ErrNoSpace
	}
	if err := (permissions{a.auth, &a.batch.Reader, who}).txn(txn); err != nil {
		return nil, err
	}
	var steps []step
	response, err := chooseSteps(a.batch, txn, &steps)
	if err != nil {
		return nil, err
	}
	if err := a.checkSteps(steps); err != nil {
		return nil, err
	}
	for _, s := range steps {
		if err := a.runStep(s); err != nil {
			return nil, err
		}
	}
	response.Header = a.header()
	return response, nil
}

func (a *applier) checkSteps(steps []step) (err error) {
	var replacedBytes int64
	for _, s := range steps {
		switch op := s.request.GetRequest().(type) {
		case *pb.RequestOp_RequestRange:
			err = checkRange(a.batch, op.RequestRange)
		case *pb.RequestOp_RequestPut:
			err = cmp.Or(a.checkPut(op.RequestPut), a.chargePut(op.RequestPut, &replacedBytes))
		case *pb.RequestOp_RequestDeleteRange:
			err = a.chargeDelete(op.RequestDeleteRange, &replacedBytes)
		}
		if err != nil {
			return err
		}
	}
	return nil
}

func (a *applier) runStep(s step) error {
	switch op := s.request.GetRequest().(type) {
	case *pb.RequestOp_RequestRange:
		if !a.isAwaited() || a.answer.Incomplete {
			return nil
		}
		// Only this member builds the answer. So if that grows too large, the writes must still go ahead.
		if err := s.read(a.batch, a.header(), &a.answer); !errors.Is(err, errAnswerTooLarge) {
			return err
		}
	case *pb.RequestOp_RequestPut:
		response, err := a.put(op.RequestPut)
		if a.isAwaited() {
			s.response.Response = &pb.ResponseOp_ResponsePut{ResponsePut: response}
		}
		return err
	case *pb.RequestOp_RequestDeleteRange:
		response, err := a.delete(op.RequestDeleteRange)
		s.response.Response = &pb.ResponseOp_ResponseDeleteRange{ResponseDeleteRange: response}
		return err
	}
	return nil
}

// HasPut reports whether either branch of a transaction puts a key, at any depth.
func HasPut(txn *pb.TxnRequest) bool {
	puts := func(op *pb.RequestOp) bool {
		return op.GetRequestPut() != nil || op.GetRequestTxn() != nil && HasPut(op.GetRequestTxn())
	}
	return slices.ContainsFunc(txn.Success, puts) || slices.ContainsFunc(txn.Failure, puts)
}

// DeletedSpans lists the ranges that a request may delete, in either branch of a transaction.
func DeletedSpans(request any) (spans []mvcc.Span) {
	switch request := request.(type) {
	case *pb.DeleteRangeRequest:
		if span := mvcc.EtcdSpan(request.GetKey(), request.GetRangeEnd()); len(request.GetRangeEnd()) > 0 && !span.Empty() {
			spans = append(spans, span)
		}
	case *pb.TxnRequest:
		for _, branch := range [...][]*pb.RequestOp{request.GetSuccess(), request.GetFailure()} {
			for _, op := range branch {
				if deletion := op.GetRequestDeleteRange(); deletion != nil {
					spans = append(spans, DeletedSpans(deletion)...)
				}
				spans = append(spans, DeletedSpans(op.GetRequestTxn())...)
			}
		}
	}
	return spans
}
