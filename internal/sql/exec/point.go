package exec

import (
	"slices"

	"github.com/quoratedb/quorate/internal/sql/cpu"
	"github.com/quoratedb/quorate/internal/sql/indexam"
	"github.com/quoratedb/quorate/internal/sql/plan"
	"github.com/quoratedb/quorate/internal/sql/types"
)

// point holds the values that one key of a scan may have, in order and without repeats.
type point struct {
	list       func() // adds them, in any order
	descending bool
	at         int

	area   workArea
	values []types.Value
	// Those of a subquery may not fit in memory. They then go through a sorter to a spool.
	bytes   int
	spilled bool
	sorter  *sorter
	sorted  *spool
	reader  cursor
}

func (c *compiler) point(test plan.KeyTest, descending bool) *point {
	p := &point{descending: descending, area: c.workArea("the keys of an IN list")}
	switch test.Test {
	case indexam.IsNull:
		p.list = func() { p.values = append(p.values, types.Null) }
	case indexam.InQuery:
		rows := c.queryRows(test.Operand.Query)
		operand := test.Operand.Args[0].Args[1]
		value := c.expr(operand)
		p.sorter = c.newSorter([]*types.Type{operand.Type})
		p.sorted = c.newSpool(p.sorter.columns)
		p.list = func() {
			for rows.Open(); rows.Next(); {
				p.add(value.get())
				p.spillIfFull()
			}
		}
	case indexam.Equal:
		value := c.expr(test.Operand)
		p.list = func() { p.add(value.get()) }
	default:
		array := c.expr(test.Operand)
		p.list = func() { p.addElements(array.get()) }
	}
	return p
}

func (p *point) add(v types.Value) {
	if !v.IsNull() {
		p.values = append(p.values, v)
	}
}

func (p *point) addElements(array types.Value) {
	if array.IsNull() {
		return
	}
	p.area.resize(array.Extent())
	p.values = slices.Grow(p.values, len(array.Array().Elems))
	for _, element := range array.Array().Elems {
		p.add(element)
	}
}

// spillIfFull is called after each value of a subquery.
func (p *point) spillIfFull() {
	if len(p.values) == 0 {
		return
	}
	p.bytes += p.values[len(p.values)-1].Size() + types.ValueBytes
	if !p.spilled && p.area.fits(p.bytes) {
		return
	}
	p.spilled = true
	var key []byte
	for i, v := range p.values {
		key = types.AppendKey(key[:0], v, types.Order{Desc: p.descending})
		p.sorter.add(key, p.values[i:i+1])
	}
	p.values = emptied(p.values, types.ValueBytes)
	p.area.free()
}

func (p *point) reset() {
	p.values = emptied(p.values, types.ValueBytes)
	p.at = 0
	p.bytes = 0
	if p.spilled {
		p.spilled = false
		p.reader.close()
		p.sorted.reset()
	}
}

func (p *point) load() {
	p.reset()
	p.list()
	switch {
	case p.spilled:
		p.spoolSorted()
	case len(p.values) > 1:
		cpu.Sort(p.area.m.task, p.values, types.Compare)
		p.values = slices.CompactFunc(p.values, types.Equal)
		if p.descending {
			slices.Reverse(p.values)
		}
	}
}

func (p *point) spoolSorted() {
	p.sorter.finish()
	last := types.Null
	for row, ok := p.sorter.next(); ok; row, ok = p.sorter.next() {
		if last.IsNull() || !types.Equal(last, row[0]) {
			p.sorted.add(row)
			last = row[0]
		}
	}
	p.sorter.reset()
	p.reader.open(p.sorted)
}

func (p *point) len() int {
	if p.spilled {
		return p.sorted.len
	}
	return len(p.values)
}

func (p *point) current() types.Value {
	if p.spilled {
		return p.reader.at(p.at)[0]
	}
	return p.values[p.at]
}
