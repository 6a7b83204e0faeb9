package main

var workloads = []workload{
	{name: "put", about: "256 clients put 256 bytes", clients: 256, prepare: puts(keyCount, 256)},
	{name: "cas", about: "compare-and-swap of 2 to 6 KB, as Kubernetes does it", clients: 256, prepare: compareAndSwap},
	{name: "get", about: "linearizable get among 100,000 keys", clients: 256, prepare: gets},
	{name: "page", about: "a page of 500 from 100,000 keys", clients: 16, prepare: pages(keyCount)},
	{name: "watch", about: "each event goes to 1,000 watchers", clients: 16, prepare: watchers(1000, 1)},
	{name: "mixed", about: "gets, puts, lists and deletes, with skewed keys and sizes", clients: 256, prepare: mixed},
	{name: "txn", about: "transactions of 100 puts; an operation is a put", clients: 32, prepare: batches},
	{name: "keepalive", about: "renewals of 10,000 leases", clients: 256, prepare: keepAlives(10_000)},
	{name: "put-alone", about: "one client puts", clients: 1, prepare: puts(keyCount, 256)},
	{name: "get-alone", about: "one client gets", clients: 1, prepare: gets},

	{name: "page-10k", about: "a page of 500 from 10,000 keys", extra: true, clients: 16, prepare: pages(10_000)},
	{name: "page-1m", about: "a page of 500 from 1,000,000 keys", extra: true, clients: 16, prepare: pages(1_000_000)},
	{name: "watch-10k", about: "each event goes to 10,000 watchers", extra: true, clients: 16, prepare: watchers(10_000, 1)},
	{name: "watch-10k-keys", about: "10,000 watchers, each of its own key", extra: true, clients: 256, prepare: watchers(10_000, 10_000)},
	{name: "watch-stalled", about: "puts of 4 KB seen by 10 watchers, beside one that stopped reading", extra: true, clients: 64, prepare: stalledWatcher},
	{name: "keepalive-100k", about: "renewals of 100,000 leases", extra: true, clients: 256, prepare: keepAlives(100_000)},
	{name: "expiry-100k", about: "100,000 leases expire together", extra: true, once: true, clients: 1, prepare: expiry(100_000)},
	{name: "put-100kb", about: "puts of 100 KB", extra: true, clients: 16, prepare: puts(1000, 100_000)},
	{name: "mixed-secure", about: "the mixed load with mutual TLS and auth", extra: true, secure: true, clients: 256, prepare: mixed},
	{name: "mixed-1000", about: "the mixed load on 1,000 connections", extra: true, unshared: true, clients: 1000, prepare: mixed},
	{name: "json", about: "a put and a get through the JSON gateway", extra: true, clients: 64, prepare: overJSON},
}
