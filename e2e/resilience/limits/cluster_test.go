package limits

import (
	"crypto/rand"
	"flag"
	"fmt"
	"io"
	"net/http"
	"strings"
	"testing"

	clientv3 "go.etcd.io/etcd/client/v3"

	"github.com/quoratedb/quorate/e2e/internal/harness"
)

var budgetMiB = flag.Int64("budget", 256, "the members' memory budget, in `MiB`")

// prepare lays out a cluster that is closed when the test ends.
func prepare(t *testing.T, size int, args ...string) *harness.Cluster {
	args = append(args, fmt.Sprintf("--memory-budget=%dMiB", *budgetMiB))
	c := harness.Must(harness.Prepare(harness.Options{Binary: *binary, Size: size, Args: args}))(t)
	c.CloseAfter(t)
	for _, m := range c.Members {
		m.Args = append(m.Args, "--initial-cluster="+c.InitialCluster())
	}
	return c
}

// metric returns one series of a member's, named with its labels.
func metric(t *testing.T, m *harness.Member, series string) float64 {
	t.Helper()
	return metricAt(t, m.ClientURL, series)
}

func metricAt(t *testing.T, url, series string) (value float64) {
	t.Helper()
	request := harness.Must(http.NewRequestWithContext(t.Context(), http.MethodGet, url+"/metrics", nil))(t)
	response, err := http.DefaultClient.Do(request)
	harness.Check(t, err)
	defer response.Body.Close()
	_, rest, _ := strings.Cut(string(harness.Must(io.ReadAll(response.Body))(t)), "\n"+series+" ")
	if _, err := fmt.Sscan(rest, &value); err != nil {
		t.Fatalf("%s has no metric %s", url, series)
	}
	return value
}

// awaitMetricWithin waits until a series lies between two values.
func awaitMetricWithin(t *testing.T, m *harness.Member, series string, least, most float64) {
	t.Helper()
	harness.Eventually(t, func() error {
		if got := metric(t, m, series); got < least || got > most {
			return fmt.Errorf("%s of %s is %v, want %v to %v", series, m.Name, got, least, most)
		}
		return nil
	})
}

func awaitMetric(t *testing.T, m *harness.Member, series string, want float64) {
	t.Helper()
	awaitMetricWithin(t, m, series, want, want)
}

const noiseBytes = 256 << 10

// noise is a value that does not compress.
func noise() []byte {
	data := make([]byte, noiseBytes)
	rand.Read(data)
	return data
}

func putNoise(t *testing.T, client *clientv3.Client, prefix string, bytes int) {
	t.Helper()
	for i := range bytes / noiseBytes {
		harness.Must(client.Put(t.Context(), fmt.Sprintf("%s/%06d", prefix, i), string(noise())))(t)
	}
}
