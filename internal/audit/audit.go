// Package audit logs who changed the rules of access, and who failed to get in. Both APIs and the
// peer port write the same lines, so that one search finds them all.
//
// Invariants:
//
//   - No password, hash or token is logged. Callers describe a change without them.
//   - What a client wrote stands only in an attribute's value, which the logger quotes.
//   - Anyone can cause a failure, so the rate and the length of those lines are bounded. Every
//     change is logged.
package audit

import (
	"log/slog"
	"strings"
	"sync/atomic"
	"time"

	"golang.org/x/time/rate"
)

const (
	// A Log writes failureBurst failures at once, and then one for each failureInterval.
	failureBurst    = 50
	failureInterval = 5 * time.Second
	// maxTextBytes bounds each text in the line of a failure.
	maxTextBytes = 256
)

// Actor is who did something.
type Actor struct {
	// User is empty for a client that has shown no credential.
	User string
	// Address is where the client connected from.
	Address string
}

// Log is the audit trail of one API.
type Log struct {
	logger   *slog.Logger
	failures *rate.Limiter
	// omitted counts the failures since the last one that was logged.
	omitted atomic.Int64
}

// New returns the trail of the API with the given name.
func New(logger *slog.Logger, api string) *Log {
	return &Log{logger: logger.With("api", api), failures: rate.NewLimiter(rate.Every(failureInterval), failureBurst)}
}

// Changed logs a change of users, roles, grants, authentication or members. More attributes may follow.
func (l *Log) Changed(by Actor, change string, attributes ...any) {
	l.logger.Info("access changed", append([]any{"change", change, "user", by.User, "client", by.Address}, attributes...)...)
}

// MayHaveChanged logs a change whose outcome is unknown, as after a timeout. Without it a client
// could keep a change out of the log by hanging up at the right moment.
func (l *Log) MayHaveChanged(by Actor, change string, attributes ...any) {
	l.logger.Warn("access may have changed", append([]any{"change", change, "user", by.User, "client", by.Address}, attributes...)...)
}

// SignInFailed logs that a client claimed to be a user, and was not believed.
func (l *Log) SignInFailed(claimed Actor, reason string) {
	l.failure("sign-in failed", claimed, reason)
}

// Denied logs that a client lacked the credential or the right for an operation.
func (l *Log) Denied(by Actor, operation string) { l.failure("access denied", by, operation) }

func (l *Log) failure(message string, by Actor, detail string) {
	if !l.failures.Allow() {
		l.omitted.Add(1)
		return
	}
	attributes := []any{"user", clip(by.User), "client", by.Address, "detail", clip(detail)}
	if omitted := l.omitted.Swap(0); omitted > 0 {
		attributes = append(attributes, "omitted", omitted)
	}
	l.logger.Warn(message, attributes...)
}

func clip(text string) string {
	if len(text) <= maxTextBytes {
		return text
	}
	return strings.ToValidUTF8(text[:maxTextBytes], "") + "..."
}
