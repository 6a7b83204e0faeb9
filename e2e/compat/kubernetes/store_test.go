// Package kubernetes runs Kubernetes against Quorate: its own tests of its
// storage layer, and a real API server.
package kubernetes

import (
	"context"
	"errors"
	"flag"
	"fmt"
	"strconv"
	"sync/atomic"
	"testing"

	etcdclient "go.etcd.io/etcd/client/v3/kubernetes"
	"k8s.io/apimachinery/pkg/api/apitesting"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/runtime/serializer"
	"k8s.io/apiserver/pkg/apis/example"
	examplev1 "k8s.io/apiserver/pkg/apis/example/v1"
	"k8s.io/apiserver/pkg/features"
	"k8s.io/apiserver/pkg/storage"
	"k8s.io/apiserver/pkg/storage/etcd3"
	suite "k8s.io/apiserver/pkg/storage/testing"
	"k8s.io/apiserver/pkg/storage/value"
	"k8s.io/apiserver/pkg/util/feature"
	"k8s.io/utils/clock"

	"github.com/quoratedb/quorate/e2e/internal/harness"
)

var subject = flag.String("subject", string(harness.Quorate), "the server to test; etcd checks the tests themselves")

const valuePrefix = "test!"

var pods = schema.GroupResource{Resource: "pods"}

// A store is Kubernetes' storage layer on a fresh server, with the hooks that
// its test suite asks for.
type store struct {
	storage.Interface
	client      *etcdclient.Client
	reads       *suite.KVRecorder
	lists       *suite.KubernetesRecorder
	codec       *breakableCodec
	prefixer    *suite.PrefixTransformer
	transformer *swappableTransformer
}

func newStore(t *testing.T) *store {
	cluster := harness.New(t, harness.Options{Kind: harness.Kind(*subject), Args: []string{
		"--watch-progress-notify-interval=1s", "--heartbeat-interval=10", "--election-timeout=100",
	}})
	s := &store{
		client:      harness.Must(etcdclient.New(cluster.ClientConfig()))(t),
		prefixer:    suite.NewPrefixTransformer([]byte(valuePrefix), false),
		transformer: &swappableTransformer{},
	}
	t.Cleanup(func() { s.client.Close() })
	s.lists = suite.NewKubernetesRecorder(s.client.Kubernetes)
	s.reads = suite.NewKVRecorder(s.client.KV, s.lists)
	s.client.KV, s.client.Kubernetes = s.reads, s.lists
	s.transformer.use(s.prefixer)

	scheme := runtime.NewScheme()
	metav1.AddToGroupVersion(scheme, metav1.SchemeGroupVersion)
	harness.Check(t, errors.Join(example.AddToScheme(scheme), examplev1.AddToScheme(scheme)))
	s.codec = &breakableCodec{Codec: apitesting.TestCodec(serializer.NewCodecFactory(scheme), examplev1.SchemeGroupVersion)}

	compactor := etcd3.NewCompactor(s.client.Client, 0, clock.RealClock{}, nil)
	t.Cleanup(compactor.Stop)
	leases := etcd3.NewDefaultLeaseManagerConfig()
	leases.ReuseDurationSeconds = 1
	layer := harness.Must(etcd3.New(s.client, compactor, s.codec,
		func() runtime.Object { return &example.Pod{} }, func() runtime.Object { return &example.PodList{} },
		"", "/pods/", pods, s.transformer, leases,
		etcd3.NewDefaultDecoder(s.codec, storage.APIObjectVersioner{}), storage.APIObjectVersioner{}))(t)
	t.Cleanup(layer.Close)
	s.Interface = layer
	return s
}

func (s *store) UpdatePrefixTransformer(modify suite.PrefixTransformerModifier) (undo func()) {
	return s.UpdateTransformer(func(value.Transformer) value.Transformer {
		duplicate := *s.prefixer
		return modify(&duplicate)
	})
}

func (s *store) UpdateTransformer(modify suite.TransformerModifier) (undo func()) {
	before := *s.transformer.Load()
	s.transformer.use(modify(before))
	return func() { s.transformer.use(before) }
}

func (s *store) breakTransformer(broken bool) {
	s.transformer.use(s.prefixer)
	if broken {
		s.transformer.use(unreadable{s.prefixer})
	}
}

// checkKey demands that the server holds an object without a resource version.
func (s *store) checkKey(ctx context.Context, t *testing.T, key string) {
	stored := harness.Must(s.client.KV.Get(ctx, key))(t)
	if len(stored.Kvs) != 1 {
		t.Fatalf("%s is not stored", key)
	}
	pod := harness.Must(runtime.Decode(s.codec, stored.Kvs[0].Value[len(valuePrefix):]))(t).(*example.Pod)
	if pod.ResourceVersion != "" {
		t.Errorf("%s is stored with resource version %s", key, pod.ResourceVersion)
	}
}

// checkCalls demands that a list read no more than it had to. Its pages double
// in size, up to 10,000.
func (s *store) checkCalls(t *testing.T, pageSize, objects uint64) {
	calls := uint64(1)
	for covered := uint64(1); pageSize > 0 && covered < objects; calls++ {
		pageSize = min(2*pageSize, 10_000)
		covered += pageSize
	}
	gotObjects, gotCalls := s.prefixer.GetReadsAndReset(), s.reads.GetReadsAndReset()+s.reads.GetStreamReadsAndReset()
	if gotObjects != objects || gotCalls != calls {
		t.Errorf("read %d objects in %d calls, want %d in %d", gotObjects, gotCalls, objects, calls)
	}
}

func (s *store) advance(ctx context.Context, t *testing.T) int64 {
	return harness.Must(s.client.KV.Put(ctx, "elsewhere", ""))(t).Header.Revision
}

// compact goes through Kubernetes' compactor, whose first try only learns the
// version of its key if there has been a compaction before.
func (s *store) compact(ctx context.Context, t *testing.T, resourceVersion string) {
	revision := harness.Must(strconv.ParseInt(resourceVersion, 10, 64))(t)
	version, _, _, err := etcd3.Compact(ctx, s.client.Client, 0, revision)
	if err != nil {
		_, _, _, err = etcd3.Compact(ctx, s.client.Client, version, revision)
	}
	harness.Check(t, err)
	harness.Eventually(t, func() error {
		if feature.DefaultFeatureGate.Enabled(features.ListFromCacheSnapshot) && s.CompactRevision() != revision {
			return fmt.Errorf("the store has not seen the compaction at %d", revision)
		}
		return nil
	})
}

var errDamaged = errors.New("bits flipped")

// corruption is Kubernetes' own error for an object that cannot be read.
func corruption(ctx context.Context) error {
	_, _, err := etcd3.WithCorruptObjErrorHandlingTransformer(unreadable{}).TransformFromStorage(ctx, nil, nil)
	return err
}

type unreadable struct{ value.Transformer }

func (unreadable) TransformFromStorage(context.Context, []byte, value.Context) ([]byte, bool, error) {
	return nil, false, errDamaged
}

type swappableTransformer struct {
	atomic.Pointer[value.Transformer]
}

func (s *swappableTransformer) use(t value.Transformer) { s.Store(&t) }

func (s *swappableTransformer) TransformFromStorage(ctx context.Context, data []byte, c value.Context) ([]byte, bool, error) {
	return (*s.Load()).TransformFromStorage(ctx, data, c)
}

func (s *swappableTransformer) TransformToStorage(ctx context.Context, data []byte, c value.Context) ([]byte, error) {
	return (*s.Load()).TransformToStorage(ctx, data, c)
}

type breakableCodec struct {
	runtime.Codec
	broken atomic.Bool
}

func (c *breakableCodec) Decode(data []byte, kind *schema.GroupVersionKind, into runtime.Object) (runtime.Object, *schema.GroupVersionKind, error) {
	if c.broken.Load() {
		return nil, nil, errDamaged
	}
	return c.Codec.Decode(data, kind, into)
}
