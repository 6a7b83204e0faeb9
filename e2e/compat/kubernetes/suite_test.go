package kubernetes

import (
	"context"
	"fmt"
	"testing"

	"k8s.io/apiserver/pkg/features"
	"k8s.io/apiserver/pkg/storage"
	"k8s.io/apiserver/pkg/storage/etcd3"
	suite "k8s.io/apiserver/pkg/storage/testing"
	"k8s.io/apiserver/pkg/util/feature"
	"k8s.io/component-base/featuregate"
	gatetesting "k8s.io/component-base/featuregate/testing"
)

type gates = map[featuregate.Feature]bool

var unsafeDeletion = gates{features.AllowUnsafeMalformedObjectDeletion: true}

func plain(run func(context.Context, *testing.T, storage.Interface)) func(*testing.T, *store) {
	return func(t *testing.T, s *store) { run(t.Context(), t, s) }
}

func transforming(run func(context.Context, *testing.T, suite.InterfaceWithPrefixTransformer)) func(*testing.T, *store) {
	return func(t *testing.T, s *store) { run(t.Context(), t, s) }
}

// storageTests is every test that k8s.io/apiserver/pkg/storage/testing exports
// but one. RunTestOptionalWatchBookmarksWithCorrectResourceVersion is about the
// API server's watch cache, and Kubernetes does not run it on etcd either.
var storageTests = []struct {
	name  string
	gates gates
	run   func(*testing.T, *store)
}{
	{name: "CreateWithTTL", run: plain(suite.RunTestCreateWithTTL)},
	{name: "CreateWithKeyExist", run: plain(suite.RunTestCreateWithKeyExist)},
	{name: "Get", run: plain(suite.RunTestGet)},
	{name: "UnconditionalDelete", run: plain(suite.RunTestUnconditionalDelete)},
	{name: "ConditionalDelete", run: plain(suite.RunTestConditionalDelete)},
	{name: "DeleteWithSuggestion", run: plain(suite.RunTestDeleteWithSuggestion)},
	{name: "DeleteWithSuggestionAndConflict", run: plain(suite.RunTestDeleteWithSuggestionAndConflict)},
	{name: "DeleteWithConflict", run: plain(suite.RunTestDeleteWithConflict)},
	{name: "DeleteWithSuggestionOfDeletedObject", run: plain(suite.RunTestDeleteWithSuggestionOfDeletedObject)},
	{name: "ValidateDeletionWithSuggestion", run: plain(suite.RunTestValidateDeletionWithSuggestion)},
	{name: "ValidateDeletionWithOnlySuggestionValid", run: plain(suite.RunTestValidateDeletionWithOnlySuggestionValid)},
	{name: "PreconditionalDeleteWithSuggestion", run: plain(suite.RunTestPreconditionalDeleteWithSuggestion)},
	{name: "PreconditionalDeleteWithOnlySuggestionPass", run: plain(suite.RunTestPreconditionalDeleteWithOnlySuggestionPass)},
	{name: "GetListRecursivePrefix", run: plain(suite.RunTestGetListRecursivePrefix)},
	{name: "GuaranteedUpdateWithTTL", run: plain(suite.RunTestGuaranteedUpdateWithTTL)},
	{name: "GuaranteedUpdateWithConflict", run: plain(suite.RunTestGuaranteedUpdateWithConflict)},
	{name: "GuaranteedUpdateWithSuggestionAndConflict", run: plain(suite.RunTestGuaranteedUpdateWithSuggestionAndConflict)},
	{name: "ListPaging", run: plain(suite.RunTestListPaging)},
	{name: "NamespaceScopedList", run: plain(suite.RunTestNamespaceScopedList)},
	{name: "KeySchema", run: plain(suite.RunTestKeySchema)},
	{name: "Watch", run: plain(suite.RunTestWatch)},
	{name: "DeleteTriggerWatch", run: plain(suite.RunTestDeleteTriggerWatch)},
	{name: "WatchFromNonZero", run: plain(suite.RunTestWatchFromNonZero)},
	{name: "DelayedWatchDelivery", run: plain(suite.RunTestDelayedWatchDelivery)},
	{name: "WatchContextCancel", run: plain(suite.RunTestWatchContextCancel)},
	{name: "WatcherTimeout", run: plain(suite.RunTestWatcherTimeout)},
	{name: "WatchDeleteEventObjectHaveLatestRV", run: plain(suite.RunTestWatchDeleteEventObjectHaveLatestRV)},
	{name: "WatchInitializationSignal", run: plain(suite.RunTestWatchInitializationSignal)},
	{name: "ClusterScopedWatch", run: plain(suite.RunTestClusterScopedWatch)},
	{name: "NamespaceScopedWatch", run: plain(suite.RunTestNamespaceScopedWatch)},
	{name: "SendInitialEventsBackwardCompatibility", run: plain(suite.RunSendInitialEventsBackwardCompatibility)},
	{name: "WatchSemantics", run: plain(suite.RunWatchSemantics)},
	{name: "WatchSemanticInitialEventsExtended", run: plain(suite.RunWatchSemanticInitialEventsExtended)},
	{name: "WatchListMatchSingle", run: plain(suite.RunWatchListMatchSingle)},
	{name: "ListResourceVersionMatch", run: transforming(suite.RunTestListResourceVersionMatch)},
	{name: "GuaranteedUpdateChecksStoredData", run: transforming(suite.RunTestGuaranteedUpdateChecksStoredData)},
	{name: "TransformationFailure", run: transforming(suite.RunTestTransformationFailure)},
	{name: "WatchError", run: transforming(suite.RunTestWatchError)},
	{name: "WatchErrorIsBlockingFurtherEvents", run: transforming(suite.RunWatchErrorIsBlockingFurtherEvents)},
	{name: "Create", run: func(t *testing.T, s *store) {
		suite.RunTestCreate(t.Context(), t, s, s.checkKey)
	}},
	{name: "GuaranteedUpdate", run: func(t *testing.T, s *store) {
		suite.RunTestGuaranteedUpdate(t.Context(), t, s, s.checkKey)
	}},
	{name: "List", run: func(t *testing.T, s *store) {
		suite.RunTestList(t.Context(), t, s, s.compact, false, s.lists)
		if streamed := s.reads.GetStreamReadsAndReset() > 0; streamed != feature.DefaultFeatureGate.Enabled(features.EtcdRangeStream) {
			t.Errorf("lists were streamed: %v", streamed)
		}
	}},
	{name: "ConsistentList", run: func(t *testing.T, s *store) {
		suite.RunTestConsistentList(t.Context(), t, s, s.advance, false, true, false)
	}},
	{name: "GetListNonRecursive", run: func(t *testing.T, s *store) {
		suite.RunTestGetListNonRecursive(t.Context(), t, s.advance, s)
	}},
	{name: "ListContinuation", run: func(t *testing.T, s *store) {
		suite.RunTestListContinuation(t.Context(), t, s, s.checkCalls)
	}},
	{name: "ListContinuationWithFilter", run: func(t *testing.T, s *store) {
		suite.RunTestListContinuationWithFilter(t.Context(), t, s, s.checkCalls)
	}},
	{name: "ListPaginationRareObject", gates: gates{features.ListFromCacheSnapshot: false}, run: func(t *testing.T, s *store) {
		suite.RunTestListPaginationRareObject(t.Context(), t, s, s.checkCalls)
	}},
	{name: "ListInconsistentContinuation", run: func(t *testing.T, s *store) {
		suite.RunTestListInconsistentContinuation(t.Context(), t, s, s.compact)
	}},
	{name: "CompactRevision", run: func(t *testing.T, s *store) {
		suite.RunTestCompactRevision(t.Context(), t, s, s.advance, s.compact)
	}},
	{name: "Stats", run: func(t *testing.T, s *store) {
		suite.RunTestStats(t.Context(), t, s, s.codec, s.transformer, false)
	}},
	{name: "WatchFromZero", run: func(t *testing.T, s *store) {
		suite.RunTestWatchFromZero(t.Context(), t, s, s.compact)
	}},
	{name: "ProgressNotify", run: func(t *testing.T, s *store) {
		suite.RunOptionalTestProgressNotify(t.Context(), t, s, s.advance)
	}},
	{name: "WatchDispatchBookmarkEvents", run: func(t *testing.T, s *store) {
		suite.RunTestWatchDispatchBookmarkEvents(t.Context(), t, s, false)
	}},
	{name: "DeleteWithConflictAndMissingExpectedTransformOrDecodeError", gates: unsafeDeletion, run: func(t *testing.T, s *store) {
		suite.RunTestDeleteWithConflictAndMissingExpectedTransformOrDecodeError(t.Context(), t, s, s.codec.broken.Store)
	}},
	{name: "DeleteExpectedTransformError", gates: unsafeDeletion, run: func(t *testing.T, s *store) {
		suite.RunTestDeleteExpectedTransformOrDecodeError(t.Context(), t, s, s.breakTransformer)
	}},
	{name: "DeleteExpectedDecodeError", gates: unsafeDeletion, run: func(t *testing.T, s *store) {
		suite.RunTestDeleteExpectedTransformOrDecodeError(t.Context(), t, s, s.codec.broken.Store)
	}},
	{name: "DeleteWithSuggestionAndMissingExpectedTransformOrDecodeError", gates: unsafeDeletion, run: func(t *testing.T, s *store) {
		suite.RunTestDeleteWithSuggestionAndMissingExpectedTransformOrDecodeError(t.Context(), t, s)
	}},
	{name: "WatchWithUnsafeDelete", gates: unsafeDeletion, run: func(t *testing.T, s *store) {
		suite.RunTestWatchWithUnsafeDelete(t.Context(), t, s, corruption(t.Context()))
	}},
	{name: "GetListWithErrorAggregation", gates: unsafeDeletion, run: func(t *testing.T, s *store) {
		s.Interface = etcd3.NewStoreWithUnsafeCorruptObjectDeletion(s.Interface, pods)
		suite.RunTestGetListWithErrorAggregation(t.Context(), t, s, corruption(t.Context()))
	}},
	{name: "GetListWithoutErrorAggregation", gates: gates{features.AllowUnsafeMalformedObjectDeletion: false}, run: func(t *testing.T, s *store) {
		suite.RunTestGetListWithoutErrorAggregation(t.Context(), t, s, corruption(t.Context()))
	}},
}

func TestStorageSuite(t *testing.T) {
	for _, rangeStream := range []bool{true, false} {
		for _, test := range storageTests {
			t.Run(fmt.Sprintf("RangeStream=%v/%s", rangeStream, test.name), func(t *testing.T) {
				gatetesting.SetFeatureGateDuringTest(t, feature.DefaultFeatureGate, features.EtcdRangeStream, rangeStream)
				for gate, on := range test.gates {
					gatetesting.SetFeatureGateDuringTest(t, feature.DefaultFeatureGate, gate, on)
				}
				test.run(t, newStore(t))
			})
		}
	}
}
