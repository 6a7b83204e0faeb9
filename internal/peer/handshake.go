package peer

import (
	"bufio"
	"cmp"
	"context"
	"fmt"
	"io"
	"net"
	"net/http"
	"strconv"
	"strings"
	"time"

	"github.com/quoratedb/quorate/internal/wire"
)

const (
	// protocol changes only if members can no longer understand one another at all.
	protocol = "quorate-peer/1"

	streamPath   = "/stream"
	snapshotPath = "/snapshot"
	describePath = "/describe"

	removedReason  = "the member has been permanently removed from the cluster"
	outdatedReason = "this member is too old for its cluster"
	// maxDescriptionBytes bounds what is read of a refusal or of a cluster's description.
	maxDescriptionBytes = 1 << 20
)

// hello is what a member says of itself when it connects.
type hello struct {
	cluster, from, to, version uint64
	urls                       []string
}

func (h *hello) ids() map[string]*uint64 {
	return map[string]*uint64{"Quorate-Cluster": &h.cluster, "Quorate-From": &h.from, "Quorate-To": &h.to, "Quorate-Version": &h.version}
}

const urlsHeader = "Quorate-Peer-Url"

func (h hello) request(path string) (*http.Request, error) {
	request, err := http.NewRequest(http.MethodGet, "http://peer"+path, nil)
	if err != nil {
		return nil, err
	}
	request.Header = http.Header{"Connection": {"Upgrade"}, "Upgrade": {protocol}, urlsHeader: h.urls}
	for name, id := range h.ids() {
		request.Header.Set(name, wire.HexID(*id))
	}
	return request, nil
}

func readHello(header http.Header) hello {
	h := hello{urls: header.Values(urlsHeader)}
	for name, id := range h.ids() {
		*id, _ = strconv.ParseUint(header.Get(name), 16, 64) // What is not an id reads as 0, which matches none.
	}
	return h
}

// refusal is a peer's reason for turning a connection away.
type refusal struct{ reason string }

func (r *refusal) Error() string { return r.reason }

// A handshaker opens connections to peers.
type handshaker struct {
	dial    Dialer
	timeout time.Duration
	secret  string
	// needsProof refuses an acceptor that does not know the secret.
	needsProof bool
}

// upgrade connects to a URL and greets the member there. It reports whether that knows the secret.
func (g handshaker) upgrade(ctx context.Context, url, path string, greeting hello) (_ net.Conn, proved bool, _ error) {
	ctx, cancel := context.WithTimeout(ctx, g.timeout)
	defer cancel()
	raw, err := g.dial(ctx, url)
	if err != nil {
		return nil, false, err
	}
	keep := context.AfterFunc(ctx, func() { _ = raw.Close() })
	response, proved, err := sendWithProof(raw, path, greeting, g.secret)
	if err != nil {
		return nil, false, err
	}
	defer response.Body.Close()
	if err := checkResponse(response, proved || !g.needsProof); err != nil {
		return nil, false, err
	}
	if !keep() {
		return nil, false, ctx.Err()
	}
	return raw, proved, nil
}

func roundTrip(raw net.Conn, request *http.Request) (*http.Response, error) {
	if err := request.Write(raw); err != nil {
		return nil, err
	}
	return http.ReadResponse(bufio.NewReader(byteByByte{raw}), request)
}

// checkResponse returns nil if a hello was accepted. Some reasons for a refusal make a member stop,
// so that of a peer which is not trusted is only quoted.
func checkResponse(response *http.Response, trusted bool) error {
	const untrusted = "what listens there has not proved that it knows the secret of --peer-secret-file"
	accepted := response.StatusCode == http.StatusSwitchingProtocols
	switch {
	case accepted && trusted:
		return nil
	case accepted:
		return &refusal{untrusted}
	case response.Header.Get("Upgrade") != protocol:
		return &refusal{fmt.Sprintf("what listens there does not speak %s (it answered %q); a cluster cannot mix Quorate with etcd", protocol, response.Status)}
	}
	body, err := io.ReadAll(io.LimitReader(response.Body, maxDescriptionBytes))
	reason := strings.TrimSpace(string(body))
	if !trusted {
		reason = fmt.Sprintf("%s; it says %.200q", untrusted, reason)
	}
	return cmp.Or[error](err, &refusal{reason})
}

// byteByByte keeps a buffered reader from reading past the end of an HTTP response, into the frames.
type byteByByte struct{ io.Reader }

func (r byteByByte) Read(p []byte) (int, error) { return r.Reader.Read(p[:min(len(p), 1)]) }

// Describe asks the member at a URL about its cluster. That member need not prove the secret, since
// the asker cannot know yet whether it is too old to, and entrusts it with nothing.
func Describe(ctx context.Context, dial Dialer, url, secret string, timeout time.Duration) ([]byte, error) {
	raw, _, err := handshaker{dial: dial, timeout: timeout, secret: secret}.upgrade(ctx, url, describePath, hello{})
	if err != nil {
		return nil, err
	}
	defer raw.Close()
	if err := raw.SetDeadline(time.Now().Add(timeout)); err != nil {
		return nil, err
	}
	return io.ReadAll(io.LimitReader(raw, maxDescriptionBytes))
}

// check returns the reason to turn a request away, or "".
func (t *Transport) check(request *http.Request, h hello) string {
	switch path := request.URL.Path; {
	case path == describePath:
		return ""
	case path != streamPath && path != snapshotPath:
		return "there is no " + strconv.Quote(path) + " on the peer port"
	case h.cluster != t.Cluster:
		return "cluster ID mismatch"
	case t.Membership.WasRemoved(h.from):
		return removedReason
	case h.to != t.Self:
		return fmt.Sprintf("this is member %x, not %x", t.Self, h.to)
	case h.version < t.Membership.VersionInUse():
		return fmt.Sprintf("%s, which uses protocol version %d where it knows only %d: run a newer release", outdatedReason, t.Membership.VersionInUse(), h.version)
	}
	return ""
}

func (t *Transport) accept(w http.ResponseWriter, request *http.Request) {
	h := readHello(request.Header)
	w.Header().Set("Upgrade", protocol)
	if request.Header.Get("Upgrade") != protocol {
		http.Error(w, "this is the peer port of a Quorate member, and speaks only "+protocol, http.StatusPreconditionFailed)
		return
	}
	proved, goOn := t.checkProof(w, request, h)
	if !goOn {
		return
	}
	if reason := t.check(request, h); reason != "" {
		http.Error(w, reason, http.StatusPreconditionFailed)
		return
	}
	if !t.enter() {
		http.Error(w, "the member is stopping", http.StatusServiceUnavailable)
		return
	}
	defer t.tasks.Done()
	var response strings.Builder
	response.WriteString("HTTP/1.1 101 Switching Protocols\r\nConnection: Upgrade\r\n")
	_ = w.Header().Write(&response) // A builder takes everything.
	response.WriteString("\r\n")
	raw, _, err := http.NewResponseController(w).Hijack()
	if err != nil {
		return
	}
	defer raw.Close()
	// The dialer sends nothing until it has this response. Written before the hijack, it would let
	// net/http's background read take the first byte of the first frame.
	if _, err := io.WriteString(raw, response.String()); err != nil {
		return
	}
	if request.URL.Path == describePath {
		_, _ = raw.Write(t.Membership.Describe()) // The asker sees for itself if it is cut short.
		return
	}

	// The caller may have been added while this member was away, and be its leader by now.
	l := t.ensureLink(h.from, h.urls, false)
	if l == nil {
		return
	}
	c := newConn(l.ctx, raw, &l.traffic)
	if !proved {
		t.closeOnceProofIsNeeded(c)
	}
	if request.URL.Path == snapshotPath {
		t.receiveSnapshot(c)
		return
	}
	if l.conn.Load() == nil {
		l.retryNow.Raise()
	}
	l.accepted.Store(c)
	t.Logger.Debug("a peer's connection ended", "error", t.run(c, h.from))
	l.accepted.CompareAndSwap(c, nil)
	t.Raft.Disconnected(h.from)
}
