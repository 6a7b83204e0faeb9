package workload

import (
	"context"
	"encoding/binary"
	"fmt"
	"math/rand/v2"
	"strconv"

	clientv3 "go.etcd.io/etcd/client/v3"
)

// A keySpace is the numbered keys of one run.
type keySpace struct {
	*clientv3.Client
	prefix           string
	keys, valueBytes int
	progress         Progress
}

const versionBytes = 8

func (s *keySpace) key(i int) string { return fmt.Sprintf("%s%010d", s.prefix, i) }

// value starts with its version, and is otherwise noise that both determine.
func (s *keySpace) value(i int, version uint64) string {
	value := binary.BigEndian.AppendUint64(make([]byte, 0, s.valueBytes+8), version)
	noise := rand.NewPCG(uint64(i), version)
	for len(value) < s.valueBytes {
		value = binary.BigEndian.AppendUint64(value, noise.Uint64())
	}
	return string(value[:s.valueBytes])
}

func (s *keySpace) versionOf(i int, value []byte) (uint64, error) {
	if len(value) < versionBytes || string(value) != s.value(i, binary.BigEndian.Uint64(value)) {
		return 0, wrong("%s holds a value that was never written", s.key(i))
	}
	return binary.BigEndian.Uint64(value), nil
}

func (s *keySpace) fill(ctx context.Context, value func(i int) string) error {
	const maxBatchKeys, maxBatchBytes = 100, 512 << 10
	defer s.progress.Clear()
	for i := 0; i < s.keys; s.progress.Show(float64(i) / float64(s.keys)) {
		var puts []clientv3.Op
		for ; i < s.keys && len(puts) < maxBatchKeys && len(puts)*s.valueBytes < maxBatchBytes; i++ {
			puts = append(puts, clientv3.OpPut(s.key(i), value(i)))
		}
		if _, err := s.Txn(ctx).Then(puts...).Commit(); err != nil {
			return err
		}
	}
	return nil
}

// clear deletes the keys a part at a time, so that other writers get their turn.
func (s *keySpace) clear(ctx context.Context) error {
	const partBytes = 4 << 20
	for i, part := 0, partBytes/(s.valueBytes+len(s.prefix))+1; i < s.keys; i += part {
		if _, err := s.Delete(ctx, s.key(i), clientv3.WithRange(s.key(i+part))); err != nil {
			return fmt.Errorf("keys are left under %s: %w", s.prefix, err)
		}
	}
	return nil
}

// each visits every key at one revision, and fails if one is missing.
func (s *keySpace) each(ctx context.Context, visit func(i int, value []byte) error) error {
	const pageBytes = 1 << 20
	for i, revision := 0, int64(0); i < s.keys; {
		page, err := s.Get(ctx, s.key(i), clientv3.WithRange(s.key(s.keys)), clientv3.WithRev(revision),
			clientv3.WithLimit(int64(pageBytes/(s.valueBytes+len(s.prefix))+1)))
		if err != nil {
			return err
		}
		if page.Count != int64(s.keys-i) {
			return wrong("%d keys are missing", int64(s.keys-i)-page.Count)
		}
		if revision == 0 {
			revision = page.Header.Revision
		}
		for _, kv := range page.Kvs {
			if err := visit(i, kv.Value); err != nil {
				return err
			}
			i++
		}
	}
	return nil
}

// reads gets random keys.
type reads struct{ *keySpace }

func (r reads) prepare(ctx context.Context) error {
	return r.fill(ctx, func(i int) string { return r.value(i, 0) })
}

func (r reads) step(ctx context.Context, _ int, random *rand.Rand) error {
	i := random.IntN(r.keys)
	got, err := r.Get(ctx, r.key(i))
	if err != nil {
		return err
	}
	if len(got.Kvs) == 0 {
		return wrong("%s is missing", r.key(i))
	}
	_, err = r.versionOf(i, got.Kvs[0].Value)
	return err
}

func (r reads) verify(ctx context.Context) (string, error) {
	return fmt.Sprintf("all %d keys hold their values.", r.keys), r.each(ctx, func(i int, value []byte) error {
		_, err := r.versionOf(i, value)
		return err
	})
}

// writes overwrites random keys, each of which belongs to one client.
type writes struct {
	reads
	clients int
	// attempted and acknowledged hold each key's last version.
	attempted, acknowledged []uint64
	// unsure holds each client's writes that failed, and so may land at any time.
	unsure []map[[2]uint64]bool
}

func newWrites(s *keySpace, clients int) writes {
	w := writes{reads{s}, clients, make([]uint64, s.keys), make([]uint64, s.keys), nil}
	for range clients {
		w.unsure = append(w.unsure, map[[2]uint64]bool{})
	}
	return w
}

func (w writes) step(ctx context.Context, client int, random *rand.Rand) error {
	i := random.IntN(w.keys/w.clients)*w.clients + client
	w.attempted[i]++
	_, err := w.Put(ctx, w.key(i), w.value(i, w.attempted[i]))
	if err == nil {
		w.acknowledged[i] = w.attempted[i]
	} else {
		w.unsure[client][[2]uint64{uint64(i), w.attempted[i]}] = true
	}
	return err
}

func (w writes) verify(ctx context.Context) (string, error) {
	return fmt.Sprintf("all %d keys hold their last acknowledged write.", w.keys), w.each(ctx, func(i int, value []byte) error {
		version, err := w.versionOf(i, value)
		if err == nil && version != w.acknowledged[i] && !w.unsure[i%w.clients][[2]uint64{uint64(i), version}] {
			err = wrong("%s holds write %d, but write %d was acknowledged", w.key(i), version, w.acknowledged[i])
		}
		return err
	})
}

// bank moves money between accounts, by compare-and-swap.
type bank struct{ *keySpace }

const openingBalance = 100

func (b bank) prepare(ctx context.Context) error {
	return b.fill(ctx, func(int) string { return strconv.Itoa(openingBalance) })
}

func (b bank) balance(value []byte) (int, error) {
	balance, err := strconv.Atoi(string(value))
	if err != nil || balance < 0 {
		return 0, wrong("an account holds %q", value)
	}
	return balance, nil
}

func (b bank) step(ctx context.Context, _ int, random *rand.Rand) error {
	from := random.IntN(b.keys)
	accounts := []string{b.key(from), b.key((from + 1 + random.IntN(b.keys-1)) % b.keys)}
	reads := []clientv3.Op{clientv3.OpGet(accounts[0]), clientv3.OpGet(accounts[1])}
	for seen, err := b.Txn(ctx).Then(reads...).Commit(); ; {
		if err != nil {
			return err
		}
		var balances [2]int
		var unchanged []clientv3.Cmp
		for i, account := range accounts {
			found := seen.Responses[i].GetResponseRange().Kvs
			if len(found) == 0 {
				return wrong("%s is missing", account)
			}
			if balances[i], err = b.balance(found[0].Value); err != nil {
				return err
			}
			unchanged = append(unchanged, clientv3.Compare(clientv3.ModRevision(account), "=", found[0].ModRevision))
		}
		amount := random.IntN(balances[0] + 1)
		seen, err = b.Txn(ctx).If(unchanged...).Then(
			clientv3.OpPut(accounts[0], strconv.Itoa(balances[0]-amount)),
			clientv3.OpPut(accounts[1], strconv.Itoa(balances[1]+amount)),
		).Else(reads...).Commit()
		if err == nil && seen.Succeeded {
			return nil
		}
	}
}

func (b bank) verify(ctx context.Context) (string, error) {
	total := 0
	err := b.each(ctx, func(_ int, value []byte) error {
		balance, err := b.balance(value)
		total += balance
		return err
	})
	if err == nil && total != b.keys*openingBalance {
		err = wrong("the accounts hold %d, and opened with %d", total, b.keys*openingBalance)
	}
	return fmt.Sprintf("the %d accounts still hold %d.", b.keys, total), err
}
