package config

import (
	"context"
	"errors"
	"fmt"
	"net"
	"slices"
	"strconv"
	"strings"

	"github.com/quoratedb/quorate/internal/setting"
)

// A Member is one entry of the initial cluster.
type Member struct {
	Name     string
	PeerURLs []string // sorted
}

// InitialMembers returns the members that found the cluster, or that a joining
// member was told of. This member is among them under its own name. Call it
// after Listen, and only on a member without data: discovery through another
// cluster registers there, and waits for the rest.
func (c *Config) InitialMembers(ctx context.Context) ([]Member, error) {
	list, source := c.InitialCluster, "--initial-cluster"
	var err error
	switch {
	case c.Discovery.SRVDomain != "":
		source = "--discovery-srv"
		list, err = c.discoverInDNS(ctx)
	case c.Discovery.Token != "":
		source = "--discovery-token"
		list, err = c.discoverInCluster(ctx)
	case list == "":
		list = c.ownEntry()
	}
	if err != nil {
		return nil, fmt.Errorf("%s: %w", source, err)
	}
	members, err := c.checkMembers(ctx, list, source)
	if source == "--initial-cluster" { // What is discovered may yet change.
		err = setting.Wrong(err)
	}
	return members, err
}

// checkMembers parses a list, and demands that this member is in it.
func (c *Config) checkMembers(ctx context.Context, list, source string) ([]Member, error) {
	members, err := parseMembers(list)
	if err != nil {
		return nil, fmt.Errorf("%s: %w", source, err)
	}
	self := slices.IndexFunc(members, func(m Member) bool { return m.Name == c.Name })
	if self < 0 {
		return nil, fmt.Errorf("%s gives %s, which has no member with this one's --name, %q", source, list, c.Name)
	}
	if !c.SameURLs(ctx, members[self].PeerURLs, c.AdvertisePeerURLs) {
		return nil, fmt.Errorf("%s has %s at %s, but --initial-advertise-peer-urls is %s", source, c.Name,
			strings.Join(members[self].PeerURLs, ","), strings.Join(c.AdvertisePeerURLs, ","))
	}
	return members, nil
}

// ownEntry is this member as --initial-cluster would list it.
func (c *Config) ownEntry() string {
	return c.Name + "=" + strings.Join(c.AdvertisePeerURLs, ","+c.Name+"=")
}

// parseMembers reads "name=URL,...", where a name may come more than once.
func parseMembers(list string) ([]Member, error) {
	var members []Member
	seen := map[string]bool{}
	for _, entry := range splitList(list) {
		name, url, found := strings.Cut(entry, "=")
		if !found {
			return nil, fmt.Errorf("%q is not of the form NAME=URL", entry)
		}
		if _, err := ParseEndpoint(url); err != nil {
			return nil, err
		}
		if seen[url] {
			return nil, fmt.Errorf("URL %s is listed twice", url)
		}
		seen[url] = true
		i := slices.IndexFunc(members, func(m Member) bool { return m.Name == name })
		if i < 0 {
			i = len(members)
			members = append(members, Member{Name: name})
		}
		members[i].PeerURLs = append(members[i].PeerURLs, url)
		slices.Sort(members[i].PeerURLs)
	}
	return members, nil
}

// SameURLs reports whether two lists name the same endpoints, in any order,
// by the same host names or by ones that resolve alike.
func (c *Config) SameURLs(ctx context.Context, a, b []string) bool {
	if slices.Equal(slices.Sorted(slices.Values(a)), slices.Sorted(slices.Values(b))) {
		return true
	}
	return len(a) == len(b) && !slices.ContainsFunc(a, func(url string) bool { return !c.listsURL(ctx, b, url) })
}

func (c *Config) listsURL(ctx context.Context, list []string, url string) bool {
	if slices.Contains(list, url) {
		return true
	}
	wanted := c.resolveURL(ctx, url)
	return slices.ContainsFunc(list, func(listed string) bool {
		return slices.ContainsFunc(c.resolveURL(ctx, listed), func(e Endpoint) bool { return slices.Contains(wanted, e) })
	})
}

// resolveURL returns an endpoint for each address of a URL's host, and none if
// it does not resolve.
func (c *Config) resolveURL(ctx context.Context, url string) []Endpoint {
	e, err := ParseEndpoint(url)
	if err != nil || e.Network != "tcp" {
		return nil
	}
	host, port, _ := net.SplitHostPort(e.Address)
	addresses, _ := c.Discovery.Resolver.LookupHost(ctx, host)
	var resolved []Endpoint
	for _, address := range addresses {
		resolved = append(resolved, Endpoint{e.Scheme, e.Network, net.JoinHostPort(address, port)})
	}
	return resolved
}

// discoverInDNS lists a member for each SRV record. Records carry no names, so
// the others are numbered until they publish their own.
func (c *Config) discoverInDNS(ctx context.Context) (string, error) {
	var entries []string
	var failures []error
	for _, kind := range []struct{ service, scheme string }{{"etcd-server-ssl", "https"}, {"etcd-server", "http"}} {
		if c.Discovery.SRVName != "" {
			kind.service += "-" + c.Discovery.SRVName
		}
		_, records, err := c.Discovery.Resolver.LookupSRV(ctx, kind.service, "tcp", c.Discovery.SRVDomain)
		if dnsErr, ok := errors.AsType[*net.DNSError](err); err != nil && (!ok || !dnsErr.IsNotFound) {
			return "", err // going on with half of the records could found a second cluster
		}
		failures = append(failures, err)
		for _, record := range records {
			url := kind.scheme + "://" + net.JoinHostPort(strings.TrimSuffix(record.Target, "."), strconv.Itoa(int(record.Port)))
			name := "discovered-" + strconv.Itoa(len(entries))
			if c.listsURL(ctx, c.AdvertisePeerURLs, url) {
				name = c.Name
			}
			entries = append(entries, name+"="+url)
		}
	}
	if len(entries) == 0 {
		return "", fmt.Errorf("no SRV records: %w", errors.Join(failures...))
	}
	return strings.Join(entries, ","), nil
}
