package command

import (
	"fmt"

	pb "go.etcd.io/etcd/api/v3/etcdserverpb"
	"google.golang.org/protobuf/proto"

	"github.com/quoratedb/quorate/internal/wire"
)

// etcd's requests stand in the log as protobuf, but for puts and the transactions around them. Those
// are most of what every member decodes, and protobuf would copy each value and allocate each part.
//
//	put  key  value  lease  prev kv  ignore value  ignore lease
//	txn  compares  success  failure
//	op   tag  put | txn | protobuf

// MaxKeyBytes bounds a key that is written. The store keeps the first and last key of each of its files
// in memory, and with longer keys those would be much of the data.
const MaxKeyBytes = 32 << 10

// CheckKey refuses a key that is too long to be written. The APIs call it before they propose.
func CheckKey(key []byte) error {
	if len(key) > MaxKeyBytes {
		return fmt.Errorf("the key has %d bytes, and the limit is %d", len(key), MaxKeyBytes)
	}
	return nil
}

// The tags of a transaction's operations.
const (
	protobufTag = iota
	putTag
	txnTag
)

// writeRequest fails only for text that is not UTF-8, and no part of a transaction has any text.
func writeRequest(w *wire.Writer, request proto.Message) (err error) {
	switch request := request.(type) {
	case *pb.PutRequest:
		w.Bytes(request.GetKey())
		w.Bytes(request.GetValue())
		w.Int(request.GetLease())
		w.Bool(request.GetPrevKv())
		w.Bool(request.GetIgnoreValue())
		w.Bool(request.GetIgnoreLease())
	case *pb.TxnRequest:
		wire.WriteList(w, request.GetCompare(), func(w *wire.Writer, c *pb.Compare) { _ = writeRequest(w, c) })
		wire.WriteList(w, request.GetSuccess(), writeTxnOp)
		wire.WriteList(w, request.GetFailure(), writeTxnOp)
	default:
		w.Count(proto.Size(request))
		*w, err = proto.MarshalOptions{UseCachedSize: true}.MarshalAppend(*w, request)
	}
	return err
}

func writeTxnOp(w *wire.Writer, op *pb.RequestOp) {
	switch request := op.GetRequest().(type) {
	case *pb.RequestOp_RequestPut:
		w.Byte(putTag)
		_ = writeRequest(w, request.RequestPut)
	case *pb.RequestOp_RequestTxn:
		w.Byte(txnTag)
		_ = writeRequest(w, request.RequestTxn)
	default:
		w.Byte(protobufTag)
		_ = writeRequest(w, op)
	}
}

func readRequest(r *wire.Reader, request proto.Message) {
	switch request := request.(type) {
	case *pb.PutRequest:
		request.Key = r.Bytes()
		request.Value = r.Bytes()
		request.Lease = r.Int()
		request.PrevKv = r.Bool()
		request.IgnoreValue = r.Bool()
		request.IgnoreLease = r.Bool()
	case *pb.TxnRequest:
		request.Compare = wire.ReadList(r, func(r *wire.Reader) *pb.Compare {
			c := new(pb.Compare)
			readRequest(r, c)
			return c
		})
		request.Success = wire.ReadList(r, readTxnOp)
		request.Failure = wire.ReadList(r, readTxnOp)
	default:
		if (proto.UnmarshalOptions{Merge: true}).Unmarshal(r.Bytes(), request) != nil {
			r.Fail()
		}
	}
}

func readTxnOp(r *wire.Reader) *pb.RequestOp {
	switch r.Byte() {
	case putTag:
		parts := new(struct {
			op     pb.RequestOp
			choice pb.RequestOp_RequestPut
			put    pb.PutRequest
		})
		readRequest(r, &parts.put)
		parts.op.Request = &parts.choice
		parts.choice.RequestPut = &parts.put
		return &parts.op
	case txnTag:
		txn := new(pb.TxnRequest)
		readRequest(r, txn)
		return &pb.RequestOp{Request: &pb.RequestOp_RequestTxn{RequestTxn: txn}}
	case protobufTag:
		op := new(pb.RequestOp)
		readRequest(r, op)
		return op
	}
	r.Fail()
	return nil
}
