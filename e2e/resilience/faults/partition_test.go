package faults

import (
	"bufio"
	"bytes"
	"io"
	"net"
	"net/http"
	"sync/atomic"
	"testing"
	"time"

	"github.com/quoratedb/quorate/e2e/internal/harness"
)

// partitioner stands between the members, as a proxy in front of each one's peer port.
type partitioner struct {
	// No bytes pass to or from the member with this peer URL. If oneWay is set, they still come from it.
	isolated atomic.Pointer[string]
	oneWay   atomic.Bool
}

// startBehindProxies starts a cluster whose members reach one another only through a partitioner.
func startBehindProxies(t *testing.T, options harness.Options) (*harness.Cluster, *partitioner) {
	c, p := harness.Must(harness.Prepare(options))(t), &partitioner{}
	c.CloseAfter(t)
	for _, m := range c.Members {
		listener, behind, err := m.ListenInFront()
		harness.Check(t, err)
		t.Cleanup(func() { listener.Close() })
		m.Args = append(m.Args, "--initial-cluster="+c.InitialCluster())
		go p.serve(listener, m.PeerURL, behind)
	}
	t.Cleanup(p.heal)
	harness.Check(t, c.StartAll())
	return c, p
}

func (p *partitioner) isolate(m *harness.Member, oneWay bool) {
	p.oneWay.Store(oneWay)
	p.isolated.Store(&m.PeerURL)
}

func (p *partitioner) heal() { p.isolated.Store(nil) }

func (p *partitioner) serve(listener net.Listener, url, behind string) {
	for {
		near, err := listener.Accept()
		if err != nil {
			return
		}
		go func() {
			defer near.Close()
			// The greeting says who is calling.
			var greeting bytes.Buffer
			request, err := http.ReadRequest(bufio.NewReader(io.TeeReader(near, &greeting)))
			if err != nil {
				return
			}
			far, err := net.Dial("tcp", behind)
			if err != nil {
				return
			}
			caller := request.Header.Get("Quorate-Peer-Url")
			go p.relay(far, io.MultiReader(&greeting, near), caller, url)
			p.relay(near, far, url, caller)
		}()
	}
}

// relay holds bytes back during a partition, and the end of the connection too, as a network would.
func (p *partitioner) relay(to net.Conn, from io.Reader, sender, receiver string) {
	defer to.Close()
	cut := func() bool {
		isolated := p.isolated.Load()
		return isolated != nil && (*isolated == receiver || *isolated == sender && !p.oneWay.Load())
	}
	for buf := make([]byte, 64<<10); ; {
		n, readErr := from.Read(buf)
		for cut() {
			time.Sleep(10 * time.Millisecond)
		}
		if _, err := to.Write(buf[:n]); err != nil || readErr != nil {
			return
		}
	}
}
