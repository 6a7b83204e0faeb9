package simulation

import (
	"context"
	"errors"
	"net"
	"time"

	"github.com/jackc/pgx/v5/pgconn"
	pb "go.etcd.io/etcd/api/v3/etcdserverpb"
	"google.golang.org/protobuf/proto"

	"github.com/quoratedb/quorate/internal/auth"
	"github.com/quoratedb/quorate/internal/command"
	"github.com/quoratedb/quorate/internal/grpcerr"
	"github.com/quoratedb/quorate/internal/state"
	"github.com/quoratedb/quorate/internal/watch"
)

// Call makes a machine a consistency.Member. It does what the etcd API does, without gRPC.
func (m *machine) Call(ctx context.Context, request proto.Message) (proto.Message, error) {
	response, err := use(ctx, m, func(ctx context.Context, p *process) (proto.Message, error) {
		switch request := request.(type) {
		case *pb.LeaseGrantRequest:
			return p.replica.Leases.Grant(ctx, auth.Identity{}, request)
		case *pb.LeaseKeepAliveRequest:
			ttls, err := p.replica.Leases.Renew(ctx, []int64{request.ID})
			if err != nil {
				return nil, err
			}
			return &pb.LeaseKeepAliveResponse{TTL: ttls[0]}, nil
		case *pb.TxnRequest:
			if state.HasPut(request) {
				break
			}
			if err := p.replica.Group.ReadBarrier(ctx); err != nil {
				return nil, err
			}
			return p.replica.Group.State().ReadTxn(auth.Identity{}, request, &state.Meter{Limit: state.MaxAnswerBytes})
		}
		response, err := p.replica.Group.Propose(ctx, command.Command{Op: request})
		if err != nil {
			return nil, err
		}
		return response.(proto.Message), nil
	})
	return response, grpcerr.FromCore(err)
}

// connect opens a SQL session, which the power takes with it.
func (m *machine) connect(ctx context.Context) (*pgconn.PgConn, error) {
	return use(ctx, m, func(ctx context.Context, p *process) (*pgconn.PgConn, error) {
		config, err := pgconn.ParseConfig("host=127.0.0.1 user=postgres dbname=postgres password=none sslmode=disable")
		if err != nil {
			return nil, err
		}
		config.DialFunc = func(context.Context, string, string) (net.Conn, error) {
			near, far := net.Pipe()
			go p.sql.ServeTrusted(poweredConn{far, p.alive})
			return near, nil
		}
		conn, err := pgconn.ConnectConfig(ctx, config)
		if err == nil {
			conn.CustomData()[machineKey] = m
		}
		return conn, err
	})
}

type poweredConn struct {
	net.Conn
	alive context.Context
}

func (c poweredConn) Write(data []byte) (int, error) {
	if c.alive.Err() != nil {
		return 0, errDown
	}
	return c.Conn.Write(data)
}

const progressInterval = 150 * time.Millisecond

func (m *machine) Watch(ctx context.Context, request *pb.WatchCreateRequest, receive func(*pb.WatchResponse) error) error {
	_, err := use(ctx, m, func(ctx context.Context, p *process) (any, error) {
		stream := p.replica.Watches.NewStream()
		defer stream.Close()
		stream.Create(request)
		for ctx.Err() == nil {
			stream.RequestProgress()
			turn, cancel := context.WithTimeout(ctx, progressInterval)
			err := relay(turn, p, stream, receive)
			cancel()
			if !errors.Is(err, context.DeadlineExceeded) {
				return nil, err
			}
		}
		return nil, ctx.Err()
	})
	return err
}

func relay(ctx context.Context, p *process, stream *watch.Stream, receive func(*pb.WatchResponse) error) error {
	for {
		responses, err := stream.Next(ctx)
		if err != nil || p.alive.Err() != nil {
			return errors.Join(err, p.alive.Err())
		}
		for _, r := range responses {
			message := &pb.WatchResponse{
				Header:  &pb.ResponseHeader{Revision: int64(r.Revision)},
				Created: r.Created, Canceled: r.Canceled, CompactRevision: int64(r.CompactRevision),
			}
			for _, e := range r.Events {
				if err := (proto.UnmarshalOptions{Merge: true}).Unmarshal(e.Field, message); err != nil {
					return err
				}
			}
			if err := receive(message); err != nil {
				return err
			}
		}
	}
}
