// Package faults breaks real Quorate processes, with signals, partitions and full disks, and checks
// them with the same checkers as the simulation. It has only tests. Under -short they are brief:
//
//	go test ./resilience/faults -run KillRounds -kills 200 -timeout 30m
package faults
