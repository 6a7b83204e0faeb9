// Package memory is the one owner of a member's memory budget.
//
// Go cannot refuse an allocation, so whoever is about to make a large one asks here first. A [Pool]
// divides the budget like this:
//
//	|<----------------------------------- the budget ---------------------------------->|
//	| the write path | etcd's requests | the store's caches | SQL's work | the collector |
//	|    a fixed part |<------------- the pool: one half ------------->|    garbage     |
//
// Each client, a SQL session or an etcd request, has an [Account]. Each thing that it keeps in
// memory has a [Reservation] in that account. When the pool is short:
//
//   - The caches shrink. They have only what the accounts leave. One with an account of its own is
//     emptied before a client is refused ([Pool.OnShortage]).
//   - Work that can spill to disk is told to ([Reservation.TryGrow]).
//   - Work that cannot waits its turn, or fails alone ([Reservation.Grow]).
//
// Invariants:
//
//   - The accounts together never hold more than the pool.
//   - Each API has a share that the other cannot take.
//   - Within an API, the last of the memory goes only to small accounts. So a point query or a put
//     is served while greedy clients wait.
//   - No wait lasts for ever. If waiters hold what each other need, the greediest fails at once.
package memory
