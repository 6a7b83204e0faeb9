package types

import (
	"slices"
	"strings"
	"testing"
	"unsafe"

	"pgregory.net/rapid"
)

// Values that were made by appending to one another, in any order, must each stay what they were.
func TestAppendsLeaveEarlierValuesAlone(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		start := strings.Repeat("s", LargeBytes)
		wantTexts := []string{start}
		texts := []Value{NewText(start)}
		wantElems := [][]Value{slices.Repeat([]Value{NewInt(0)}, minSpareElems)}
		arrays := []Value{NewList(slices.Clone(wantElems[0]))}
		for range 40 {
			from := len(texts) - 1 - rapid.IntRange(0, min(2, len(texts)-1)).Draw(t, "steps back")
			tail := rapid.StringN(0, 60, -1).Draw(t, "tail")
			text, textErr := Concat(texts[from], NewText(tail))
			array, arrayErr := arrays[from].Array().Append(NewText(tail))
			if textErr != nil || arrayErr != nil {
				t.Fatal(textErr, arrayErr)
			}
			texts = append(texts, text)
			arrays = append(arrays, array)
			wantTexts = append(wantTexts, wantTexts[from]+tail)
			wantElems = append(wantElems, append(slices.Clone(wantElems[from]), NewText(tail)))
		}
		for i := range texts {
			want := NewList(wantElems[i])
			if texts[i].Text() != wantTexts[i] || !Identical(arrays[i], want) || arrays[i].Size() != want.Size() {
				t.Fatalf("value %d has changed, or has the wrong size", i)
			}
		}
	})
}

func TestRepeatedAppendsSeldomCopy(t *testing.T) {
	const appends, maxCopies = 100_000, 100
	text := NewText(strings.Repeat("s", LargeBytes))
	array := NewList(make([]Value, minSpareElems))
	buffers := map[unsafe.Pointer]bool{}
	for i := range appends {
		text, _ = Concat(text, NewText("x"))
		array, _ = array.Array().Append(NewInt(int64(i)))
		buffers[text.ptr] = true
		buffers[unsafe.Pointer(&array.Array().Elems[0])] = true
		if len(buffers) > 2*maxCopies {
			t.Fatalf("%d appends have made %d copies", i, len(buffers))
		}
	}
}
