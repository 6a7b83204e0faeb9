package admin

import (
	"strings"

	"github.com/prometheus/client_golang/prometheus"
	pb "go.etcd.io/etcd/api/v3/etcdserverpb"

	"github.com/quoratedb/quorate/internal/disk"
	"github.com/quoratedb/quorate/internal/memory"
	"github.com/quoratedb/quorate/internal/mvcc"
	"github.com/quoratedb/quorate/internal/replica"
	"github.com/quoratedb/quorate/internal/socket"
)

// resourceMetrics shows what a member can run out of: disk space, descriptors and memory.
type resourceMetrics struct {
	member      *replica.Replica
	descriptors *socket.Budget
}

// Describe sends nothing, since which series exist depends on the disk.
func (resourceMetrics) Describe(chan<- *prometheus.Desc) {}

func (m resourceMetrics) Collect(out chan<- prometheus.Metric) {
	m.collectAlarms(out)
	m.collectDisk(out)
	m.collectDescriptors(out)
	m.collectMemory(out)
}

func (m resourceMetrics) collectAlarms(out chan<- prometheus.Metric) {
	raised := map[pb.AlarmType]int{pb.AlarmType_NOSPACE: 0, pb.AlarmType_CORRUPT: 0}
	for _, alarm := range m.member.Group.State().Cluster().Alarms {
		raised[alarm.Type]++
	}
	for kind, count := range raised {
		gauge(out, "quorate_alarms", "Alarms that are raised in the cluster.", count, prometheus.Labels{"type": kind.String()})
	}
}

func (m resourceMetrics) collectDisk(out chan<- prometheus.Metric) {
	r := m.member.Space.Reading()
	if r.Disk != disk.Unlimited {
		gauge(out, "quorate_disk_size_bytes", "The size of the fuller of the member's disks.", r.Disk.Total, nil)
		gauge(out, "quorate_disk_free_bytes", "Its free space.", r.Disk.Free, nil)
		gauge(out, "quorate_disk_reserve_bytes", "What is kept free of it.", r.Disk.Reserve, nil)
	}
	gauge(out, "quorate_disk_level", "How short of space the member is, from 0 (ample) to 4 (exhausted).", int(r.Level), nil)
	gauge(out, "quorate_stepped_aside", "Whether it has stepped aside for that.", flag(m.member.Group.Attendance().Err() != nil), nil)
	gauge(out, "quorate_temporary_file_bytes", "The size of spill files, and of backups being made.", m.member.Node.Scratch().Bytes(), nil)
	gauge(out, "quorate_key_history_warning", "Whether the store is half full, and mostly of uncompacted history of keys.", flag(r.IsFillingWithKeyHistory()), nil)
	for space, name := range map[mvcc.Space]string{mvcc.Keys: "keys", mvcc.Tables: "tables"} {
		labels := prometheus.Labels{"space": name}
		gauge(out, "quorate_store_latest_bytes", "What the newest versions take in the store's files.", r.Sizes.Latest[space], labels)
		gauge(out, "quorate_store_history_bytes", "What history takes in the store's files.", r.Sizes.History[space], labels)
	}
}

func (m resourceMetrics) collectDescriptors(out chan<- prometheus.Metric) {
	for _, u := range m.descriptors.Usage() {
		labels := prometheus.Labels{"port": u.Class.String()}
		gauge(out, "quorate_descriptors", "Accepted connections that are open.", u.Open, labels)
		gauge(out, "quorate_descriptors_limit", "How many there could be now.", u.Limit, labels)
		Counter(out, "quorate_descriptors_refused_total", "Connections that were refused or displaced.", u.Refused, labels)
	}
}

func (m resourceMetrics) collectMemory(out chan<- prometheus.Metric) {
	usage := m.member.Node.Memory().Usage()
	gauge(out, "quorate_memory_cache_limit_bytes", "What the caches may hold now.", usage.CacheBytes, nil)
	for api, u := range usage.APIs {
		labels := prometheus.Labels{"account": strings.ToLower(memory.API(api).String())}
		gauge(out, "quorate_memory_bytes", "The memory that clients' work holds.", u.Bytes, labels)
		gauge(out, "quorate_memory_limit_bytes", "The most that it may hold.", u.LimitBytes, labels)
		gauge(out, "quorate_memory_waiters", "Requests that wait for memory.", u.Waiting, labels)
		Counter(out, "quorate_memory_refusals_total", "Requests that failed for lack of memory.", u.Refusals, labels)
	}
}
