package maintenance

import (
	"encoding/json"
	"slices"
	"sync"
	"time"

	"github.com/quoratedb/quorate/internal/mvcc"
)

const (
	ageSampleInterval = 500 * time.Millisecond
	// ageSaveInterval is how often the ages are saved. After a crash, history is kept up to that much longer.
	ageSaveInterval = time.Minute
	// Samples are thinned out until they are about this fraction of their age apart.
	ageResolution = 20
)

// historyAges gives a lower bound on the age of each revision, so that history can be kept for a length of time.
//
// A revision's date will not do for that: a clock that jumps ahead would make all history look old.
// So each member notes now and then which revision it has applied, and counts on its monotonic
// clock how long ago that was. It counts through restarts, but not the time that it was down. Every
// error thus keeps history longer, and none collects it early.
type historyAges struct {
	mu sync.Mutex
	// samples are in order of revision, and so of time.
	samples []ageSample
}

type ageSample struct {
	revision  mvcc.Revision
	appliedBy time.Time
}

// storedAge is a sample as it is kept in the data directory.
type storedAge struct {
	Revision mvcc.Revision `json:"revision"`
	Age      time.Duration `json:"nanoseconds"`
}

// note records that a revision has been applied by now.
func (h *historyAges) note(revision mvcc.Revision) {
	h.mu.Lock()
	defer h.mu.Unlock()
	if len(h.samples) > 0 && h.samples[len(h.samples)-1].revision >= revision {
		return
	}
	h.samples = append(h.samples, ageSample{revision, time.Now()})
	for i := len(h.samples) - 2; i > 0; i-- {
		older, newer := h.samples[i-1].appliedBy, h.samples[i+1].appliedBy
		if newer.Sub(older) < time.Since(newer)/ageResolution {
			h.samples = slices.Delete(h.samples, i, i+1)
		}
	}
}

// olderThan returns the newest revision that is known to have the given age, or 0.
func (h *historyAges) olderThan(age time.Duration) mvcc.Revision {
	h.mu.Lock()
	defer h.mu.Unlock()
	for _, sample := range slices.Backward(h.samples) {
		if time.Since(sample.appliedBy) >= age {
			return sample.revision
		}
	}
	return 0
}

func (h *historyAges) MarshalJSON() ([]byte, error) {
	h.mu.Lock()
	defer h.mu.Unlock()
	stored := make([]storedAge, len(h.samples))
	for i, sample := range h.samples {
		stored[i] = storedAge{sample.revision, time.Since(sample.appliedBy)}
	}
	return json.Marshal(stored)
}

func (h *historyAges) UnmarshalJSON(data []byte) error {
	var stored []storedAge
	if err := json.Unmarshal(data, &stored); err != nil {
		return err
	}
	h.mu.Lock()
	defer h.mu.Unlock()
	for _, s := range stored {
		h.samples = append(h.samples, ageSample{s.Revision, time.Now().Add(-s.Age)})
	}
	return nil
}
