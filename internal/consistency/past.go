package consistency

import (
	"context"
	"fmt"
	"strings"
)

// maxSightings is how many of the latest sightings are kept.
const maxSightings = 8

// sighting is what a client saw of the bank at one revision.
type sighting struct{ revision, rows string }

const bankQuery = `SELECT quorate.revision(), string_agg(id || ':' || balance || '/' || token, ' ' ORDER BY id),
	(SELECT count(*) FROM $transfers) FROM $accounts`

// noteSighting reads the present, for revisit.
func (s *session) noteSighting(ctx context.Context) {
	var rows [][]string
	result := s.transact(ctx, 1, func(ctx context.Context) (err error) {
		rows, err = s.query(ctx, "%s", bankQuery)
		return err
	})
	if result != committed {
		return
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	s.sightings = append(s.sightings[max(len(s.sightings)+1-maxSightings, 0):], sighting{rows[0][0], strings.Join(rows[0], " ")})
}

// revisit travels to the revision of an earlier sighting, on any member, and must find the same.
func (s *session) revisit(ctx context.Context) {
	s.mu.Lock()
	sightings := s.sightings
	s.mu.Unlock()
	ctx, cancel := context.WithTimeout(ctx, txnTimeout)
	defer cancel()
	if len(sightings) == 0 || s.reconnect(ctx) != nil {
		return
	}
	seen := sightings[s.random.IntN(len(sightings))]
	rows, err := s.query(ctx, "BEGIN READ ONLY AS OF SYSTEM TIME %s; %s", seen.revision, bankQuery)
	if err == nil {
		_, err = s.query(ctx, "COMMIT")
	}
	if err != nil {
		s.hangUp(err, "72000")
	} else if found := strings.Join(rows[0], " "); found != seen.rows {
		s.violate(fmt.Errorf("the bank was %q, and is now said to have been %q", seen.rows, found))
	}
}
