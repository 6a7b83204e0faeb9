package peer

import (
	"bufio"
	"bytes"
	"encoding/binary"
	"fmt"
	"io"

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

const usualFrameBytes = 4 << 20

func (f frame) append(dst []byte) ([]byte, error) {
	start := len(dst)
	w := wire.Writer(append(dst, 0, 0, 0, 0))
	w.Byte(byte(f.kind))
	w.Uint(f.id)
	w.Byte(f.code)
	dst = append(w, f.body...)
	var err error
	if f.message != nil {
		dst, err = proto.MarshalOptions{}.MarshalAppend(dst, f.message)
	}
	binary.BigEndian.PutUint32(dst[start:], uint32(len(dst)-start-4))
	return dst, err
}

// readFrame returns the next frame, and how many bytes it took.
func readFrame(r *bufio.Reader) (frame, int, error) {
	head, err := r.Peek(4)
	if err != nil {
		return frame{}, 0, err
	}
	size := 4 + int(binary.BigEndian.Uint32(head))
	if size > maxFrameBytes {
		return frame{}, 0, fmt.Errorf("a frame of %d bytes is over the limit", size)
	}
	var data []byte
	if size <= r.Size() {
		if data, err = r.Peek(size); err == nil {
			_, err = r.Discard(size)
		}
	} else {
		// Past usualFrameBytes the buffer grows only as data arrives, so that a wrong length takes no memory.
		whole := bytes.NewBuffer(make([]byte, 0, min(size, usualFrameBytes)+bytes.MinRead))
		_, err = io.CopyN(whole, r, int64(size))
		data = whole.Bytes()
	}
	if err != nil {
		return frame{}, 0, err
	}
	f, err := decodeFrame(data[4:])
	return f, size, err
}

// decodeFrame returns a frame that does not point into data.
func decodeFrame(data []byte) (frame, error) {
	r := wire.NewReader(data)
	f := frame{kind: frameKind(r.Byte()), id: r.Uint(), code: r.Byte()}
	body := r.Rest()
	if err := r.Finish(); err != nil || f.kind != raftFrame {
		f.body = append(f.body, body...)
		return f, err
	}
	f.message = new(raftpb.Message)
	return f, proto.UnmarshalOptions{Merge: true}.Unmarshal(body, f.message)
}

// holdsFrame reports whether a whole frame can be read without waiting.
func holdsFrame(r *bufio.Reader) bool {
	if r.Buffered() < 4 {
		return false
	}
	head, _ := r.Peek(4) // It is buffered.
	return r.Buffered() >= 4+int(binary.BigEndian.Uint32(head))
}
