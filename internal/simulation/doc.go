// Package simulation runs whole clusters of the real code on a fake network, disk and clock, breaks
// them in every way that we know, and checks what their clients saw. It has only tests.
//
// A seed fixes the workload, the settings and the faults, but not the order of goroutines. So a
// failure names its seed, and also saves the history and the logs that it came with:
//
//	go test ./internal/simulation -seeds 5000
//	go test ./internal/simulation -first 1234 -seeds 1 -count 100
package simulation
