// Package manual does what the manual tells a newcomer to do, and compares what comes of it.
package manual
