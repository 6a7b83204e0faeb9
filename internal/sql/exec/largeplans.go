package exec

import (
	"runtime"
	"sync/atomic"

	"github.com/quoratedb/quorate/internal/sql/plan"
)

// LargePlans bounds what a member's programs keep between their runs, beyond what their owners pay for. An
// owner pays by the binder's estimate, before there is a plan. A plan that is not admitted serves one run.
type LargePlans struct {
	LimitBytes int64
	bytes      atomic.Int64
}

// admit reports whether a plan may be kept, and if so counts it until the collector takes it.
func (l *LargePlans) admit(p *plan.Plan) bool {
	extra := int64(p.ExtraBytes)
	if extra == 0 {
		return true
	}
	if l.bytes.Add(extra) > l.LimitBytes {
		l.bytes.Add(-extra)
		return false
	}
	runtime.AddCleanup(p, func(extra int64) { l.bytes.Add(-extra) }, extra)
	return true
}
