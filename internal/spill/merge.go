package spill

import (
	"bytes"
	"context"
	"slices"
)

// Runs of one level are merged into one of the next. That pays only if they are searched, so a map that is
// only written lets maxMergeWidth of them gather, and is then read in one pass.
const (
	minMergeWidth = 8
	maxMergeWidth = 128
	// A map is being searched once it has had minSearches. The start of a scan reads blocks, and counts for more.
	minSearches     = 16 << 10
	searchesPerSeek = 16
)

// Merge joins some runs, so that a lookup has few to search. It has three steps, because the long one
// does not touch the map, and so needs none of the locks that guard that.
type Merge struct {
	owner  *Map
	file   *File
	inputs []*run
	undone undone
	// output is the result, if done is set.
	output segments
	done   bool
}

// Searched reports whether readers have searched so many runs that a merge may be due without a spill.
func (m *Map) Searched() bool { return m.searches >= minSearches }

// StartMerge returns a merge that is due, or nil. The caller must Run it, and then Finish it.
func (m *Map) StartMerge() *Merge {
	if m.merging {
		return nil
	}
	width := maxMergeWidth
	if m.Frugal || m.Eager || m.Searched() {
		width = minMergeWidth
	}
	for start, end := 0, 0; start < len(m.runs); start = end {
		for end < len(m.runs) && m.runs[end].level == m.runs[start].level {
			end++
		}
		if end-start >= width {
			m.merging = true
			return &Merge{owner: m, file: m.file, inputs: slices.Clone(m.runs[start:end]), undone: slices.Clone(m.undone)}
		}
	}
	m.searches = 0
	return nil
}

// Run writes the merged run. Segments that overlap no other are taken over as they are.
func (j *Merge) Run(ctx context.Context) error {
	var lists []segments
	for _, r := range j.inputs {
		lists = append(lists, r.segments)
	}
	w := newRunWriter(j.file)
	defer w.release()
	for cluster := takeCluster(lists); len(cluster) > 0; cluster = takeCluster(lists) {
		if len(cluster) == 1 {
			w.done = append(w.done, cluster[0]...)
		} else if err := j.rewrite(ctx, cluster, w); err != nil {
			return err
		}
	}
	j.output = w.done
	j.done = true
	return nil
}

func (j *Merge) rewrite(ctx context.Context, cluster []segments, w *runWriter) error {
	var all merger
	for _, list := range cluster {
		if err := all.add(&versionSource{cursor: cursor{file: j.file, segments: list}}); err != nil {
			return err
		}
	}
	for {
		e, err := all.next()
		switch {
		case err != nil:
			return err
		case e == nil:
			return w.endSegment()
		case len(w.hashes)%1024 == 1 && ctx.Err() != nil:
			return context.Cause(ctx)
		case j.undone.shows(e.Version, Newest):
			if err := w.add(e); err != nil {
				return err
			}
		}
	}
}

// Finish puts the result in the place of its inputs, unless Run has failed or the map has been closed.
func (j *Merge) Finish() {
	m := j.owner
	if m.file != j.file {
		return
	}
	m.merging = false
	if j.done {
		first := slices.Index(m.runs, j.inputs[0])
		summarized := !slices.ContainsFunc(j.inputs, func(r *run) bool { return !r.summarized })
		m.replaceRuns(first, first+len(j.inputs), &run{cursor{segments: j.output}, j.inputs[0].level + 1, summarized})
	}
}

// takeCluster removes from some lists the segment that starts first, and all that overlap it, directly or
// through others. It returns what it has taken from each list that gave any.
func takeCluster(lists []segments) (cluster []segments) {
	taken := make([]int, len(lists))
	var reach []byte
	for {
		var next *segment
		from := 0
		for i, list := range lists {
			if taken[i] < len(list) && (next == nil || bytes.Compare(list[taken[i]].first, next.first) < 0) {
				next = list[taken[i]]
				from = i
			}
		}
		if next == nil || reach != nil && bytes.Compare(next.first, reach) > 0 {
			break
		}
		taken[from]++
		if bytes.Compare(next.last, reach) > 0 {
			reach = next.last
		}
	}
	for i, count := range taken {
		if count > 0 {
			cluster = append(cluster, lists[i][:count])
			lists[i] = lists[i][count:]
		}
	}
	return cluster
}

// interleave joins two runs, if none of their segments overlap.
func interleave(older, newer segments) (joined segments, ok bool) {
	joined = make(segments, 0, len(older)+len(newer))
	for _, s := range newer {
		i := older.search(s.first)
		if i < len(older) && bytes.Compare(older[i].first, s.last) <= 0 {
			return nil, false
		}
		joined = append(append(joined, older[:i]...), s)
		older = older[i:]
	}
	return append(joined, older...), true
}

// versionSource yields every entry of some segments.
type versionSource struct {
	cursor  cursor
	started bool
}

func (s *versionSource) next() (_ *storedEntry, err error) {
	if s.started {
		err = s.cursor.step()
	} else {
		err = s.cursor.seek(nil)
	}
	s.started = true
	if err != nil {
		return nil, err
	}
	return s.cursor.current(), nil
}
