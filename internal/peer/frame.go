package peer

import (
	"bufio"
	"encoding/binary"
	"fmt"

	"go.etcd.io/raft/v3/raftpb"
	"google.golang.org/protobuf/proto"

	"github.com/quoratedb/quorate/internal/wire"
)

// A frame is its length in four bytes, and then:
//
//	kind  id  code  body
//
// A call's code is its method, and a reply's is 0 or the coreerr.Kind of its error, whose message is then the body.
type frame struct {
	kind frameKind
	id   uint64
	code byte
	body []byte
	// message stands for the body of a raftFrame.
	message *raftpb.Message
}

type frameKind byte

const (
	raftFrame frameKind = iota + 1
	callFrame
	replyFrame
	cancelFrame
	pingFrame // its id is the sender's clock, which the pong brings back
	pongFrame
)

// maxFrameBytes is far above any entry, and keeps a wrong length from taking all memory.
const maxFrameBytes = 1 << 30

const lengthBytes = 4

func (f frame) writeHead(w *wire.Writer) {
	w.Byte(byte(f.kind))
	w.Uint(f.id)
	w.Byte(f.code)
}

func (f frame) append(dst []byte) ([]byte, error) {
	start := len(dst)
	w := wire.Writer(append(dst, make([]byte, lengthBytes)...))
	f.writeHead(&w)
	dst = append(w, f.body...)
	var err error
	if f.message != nil {
		dst, err = proto.MarshalOptions{}.MarshalAppend(dst, f.message)
	}
	binary.BigEndian.PutUint32(dst[start:], uint32(len(dst)-start-lengthBytes))
	return dst, err
}

// readFrame returns the next frame, and how many bytes it took.
func readFrame(r *bufio.Reader) (frame, int, error) {
	head, err := r.Peek(lengthBytes)
	if err != nil {
		return frame{}, 0, err
	}
	size := lengthBytes + int(binary.BigEndian.Uint32(head))
	if size > maxFrameBytes {
		return frame{}, 0, fmt.Errorf("a frame of %d bytes is over the limit", size)
	}
	var data []byte
	if size <= r.Size() {
		if data, err = r.Peek(size); err == nil {
			_, err = r.Discard(size)
		}
	} else {
		data, err = readLarge(r, size)
	}
	if err != nil {
		return frame{}, 0, err
	}
	f, err := decodeFrame(data[lengthBytes:], size >= largeFrameBytes)
	return f, size, err
}

// decodeFrame returns a frame that points into data only if that is allowed.
func decodeFrame(data []byte, inPlace bool) (frame, error) {
	r := wire.NewReader(data)
	f := frame{kind: frameKind(r.Byte()), id: r.Uint(), code: r.Byte()}
	body := r.Rest()
	err := r.Finish()
	switch {
	case err != nil:
	case f.kind == raftFrame && inPlace:
		f.message, err = unmarshalInPlace(body)
	case f.kind == raftFrame:
		f.message = new(raftpb.Message)
		err = proto.UnmarshalOptions{Merge: true}.Unmarshal(body, f.message)
	case inPlace:
		f.body = body
	default:
		f.body = append(f.body, body...)
	}
	return f, err
}

// holdsFrame reports whether a whole frame can be read without waiting.
func holdsFrame(r *bufio.Reader) bool {
	if r.Buffered() < lengthBytes {
		return false
	}
	head, _ := r.Peek(lengthBytes) // It is buffered.
	return r.Buffered() >= lengthBytes+int(binary.BigEndian.Uint32(head))
}
