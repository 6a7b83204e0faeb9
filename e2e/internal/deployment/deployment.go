// Package deployment gives benchmarks one view of the three things that they compare: a cluster of
// Quorate, a cluster of etcd, and a PostgreSQL primary with synchronous standbys. It starts them,
// sends them SQL, and tells what they have used.
package deployment

import (
	"errors"
	"fmt"
	"net"
	"net/url"
	"time"

	"github.com/quoratedb/quorate/e2e/internal/harness"
	"github.com/quoratedb/quorate/e2e/internal/postgres"
)

// PostgreSQL is the kind of server that Start runs besides those of the harness.
const PostgreSQL harness.Kind = "postgres"

// Names are those of the kinds in reports.
var Names = map[harness.Kind]string{harness.Quorate: "Quorate", harness.Etcd: "etcd", PostgreSQL: "PostgreSQL"}

// A Deployment is the running servers of one kind.
type Deployment struct {
	// URL is where SQL goes: to the leader or the primary. etcd has none.
	URL string
	// Cluster is nil for PostgreSQL.
	Cluster *harness.Cluster

	servers []*postgres.Server // the primary first
	proxy   net.Listener       // between the primary and its standbys, or nil
}

// Start runs the servers. For PostgreSQL the options' Args are settings, each a name=value, and a
// commit waits for a majority of the servers.
func Start(options harness.Options) (*Deployment, error) {
	d := &Deployment{}
	start := d.startCluster
	if options.Kind == PostgreSQL {
		start = d.startPostgres
	}
	if err := start(options); err != nil {
		d.Close()
		return nil, err
	}
	return d, nil
}

func (d *Deployment) startCluster(options harness.Options) (err error) {
	if d.Cluster, err = harness.Start(options); err != nil {
		return err
	}
	leader, err := d.Cluster.Leader()
	if err == nil {
		d.URL = leader.SQLURL
	}
	return err
}

func (d *Deployment) startPostgres(options harness.Options) error {
	var settings []string
	if options.Size > 1 {
		settings = []string{fmt.Sprintf("synchronous_standby_names=ANY %d (*)", options.Size/2)}
	}
	primary, err := postgres.Start(append(settings, options.Args...)...)
	if err != nil {
		return err
	}
	d.servers = append(d.servers, primary)
	d.URL = primary.URL
	source, err := url.Parse(primary.URL)
	if err != nil {
		return err
	}
	if options.RoundTrip > 0 {
		if d.proxy, err = net.Listen("tcp", "127.0.0.1:0"); err != nil {
			return err
		}
		go harness.Delay(d.proxy, source.Host, options.RoundTrip)
		source.Host = d.proxy.Addr().String()
	}
	for range options.Size - 1 {
		standby, err := postgres.StartStandby(source.String(), options.Args...)
		if err != nil {
			return err
		}
		d.servers = append(d.servers, standby)
	}
	return nil
}

// Close ends the servers and removes their data.
func (d *Deployment) Close() {
	if d.Cluster != nil {
		d.Cluster.Close()
	}
	if d.proxy != nil {
		d.proxy.Close()
	}
	for _, s := range d.servers {
		s.Close()
	}
}

// Usage sums the servers' CPU time and memory. That is the peak of a cluster, and what PostgreSQL has now.
func (d *Deployment) Usage() (cpu time.Duration, bytes int64, err error) {
	if d.Cluster != nil {
		return d.Cluster.Usage()
	}
	for _, s := range d.servers {
		used, held, usageErr := s.Usage()
		cpu += used
		bytes += held
		err = errors.Join(err, usageErr)
	}
	return cpu, bytes, err
}

// Writes sums what the servers have written.
func (d *Deployment) Writes() (writes harness.Writes, err error) {
	if d.Cluster != nil {
		for _, m := range d.Cluster.Members {
			err = errors.Join(err, writes.Add(m.PID()))
		}
	}
	for _, s := range d.servers {
		err = errors.Join(err, s.AddWrites(&writes))
	}
	return writes, err
}

// Idleness says when servers count as idle: they have used under 7.5% of a core for Quiet. Those that
// are still busy after Patience are measured as they are.
type Idleness struct{ Quiet, Patience time.Duration }

// AwaitIdle lets the servers finish the work that their clients have left them.
func (d *Deployment) AwaitIdle(idleness Idleness) error {
	const interval, idleCPU = 200 * time.Millisecond, 15 * time.Millisecond
	start := time.Now()
	lastBusy := start
	before, _, err := d.Usage()
	for err == nil && time.Since(lastBusy) < idleness.Quiet && time.Since(start) < idleness.Patience {
		time.Sleep(interval)
		var cpu time.Duration
		cpu, _, err = d.Usage()
		if cpu-before > idleCPU {
			lastBusy = time.Now()
		}
		before = cpu
	}
	return err
}
