package consistency

import (
	"errors"
	"fmt"
	"math"
	"time"

	"github.com/anishathalye/porcupine"
	"go.etcd.io/etcd/api/v3/mvccpb"
)

// Kind is a kind of operation.
type Kind string

// The kinds of operation.
const (
	Read   Kind = "read"
	Write  Kind = "write"
	Grant  Kind = "grant"
	Revoke Kind = "revoke"
	Renew  Kind = "renew"
)

const (
	noKey      = -1
	allKeys    = -2
	alsoSuffix = "+"
)

// Input is what a client asked. A write is a transaction: if key If holds Equals, it puts Value in
// Key, and puts or deletes Also. Otherwise it reads key If.
type Input struct {
	Kind          Kind
	Key, If, Also int
	Value, Equals string
	AlsoDeletes   bool
	Lease         int
}

func (in Input) changesLease() bool { return in.Kind == Grant || in.Kind == Revoke }

// Output is what a client was told.
type Output struct {
	// Error is set if there was no answer. Unless it is Harmless, the operation may have taken effect.
	Error    string
	Harmless bool
	// Refused means that the lease was not there or, for a grant, that it was.
	Refused bool
	// Failed means that the compare did not hold.
	Failed   bool
	Revision int64
	Values   [keyCount]string
}

// Operation is one request and its answer. Call and Return are ticks of a logical clock.
type Operation struct {
	Client       int
	At           time.Duration
	Call, Return int64
	Input        Input
	Output       Output
}

// store is the model: what a single machine would hold. Other work may use up revisions too.
type store struct {
	revision int64
	values   [keyCount]string
	leaseOf  [keyCount]int
	leases   [leaseCount]bool
}

func (s store) read(key int) (values [keyCount]string) {
	if key == allKeys {
		return s.values
	}
	values[key] = s.values[key]
	return values
}

func (s store) step(in Input, out Output) (legal bool, next store) {
	unknown := out.Error != ""
	switch in.Kind {
	case Renew:
		return out.Refused != s.leases[in.Lease], s
	case Grant:
		legal = unknown || out.Refused == s.leases[in.Lease]
		s.leases[in.Lease] = true
		return legal, s
	case Revoke:
		legal = unknown || out.Refused != s.leases[in.Lease]
		s.leases[in.Lease] = false
		for key, lease := range s.leaseOf {
			if lease == in.Lease {
				s.values[key] = ""
				s.leaseOf[key] = 0
			}
		}
		return legal, s
	}

	next = s
	next.revision = out.Revision
	switch {
	case in.Kind == Read:
		return out.Revision >= s.revision && out.Values == s.read(in.Key), next
	case in.If != noKey && (s.values[in.If] != in.Equals || in.Equals == ""):
		return out.Failed && out.Revision >= s.revision && out.Values == s.read(in.If), next
	case in.Lease != 0 && !s.leases[in.Lease]:
		return out.Refused, s
	}
	next.values[in.Key] = in.Value
	next.leaseOf[in.Key] = in.Lease
	if in.AlsoDeletes {
		next.values[in.Also] = ""
		next.leaseOf[in.Also] = 0
	} else if in.Also != noKey {
		next.values[in.Also] = in.Value + alsoSuffix
		next.leaseOf[in.Also] = 0
	}
	return !out.Failed && !out.Refused && out.Revision > s.revision, next
}

var model = porcupine.Model{
	Init: func() any { return store{} },
	Step: func(state, in, out any) (bool, any) { return state.(store).step(in.(Input), out.(Output)) },
}

func (k *Keys) check() error {
	history := k.watches[0].Events
	writtenAt, err := locateWrites(history)
	problems := append(k.violations, err, k.checkAnswers(history, writtenAt), k.checkLinearizable(writtenAt))
	for _, log := range k.watches {
		problems = append(problems, log.check(history))
	}
	return errors.Join(problems...)
}

// locateWrites returns the revision of each value.
func locateWrites(history []*mvccpb.Event) (map[string]int64, error) {
	writtenAt := map[string]int64{}
	for _, e := range history {
		value := string(e.Kv.Value)
		if first, again := writtenAt[value]; again && e.Type == mvccpb.Event_PUT {
			return writtenAt, fmt.Errorf("%s was applied twice, at revisions %d and %d", value, first, e.Kv.ModRevision)
		}
		writtenAt[value] = e.Kv.ModRevision
	}
	return writtenAt, nil
}

// checkAnswers holds each answer against the recorded history.
func (k *Keys) checkAnswers(history []*mvccpb.Event, writtenAt map[string]int64) error {
	for _, op := range k.operations {
		in, out := op.Input, op.Output
		switch at := writtenAt[in.Value]; {
		case out.Error != "" && !out.Harmless:
		case in.Kind == Read && out.Error == "":
			if want := replay(history, out.Revision).read(in.Key); out.Values != want {
				return fmt.Errorf("%+v: the history has %v at that revision", op, want)
			}
		case in.Kind != Write:
		case out.Failed || out.Refused || out.Harmless:
			if at != 0 {
				return fmt.Errorf("%+v: it was refused, yet applied at revision %d", op, at)
			}
		case at != out.Revision:
			return fmt.Errorf("%+v: it was acknowledged, but the history has it at revision %d", op, at)
		}
	}
	return nil
}

func replay(history []*mvccpb.Event, through int64) (s store) {
	for _, e := range history {
		if e.Kv.ModRevision > through {
			break
		}
		s.values[keyNumber(e.Kv.Key)] = string(e.Kv.Value)
	}
	return s
}

func (k *Keys) checkLinearizable(writtenAt map[string]int64) error {
	var operations []porcupine.Operation
	for _, op := range k.operations {
		in := op.Input
		if op.Output.Error != "" {
			op.Return = math.MaxInt64
			switch {
			case in.Kind == Write && writtenAt[in.Value] != 0:
				op.Output = Output{Revision: writtenAt[in.Value]}
			case !in.changesLease() || op.Output.Harmless:
				continue
			}
		}
		operations = append(operations, porcupine.Operation{
			ClientId: op.Client, Input: op.Input, Output: op.Output, Call: op.Call, Return: op.Return,
		})
	}
	if !porcupine.CheckOperations(model, operations) {
		return errors.New("the operations are not linearizable")
	}
	return nil
}

// History returns all that was seen, in a form that can be saved as JSON.
func (k *Keys) History() any {
	k.mu.Lock()
	defer k.mu.Unlock()
	return map[string]any{"operations": k.operations, "watches": k.watches}
}
