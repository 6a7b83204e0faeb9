package main

import (
	"bytes"
	"cmp"
	"fmt"
	"net/http"
	"os"
	"path/filepath"

	"github.com/google/pprof/profile"
	"golang.org/x/sync/errgroup"

	"github.com/quoratedb/quorate/e2e/internal/harness"
)

func (s *subject) profiledRound(w workload) (result, error) {
	var profilers errgroup.Group
	for _, m := range s.members {
		profilers.Go(func() error { return saveProfile(m, fmt.Sprintf("%s-%d-%s.prof", w.name, len(s.members), m.Name)) })
	}
	res, err := s.round()
	return res, cmp.Or(err, profilers.Wait())
}

func saveProfile(m *harness.Member, name string) error {
	resp, err := http.Get(fmt.Sprintf("%s/debug/pprof/profile?seconds=%d", m.ClientURL, max(1, int(duration.Seconds()))))
	if err != nil {
		return err
	}
	defer resp.Body.Close()
	p, err := profile.Parse(resp.Body)
	if err := cmp.Or(err, os.MkdirAll(*profiles, 0o755)); err != nil {
		return err
	}
	return writeProfile(filepath.Join(*profiles, name), p)
}

func writeProfile(path string, p *profile.Profile) error {
	var encoded bytes.Buffer
	return cmp.Or(p.Write(&encoded), os.WriteFile(path, encoded.Bytes(), 0o644))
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
	merged, err := profile.Merge(all)
	if err != nil {
		return err
	}
	return writeProfile(path, merged)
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
