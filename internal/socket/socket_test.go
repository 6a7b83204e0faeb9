package socket_test

import (
	"errors"
	"net"
	"testing"

	"golang.org/x/net/nettest"

	"github.com/quoratedb/quorate/internal/socket"
)

func TestWrappedConnectionsKeepTheContract(t *testing.T) {
	nettest.TestConn(t, func() (near, far net.Conn, stop func(), err error) {
		l, err := net.Listen("tcp", "127.0.0.1:0")
		if err != nil {
			return nil, nil, nil, err
		}
		defer l.Close()
		if near, err = net.Dial("tcp", l.Addr().String()); err != nil {
			return nil, nil, nil, err
		}
		far, err = newBudget().Listener(l, socket.Etcd).Accept()
		return socket.Wrap(near), far, func() { _ = errors.Join(near.Close(), far.Close()) }, err
	})
}
