package auth

import (
	"bytes"
	"errors"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"testing"
	"testing/synctest"
	"time"

	"go.etcd.io/etcd/api/v3/authpb"
	pb "go.etcd.io/etcd/api/v3/etcdserverpb"
	"golang.org/x/crypto/bcrypt"
	"google.golang.org/protobuf/proto"
	"pgregory.net/rapid"

	"github.com/quoratedb/quorate/internal/coreerr"
)

type records map[string][]byte

func (r records) Set(name string, value []byte) { r[name] = value }
func (r records) Delete(name string)            { delete(r, name) }

// fixture has auth on, root, and alice, who may read [a, c) and write b.
type fixture struct {
	*testing.T
	*State
	stored records
}

var alice = Identity{User: "alice"}

func newFixture(t *testing.T) *fixture {
	f := &fixture{T: t, stored: records{}}
	f.State = f.load()
	f.apply(
		&pb.AuthUserAddRequest{Name: Root, HashedPassword: f.seal("secret")},
		&pb.AuthUserGrantRoleRequest{User: Root, Role: Root},
		&pb.AuthUserAddRequest{Name: "alice", HashedPassword: f.seal("wonder")},
		&pb.AuthRoleAddRequest{Name: "app"},
		&pb.AuthUserGrantRoleRequest{User: "alice", Role: "app"},
		&pb.AuthRoleGrantPermissionRequest{Name: "app", Perm: &authpb.Permission{Key: []byte("a"), RangeEnd: []byte("c")}},
		&pb.AuthRoleGrantPermissionRequest{Name: "app", Perm: &authpb.Permission{Key: []byte("b"), PermType: authpb.Permission_WRITE}},
		&pb.AuthEnableRequest{},
	)
	return f
}

func (f *fixture) load() *State {
	s, err := Load(maps.All(f.stored))
	f.want(err, nil)
	return s
}

func (f *fixture) seal(password string) string {
	hashed, err := HashPassword(f.Context(), password, bcrypt.MinCost)
	f.want(err, nil)
	return hashed
}

func (f *fixture) apply(requests ...proto.Message) {
	f.Helper()
	for _, req := range requests {
		var err error
		f.State, _, err = f.Apply(Identity{User: Root}, req, f.stored)
		f.want(err, nil)
		if contents(f.load()) != contents(f.State) {
			f.Fatalf("after %T, the reloaded state differs", req)
		}
	}
}

// contents leaves out the shape of the tables, which depends on their history.
func contents(s *State) string {
	text := fmt.Sprintln(s.settings, s.bytes, s.users.keys(), s.roles.keys())
	for _, u := range slices.Concat(s.users.values(), s.byID.values()) {
		text += fmt.Sprintln(*u)
	}
	for _, r := range s.roles.values() {
		text += fmt.Sprintln(*r)
	}
	return text
}

func (f *fixture) want(got, want error) {
	f.Helper()
	if !errors.Is(got, want) {
		f.Fatalf("got %v, want %v", got, want)
	}
}

func TestPermissionsSurviveReloadAndFollowRoles(t *testing.T) {
	f := newFixture(t)
	before := f.State
	f.want(f.CheckRead(alice, []byte("a"), []byte("c")), nil)
	f.want(f.CheckRead(alice, []byte("a"), []byte{0}), coreerr.ErrPermissionDenied)
	f.want(f.CheckWrite(alice, []byte("b"), nil), nil)
	f.want(f.CheckWrite(alice, []byte("a"), nil), coreerr.ErrPermissionDenied)
	f.want(f.CheckRead(Identity{}, []byte("a"), nil), coreerr.ErrUserEmpty)

	_, _, err := f.Apply(alice, &pb.AuthRoleDeleteRequest{Role: "app"}, f.stored)
	f.want(err, coreerr.ErrPermissionDenied)
	f.apply(&pb.AuthRoleDeleteRequest{Role: "app"})
	f.want(f.CheckRead(alice, []byte("a"), nil), coreerr.ErrPermissionDenied)
	f.want(before.CheckRead(alice, []byte("a"), nil), nil)
}

func TestSpansCoverExactlyTheGrantedKeys(t *testing.T) {
	// Every gap between bounds holds one of these keys.
	var universe [][]byte
	for c := byte('a'); c <= 'f'; c++ {
		universe = append(universe, []byte{c}, []byte{c, 0}, []byte{c, 0, 0})
	}
	holds := func(s KeyRange, key []byte) bool {
		return bytes.Compare(s.Start, key) <= 0 && (s.End == nil || bytes.Compare(key, s.End) < 0)
	}
	rapid.Check(t, func(t *rapid.T) {
		draw := func() (key, end []byte) {
			c := rapid.ByteRange('a', 'e').Draw(t, "key")
			return []byte{c}, rapid.SampledFrom([][]byte{nil, {0}, {c + 1}, {'f'}}).Draw(t, "end")
		}
		var granted spans
		for range rapid.IntRange(0, 5).Draw(t, "grants") {
			granted = append(granted, newSpan(draw()))
		}
		key, end := draw()
		want := !slices.ContainsFunc(universe, func(k []byte) bool {
			return holds(newSpan(key, end), k) && !slices.ContainsFunc(granted, func(s KeyRange) bool { return holds(s, k) })
		})
		if got := granted.merged().cover(key, end); got != want {
			t.Fatalf("%q cover [%q, %q) = %v", granted, key, end, got)
		}
	})
}

func TestSimpleTokens(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		f := newFixture(t)
		f.want(f.CheckPassword(t.Context(), "alice", "wonder"), nil)
		f.want(f.CheckPassword(t.Context(), "alice", "wander"), coreerr.ErrAuthFailed)
		here, _ := NewTokens("simple", time.Minute)
		there, _ := NewTokens("simple", time.Minute)
		lagging := f.State
		f.apply(here.Prepare(f.State))
		token, err := here.Issue(f.State, "alice")
		f.want(err, nil)
		identify := func(member Tokens, s *State, token string) error {
			_, err := member.Identify(s, token)
			return err
		}
		f.want(identify(there, lagging, token), ErrTokenAhead)
		f.want(identify(there, f.State, token), nil)
		f.want(identify(there, f.State, token+"A"), coreerr.ErrInvalidAuthToken)
		for range 3 {
			time.Sleep(40 * time.Second)
			f.want(identify(there, f.State, token), nil)
		}
		f.want(identify(here, f.State, token), coreerr.ErrInvalidAuthToken)
		f.apply(&pb.AuthUserChangePasswordRequest{Name: "alice", HashedPassword: f.seal("new")})
		f.want(identify(there, f.State, token), coreerr.ErrInvalidAuthToken)
	})
}

func TestJWTGoesStale(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		f := newFixture(t)
		key := filepath.Join(t.TempDir(), "key")
		f.want(os.WriteFile(key, []byte("a shared secret"), 0o600), nil)
		tokens, err := NewTokens("jwt,sign-method=HS256,ttl=1m,priv-key="+key, 0)
		f.want(err, nil)
		token, err := tokens.Issue(f.State, "alice")
		f.want(err, nil)
		who, err := tokens.Identify(f.State, token)
		f.want(err, nil)
		f.want(f.CheckRead(who, []byte("a"), nil), nil)
		f.apply(&pb.AuthRoleAddRequest{Name: "other"})
		f.want(f.CheckRead(who, []byte("a"), nil), coreerr.ErrAuthOldRevision)
		time.Sleep(2 * time.Minute)
		_, err = tokens.Identify(f.State, token)
		f.want(err, coreerr.ErrInvalidAuthToken)
	})
}

func TestVerifierOfTheFirstReleaseStillMatches(t *testing.T) {
	// That release stored this for "µsecret", whose first letter SASLprep changes.
	stored := User{SCRAM: "SCRAM-SHA-256$4096:TOu4kE1AK0BQFcPrB+T9+g==$a3sMMwWyaiX43X0LN2Cn78APSR2of6xYUdGzEkO6i44=:V7T5EgsXofdhE2sPoufrugQwb1QrxA+Fd5AFBP4P/uE="}
	knows := func(password string) bool {
		known, err := stored.Knows(t.Context(), password)
		if err != nil {
			t.Fatal(err)
		}
		return known
	}
	if !knows("µsecret") || knows("usecret") {
		t.Error("the verifier must match its password, and no other")
	}
}

func TestStatesShareUsersWithoutChangingOneAnother(t *testing.T) {
	const count = 500
	f := newFixture(t)
	user := func(i int) *User { return &User{ID: UserID(20000 + i), Name: fmt.Sprint("user", i)} }
	commit := func(s *State, change Change) *State {
		next, err := s.Commit([]Change{change}, nil)
		f.want(err, nil)
		return next
	}
	states := []*State{f.State}
	for i := range count {
		states = append(states, commit(states[i], NewChange(nil, user(i))))
	}
	emptied := states[count]
	for i := range count {
		emptied = commit(emptied, NewChange(user(i), nil))
	}
	if emptied.bytes != f.bytes {
		t.Errorf("the users take %d bytes, and took %d before others came and went", emptied.bytes, f.bytes)
	}
	for i, s := range states {
		if added := len(s.SQLUsers()) - len(f.SQLUsers()); added != i || s.SQLUser(user(i).Name) != nil {
			t.Fatalf("the state after %d users has %d", i, added)
		}
	}
}
