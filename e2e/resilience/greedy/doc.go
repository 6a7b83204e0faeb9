// Package greedy checks that no client can take a member down, or keep it from serving others.
//
// Each test starts a member with a small --memory-budget, and runs greedy work on it beside an etcd
// client. Whatever the work, these must hold:
//
//   - The member lives, and its resident memory stays within 1.25 times the budget.
//   - None of the etcd client's puts fails or waits two seconds.
//   - Each request succeeds, or is refused with an error that names a limit.
//   - A statement ends within a second of its timeout or cancel.
package greedy
