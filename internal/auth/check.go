package auth

import (
	"bytes"
	"slices"
	"sort"

	"go.etcd.io/etcd/api/v3/authpb"

	"github.com/quoratedb/quorate/internal/coreerr"
)

// CheckSignedIn refuses a caller with no identity. Like all checks, it passes
// everyone while auth is off.
func (s *State) CheckSignedIn(who Identity) error {
	if s.Enabled() && who.User == "" {
		return coreerr.ErrUserEmpty
	}
	return nil
}

// CheckAdmin refuses a caller who lacks the root role.
func (s *State) CheckAdmin(who Identity) error {
	if err := s.CheckSignedIn(who); err != nil || !s.Enabled() {
		return err
	}
	switch u := s.users.get(who.User); {
	case u == nil:
		return coreerr.ErrUserNotFound
	case !u.hasRole(Root) || u.NoLogin:
		return coreerr.ErrPermissionDenied
	case who.Revision != 0 && who.Revision < u.PasswordRevision:
		// A JWT from before the password changed must not keep its power.
		return coreerr.ErrAuthOldRevision
	}
	return nil
}

// CheckRead refuses a caller who may not read every key of a range, given as
// in etcd's requests.
func (s *State) CheckRead(who Identity, key, rangeEnd []byte) error {
	return s.checkKeys(who, authpb.Permission_READ, key, rangeEnd)
}

// CheckWrite refuses a caller who may not write every key of a range.
func (s *State) CheckWrite(who Identity, key, rangeEnd []byte) error {
	return s.checkKeys(who, authpb.Permission_WRITE, key, rangeEnd)
}

func (s *State) checkKeys(who Identity, access authpb.Permission_Type, key, rangeEnd []byte) error {
	if err := s.CheckSignedIn(who); err != nil || !s.Enabled() {
		return err
	}
	if who.Revision != 0 && who.Revision < s.Revision() {
		return coreerr.ErrAuthOldRevision
	}
	u := s.users.get(who.User)
	if u == nil || u.NoLogin {
		return coreerr.ErrPermissionDenied
	}
	granted := u.readable
	if access == authpb.Permission_WRITE {
		granted = u.writable
	}
	if !u.hasRole(Root) && !granted.cover(key, rangeEnd) {
		return coreerr.ErrPermissionDenied
	}
	return nil
}

// KeyRanges returns the keys that a user's roles let it read, or else write, in order and
// whether or not auth is enabled. They must not be changed.
func (s *State) KeyRanges(name string, write bool) []KeyRange {
	switch u := s.SQLUser(name); {
	case u == nil:
		return nil
	case u.Superuser():
		return []KeyRange{{}}
	case write:
		return u.writable
	default:
		return u.readable
	}
}

// MayWrite reports whether a key is among those that KeyRanges lets a user write.
func (s *State) MayWrite(name string, key []byte) bool {
	return spans(s.KeyRanges(name, true)).cover(key, nil)
}

// derivePermissions fills in what u may read and write, from its roles.
func (s *State) derivePermissions(u *User) {
	var readable, writable spans
	for _, name := range u.Roles {
		r := s.roles.get(name)
		if r == nil {
			continue // root is granted without being created
		}
		for _, p := range r.Permissions {
			if p.Type == authpb.Permission_READ || p.Type == authpb.Permission_READWRITE {
				readable = append(readable, newSpan(p.Key, p.RangeEnd))
			}
			if p.Type == authpb.Permission_WRITE || p.Type == authpb.Permission_READWRITE {
				writable = append(writable, newSpan(p.Key, p.RangeEnd))
			}
		}
	}
	u.readable = readable.merged()
	u.writable = writable.merged()
}

// KeyRange is the keys in [Start, End). A nil End has no bound.
type KeyRange struct{ Start, End []byte }

func newSpan(key, rangeEnd []byte) KeyRange {
	switch {
	case len(rangeEnd) == 0:
		return KeyRange{key, append(slices.Clip(key), 0)}
	case isOpenEnded(rangeEnd):
		return KeyRange{key, nil}
	}
	return KeyRange{key, rangeEnd}
}

func isOpenEnded(rangeEnd []byte) bool { return len(rangeEnd) == 1 && rangeEnd[0] == 0 }

// reaches reports whether the span ends at or after key.
func (s KeyRange) reaches(key []byte) bool { return s.End == nil || bytes.Compare(key, s.End) <= 0 }

type spans []KeyRange

// merged sorts the spans and joins those that overlap or touch.
func (all spans) merged() spans {
	slices.SortFunc(all, func(a, b KeyRange) int { return bytes.Compare(a.Start, b.Start) })
	var out spans
	for _, next := range all {
		last := len(out) - 1
		switch {
		case last < 0 || !out[last].reaches(next.Start):
			out = append(out, next)
		case next.End == nil || !out[last].reaches(next.End):
			out[last].End = next.End
		}
	}
	return out
}

// cover reports whether merged spans hold the whole of a requested range.
func (all spans) cover(key, rangeEnd []byte) bool {
	i := sort.Search(len(all), func(i int) bool { return bytes.Compare(all[i].Start, key) > 0 }) - 1
	switch {
	case i < 0:
		return false
	case all[i].End == nil:
		return true
	case isOpenEnded(rangeEnd):
		return false
	}
	return bytes.Compare(key, all[i].End) < 0 && all[i].reaches(rangeEnd)
}
