package harness

import "testing"

func TestRestartKeepsDataAndUsageIsMeasured(t *testing.T) {
	c := New(t, Options{Kind: Etcd, PKI: Must(NewPKI(t.TempDir()))(t)})
	client := Must(c.Client())(t)
	Must(client.Put(t.Context(), "k", "v"))(t)
	Must(c.Leader())(t).Kill()
	Check(t, c.StartAll())
	if got := Must(client.Get(t.Context(), "k"))(t); got.Count != 1 {
		t.Errorf("after a restart: %v", got)
	}
	if cpu, peak, err := c.Usage(); err != nil || cpu <= 0 || peak < 1<<20 {
		t.Errorf("usage: %v of CPU, %d bytes, %v", cpu, peak, err)
	}
}
