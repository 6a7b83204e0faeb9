package config

import (
	"context"
	"net"
	"reflect"
	"slices"
	"strings"
	"testing"

	"golang.org/x/net/dns/dnsmessage"
)

// serveDNS answers on loopback with SRV records for the named services, and
// with 127.0.0.1 for any host. A service without ports is a server failure.
func serveDNS(t *testing.T, services map[string][]uint16) *net.Resolver {
	socket := must(net.ListenPacket("udp", "127.0.0.1:0"))
	t.Cleanup(func() { socket.Close() })
	go func() {
		for buffer := make([]byte, 1500); ; {
			n, client, err := socket.ReadFrom(buffer)
			var m dnsmessage.Message
			if err != nil || m.Unpack(buffer[:n]) != nil {
				return
			}
			m.Response, m.Authoritative, m.Additionals = true, true, nil
			question := m.Questions[0]
			answer := func(body dnsmessage.ResourceBody) {
				m.Answers = append(m.Answers, dnsmessage.Resource{Header: dnsmessage.ResourceHeader{Name: question.Name, Class: question.Class}, Body: body})
			}
			switch ports, known := services[question.Name.String()]; {
			case question.Type == dnsmessage.TypeA:
				answer(&dnsmessage.AResource{A: [4]byte{127, 0, 0, 1}})
			case !known:
				m.RCode = dnsmessage.RCodeNameError
			case len(ports) == 0:
				m.RCode = dnsmessage.RCodeServerFailure
			default:
				for _, port := range ports {
					answer(&dnsmessage.SRVResource{Port: port, Target: dnsmessage.MustNewName("db.example.test.")})
				}
			}
			_, _ = socket.WriteTo(must(m.Pack()), client) // the resolver asks again
		}
	}()
	return &net.Resolver{PreferGo: true, Dial: func(context.Context, string, string) (net.Conn, error) {
		return net.Dial("udp", socket.LocalAddr().String())
	}}
}

func TestDiscoveryInDNS(t *testing.T) {
	resolver := serveDNS(t, map[string][]uint16{
		"_etcd-server-blue._tcp.example.test.":     {7001, 7002},
		"_etcd-server-ssl-blue._tcp.example.test.": {7003},
		"_etcd-server-red._tcp.example.test.":      {7002},
		"_etcd-server-ssl-red._tcp.example.test.":  {},
	})
	discover := func(service, ownURL string) ([]Member, error) {
		cfg := must(Config{
			Name: "me", AdvertisePeerURLs: []string{ownURL},
			Discovery: Discovery{SRVDomain: "example.test.", SRVName: service, Resolver: resolver},
		}.Resolve())
		return cfg.InitialMembers(t.Context())
	}

	var got []string
	for _, m := range must(discover("blue", "http://127.0.0.1:7002")) {
		got = append(got, m.PeerURLs[0]+" "+strings.TrimRight(m.Name, "-012"))
	}
	slices.Sort(got)
	want := []string{"http://db.example.test:7001 discovered", "http://db.example.test:7002 me", "https://db.example.test:7003 discovered"}
	if !reflect.DeepEqual(got, want) {
		t.Errorf("got %q, want %q", got, want)
	}
	for service, want := range map[string]string{"blue": "no member with this one's --name", "green": "no SRV records", "red": "server misbehaving"} {
		if _, err := discover(service, "http://127.0.0.1:7009"); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%s: got %v, want %q", service, err, want)
		}
	}
}
