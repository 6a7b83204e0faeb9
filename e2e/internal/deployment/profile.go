package deployment

import (
	"bytes"
	"cmp"
	"fmt"
	"net/http"
	"os"
	"path/filepath"
	"sync/atomic"
	"time"

	"github.com/google/pprof/profile"
	"golang.org/x/sync/errgroup"

	"github.com/quoratedb/quorate/e2e/internal/harness"
)

// profilePiece is the length of one request for a profile. A member must be told that in advance,
// so longer work is covered by several, which are merged.
const profilePiece = 3 * time.Second

// Profile runs work, and saves a CPU profile of each running member as prefix-MEMBER.prof. The
// members need --enable-pprof.
func (d *Deployment) Profile(prefix string, work func() error) error {
	var finished atomic.Bool
	var profilers errgroup.Group
	for _, m := range d.Cluster.Members {
		if m.Running() {
			profilers.Go(func() error { return profileUntil(&finished, m, prefix+"-"+m.Name+".prof") })
		}
	}
	err := work()
	finished.Store(true)
	return cmp.Or(err, profilers.Wait())
}

func profileUntil(finished *atomic.Bool, m *harness.Member, path string) error {
	var pieces []*profile.Profile
	for len(pieces) == 0 || !finished.Load() {
		resp, err := http.Get(fmt.Sprintf("%s/debug/pprof/profile?seconds=%.0f", m.ClientURL, profilePiece.Seconds()))
		if err != nil {
			return err
		}
		piece, err := profile.Parse(resp.Body)
		resp.Body.Close()
		if err != nil {
			return err
		}
		pieces = append(pieces, piece)
	}
	return WriteProfiles(path, pieces)
}

// WriteProfiles merges profiles into one file.
func WriteProfiles(path string, profiles []*profile.Profile) error {
	merged, err := profile.Merge(profiles)
	if err != nil {
		return err
	}
	var encoded bytes.Buffer
	return cmp.Or(merged.Write(&encoded), os.MkdirAll(filepath.Dir(path), 0o755), os.WriteFile(path, encoded.Bytes(), 0o644))
}
