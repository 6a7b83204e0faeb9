//go:build !linux

package socket

import (
	"net"
	"syscall"
)

// Wrap returns the connection as it is.
func Wrap(conn net.Conn) net.Conn { return conn }

// HungUp cannot tell here. The next read or write does.
func HungUp(syscall.Conn) bool { return false }
