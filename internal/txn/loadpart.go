package txn

import (
	"context"
	"errors"
	"fmt"
	"runtime/debug"

	"github.com/quoratedb/quorate/internal/command"
	"github.com/quoratedb/quorate/internal/group"
	"github.com/quoratedb/quorate/internal/mvcc"
	"github.com/quoratedb/quorate/internal/spill"
)

// Only a transaction's own goroutine can get more memory. So a helper stops at a row above maxHelpedRowBytes,
// and leaves the rest of its part to that.
const maxHelpedRowBytes = 256 << 10

// A part polls after each writesPerPoll of its writes.
const writesPerPoll = 1024

var errTooLargeToHelp = errors.New("the row is too large for a helper")

// loadPart builds and sends a load's files for one range of keys. It is their mvcc.LoadSink.
type loadPart struct {
	ctx    context.Context
	loader *loader
	writes *spill.Iterator
	// hasWrite is set while writes stands at one that the files lack. files is nil once all are sent.
	hasWrite bool
	files    *mvcc.LoadBuilder
	inFlight []sentPiece

	// unlocked has the writes that are left to the commit itself.
	unlocked mvcc.Writes
	pieces   uint64

	// While helped is not nil, a helper has the part to itself. It closes that when it ends.
	helped chan struct{}
}

// sentPiece has its place in the member's window.
type sentPiece struct {
	*group.Proposal
	bytes int
}

// startHelper has another goroutine work on the part. If that fails, it calls fail.
func (p *loadPart) startHelper(fail context.CancelCauseFunc) {
	p.helped = make(chan struct{})
	go func() {
		defer close(p.helped)
		defer p.leaveWindow()
		defer func() {
			// A panic fails only its statement, as it would on the session's goroutine.
			if cause := recover(); cause != nil {
				fail(fmt.Errorf("building a load's files: %v\n%s", cause, debug.Stack()))
			}
		}()
		err := p.sendFiles()
		if errors.Is(err, errTooLargeToHelp) {
			err = p.awaitAll()
		}
		if err != nil {
			fail(err)
		}
	}()
}

func (p *loadPart) awaitHelper() {
	if p.helped != nil {
		<-p.helped
		p.helped = nil
	}
}

// finish does what no helper has done.
func (p *loadPart) finish() error {
	p.awaitHelper()
	if p.ctx.Err() != nil || p.files == nil {
		return context.Cause(p.ctx)
	}
	return p.sendFiles()
}

func (p *loadPart) sendFiles() error {
	for count := 1; p.hasWrite || p.writes.Advance(); count++ {
		p.hasWrite = true
		if count%writesPerPoll == 0 {
			if err := p.poll(); err != nil {
				return err
			}
		}
		if err := p.addWrite(); err != nil {
			return err
		}
		p.hasWrite = false
	}
	if err := p.writes.Err(); err != nil {
		return err
	}
	if err := p.files.Finish(); err != nil {
		return err
	}
	p.files.Close()
	p.files = nil
	return p.awaitAll()
}

// poll notices a cancel, and gives up the places of the pieces that have been applied. Send does both too, but
// may be far off: deleting a row that was never stored adds nothing to the files.
func (p *loadPart) poll() error {
	for len(p.inFlight) > 0 && p.inFlight[0].Finished() {
		if err := p.awaitOldest(); err != nil {
			return err
		}
	}
	return context.Cause(p.ctx)
}

func (p *loadPart) addWrite() error {
	if err := p.Reserve(p.writes.Bytes()); err != nil {
		return err
	}
	entry, err := p.writes.Load()
	if err != nil {
		return err
	}
	if p.loader.isUnlocked(entry.Key) {
		p.unlocked = p.unlocked.Append(writeOf(&entry))
		return nil
	}
	return p.files.Add(writeOf(&entry))
}

// Reserve gets memory for a row. It leaves the window to others before it waits for memory, which they may hold.
func (p *loadPart) Reserve(rowBytes int) error {
	if p.helped != nil {
		if rowBytes > maxHelpedRowBytes {
			return errTooLargeToHelp
		}
		return nil
	}
	memory := &p.loader.memory
	needed := p.loader.partBytes(rowBytes)
	for needed > memory.Bytes() && !memory.TryGrow(needed-memory.Bytes()) {
		if len(p.inFlight) == 0 {
			return memory.Resize(p.ctx, needed)
		}
		if err := p.awaitOldest(); err != nil {
			return err
		}
	}
	return nil
}

// Send proposes a piece.
func (p *loadPart) Send(piece mvcc.LoadPiece) error {
	if err := p.enterWindow(len(piece.Data)); err != nil {
		return err
	}
	c := p.loader.commit
	op := &command.LoadPiece{Name: c.Load.Name, Grows: c.Grows, LoadPiece: piece}
	p.inFlight = append(p.inFlight, sentPiece{p.loader.manager.group.Submit(p.ctx, command.Command{Op: op}), len(piece.Data)})
	p.pieces++
	return context.Cause(p.ctx)
}

func (p *loadPart) enterWindow(bytes int) error {
	window := p.loader.manager.window
	for len(p.inFlight) > 0 {
		// A piece that has been applied keeps its place until we notice.
		if !p.inFlight[0].Finished() && window.tryEnter(bytes) {
			return nil
		}
		if err := p.awaitOldest(); err != nil {
			return err
		}
	}
	return window.enter(p.ctx, bytes)
}

func (p *loadPart) awaitOldest() error {
	oldest := p.inFlight[0]
	p.inFlight[0] = sentPiece{}
	p.inFlight = p.inFlight[1:]
	defer p.loader.manager.window.leave(oldest.bytes)
	_, err := oldest.Wait(p.ctx)
	return err
}

func (p *loadPart) awaitAll() (err error) {
	for len(p.inFlight) > 0 && err == nil {
		err = p.awaitOldest()
	}
	return err
}

// leaveWindow abandons the pieces that are still in flight.
func (p *loadPart) leaveWindow() {
	for _, abandoned := range p.inFlight {
		p.loader.manager.window.leave(abandoned.bytes)
	}
	p.inFlight = nil
}

// close waits for the helper, whose context must have ended if it has not.
func (p *loadPart) close() {
	p.awaitHelper()
	p.leaveWindow()
	if p.files != nil {
		p.files.Close()
	}
}
