// Package etcdtest makes snapshots with etcd's own storage engine, and no server.
package etcdtest

import (
	"bytes"
	"crypto/sha256"
	"path/filepath"
	"testing"

	"go.etcd.io/etcd/server/v3/lease"
	"go.etcd.io/etcd/server/v3/storage/backend"
	"go.etcd.io/etcd/server/v3/storage/mvcc"
	"go.etcd.io/etcd/server/v3/storage/schema"
	"go.uber.org/zap"
)

// Snapshot returns a snapshot in which each key has itself as its value. The first has revision 2.
func Snapshot(t *testing.T, keys ...string) []byte {
	t.Helper()
	db := backend.NewDefaultBackend(zap.NewNop(), filepath.Join(t.TempDir(), "db"), backend.WithMmapSize(1<<20))
	defer db.Close()
	schema.NewMembershipBackend(zap.NewNop(), db).MustCreateBackendBuckets()
	store := mvcc.NewStore(zap.NewNop(), db, &lease.FakeLessor{}, mvcc.StoreConfig{})
	defer store.Close()
	for _, key := range keys {
		store.Put([]byte(key), []byte(key), lease.NoLease)
	}
	var file bytes.Buffer
	snapshot := db.Snapshot()
	defer snapshot.Close()
	if _, err := snapshot.WriteTo(&file); err != nil {
		t.Fatal(err)
	}
	return Seal(file.Bytes())
}

// Seal ends a database with its hash, as etcd does when it sends one.
func Seal(database []byte) []byte {
	sum := sha256.Sum256(database)
	return append(database, sum[:]...)
}
