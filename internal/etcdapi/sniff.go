package etcdapi

import (
	"bytes"
	"errors"
	"io"
	"maps"
	"net"
	"slices"
	"strings"

	"golang.org/x/net/http2"
	"golang.org/x/net/http2/hpack"
)

const (
	// maxSniffedBytes bounds what a client may send before we know its kind.
	maxSniffedBytes  = 1 << 20
	frameHeaderBytes = 9
)

// readPreface reads no further than the input agrees with HTTP/2's preface.
func readPreface(r io.Reader) (bool, error) {
	buffer := make([]byte, len(http2.ClientPreface))
	for filled := 0; filled < len(buffer); {
		n, err := r.Read(buffer[filled:])
		filled += n
		if err != nil || !strings.HasPrefix(http2.ClientPreface, string(buffer[:filled])) {
			return false, err
		}
	}
	return true, nil
}

// sniffHTTP2 reads up to the first request, whose content type tells whether it is gRPC. It returns
// the frames that the real server must see.
//
// Until then we play the server. A gRPC client sends no request before it has the server's
// settings, so we send empty ones. We also answer its pings and acknowledge its settings, since it
// may stay idle for long, and would hang up without. The real server is shown none of that, but for
// the client's settings, joined in one frame. Its acknowledgement of those must not reach the
// client: see ackDropper.
func sniffHTTP2(c net.Conn) (isGRPC bool, replay []byte, err error) {
	var seen bytes.Buffer
	framer := http2.NewFramer(c, io.TeeReader(c, &seen))
	framer.SetMaxReadFrameSize(16 << 10)
	framer.MaxHeaderListSize = maxSniffedBytes
	framer.ReadMetaHeaders = hpack.NewDecoder(4096, nil)
	settings := map[http2.SettingID]http2.Setting{}
	err = framer.WriteSettings()
	for acknowledged, requested := false, false; err == nil && (!acknowledged || !requested); {
		before := seen.Len()
		if before > maxSniffedBytes {
			return false, nil, errors.New("the client sent too much before its first request")
		}
		var frame http2.Frame
		frame, err = framer.ReadFrame()
		switch f := frame.(type) {
		case *http2.SettingsFrame:
			seen.Truncate(before)
			if f.IsAck() {
				acknowledged = true
				continue
			}
			noteSettings(f, settings)
			err = framer.WriteSettingsAck()
		case *http2.PingFrame:
			seen.Truncate(before)
			err = framer.WritePing(true, f.Data)
		case *http2.MetaHeadersFrame:
			isGRPC = isGRPC || !requested && slices.ContainsFunc(f.Fields, saysGRPC)
			requested = true
		}
	}
	if err != nil {
		return false, nil, err
	}
	var joined bytes.Buffer
	err = http2.NewFramer(&joined, nil).WriteSettings(slices.Collect(maps.Values(settings))...)
	return isGRPC, append(joined.Bytes(), seen.Bytes()...), err
}

// noteSettings keeps the last value of each setting that HTTP/2 defines. The others mean nothing to
// our servers, and there could be more of them than one frame holds.
func noteSettings(f *http2.SettingsFrame, settings map[http2.SettingID]http2.Setting) {
	for i := range f.NumSettings() {
		if s := f.Setting(i); s.ID <= http2.SettingMaxHeaderListSize {
			settings[s.ID] = s
		}
	}
}

func saysGRPC(field hpack.HeaderField) bool {
	return field.Name == "content-type" && strings.HasPrefix(field.Value, "application/grpc")
}

// An ackDropper is a server's side of an HTTP/2 connection, less the first acknowledgement of
// settings that it writes. One goroutine at a time writes to it.
type ackDropper struct {
	net.Conn
	dropped bool
	// partial is the start of a frame whose rest has yet to be written.
	partial []byte
}

func (d *ackDropper) Write(p []byte) (int, error) {
	if d.dropped {
		return d.Conn.Write(p)
	}
	var kept []byte
	rest := slices.Concat(d.partial, p)
	for !d.dropped {
		header, err := http2.ReadFrameHeader(bytes.NewReader(rest))
		size := frameHeaderBytes + int(header.Length)
		if err != nil || size > len(rest) {
			break
		}
		d.dropped = header.Type == http2.FrameSettings && header.Flags.Has(http2.FlagSettingsAck)
		if !d.dropped {
			kept = append(kept, rest[:size]...)
		}
		rest = rest[size:]
	}
	d.partial = rest
	if d.dropped {
		kept = append(kept, rest...)
		d.partial = nil
	}
	if _, err := d.Conn.Write(kept); err != nil {
		return 0, err
	}
	return len(p), nil
}
