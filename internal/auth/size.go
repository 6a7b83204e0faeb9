package auth

import "github.com/quoratedb/quorate/internal/coreerr"

// ErrNoRoom refuses a change that would let users and roles outgrow their part of a member's memory.
var ErrNoRoom = coreerr.New(coreerr.Exhausted, "quorate: users, roles and permissions may take at most a sixteenth of --memory-budget")

const (
	budgetShare = 16
	// These are about what a user or a role takes, and an item of one of their lists, beside its text.
	recordBytes = 400
	itemBytes   = 64
)

// CheckRoom is called before a change that adds so many bytes is proposed. Every member keeps the whole
// state in memory. Apply cannot check it, since members may have different budgets.
func (s *State) CheckRoom(addedBytes int, budgetBytes int64) error {
	if int64(s.bytes+addedBytes) > budgetBytes/budgetShare {
		return ErrNoRoom
	}
	return nil
}

func (r *role) bytes(name string) int {
	total := recordBytes + len(name)
	for _, p := range r.Permissions {
		total += itemBytes + len(p.Key) + len(p.RangeEnd)
	}
	return total
}

func (u *User) bytes() int {
	items := len(u.Roles) + len(u.MemberOf) + len(u.Settings) + len(u.readable) + len(u.writable)
	total := recordBytes + items*itemBytes + len(u.Name) + len(u.Bcrypt) + len(u.SCRAM) + len(u.Comment)
	for _, name := range u.Roles {
		total += len(name)
	}
	for _, setting := range u.Settings {
		total += len(setting.Name) + len(setting.Value)
	}
	return total
}
