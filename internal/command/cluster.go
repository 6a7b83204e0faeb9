package command

import (
	"bytes"

	"github.com/quoratedb/quorate/internal/mvcc"
	"github.com/quoratedb/quorate/internal/wire"
)

// AddMember admits a member. Its proposer picks the id and gives its own limit on learners.
type AddMember struct {
	ID          uint64
	PeerURLs    []string
	Learner     bool
	MaxLearners uint64
}

func (a *AddMember) Write(w *wire.Writer) {
	w.Uint(a.ID)
	wire.WriteList(w, a.PeerURLs, (*wire.Writer).String)
	w.Bool(a.Learner)
	w.Uint(a.MaxLearners)
}

func (a *AddMember) Read(r *wire.Reader) {
	*a = AddMember{r.Uint(), wire.ReadList(r, (*wire.Reader).Text), r.Bool(), r.Uint()}
}

// Announce is what a member says of itself each time that it starts.
type Announce struct {
	Name                string
	ClientURLs, SQLURLs []string
	// Version is the newest protocol version that it knows.
	Version uint64
}

// Version is this release's protocol version. A new command or stored format, or any change to
// what apply does, takes the next number, and is used only once the cluster's version has reached it.
const Version = 2

// Versioned is an operation that the first protocol version does not have, or not in this form.
type Versioned interface {
	// Since returns the version that it needs.
	Since() uint64
}

func (a *Announce) Write(w *wire.Writer) {
	w.String(a.Name)
	wire.WriteList(w, a.ClientURLs, (*wire.Writer).String)
	wire.WriteList(w, a.SQLURLs, (*wire.Writer).String)
	w.Uint(a.Version)
}

func (a *Announce) Read(r *wire.Reader) {
	*a = Announce{r.Text(), wire.ReadList(r, (*wire.Reader).Text), wire.ReadList(r, (*wire.Reader).Text), r.Uint()}
}

// CheckState marks a place in the log at which every member hashes its state.
type CheckState struct{}

func (*CheckState) Write(*wire.Writer) {}
func (*CheckState) Read(*wire.Reader)  {}

// CheckPart is CheckState for a part of the state.
type CheckPart struct {
	// ChangedAfter selects the keys and rows that have changed since a revision.
	ChangedAfter mvcc.Revision
	// From and Bytes select one slice of all else. From is empty, or where an earlier slice ended.
	From  []byte
	Bytes uint64
}

func (*CheckPart) Since() uint64 { return 2 }

func (c *CheckPart) Write(w *wire.Writer) {
	w.Int(int64(c.ChangedAfter))
	w.Bytes(c.From)
	w.Uint(c.Bytes)
}

func (c *CheckPart) Read(r *wire.Reader) {
	*c = CheckPart{mvcc.Revision(r.Int()), bytes.Clone(r.Bytes()), r.Uint()}
}

// SetDateBack gives the cluster an earlier date, after a wrong clock has moved it ahead.
type SetDateBack struct {
	// Date is in microseconds since 1970.
	Date int64
}

func (*SetDateBack) Since() uint64          { return 2 }
func (s *SetDateBack) Write(w *wire.Writer) { w.Int(s.Date) }
func (s *SetDateBack) Read(r *wire.Reader)  { s.Date = r.Int() }

// DeclareSQLPassword tells whether the proposer is configured with a password for postgres.
type DeclareSQLPassword struct{ Configured bool }

func (*DeclareSQLPassword) Since() uint64          { return 2 }
func (d *DeclareSQLPassword) Write(w *wire.Writer) { w.Bool(d.Configured) }
func (d *DeclareSQLPassword) Read(r *wire.Reader)  { d.Configured = r.Bool() }
