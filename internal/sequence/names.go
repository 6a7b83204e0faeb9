// Package sequence hands out the numbers of SQL sequences.
package sequence

import "github.com/quoratedb/quorate/internal/txn"

type Definition = txn.Sequence

var ErrExhausted = txn.ErrSequenceExhausted
