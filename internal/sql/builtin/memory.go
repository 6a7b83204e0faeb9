package builtin

import (
	"strings"

	"github.com/quoratedb/quorate/internal/sql/types"
	"github.com/quoratedb/quorate/internal/sql/types/regex"
)

// Before a function runs, its caller reserves the memory that it will take, its result included. There
// are three ways to know how much that is:
//
//   - By default it follows from the types and the sizes of the arguments: see conversionMemory.
//   - A function that takes much more or much less declares it, with an option from this file.
//   - One that cannot know beforehand calls Env.Reserve as its result grows.

// workingCopies is how many times the size of its arguments most functions take.
const workingCopies = 4

// Reserve reserves the working memory of a call. Eval does so too.
func (c *Call) Reserve(env Env, args []Value) error {
	if c.Func.Memory != nil {
		return env.Reserve(c.Func.Memory(args))
	}
	bytes := 0
	for i, arg := range args {
		switch {
		case arg.IsSmall():
		case len(c.Args) == 0: // The binder has made the call for a piece of syntax, such as IS JSON.
			bytes += workingCopies * arg.Extent()
		default:
			bytes += conversionMemory(c.Args[min(i, len(c.Args)-1)], c.Result, arg)
		}
	}
	if bytes == 0 {
		return nil
	}
	return env.Reserve(bytes)
}

// conversionMemory returns what it takes to compute a value of one type from a value of another.
func conversionMemory(from, to *types.Type, v Value) int {
	const jsonPartBytes = 160
	from = from.Base()
	to = to.Base()
	switch {
	case from.Is(types.TSVector), from.Is(types.TSQuery), to.Is(types.TSVector), to.Is(types.TSQuery):
		return types.PartsCopies * v.Size()
	case from.Is(types.JSON) && to.Is(types.JSONB):
		return to.ParseMemory(v.Text())
	case from.Is(types.JSON):
		return workingCopies*v.Extent() + jsonPartBytes*strings.Count(v.Text(), ",")
	case to.Len > 0:
		return v.Extent()
	case v.Kind() == types.KindJSONB && to.Kind() == types.KindText:
		return workingCopies * v.JSONB().TextBytes()
	case v.Kind() == types.KindJSONB:
		return v.JSONB().EditMemory()
	case to.Kind() == types.KindJSONB:
		return workingCopies * v.Size()
	}
	return workingCopies * v.Extent()
}

// takes declares the working memory of a function that takes little if its arguments are small.
func takes(memory func(args []Value) int) Option {
	return optionFunc(func(f *Function) { f.Memory = memory })
}

// expands is takes for a function that can make much of small arguments.
func expands(memory func(args []Value) int) Option {
	return optionList{takes(memory), optionFunc(func(f *Function) { f.Expands = true })}
}

// copying declares that a function takes a multiple of the size of its arguments.
func copying(times int) Option {
	return takes(func(args []Value) (bytes int) {
		for _, arg := range args {
			bytes += times * arg.Extent()
		}
		return bytes
	})
}

// NoMemory is the Memory of a function that takes none, or reserves it by itself.
func NoMemory([]Value) int { return 0 }

var (
	inPlace = takes(NoMemory)
	byWords = copying(types.PartsCopies)

	// readsJSON is for a function that looks into json or jsonb, and copies at most a part of it.
	readsJSON = takes(func(args []Value) int {
		if args[0].Kind() == types.KindJSONB {
			return 0
		}
		return conversionMemory(types.JSON, types.Text, args[0])
	})

	// withPattern is for a function whose second argument is a regular expression for its first.
	// compilePattern reserves the rest.
	withPattern = expands(func(args []Value) int { return regex.ParseMemory(args[1].Text()) })

	// withTemplate is for a function whose second argument is a template for dates or numbers.
	withTemplate = takes(func(args []Value) int {
		const bytesPerCharacter = 160
		return types.BufferCopies*args[0].Extent() + bytesPerCharacter*args[1].Extent()
	})
)

// refusedBySize returns the size of a result, or 0 if the function will refuse to make one so large.
func refusedBySize(bytes int64) int {
	if types.CheckSize(bytes) != nil {
		return 0
	}
	return int(max(bytes, 0))
}

// Sized is an Accumulator whose state has no fixed size.
type Sized interface {
	Accumulator
	// Bytes is the memory that it holds, with what it needs to grow.
	Bytes() int
}

// StateBytes returns the Bytes of an accumulator, or 0 if it is not Sized.
func StateBytes(a Accumulator) int {
	if sized, ok := a.(Sized); ok {
		return sized.Bytes()
	}
	return 0
}

// sameMemory declares the working memory that other options do, and nothing else of them.
func sameMemory(options []Option) Option {
	var other Function
	optionList(options).apply(&other)
	return optionFunc(func(f *Function) {
		f.Memory = other.Memory
		f.Expands = other.Expands
	})
}
