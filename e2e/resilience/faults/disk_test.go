package faults

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgconn"
	"go.etcd.io/etcd/api/v3/v3rpc/rpctypes"
	clientv3 "go.etcd.io/etcd/client/v3"

	"github.com/quoratedb/quorate/e2e/internal/harness"
)

func noise(size int) string {
	data := make([]byte, size)
	rand.Read(data)
	return string(data)
}

func TestFullFileSystem(t *testing.T) {
	c := harness.Must(harness.Prepare(harness.Options{}))(t)
	c.CloseAfter(t)
	m := c.Members[0]
	m.UseSmallDisk(t, 384<<20)
	harness.Check(t, m.Start())
	ctx, client := t.Context(), harness.Must(c.Client())(t)
	db := harness.Must(pgx.Connect(ctx, m.SQLURL))(t)
	defer db.Close(context.Background())
	harness.Must(db.Exec(ctx, "CREATE TABLE blobs (id int PRIMARY KEY, data bytea)"))(t)

	insert := func(id int) error {
		_, err := db.Exec(ctx, "INSERT INTO blobs VALUES ($1, $2)", id, []byte(noise(256<<10)))
		return err
	}
	written := 0
	for ; ; written++ {
		if _, err := client.Put(ctx, fmt.Sprint("blob", written), noise(256<<10)); errors.Is(err, rpctypes.ErrNoSpace) {
			break
		} else if err != nil {
			t.Fatal(err)
		}
		_ = insert(written) // It may be the first to be refused.
	}
	if refusal, ok := errors.AsType[*pgconn.PgError](insert(-1)); !ok || refusal.Code != "53100" {
		t.Errorf("an insert gave %v", refusal)
	}
	free := harness.Must(m.FreeBytes())(t) >> 20
	t.Logf("NOSPACE after %d MiB of values, with %d MiB free", written/2, free)
	if alarms := harness.Must(client.AlarmList(ctx))(t).Alarms; len(alarms) != 1 || free < 100 {
		t.Fatalf("with %d MiB free, the alarms are %v", free, alarms)
	}

	if count := harness.Must(client.Get(ctx, "blob", clientv3.WithPrefix(), clientv3.WithCountOnly()))(t).Count; count != int64(written) {
		t.Errorf("%d of %d keys are there", count, written)
	}
	harness.Must(db.Exec(ctx, "DELETE FROM blobs"))(t)
	deleted := harness.Must(client.Delete(ctx, "blob", clientv3.WithPrefix()))(t)
	harness.Must(client.Compact(ctx, deleted.Header.Revision))(t)
	harness.Eventually(t, func() error {
		_, err := client.Put(ctx, "after", "recovery")
		return err
	})
	harness.Eventually(t, func() error {
		if free := harness.Must(m.FreeBytes())(t) >> 20; free < 300 {
			return fmt.Errorf("only %d MiB are free again", free)
		}
		return nil
	})
	harness.Check(t, insert(-1))
}

func TestDamagedLogStopsTheMember(t *testing.T) {
	c := harness.New(t, harness.Options{})
	m, client := c.Members[0], harness.Must(c.Client())(t)
	for i := range 20 {
		harness.Must(client.Put(t.Context(), "key", fmt.Sprint("value ", i, ".")))(t)
	}
	m.Kill()
	path := slices.Max(harness.Must(filepath.Glob(filepath.Join(m.DataDir, "log", "*.log")))(t))
	whole := string(harness.Must(os.ReadFile(path))(t))

	damaged := strings.Replace(whole, "value 7.", "value 8.", 1)
	harness.Check(t, os.WriteFile(path, []byte(damaged), 0o600))
	harness.Check(t, m.Launch())
	if status, _ := m.Wait(); status == 0 || !strings.Contains(m.Output(), "is damaged") || !strings.Contains(m.Output(), "to replace this member") {
		t.Errorf("it exited with %d:\n%s", status, m.Tail())
	}
	if now := harness.Must(os.ReadFile(path))(t); string(now) != damaged {
		t.Error("the damaged log was changed")
	}

	harness.Check(t, os.WriteFile(path, []byte(whole[:strings.Index(whole, "value 19.")]), 0o600))
	harness.Check(t, m.Start())
	if kvs := harness.Must(client.Get(t.Context(), "key"))(t).Kvs; string(kvs[0].Value) != "value 18." {
		t.Errorf("after a torn tail the key is %v", kvs)
	}
}
