package builtin

import (
	"bytes"
	"context"
	"errors"
	"flag"
	"fmt"
	"os"
	"os/exec"
	"regexp"
	"runtime"
	"runtime/debug"
	"runtime/metrics"
	"slices"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/quoratedb/quorate/internal/memory"
	"github.com/quoratedb/quorate/internal/sql/cpu"
	"github.com/quoratedb/quorate/internal/sql/sqlerr"
	"github.com/quoratedb/quorate/internal/sql/types"
)

var unreserved = flag.String("unreserved", "", "measure the memory of the built-in functions whose signatures match this `pattern`")

const (
	memorySampleBytes = 128 << 10
	// A call may take a half more than it has reserved, and unreservedBytes. The collector has room for that.
	unreservedBytes = 256 << 10
	// refusedBytes is the reservation that stops a call, as a pool would.
	refusedBytes = 16 << 20
)

// denseShapes make texts with as many parts or escapes as their size allows.
var denseShapes = []func(size int) string{
	repeated("", "b ", "b"), repeated("[", "1,", "1]"), repeated("{", "1,", "1}"), repeated("[", "[],", "{}]"),
	repeated(`"`, `\"'`, `"`), repeated("", "\x01", ""), repeated("", "%s", ""), repeated("", "<b>&", ""), repeated("", "1", ""),
	repeated("{", "[1,2],", "[1,2]}"), repeated("", "a=>b,", "a=>b"), repeated("$", ".a", ""), repeated("", "b|", "b"), repeated("", "ﷺ", ""),
}

func repeated(open, item, end string) func(size int) string {
	return func(size int) string { return open + strings.Repeat(item, size/len(item)) + end }
}

// exactCollector stops the world to mark. A concurrent collector counts as alive whatever is allocated meanwhile.
const exactCollector = "gcstoptheworld=1"

// TestUnreserved lists the functions, operators, casts and input functions that hold more memory than they
// have reserved. It takes several minutes, so it runs only when asked: go test -run Unreserved -unreserved .
func TestUnreserved(t *testing.T) {
	if *unreserved == "" {
		t.Skip("it needs -unreserved")
	}
	if os.Getenv("GODEBUG") != exactCollector { // The runtime reads it only as it starts.
		again := exec.CommandContext(t.Context(), os.Args[0], "-test.v", "-test.run=^TestUnreserved$", "-unreserved="+*unreserved)
		again.Env = append(os.Environ(), "GODEBUG="+exactCollector, "GOMAXPROCS=1")
		again.Stdout = os.Stdout
		again.Stderr = os.Stderr
		if err := again.Run(); err != nil {
			t.Fatal(err)
		}
		return
	}
	if findUnreserved(hoarder) == "" {
		t.Fatal("a function that reserves nothing was not found out")
	}
	wanted := regexp.MustCompile(*unreserved)
	for _, call := range allCalls() {
		signature := fmt.Sprint(call.Func.Name, call.Args, call.Result)
		// The executor watches the sums of long numbers itself.
		sumsNumbers := call.Func.Aggregate != nil && slices.Contains(call.Args, types.Numeric)
		if !wanted.MatchString(signature) || sumsNumbers {
			continue
		}
		if finding := findUnreserved(call); finding != "" {
			t.Errorf("%s: %s", signature, finding)
		}
	}
}

// hoarder takes much working memory for a small result.
var hoarder = &Call{Args: []*types.Type{types.Text}, Result: types.Int4, Func: &Function{
	General: func(_ Env, _ *Call, args []Value) (Value, error) {
		var letters []string
		for _, r := range args[0].Text() {
			letters = append(letters, string(r))
		}
		return types.NewInt(int64(len(letters))), nil
	},
}}

// findUnreserved tries each shape of sample, with each argument large alone and with all large.
func findUnreserved(call *Call) string {
	tried := map[string]bool{}
	for shape := range len(textShapes) + len(denseShapes) {
		for large := -1; large <= len(call.Args); large++ {
			samples := memorySamples(call, shape, large)
			key := fmt.Sprint(samples)
			if tried[key] {
				continue
			}
			tried[key] = true
			var args []Value
			for i, number := range samples {
				v, _, _ := types.DecodeValue(call.Args[i].Base(), storedSamples[number])
				args = append(args, v)
			}
			if excess := findExcess(call, args); excess != "" {
				return fmt.Sprintf("%s, with shape %d in argument %d", excess, shape, large+1)
			}
		}
	}
	return ""
}

func findExcess(call *Call, args []Value) string {
	const allocations = "/gc/heap/allocs:bytes"
	before := readMetric(allocations)
	_, reserved := runReserving(call, args)
	allocated := readMetric(allocations) - before
	if allocated <= allowance(reserved) {
		return "" // Even with its garbage.
	}
	peak := peakOf(allocated, func() (result any) {
		result, reserved = runReserving(call, args)
		return result
	})
	if peak <= allowance(reserved) {
		return ""
	}
	return fmt.Sprintf("holds %d KiB and reserves %d", peak>>10, reserved>>10)
}

func allowance(reserved uint64) uint64 { return reserved + reserved/2 + unreservedBytes }

// memorySamples returns the numbers of the samples for a call, of which at most one is large, or all if that is negative.
func memorySamples(call *Call, shape, large int) (numbers []int) {
	for i, t := range call.Args {
		size := 2
		if large < 0 || i == large {
			size = memorySampleBytes
		}
		numbers = append(numbers, sampleNumber(t.Base(), shape, size))
	}
	return numbers
}

var (
	// storedSamples are distinct. They are kept in their stored form, which the collector need not scan.
	storedSamples [][]byte
	sampleNumbers = map[string]int{}
)

func sampleNumber(t *types.Type, shape, size int) int {
	key := fmt.Sprint(t, shape, size)
	if _, known := sampleNumbers[key]; !known {
		stored := types.AppendValue(nil, newMemorySample(t, shape, size))
		number := slices.IndexFunc(storedSamples, func(other []byte) bool { return bytes.Equal(other, stored) })
		if number < 0 {
			number = len(storedSamples)
			storedSamples = append(storedSamples, stored)
		}
		sampleNumbers[key] = number
	}
	return sampleNumbers[key]
}

func newMemorySample(t *types.Type, shape, size int) Value {
	if t.Len > 0 && size > 2 {
		size *= 8 // A count or a length.
	}
	if dense := shape - len(textShapes); dense >= 0 && t.Len < 0 {
		if v, err := t.Parse(types.DefaultEnv, denseShapes[dense](size)); err == nil {
			return v
		}
	}
	return sample(t, shape%len(textShapes), size)
}

// reservingEnv notes the most that has been reserved.
type reservingEnv struct {
	toolEnv
	most *int
}

func (e reservingEnv) Reserve(bytes int) error {
	*e.most = max(*e.most, bytes)
	if bytes > refusedBytes {
		return errors.New("out of memory")
	}
	return nil
}

// runReserving runs a call for a while as the executor would, and returns what it has made and reserved.
func runReserving(call *Call, args []Value) (result any, reserved uint64) {
	task := cpu.NewScheduler(1, nil).NewTask()
	ctx, cancel := context.WithTimeout(context.Background(), 100*time.Millisecond)
	defer cancel()
	task.Begin(task.NewContext(ctx))
	account := memory.NewPool(1 << 40).Open(memory.SQL)
	env := reservingEnv{toolEnv{task: task, ctx: task.NewContext(ctx), account: account}, new(int)}
	defer func() {
		_ = recover() // The timeout, a refusal, or a function that needs a session.
		reserved = uint64(*env.most + account.Bytes())
	}()
	f := call.Func
	direct := f.Strict && !f.Expands && !slices.ContainsFunc(args, func(v Value) bool { return !v.IsSmall() || v.IsNull() })
	switch {
	case f.Aggregate != nil:
		return aggregateCopies(env, call, args), 0
	case f.Set != nil:
		sqlerr.Check(call.Reserve(env, args))
		rows, err := f.Set(env, call, args)
		sqlerr.Check(err)
		defer rows.Close()
		row := make([]Value, max(len(f.Columns), 1))
		for more := true; more; task.Poll() {
			more, _ = rows.Next(row)
		}
		result = rows
	case direct && f.Unary != nil:
		result, _ = f.Unary(args[0])
	case direct && f.Binary != nil:
		result, _ = f.Binary(args[0], args[1])
	default:
		result, _ = call.Eval(env, args)
	}
	return result, 0
}

// aggregateCopies feeds an aggregate a few large rows, or many small ones.
func aggregateCopies(env Env, call *Call, args []Value) any {
	accumulator := call.Func.Aggregate(env, call)
	for fed := 0; fed < 8*memorySampleBytes; fed += types.NewList(args).Size() {
		sqlerr.Check(accumulator.Add(args))
		sqlerr.Check(env.Reserve(StateBytes(accumulator)))
	}
	result, _ := accumulator.Result()
	return []any{accumulator, result}
}

func readMetric(name string) uint64 {
	sample := []metrics.Sample{{Name: name}}
	metrics.Read(sample)
	return sample[0].Value.Uint64()
}

// peakOf returns the most that is alive, beyond what was before, at a few collections during work and at its end.
func peakOf(allocated uint64, work func() any) uint64 {
	const (
		live        = "/gc/heap/live:bytes"
		collections = 5
	)
	runtime.GC()
	before := readMetric(live)
	defer debug.SetGCPercent(debug.SetGCPercent(int(max(100*allocated/collections/before, 1))))
	var done atomic.Bool
	most := make(chan uint64)
	go func() {
		peak := before
		for !done.Load() {
			peak = max(peak, readMetric(live))
			time.Sleep(50 * time.Microsecond)
		}
		most <- max(peak, readMetric(live))
	}()
	result := work()
	done.Store(true)
	peak := <-most
	runtime.GC()
	runtime.KeepAlive(result)
	return max(peak, readMetric(live)) - before
}
