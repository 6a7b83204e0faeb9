package sequence

import (
	"context"

	"github.com/quoratedb/quorate/internal/consensus"
	"github.com/quoratedb/quorate/internal/group"
	"github.com/quoratedb/quorate/internal/node"
	"github.com/quoratedb/quorate/internal/peer"
	"github.com/quoratedb/quorate/internal/wire"
)

// Client reaches the sequences from any member.
type Client struct {
	self    uint64
	router  group.Router
	servers *group.PerTerm[server]
}

// New returns a member's client, and has the member serve sequences whenever it leads. The group
// must not have started yet.
func New(n *node.Node, g *group.Group) *Client {
	newServer := func(term *group.LeaderTerm) *server {
		return &server{term: term, machine: g.State(), caches: map[string]*cache{}}
	}
	c := &Client{self: n.ID(), router: group.NewRouter(g), servers: group.NewPerTerm(g, newServer)}
	n.Handle(node.MethodSequence, c.serve)
	return c
}

// Next takes count consecutive numbers, an increment apart, and returns the first.
func (c *Client) Next(ctx context.Context, d Definition, count int64) (int64, error) {
	last, err := c.send(ctx, request{Definition: d, take: count})
	return last.value - (count-1)*d.Increment, err
}

// Set moves a sequence. Unless called is set, the next number is the value itself.
func (c *Client) Set(ctx context.Context, d Definition, value int64, called bool) error {
	_, err := c.send(ctx, request{Definition: d, sets: true, setTo: position{value, called}})
	return err
}

// Peek returns where a sequence stands.
func (c *Client) Peek(ctx context.Context, d Definition) (last int64, called bool, err error) {
	at, err := c.send(ctx, request{Definition: d})
	return at.value, at.used, err
}

// request takes numbers, or sets the position, or else only reads it. Its answer is the new position.
type request struct {
	Definition
	take  int64
	sets  bool
	setTo position
}

func (c *Client) send(ctx context.Context, r request) (at position, err error) {
	err = c.router.WithLeader(ctx, func(leadership *consensus.Leadership) (err error) {
		if leadership.Leader == c.self {
			at, err = c.runLocally(ctx, leadership.Term, r)
		} else {
			at, err = c.call(ctx, leadership, r)
		}
		return err
	})
	return at, err
}

func (c *Client) runLocally(ctx context.Context, term uint64, r request) (position, error) {
	s, err := c.servers.Get(ctx, term)
	if err != nil {
		return position{}, err
	}
	return s.run(r)
}

func (c *Client) call(ctx context.Context, leadership *consensus.Leadership, r request) (position, error) {
	w := make(wire.Writer, 0, 128)
	w.Uint(leadership.Term)
	w.Bytes(r.Key)
	for _, field := range []int64{r.Start, r.Increment, r.Min, r.Max, r.take, r.setTo.value} {
		w.Int(field)
	}
	for _, flag := range []bool{r.Cycle, r.sets, r.setTo.used} {
		w.Bool(flag)
	}
	reply, err := c.router.Call(ctx, leadership, node.MethodSequence, w)
	if err != nil {
		return position{}, err
	}
	in := wire.NewReader(reply)
	return position{in.Int(), in.Bool()}, in.Finish()
}

func (c *Client) serve(ctx context.Context, _ peer.Caller, encoded []byte) ([]byte, error) {
	in := wire.NewReader(encoded)
	term := in.Uint()
	r := request{Definition: Definition{Key: in.Bytes(), Start: in.Int(), Increment: in.Int(), Min: in.Int(), Max: in.Int()}}
	r.take = in.Int()
	r.setTo.value = in.Int()
	r.Cycle = in.Bool()
	r.sets = in.Bool()
	r.setTo.used = in.Bool()
	if err := in.Finish(); err != nil {
		return nil, err
	}
	at, err := c.runLocally(ctx, term, r)
	var reply wire.Writer
	reply.Int(at.value)
	reply.Bool(at.used)
	return reply, err
}
