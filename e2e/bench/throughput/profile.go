package main

import (
	"fmt"
	"os"
	"path/filepath"

	"github.com/google/pprof/profile"

	"github.com/quoratedb/quorate/e2e/internal/deployment"
)

func (s *subject) profiledRound(w workload) (res result, err error) {
	prefix := filepath.Join(*profiles, fmt.Sprintf("%s-%d", w.name, len(s.Cluster.Members)))
	err = s.Profile(prefix, func() (err error) {
		res, err = s.round()
		return err
	})
	return res, err
}

// writeGuide merges the saved profiles into one for profile-guided optimization.
func writeGuide(path string) error {
	names, err := filepath.Glob(filepath.Join(*profiles, "*.prof"))
	if err != nil {
		return err
	}
	var all []*profile.Profile
	for _, name := range names {
		data, err := os.ReadFile(name)
		if err != nil {
			return err
		}
		p, err := profile.ParseData(data)
		if err != nil {
			return err
		}
		all = append(all, stripped(p))
	}
	return deployment.WriteProfiles(path, all)
}

// stripped leaves what the compiler reads: the innermost calls, by function and line. The rest
// would take ten times the room, and name the directories of this machine.
func stripped(p *profile.Profile) *profile.Profile {
	for _, sample := range p.Sample {
		sample.Location = sample.Location[:min(len(sample.Location), 2)]
		sample.Label = nil
		sample.NumLabel = nil
	}
	for _, location := range p.Location {
		location.Mapping = nil
		location.Address = 0
	}
	for _, function := range p.Function {
		function.Filename = ""
	}
	p.Mapping = nil
	return p
}
