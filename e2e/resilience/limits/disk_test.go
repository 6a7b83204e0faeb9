package limits

import (
	"context"
	"errors"
	"fmt"
	"os"
	"strings"
	"testing"
	"time"

	"github.com/jackc/pgx/v5/pgconn"
	"go.etcd.io/etcd/api/v3/v3rpc/rpctypes"
	clientv3 "go.etcd.io/etcd/client/v3"
	"golang.org/x/sys/unix"

	"github.com/quoratedb/quorate/e2e/internal/harness"
	"github.com/quoratedb/quorate/e2e/internal/postgres"
)

const (
	diskBytes    = 384 << 20
	reserveBytes = 64 << 20
	noSpaceAlarm = `quorate_alarms{type="NOSPACE"}`
)

// startOnSmallDisk starts a cluster whose first member has a small disk.
func startOnSmallDisk(t *testing.T, size int) (*harness.Cluster, *harness.Member) {
	c := prepare(t, size, fmt.Sprint("--disk-reserve=", reserveBytes))
	c.Members[0].UseSmallDisk(t, diskBytes)
	harness.Check(t, c.StartAll())
	return c, c.Members[0]
}

// fillDisk plays another program, which leaves at most so many bytes free until remove is called.
func fillDisk(t *testing.T, m *harness.Member, left int64) (remove func()) {
	file := harness.Must(os.CreateTemp(m.DataDir, "filler"))(t)
	defer file.Close()
	if bytes := harness.Must(m.FreeBytes())(t) - left; bytes > 0 {
		harness.Check(t, unix.Fallocate(int(file.Fd()), 0, 0, bytes))
	}
	return func() { harness.Check(t, os.Remove(file.Name())) }
}

// watchReserve fails the test if the reserve is ever in use.
func watchReserve(t *testing.T, m *harness.Member) {
	done := make(chan struct{})
	t.Cleanup(func() { <-done })
	go func() {
		defer close(done)
		for ; t.Context().Err() == nil; time.Sleep(time.Millisecond) {
			if free, err := m.FreeBytes(); err != nil || free < reserveBytes {
				t.Errorf("only %d bytes are free: %v", free, err)
				return
			}
		}
	}()
}

func awaitFree(t *testing.T, m *harness.Member, bytes int64) {
	t.Helper()
	start := time.Now()
	harness.Eventually(t, func() error {
		if free := harness.Must(m.FreeBytes())(t); free < bytes {
			return fmt.Errorf("only %d MiB are free, want %d", free>>20, bytes>>20)
		}
		return nil
	})
	t.Logf("%d MiB were free after %v", bytes>>20, time.Since(start))
}

func run(t *testing.T, conn *pgconn.PgConn, query string) {
	t.Helper()
	harness.Check(t, conn.Exec(t.Context(), query).Close())
}

func expectDiskFull(t *testing.T, err error) {
	t.Helper()
	if refusal, ok := errors.AsType[*pgconn.PgError](err); !ok || refusal.Code != "53100" {
		t.Fatalf("got %v, want 53100", err)
	}
}

const createBlobs = "CREATE TABLE blobs (id serial PRIMARY KEY, data bytea)"

func insertBlob(ctx context.Context, conn *pgconn.PgConn) error {
	return conn.ExecParams(ctx, "INSERT INTO blobs (data) VALUES ($1)", [][]byte{noise()}, nil, []int16{1}, nil).Read().Err
}

func insertBlobs(t *testing.T, conn *pgconn.PgConn, bytes int) {
	t.Helper()
	for range bytes / noiseBytes {
		harness.Check(t, insertBlob(t.Context(), conn))
	}
}

// fillTable inserts rows until one is refused, and returns the size of the others.
func fillTable(t *testing.T, conn *pgconn.PgConn) (bytes int) {
	t.Helper()
	rows, err := -1, error(nil)
	for ; err == nil; rows++ {
		err = insertBlob(t.Context(), conn)
	}
	expectDiskFull(t, err)
	t.Logf("the table was refused more after %d MiB", rows*noiseBytes>>20)
	return rows * noiseBytes
}

// largeSort sorts a given number of rows of 3 kB.
const largeSort = "SELECT count(*) FROM (SELECT repeat(md5(n::text), 100) FROM generate_series(1, %d) n ORDER BY 1 OFFSET 0) sorted"

func TestSortThatSpillsFailsAlone(t *testing.T) {
	c, m := startOnSmallDisk(t, 1)
	watchReserve(t, m)
	defer c.StandBy(t)()
	conn := postgres.Connect(t, m.SQLURL)
	expectDiskFull(t, conn.Exec(t.Context(), fmt.Sprintf(largeSort, 1_000_000)).Close())
	awaitMetric(t, m, "quorate_temporary_file_bytes", 0)
	run(t, conn, fmt.Sprintf(largeSort, 20_000))
	if strings.Contains(m.Output(), "another level") {
		t.Error("a temporary file made the member short of space")
	}
}

func TestBackupWithoutRoomFailsAlone(t *testing.T) {
	c, m := startOnSmallDisk(t, 1)
	watchReserve(t, m)
	client := harness.Must(c.Client())(t)
	// The store compresses these, and a backup does not.
	for i := range 128 {
		harness.Must(client.Put(t.Context(), fmt.Sprint(i), strings.Repeat("x", 1<<20)))(t)
	}
	awaitMetric(t, m, "quorate_disk_level", 0)
	defer c.StandBy(t)()
	remove := fillDisk(t, m, 2*reserveBytes)
	if _, err := c.Backup(m); err == nil || !strings.Contains(err.Error(), "--disk-reserve") {
		t.Errorf("the backup gave %v", err)
	}
	remove()
	harness.Must(c.Backup(m))(t)
}

func TestMemberLowOnDiskStepsAside(t *testing.T) {
	for _, role := range []string{"leader", "follower"} {
		t.Run(role, func(t *testing.T) {
			c, low := startOnSmallDisk(t, 3)
			others := c.Members[1:]
			lead(t, c, map[string]*harness.Member{"leader": low, "follower": others[0]}[role])
			client := harness.Must(c.Client(others...))(t)
			stop := c.StandBy(t)
			remove := fillDisk(t, low, reserveBytes*3/4)
			awaitMetric(t, low, "quorate_stepped_aside", 1)
			putNoise(t, client, "more than it has room for", reserveBytes)
			if _, err := pgconn.Connect(t.Context(), low.SQLURL); err == nil || !strings.Contains(err.Error(), "57P03") {
				t.Errorf("a SQL client of that member got %v", err)
			}

			harness.Must(low.Stop())(t)
			putNoise(t, client, "while it is stopped", 1<<20)
			harness.Check(t, low.Launch())
			harness.Check(t, low.WaitFor("steps aside"))
			putNoise(t, client, "after its restart", 1<<20)
			awaitMetric(t, others[0], noSpaceAlarm, 0)

			remove()
			awaitMetric(t, low, "quorate_stepped_aside", 0)
			stop()
			c.StandBy(t, low)()
			own := harness.Must(harness.Must(c.Client(low))(t).Get(t.Context(), "more", clientv3.WithPrefix(), clientv3.WithCountOnly()))(t)
			if own.Count != reserveBytes/noiseBytes {
				t.Errorf("it has come back with %d of the keys that it missed", own.Count)
			}
		})
		if testing.Short() {
			break
		}
	}
}

func lead(t *testing.T, c *harness.Cluster, m *harness.Member) {
	client := harness.Must(c.Client(harness.Must(c.Leader())(t)))(t)
	status := harness.Must(client.Status(t.Context(), m.ClientURL))(t)
	harness.Must(client.MoveLeader(t.Context(), status.Header.MemberId))(t)
}

// usedShare is what etcd's alert etcdDatabaseQuotaLowSpace compares with 0.95. Its other alert on
// space extrapolates the same two series.
func usedShare(t *testing.T, m *harness.Member) float64 {
	return metric(t, m, "etcd_mvcc_db_total_size_in_bytes") / metric(t, m, "etcd_server_quota_backend_bytes")
}

func TestTableThatFillsTheDiskCanBeRemoved(t *testing.T) {
	for _, removal := range []string{"DROP TABLE blobs", "TRUNCATE blobs", "DELETE FROM blobs"} {
		t.Run(strings.Fields(removal)[0], func(t *testing.T) {
			c, m := startOnSmallDisk(t, 1)
			defer c.StandBy(t)()
			conn := postgres.Connect(t, m.SQLURL)
			run(t, conn, createBlobs)
			if share := usedShare(t, m); share > 0.1 {
				t.Errorf("an empty store has used %.2f of its space", share)
			}
			fillTable(t, conn)
			if share := usedShare(t, m); share < 0.95 {
				t.Errorf("a full store has used %.2f of its space", share)
			}
			run(t, conn, removal)
			awaitFree(t, m, diskBytes*3/4)
			run(t, conn, "CREATE TABLE more AS SELECT 1")
		})
		if testing.Short() {
			break
		}
	}
}

func TestDeleteWithoutRoomForItsHistoryFailsAlone(t *testing.T) {
	if testing.Short() {
		t.Skip("it waits for room for some seconds")
	}
	c, m := startOnSmallDisk(t, 1)
	defer c.StandBy(t)()
	conn := postgres.Connect(t, m.SQLURL)
	run(t, conn, createBlobs)
	fillTable(t, conn)
	fillDisk(t, m, reserveBytes*3/2)
	expectDiskFull(t, conn.Exec(t.Context(), "DELETE FROM blobs").Close())
	run(t, conn, "DELETE FROM blobs WHERE id <= 4")
	run(t, conn, "TRUNCATE blobs")
}

// fillUntilAlarm leaves less than the reserve free on a sole member's disk.
func fillUntilAlarm(t *testing.T, c *harness.Cluster, m *harness.Member) {
	client := harness.Must(c.Client())(t)
	harness.Must(client.Defragment(t.Context(), m.ClientURL))(t)
	// The member answers by freeing what it can, so the disk is filled until it has nothing left to free.
	harness.Eventually(t, func() error {
		fillDisk(t, m, reserveBytes*3/4)
		time.Sleep(1500 * time.Millisecond)
		if harness.Must(m.FreeBytes())(t) > reserveBytes*7/8 {
			return errors.New("the member is still freeing space")
		}
		return nil
	})
	awaitMetric(t, m, noSpaceAlarm, 1)
	if _, err := client.Put(t.Context(), "key", ""); !errors.Is(err, rpctypes.ErrNoSpace) {
		t.Fatalf("a put gave %v", err)
	}
}

func TestTableCanBeRemovedUnderTheAlarm(t *testing.T) {
	for _, removal := range []string{"TRUNCATE blobs", "DROP TABLE blobs"} {
		t.Run(strings.Fields(removal)[0], func(t *testing.T) {
			c, m := startOnSmallDisk(t, 1)
			conn := postgres.Connect(t, m.SQLURL)
			run(t, conn, createBlobs)
			insertBlobs(t, conn, reserveBytes)
			fillUntilAlarm(t, c, m)
			before := harness.Must(m.FreeBytes())(t)
			run(t, conn, removal)
			awaitFree(t, m, before+reserveBytes*7/8)
			awaitMetric(t, m, noSpaceAlarm, 0)
			c.StandBy(t)()
		})
		if testing.Short() {
			break
		}
	}
}

func TestMajorityLowOnDiskRaisesTheAlarm(t *testing.T) {
	c := prepare(t, 3, fmt.Sprint("--disk-reserve=", reserveBytes))
	first, second, roomy := c.Members[0], c.Members[1], c.Members[2]
	first.UseSmallDisk(t, diskBytes)
	second.UseSmallDisk(t, diskBytes)
	harness.Check(t, c.StartAll())
	client := harness.Must(c.Client(roomy))(t)
	harness.Must(client.Put(t.Context(), "key", ""))(t)

	fillDisk(t, first, reserveBytes*3/4)
	awaitMetric(t, first, "quorate_stepped_aside", 1)
	remove := fillDisk(t, second, reserveBytes*3/4)
	harness.Eventually(t, func() error {
		if _, err := client.Put(t.Context(), "key", ""); !errors.Is(err, rpctypes.ErrNoSpace) {
			return fmt.Errorf("a put gave %w", err)
		}
		return nil
	})
	harness.Must(client.Delete(t.Context(), "key"))(t)

	// Room on one of the two makes a quorum again.
	remove()
	awaitMetric(t, roomy, noSpaceAlarm, 0)
	awaitMetric(t, first, "quorate_stepped_aside", 1)
	c.StandBy(t, roomy)()
}

func TestHistoryOfTablesGivesWayToWrites(t *testing.T) {
	if testing.Short() {
		t.Skip("writes twice the size of the disk")
	}
	c, m := startOnSmallDisk(t, 1)
	defer c.StandBy(t)()
	conn := postgres.Connect(t, m.SQLURL)
	run(t, conn, createBlobs)
	for range 2 * diskBytes / noiseBytes {
		harness.Check(t, insertBlob(t.Context(), conn))
		run(t, conn, "DELETE FROM blobs")
	}
}

func TestHistoryOfKeysIsWarnedOfInGoodTime(t *testing.T) {
	if testing.Short() {
		t.Skip("fills the disk slowly")
	}
	const warning = "quorate_key_history_warning"
	c, m := startOnSmallDisk(t, 1)
	client := harness.Must(c.Client())(t)
	overwrite := func() {
		harness.Must(client.Put(t.Context(), "key", string(noise())))(t)
		time.Sleep(5 * time.Millisecond)
	}
	awaitMetric(t, m, warning, 0)
	for !strings.Contains(m.Output(), "uncompacted history") {
		overwrite()
	}
	share := usedShare(t, m)
	t.Logf("the warning came with %.2f of the space in use", share)
	if share > 0.9 {
		t.Error("that is too late")
	}
	// The alert's condition must hold while puts still succeed.
	for usedShare(t, m) <= 0.95 {
		overwrite()
	}
	awaitMetric(t, m, warning, 1)

	revision := harness.Must(client.Get(t.Context(), "key"))(t).Header.Revision
	harness.Must(client.Compact(t.Context(), revision))(t)
	awaitMetric(t, m, warning, 0)
	awaitFree(t, m, diskBytes*2/3)
}
