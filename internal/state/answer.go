package state

import (
	"math"

	pb "go.etcd.io/etcd/api/v3/etcdserverpb"
	"google.golang.org/protobuf/proto"

	"github.com/quoratedb/quorate/internal/auth"
	"github.com/quoratedb/quorate/internal/coreerr"
	"github.com/quoratedb/quorate/internal/mvcc"
)

// A request of a few bytes can ask for an answer of gigabytes. So an answer is measured as it is built.

// MaxAnswerBytes is the most that a gRPC message can hold.
const MaxAnswerBytes = math.MaxInt32

// keyValueBytes is the memory that a key and its value take in an answer, beside their own bytes.
const keyValueBytes = 136

var (
	errAnswerTooLarge = coreerr.New(coreerr.Exhausted, "quorate: the response would pass 2 GiB; read the range in pages")
	errAnswerLost     = coreerr.New(coreerr.Exhausted, "quorate: the request took effect, but its response does not fit in --memory-budget")
	errWalksTooMuch   = coreerr.New(coreerr.Exhausted,
		"quorate: other writes wait for a transaction that writes, so beside its largest range it may read at most 4 million keys, or 512 MiB")
)

// Meter measures one answer. Once memory is refused, the answer is left incomplete and only measured,
// so that the caller can wait for the right amount and ask again.
type Meter struct {
	// Memory, unless it is nil, is asked for each part of the answer.
	Memory interface{ TryHold(totalBytes int) bool }
	// Limit is the size at which even measuring stops.
	Limit int

	Bytes      int
	Incomplete bool
	// Steps measures the time that the reads take. Passing a small key is one step.
	Steps int
}

const (
	bytesPerStep = 128
	sortSteps    = 4
)

// admit counts a part of the answer, and reports whether it may be built.
func (m *Meter) admit(bytes int) bool {
	m.Bytes += bytes
	if !m.Incomplete && (m.Bytes > m.Limit || m.Memory != nil && !m.Memory.TryHold(m.Bytes)) {
		m.Incomplete = true
	}
	return !m.Incomplete
}

func (m *Meter) admitRecord(key, value []byte) bool { return m.admitKeyValue(len(key) + len(value)) }

func (m *Meter) admitKeyValue(bytes int) bool { return m.admit(bytes + keyValueBytes) }

func (m *Meter) checkLimit() error {
	if m.Bytes > m.Limit {
		return errAnswerTooLarge
	}
	return nil
}

// maxSteps bounds how long the reads of one transaction hold the applier: for about half a second.
const maxSteps = 4 << 20

// MeasureAnswer has the meter count about the most that a write's answer can take, were it applied
// now. The applier cannot wait for memory, so the proposer must have it beforehand.
func (m *Machine) MeasureAnswer(who auth.Identity, request proto.Message, meter *Meter) error {
	meter.Incomplete = true
	_, err := view(m, func(v *mvcc.View) (struct{}, error) {
		e := estimate{view: v, users: m.Auth(), who: who, meter: meter}
		return struct{}{}, e.addRequest(request)
	})
	return err
}

// estimate adds up the reads in both branches of a transaction.
type estimate struct {
	view  *mvcc.View
	users *auth.State
	who   auth.Identity
	meter *Meter
	// puts holds those so far, which later reads will find too.
	puts []*pb.PutRequest
	// longestSteps is that of the longest range, which is allowed whatever it takes.
	longestSteps int
}

func (e *estimate) addRequest(request proto.Message) error {
	switch r := request.(type) {
	case *pb.RangeRequest:
		return e.addRange(r)
	case *pb.PutRequest:
		if r.PrevKv {
			return e.addRange(&pb.RangeRequest{Key: r.Key})
		}
	case *pb.DeleteRangeRequest:
		if r.PrevKv {
			return e.addRange(&pb.RangeRequest{Key: r.Key, RangeEnd: r.RangeEnd})
		}
	case *pb.TxnRequest:
		return e.addTxn(r)
	}
	return nil
}

func (e *estimate) addTxn(txn *pb.TxnRequest) error {
	for _, c := range txn.Compare {
		if err := e.addWalk(c.Key, c.RangeEnd, e.meter.Steps); err != nil {
			return err
		}
	}
	before := e.meter.Bytes
	if err := e.addBranch(txn.Success); err != nil {
		return err
	}
	afterSuccess := e.meter.Bytes
	e.meter.Bytes = before
	err := e.addBranch(txn.Failure)
	e.meter.Bytes = max(e.meter.Bytes, afterSuccess)
	return err
}

func (e *estimate) addBranch(branch []*pb.RequestOp) (err error) {
	for i, op := range branch {
		switch r := op.GetRequest().(type) {
		case *pb.RequestOp_RequestRange:
			err = e.addRequest(r.RequestRange)
		case *pb.RequestOp_RequestPut:
			err = e.addRequest(r.RequestPut)
			if i+1 < len(branch) {
				e.puts = append(e.puts, r.RequestPut)
			}
		case *pb.RequestOp_RequestDeleteRange:
			err = e.addRequest(r.RequestDeleteRange)
		case *pb.RequestOp_RequestTxn:
			err = e.addRequest(r.RequestTxn)
		}
		if err != nil {
			return err
		}
	}
	return nil
}

func (e *estimate) addRange(request *pb.RangeRequest) error {
	if !e.mayRead(request.Key, request.RangeEnd) || !e.hasRevision(request) {
		return nil
	}
	for _, put := range e.puts {
		if !request.CountOnly && mvcc.EtcdSpan(request.Key, request.RangeEnd).Contains(put.Key) {
			e.meter.admitRecord(put.Key, put.Value)
		}
	}
	stepsBefore := e.meter.Steps
	if _, err := readRange(e.view, request, math.MaxInt, nil, e.meter); err != nil {
		return err
	}
	return e.addWalk(request.Key, request.RangeEnd, stepsBefore)
}

// addWalk ends the count of one range, which began at the given number of steps.
func (e *estimate) addWalk(key, rangeEnd []byte, stepsBefore int) error {
	if len(rangeEnd) == 0 || !e.mayRead(key, rangeEnd) {
		return nil
	}
	keys, err := e.view.CountKeys(mvcc.EtcdSpan(key, rangeEnd), mvcc.Latest)
	e.meter.Steps += keys
	e.longestSteps = max(e.longestSteps, e.meter.Steps-stepsBefore)
	if e.meter.Steps-e.longestSteps > maxSteps {
		return errWalksTooMuch
	}
	return err
}

// mayRead and hasRevision leave out what the applier will refuse. Its size is no business of the caller's.
func (e *estimate) mayRead(key, rangeEnd []byte) bool {
	return e.users.CheckRead(e.who, key, rangeEnd) == nil
}

func (e *estimate) hasRevision(request *pb.RangeRequest) bool {
	return checkRange(e.view, request) == nil
}
