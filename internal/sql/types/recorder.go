package types

import (
	"slices"
	"time"
)

// Recording is what reading some literals asked of a session. A plan that holds their values may
// serve another session only if that would give the same answers.
type Recording struct {
	answers []func(Env) bool
	// unrepeatable is set if they asked for the time, or ran a domain's checks.
	unrepeatable bool
}

// Repeatable reports whether the values depend only on what SameIn tests.
func (r *Recording) Repeatable() bool { return !r.unrepeatable }

// SameIn reports whether the literals would be read as the same values in env.
func (r *Recording) SameIn(env Env) bool {
	for _, same := range r.answers {
		if !same(env) {
			return false
		}
	}
	return r.Repeatable()
}

// Record returns an Env that answers as env does, and adds to r.
func (r *Recording) Record(env Env) Env { return &recorder{Env: env, recording: r} }

type recorder struct {
	Env
	recording *Recording
	// The settings that are in the recording already. The time zone is under the empty name.
	settings []string
}

func (r *recorder) noteOnce(setting string, same func(Env) bool) {
	if !slices.Contains(r.settings, setting) {
		r.settings = append(r.settings, setting)
		r.recording.answers = append(r.recording.answers, same)
	}
}

func (r *recorder) Location() *time.Location {
	location := r.Env.Location()
	r.noteOnce("", func(env Env) bool { return env.Location() == location || env.Location().String() == location.String() })
	return location
}

func (r *recorder) Setting(name string) (string, bool) {
	value, found := r.Env.Setting(name)
	r.noteOnce(name, func(env Env) bool {
		now, _ := env.Setting(name)
		return now == value
	})
	return value, found
}

func (r *recorder) LookupObject(reg *Type, name string) (OID, error) {
	oid, err := r.Env.LookupObject(reg, name)
	if reg.Is(RegRole) { // The others are in the catalog, whose lookups a plan has anyway.
		r.recording.answers = append(r.recording.answers, func(env Env) bool {
			now, err := env.LookupObject(reg, name)
			return err == nil && now == oid
		})
	}
	return oid, err
}

func (r *recorder) TransactionTime() time.Time {
	r.recording.unrepeatable = true
	return r.Env.TransactionTime()
}

func (r *recorder) CheckDomain(domain *Type, v Value) error {
	r.recording.unrepeatable = r.recording.unrepeatable || domain.HasConstraints()
	return r.Env.CheckDomain(domain, v)
}
