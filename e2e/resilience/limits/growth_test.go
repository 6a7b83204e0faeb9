package limits

import (
	"errors"
	"fmt"
	"sync"
	"testing"
	"time"

	"go.etcd.io/etcd/api/v3/v3rpc/rpctypes"
	clientv3 "go.etcd.io/etcd/client/v3"

	"github.com/quoratedb/quorate/e2e/internal/harness"
	"github.com/quoratedb/quorate/e2e/internal/postgres"
)

// insertCopies adds a given number of copies of the first blob in one statement.
const insertCopies = "INSERT INTO blobs (data) SELECT data FROM blobs, generate_series(1, %d) WHERE id = 1"

func deleteAndCompact(t *testing.T, client *clientv3.Client, prefix string) {
	t.Helper()
	revision := harness.Must(client.Delete(t.Context(), prefix, clientv3.WithPrefix()))(t).Header.Revision
	harness.Must(client.Compact(t.Context(), revision))(t)
}

func TestManyWritersFillTheDisk(t *testing.T) {
	c, m := startOnSmallDisk(t, 1)
	client := harness.Must(c.Client())(t)
	var writers sync.WaitGroup
	for writer := range 64 {
		writers.Go(func() {
			var err error
			for i := 0; err == nil; i++ {
				_, err = client.Put(t.Context(), fmt.Sprint("key/", writer, "/", i), string(noise()))
			}
			if !errors.Is(err, rpctypes.ErrNoSpace) {
				t.Errorf("a put gave %v", err)
			}
		})
	}
	writers.Wait()
	deleteAndCompact(t, client, "key/")
	awaitFree(t, m, diskBytes*3/4)
	awaitMetric(t, m, noSpaceAlarm, 0)
	c.StandBy(t)()
}

func TestStatementLargerThanTheDiskFailsAlone(t *testing.T) {
	c, m := startOnSmallDisk(t, 1)
	defer c.StandBy(t)()
	conn := postgres.Connect(t, m.SQLURL)
	run(t, conn, createBlobs)
	insertBlobs(t, conn, noiseBytes)
	// The smaller one fits in a temporary file, but not also in the log and the store.
	for _, bytes := range []int{2 * diskBytes, diskBytes / 2} {
		expectDiskFull(t, conn.Exec(t.Context(), fmt.Sprintf(insertCopies, bytes/noiseBytes)).Close())
		awaitFree(t, m, diskBytes*3/4)
	}
	run(t, conn, fmt.Sprintf(insertCopies, diskBytes/16/noiseBytes))
}

func TestFollowerWithTheSmallestDiskIsOutgrown(t *testing.T) {
	if testing.Short() {
		t.Skip("replicates more than the disk holds")
	}
	c, small := startOnSmallDisk(t, 3)
	leader := c.Members[1]
	lead(t, c, leader)
	stop := c.StandBy(t, leader)
	conn := postgres.Connect(t, leader.SQLURL)
	run(t, conn, createBlobs)
	insertBlobs(t, conn, noiseBytes)
	run(t, conn, fmt.Sprintf(insertCopies, diskBytes/noiseBytes))
	awaitMetric(t, small, "quorate_stepped_aside", 1)
	time.Sleep(5 * time.Second) // It must live through its compactions, too.
	run(t, conn, "DROP TABLE blobs")
	run(t, conn, "SELECT quorate.set_history_retention('1 second')")
	awaitMetric(t, small, "quorate_stepped_aside", 0)
	stop()
	c.StandBy(t, small)()
}
