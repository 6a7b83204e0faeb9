package etcdtools

import (
	"context"
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	clientv3 "go.etcd.io/etcd/client/v3"
	"google.golang.org/protobuf/encoding/protojson"
	"google.golang.org/protobuf/types/dynamicpb"

	"github.com/quoratedb/quorate/e2e/internal/harness"
	"github.com/quoratedb/quorate/e2e/internal/rpc"
)

// The callers, from least to most trusted.
const (
	nobody = iota // sends no token
	guest         // has no role
	reader        // reads [a, c)
	writer        // reads and writes [a, c)
	root
)

var callers = []string{"", "guest", "reader", "writer", "root"}

// Keys in base64: a, b, c and the zero byte. Lease 1 holds a, and lease 2 holds z.
var keyNames = strings.NewReplacer("$a", `"YQ=="`, "$b", `"Yg=="`, "$c", `"Yw=="`, "$0", `"AA=="`)

// accessRules gives the least caller who may make each request.
var accessRules = []struct {
	method, request string
	least           int
}{
	{"Range", `{"key": $a, "range_end": $c}`, reader},
	{"Range", `{"key": $a, "range_end": $0}`, root},
	{"Range", `{"key": $c, "serializable": true}`, root},
	{"RangeStream", `{"key": $a, "range_end": $c}`, reader},
	{"RangeStream", `{"key": $a, "range_end": $0}`, root},
	{"Put", `{"key": $b}`, writer},
	{"Put", `{"key": $c}`, root},
	{"Put", `{"key": $b, "lease": 2}`, root},
	{"DeleteRange", `{"key": $b, "range_end": $c}`, writer},
	{"Txn", `{"compare": [{"key": $a}]}`, reader},
	{"Txn", `{"compare": [{"key": $a, "range_end": $0}]}`, root},
	{"Txn", `{"failure": [{"request_put": {"key": $b}}]}`, writer},
	{"Txn", `{"success": [{"request_txn": {"success": [{"request_range": {"key": $a}}]}}]}`, reader},
	{"Txn", `{"success": [{"request_txn": {"compare": [{"key": $c}]}}]}`, root},
	{"Txn", `{"failure": [{"request_txn": {"failure": [{"request_txn": {"success": [{"request_put": {"key": $c}}]}}]}}]}`, root},
	{"Txn", `{"failure": [{"request_txn": {"failure": [{"request_delete_range": {"key": $b, "range_end": $0}}]}}]}`, root},
	{"Compact", `{"revision": 2}`, root},
	{"Watch", `{"create_request": {"key": $a, "range_end": $c}}`, reader},
	{"Watch", `{"create_request": {"key": $a, "range_end": $0}}`, root},
	{"Watch", `{"create_request": {"range_end": $c}}`, root},

	{"LeaseGrant", `{"TTL": 600}`, guest},
	{"LeaseKeepAlive", `{"ID": 1}`, writer},
	{"LeaseKeepAlive", `{"ID": 2}`, root},
	{"LeaseTimeToLive", `{"ID": 2}`, guest},
	{"LeaseTimeToLive", `{"ID": 1, "keys": true}`, reader},
	{"LeaseTimeToLive", `{"ID": 2, "keys": true}`, root},
	{"LeaseLeases", `{}`, root},

	{"Lock", `{"name": $b, "lease": 1}`, writer},
	{"Lock", `{"name": $c, "lease": 1}`, root},
	{"Unlock", `{"key": "Yy8x"}`, root},
	{"Campaign", `{"name": $a, "lease": 1}`, writer},
	{"Leader", `{"name": $a}`, reader},
	{"Observe", `{"name": $a}`, reader},
	{"Proclaim", `{"leader": {"key": $b, "rev": 1}}`, writer},
	{"Resign", `{"leader": {"key": $b, "rev": 1}}`, writer},
	{"LeaseRevoke", `{"ID": 1}`, writer},
	{"LeaseRevoke", `{"ID": 2}`, root},
	{"DeleteRange", `{"key": $b, "range_end": $0}`, root},

	{"MemberList", `{}`, guest},
	{"MemberAdd", `{}`, root},
	{"MemberRemove", `{"ID": 1}`, root},
	{"MemberUpdate", `{"ID": 1}`, root},
	{"MemberPromote", `{"ID": 1}`, root},
	{"Status", `{}`, guest},
	{"Alarm", `{}`, guest},
	{"Alarm", `{"action": "DEACTIVATE", "alarm": "NOSPACE"}`, root},
	{"Defragment", `{}`, root},
	{"Hash", `{}`, root},
	{"HashKV", `{}`, root},
	{"Snapshot", `{}`, root},
	{"MoveLeader", `{"targetID": 1}`, root},
	{"Downgrade", `{}`, root},

	{"AuthStatus", `{}`, nobody},
	{"Authenticate", `{"name": "guest", "password": "guest"}`, nobody},
	{"UserAdd", `{"name": "x", "password": "x"}`, root},
	{"UserGet", `{"name": "x"}`, root},
	{"UserGet", `{"name": "writer"}`, writer},
	{"UserGet", `{}`, root},
	{"UserList", `{}`, root},
	{"UserChangePassword", `{"name": "x", "password": "y"}`, root},
	{"RoleAdd", `{"name": "x"}`, root},
	{"RoleGet", `{"role": "writer"}`, writer},
	{"RoleList", `{}`, root},
	{"RoleGrantPermission", `{"name": "x", "perm": {"key": $a}}`, root},
	{"RoleRevokePermission", `{"role": "x", "key": $a}`, root},
	{"UserGrantRole", `{"user": "x", "role": "x"}`, root},
	{"UserRevokeRole", `{"name": "x", "role": "x"}`, root},
	{"RoleDelete", `{"role": "x"}`, root},
	{"UserDelete", `{"name": "x"}`, root},
	{"AuthEnable", `{}`, root},
	{"AuthDisable", `{}`, root},
}

// enableAuth makes the callers, each with its name as its password.
func enableAuth(t *testing.T, admin *clientv3.Client) {
	ctx := t.Context()
	for _, name := range callers[guest:] {
		harness.Must(admin.UserAdd(ctx, name, name))(t)
		harness.Must(admin.RoleAdd(ctx, name))(t)
		harness.Must(admin.UserGrantRole(ctx, name, name))(t)
	}
	harness.Must(admin.RoleGrantPermission(ctx, "reader", "a", "c", clientv3.PermissionType(clientv3.PermRead)))(t)
	harness.Must(admin.RoleGrantPermission(ctx, "writer", "a", "c", clientv3.PermissionType(clientv3.PermReadWrite)))(t)
	harness.Must(admin.AuthEnable(ctx))(t)
}

func call(ctx context.Context, t *testing.T, caller rpc.Caller, method, token, request string) string {
	t.Helper()
	message := dynamicpb.NewMessage(rpc.Methods[method].Input())
	harness.Check(t, protojson.Unmarshal([]byte(keyNames.Replace(request)), message))
	body, err := caller.Call(ctx, method, token, message)
	if err != nil {
		return err.Error()
	}
	return string(body)
}

func signIn(t *testing.T, caller rpc.Caller, name string) string {
	t.Helper()
	var answer struct{ Token string }
	harness.Check(t, json.Unmarshal([]byte(call(t.Context(), t, caller, "Authenticate", "", fmt.Sprintf(`{"name": %q, "password": %[1]q}`, name))), &answer))
	return answer.Token
}

func TestEveryMethodChecksItsCaller(t *testing.T) {
	untested := map[string]bool{}
	for method := range rpc.Methods {
		untested[method] = true
	}
	for _, rule := range accessRules {
		delete(untested, rule.method)
	}
	if len(untested) > 0 {
		t.Errorf("no rule for %v", untested)
	}

	for _, transport := range rpc.Transports {
		t.Run(transport.Name, func(t *testing.T) {
			c := start(t, 1)
			caller := transport.Dial(t, c.Members[0].ClientURL, nil)
			for id, key := range map[int]string{1: "$a", 2: `"eg=="`} {
				call(t.Context(), t, caller, "LeaseGrant", "", fmt.Sprintf(`{"ID": %d, "TTL": 600}`, id))
				call(t.Context(), t, caller, "Put", "", fmt.Sprintf(`{"key": %s, "lease": %d}`, key, id))
			}
			enableAuth(t, harness.Must(c.Client())(t))
			tokens := make([]string, len(callers))
			for who := guest; who <= root; who++ {
				tokens[who] = signIn(t, caller, callers[who])
			}

			for _, rule := range accessRules {
				try := func(token string) string {
					ctx, cancel := context.WithTimeout(t.Context(), harness.Patience)
					defer cancel()
					return call(ctx, t, caller, rule.method, token, rule.request)
				}
				refusals := map[string]string{}
				for who := range rule.least {
					refusals[tokens[who]] = "permission denied"
					refusals[""], refusals["forged"] = "user name is empty", "invalid auth token"
				}
				for token, want := range refusals {
					if got := try(token); !strings.Contains(got, want) {
						t.Errorf("%s %s with token %q: got %s, want %s", rule.method, rule.request, token, got, want)
					}
				}
				got := try(tokens[rule.least])
				for _, refusal := range []string{"permission denied", "user name is empty", "invalid auth token", "deadline"} {
					if strings.Contains(got, refusal) {
						t.Errorf("%s %s as %q: %s", rule.method, rule.request, callers[rule.least], got)
					}
				}
			}
		})
	}
}

func TestTokensWorkOnEveryMemberUntilRevoked(t *testing.T) {
	secret := filepath.Join(t.TempDir(), "secret")
	harness.Check(t, os.WriteFile(secret, []byte("for signing"), 0o600))
	for spec, revoked := range map[string]string{
		"simple": "invalid auth token",
		"jwt,sign-method=HS256,priv-key=" + secret: "revision of auth store is old",
	} {
		c := start(t, 3, "--auth-token="+spec)
		enableAuth(t, harness.Must(c.Client())(t))
		var members []rpc.Caller
		for _, m := range c.Members {
			members = append(members, rpc.Transports[0].Dial(t, m.ClientURL, nil))
		}
		token := signIn(t, members[0], "reader")
		for _, m := range members {
			wantText(t, call(t.Context(), t, m, "Range", "Bearer "+token, `{"key": $a}`), "revision")
		}
		cfg := c.ClientConfig(c.Members[0])
		cfg.Username, cfg.Password = "root", "root"
		admin := harness.Must(clientv3.New(cfg))(t)
		harness.Must(admin.UserChangePassword(t.Context(), "reader", "new"))(t)
		harness.Must(admin.Get(t.Context(), "a"))(t) // the official client signs in again by itself
		admin.Close()
		for _, m := range members {
			harness.Eventually(t, func() error {
				if got := call(t.Context(), t, m, "Range", token, `{"key": $a}`); !strings.Contains(got, revoked) {
					return fmt.Errorf("%s: after a change of password: %s", spec, got)
				}
				return nil
			})
		}
	}
}
