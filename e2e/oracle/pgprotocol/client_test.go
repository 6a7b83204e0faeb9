// Package pgprotocol holds Quorate to PostgreSQL's answers, message by message.
package pgprotocol

import (
	"context"
	"fmt"
	"strings"
	"testing"

	"github.com/jackc/pgx/v5/pgconn"
	"github.com/jackc/pgx/v5/pgproto3"

	"github.com/quoratedb/quorate/e2e/internal/harness"
)

type message = pgproto3.FrontendMessage

// client sends batches of raw messages, and knows from the protocol's rules which get an answer.
type client struct {
	conn *pgconn.PgConn
	// skipping is set from an error in the extended protocol until the next Sync.
	skipping bool
	// copying is set from a CopyInResponse until the CopyDone or CopyFail.
	copying bool
}

// exchange sends a batch in one write, and returns a line for each message with its answers.
func (c *client) exchange(t *testing.T, batch []message) (lines []string) {
	t.Helper()
	for _, m := range batch {
		c.conn.Frontend().Send(m)
	}
	c.conn.Frontend().Send(&pgproto3.Flush{})
	harness.Check(t, c.conn.Frontend().Flush())
	for _, m := range batch {
		lines = append(lines, describeSent(m)+" -> "+strings.Join(c.answersTo(t, m), ", "))
	}
	return lines
}

func (c *client) answersTo(t *testing.T, sent message) (answers []string) {
	switch sent.(type) {
	case *pgproto3.CopyDone, *pgproto3.CopyFail:
		c.copying = false // The rest of the answer has been read with the COPY itself.
		return nil
	case *pgproto3.CopyData, *pgproto3.Flush:
		return nil
	case *pgproto3.Sync:
		c.skipping = c.skipping && c.copying
	}
	if c.skipping || c.copying {
		return nil
	}
	ctx, cancel := context.WithTimeout(t.Context(), harness.Patience)
	defer cancel()
	for {
		answer, err := c.conn.ReceiveMessage(ctx)
		if err != nil {
			return append(answers, err.Error())
		}
		// PostgreSQL warns of its own bookkeeping when it drops a portal that was bound in a failed block.
		if notice, ok := answer.(*pgproto3.NoticeResponse); ok && strings.HasPrefix(notice.Message, "skipping cleanup for portal") {
			continue
		}
		answers = append(answers, describeAnswer(answer))
		if c.isLast(sent, answer) {
			return answers
		}
	}
}

// isLast reports whether an answer is the last one to a message.
func (c *client) isLast(sent message, answer pgproto3.BackendMessage) bool {
	_, isQuery := sent.(*pgproto3.Query)
	_, isSync := sent.(*pgproto3.Sync)
	switch answer.(type) {
	case *pgproto3.ReadyForQuery:
		return true
	case *pgproto3.CopyInResponse:
		c.copying = true
	case *pgproto3.ErrorResponse:
		c.skipping = !isQuery && !isSync
		return c.skipping
	case *pgproto3.ParseComplete, *pgproto3.BindComplete, *pgproto3.CloseComplete, *pgproto3.NoData, *pgproto3.RowDescription,
		*pgproto3.CommandComplete, *pgproto3.EmptyQueryResponse, *pgproto3.PortalSuspended:
		return !isQuery && !isSync
	}
	return false
}

func typeName(m any) string { return strings.TrimPrefix(fmt.Sprintf("%T", m), "*pgproto3.") }

func describeSent(sent message) string {
	switch m := sent.(type) {
	case *pgproto3.Query:
		return fmt.Sprintf("Query %q", m.String)
	case *pgproto3.Parse:
		return fmt.Sprintf("Parse %q as %q", m.Query, m.Name)
	case *pgproto3.Bind:
		return fmt.Sprintf("Bind %q as %q with %q, formats %v", m.PreparedStatement, m.DestinationPortal, m.Parameters, m.ResultFormatCodes)
	case *pgproto3.Describe:
		return fmt.Sprintf("Describe %c %q", m.ObjectType, m.Name)
	case *pgproto3.Close:
		return fmt.Sprintf("Close %c %q", m.ObjectType, m.Name)
	case *pgproto3.Execute:
		return fmt.Sprintf("Execute %q, limit %d", m.Portal, m.MaxRows)
	case *pgproto3.CopyData:
		return fmt.Sprintf("CopyData %q", m.Data)
	}
	return typeName(sent)
}

// describeAnswer leaves out the wording of errors, and the OIDs of tables.
func describeAnswer(answer pgproto3.BackendMessage) string {
	switch m := answer.(type) {
	case *pgproto3.ReadyForQuery:
		return "Ready " + string(m.TxStatus)
	case *pgproto3.DataRow:
		return fmt.Sprintf("%q", m.Values)
	case *pgproto3.CopyData:
		return fmt.Sprintf("%q", m.Data)
	case *pgproto3.CommandComplete:
		return string(m.CommandTag)
	case *pgproto3.ErrorResponse:
		return m.Severity + " " + m.Code
	case *pgproto3.NoticeResponse:
		return m.Severity + " " + m.Message
	case *pgproto3.ParameterStatus:
		return m.Name + "=" + m.Value
	case *pgproto3.ParameterDescription:
		return fmt.Sprint("Parameters ", m.ParameterOIDs)
	case *pgproto3.RowDescription:
		text := "Columns"
		for _, f := range m.Fields {
			text += fmt.Sprintf(" %s:%d/%d", f.Name, f.DataTypeOID, f.Format)
		}
		return text
	}
	return typeName(answer)
}
