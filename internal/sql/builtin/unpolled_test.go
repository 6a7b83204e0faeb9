package builtin

import (
	"context"
	"flag"
	"fmt"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/quoratedb/quorate/internal/memory"
	"github.com/quoratedb/quorate/internal/sql/cpu"
	"github.com/quoratedb/quorate/internal/sql/types"
)

var unpolled = flag.String("unpolled", "", "time the built-in functions whose signatures match this `pattern` on large arguments")

const (
	// largestSample is a sixty-fourth of the largest value, so a gap of longestGap could grow to seconds.
	largestSample = 4 << 20
	longestGap    = 40 * time.Millisecond
)

// TestUnpolled lists the functions, operators, casts and input functions that run long without a poll. It
// rests on timing, so it is a tool and runs only when asked: go test -run Unpolled -unpolled . -v
func TestUnpolled(t *testing.T) {
	if *unpolled == "" {
		t.Skip("it needs -unpolled")
	}
	wanted := regexp.MustCompile(*unpolled)
	samples := sampler{}
	for _, call := range allCalls() {
		signature := fmt.Sprint(call.Func.Name, call.Args, call.Result)
		isLarge := func(t *types.Type) bool { return t.Len < 0 }
		if !wanted.MatchString(signature) || !slices.ContainsFunc(call.Args, isLarge) {
			continue
		}
		if finding := findGap(call, samples); finding != "" {
			t.Errorf("%s: %s", signature, finding)
		}
	}
}

func allCalls() (calls []*Call) {
	seen := map[string]bool{}
	for _, f := range slices.Concat(Functions(), Operators(), ExtensionFunctions()) {
		args := make([]*types.Type, len(f.Args))
		for i, arg := range f.Args {
			switch {
			case arg.Category != types.CategoryPseudo:
				args[i] = arg
			case strings.HasSuffix(arg.Name, "array") && arg.Name != "anynonarray" || arg.Name == "any":
				args[i] = types.ArrayOf(types.Text)
			default:
				args[i] = types.Text
			}
		}
		call, err := ResolveFunction(f.Name, args, CallOptions{Only: f})
		if err == nil && f.Window == 0 && f.Comparison <= Eq && !seen[fmt.Sprint(f.Name, args)] {
			seen[fmt.Sprint(f.Name, args)] = true
			calls = append(calls, call)
		}
	}
	convert := func(from, to *types.Type) {
		if cast, ok := FindCast(from, to, Explicit); ok && cast.Convert != nil {
			apply := func(env Env, _ *Call, args []Value) (Value, error) { return cast.Apply(env, args[0]) }
			calls = append(calls, &Call{Func: &Function{Name: "cast", General: apply}, Args: []*types.Type{from}, Result: to})
		}
	}
	for _, t := range types.Builtins() {
		if t.Category == types.CategoryPseudo || t.IsArray() && !t.Elem.Is(types.Text) && !t.Elem.Is(types.Int4) {
			continue
		}
		for _, other := range []*types.Type{types.Text, types.JSONB, types.ArrayOf(types.Int4)} {
			convert(t, other)
			convert(other, t)
		}
	}
	return calls
}

// findGap tries each shape of sample, with all arguments large and then with only the first.
func findGap(call *Call, samples sampler) string {
	for shape := range textShapes {
		for _, large := range []int{len(call.Args), 1} {
			for size := largestSample >> 8; size <= largestSample; size <<= 4 {
				args := make([]Value, len(call.Args))
				for i, t := range call.Args {
					args[i] = samples.get(t.Base(), shape, 1)
					if i < large {
						args[i] = samples.get(t.Base(), shape, size)
					}
				}
				// A second try rules out a pause of the machine's.
				if gap := longestGapOf(call, args); gap > longestGap && longestGapOf(call, args) > longestGap {
					return fmt.Sprintf("%v with %d arguments of %d KiB, of shape %d", gap.Round(time.Millisecond), large, size>>10, shape)
				}
			}
			if len(call.Args) == 1 {
				break
			}
		}
	}
	return ""
}

// longestGapOf runs a call for a while, and returns the longest time between two of its time slices.
func longestGapOf(call *Call, args []Value) (longest time.Duration) {
	last := time.Now()
	mark := func() {
		longest = max(longest, time.Since(last))
		last = time.Now()
	}
	task := cpu.NewScheduler(1, mark).NewTask()
	ctx, cancel := context.WithTimeout(context.Background(), 2*longestGap)
	defer cancel()
	task.Begin(task.NewContext(ctx))
	defer func() {
		_ = recover() // The timeout, or a function that needs a session.
		mark()
	}()
	env := toolEnv{task: task, ctx: task.NewContext(ctx), account: memory.NewPool(1 << 40).Open(memory.SQL)}
	switch f := call.Func; {
	case f.Aggregate != nil:
		accumulator := f.Aggregate(env, call)
		if accumulator.Add(args) == nil {
			_, _ = accumulator.Result()
		}
	case f.Set != nil:
		rows, err := f.Set(env, call, args)
		for more := err == nil; more; task.Poll() {
			more, _ = rows.Next(make([]Value, max(len(f.Columns), 1)))
		}
	default:
		_, _ = call.Eval(env, args)
	}
	return longest
}

// toolEnv has what functions on large values use of an Env.
type toolEnv struct {
	Env
	task    *cpu.Task
	ctx     context.Context
	account *memory.Account
}

func (e toolEnv) Task() *cpu.Task          { return e.task }
func (e toolEnv) Context() context.Context { return e.ctx }
func (e toolEnv) Memory() *memory.Account  { return e.account }
func (toolEnv) Location() *time.Location   { return time.UTC }
func (toolEnv) TransactionTime() time.Time { return time.Now() }
func (e toolEnv) Reserve(int) error        { return e.task.TryPoll() }
func (toolEnv) Setting(name string) (string, bool) {
	return map[string]string{"default_text_search_config": "english"}[name], true
}

// textShapes make texts of about a size.
var textShapes = []func(size int) string{
	func(size int) string { return strings.Repeat("a", size) },
	func(size int) string { return numbered("", "w%d", " ", "", size) },
	func(size int) string { return strings.Repeat("9", size) },
	func(size int) string { return numbered("[", "%d", ",", "]", size) },
	func(size int) string { return numbered("{", "%d", ",", "}", size) },
	func(size int) string { return numbered("{", `"k%d":1`, ",", "}", size) },
	func(size int) string { return numbered("", "é%d", "=>1,", "=>1", size) },
}

// numbered joins items that hold distinct numbers, in no order.
func numbered(open, item, separator, end string, size int) string {
	text := []byte(open)
	for i := 0; i == 0 || len(text) < size; i++ {
		if i > 0 {
			text = append(text, separator...)
		}
		text = fmt.Appendf(text, item, i*7919%1000003)
	}
	return string(text) + end
}

// sampler keeps the values that it has made.
type sampler map[string]Value

func (s sampler) get(t *types.Type, shape, size int) Value {
	key := fmt.Sprint(t, shape, size)
	if _, known := s[key]; !known {
		s[key] = sample(t, shape, size)
	}
	return s[key]
}

// sample returns the first text from a shape on that the type can read.
func sample(t *types.Type, shape, size int) Value {
	var texts []func(int) string
	switch {
	case t.Is(types.Numeric):
		texts = append(texts, func(size int) string {
			return strings.Repeat("7", min(size, 131000)>>(shape%2*20)) + "1." + strings.Repeat("3", min(size, 16000))
		})
	case t.Is(types.TSVector):
		texts = append(texts, func(size int) string { return numbered("", "w%d:1,5", " ", "", min(size, 1<<20)) })
	case t.Is(types.TSQuery):
		texts = append(texts, func(size int) string { return numbered("", "w%d:*", " & ", "", min(size, 100<<10)) })
	case t.Len > 0:
		texts = append(texts, func(size int) string { return strconv.Itoa(size >> (shape % 2 * 30)) })
	default:
		texts = slices.Concat(textShapes[shape:], textShapes[:shape])
	}
	for _, literal := range []string{"1", "true", "2020-01-01 00:00", "english", "$.**"} {
		texts = append(texts, func(int) string { return literal })
	}
	for _, text := range texts {
		if v, err := t.Parse(types.DefaultEnv, text(size)); err == nil {
			return v
		}
	}
	return types.Null
}
