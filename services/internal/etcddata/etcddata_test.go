package etcddata

import (
	"bytes"
	"crypto/sha256"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"go.etcd.io/etcd/server/v3/lease"
	"go.etcd.io/etcd/server/v3/storage/backend"
	"go.etcd.io/etcd/server/v3/storage/mvcc"
	"go.etcd.io/etcd/server/v3/storage/wal"
	"go.etcd.io/etcd/server/v3/storage/wal/walpb"
	"go.etcd.io/raft/v3/raftpb"

	"github.com/pawl/pawl/services/internal/etcddata/etcdtest"
)

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func saved(t *testing.T, snapshot []byte) string {
	t.Helper()
	file := filepath.Join(t.TempDir(), "snapshot")
	must(t, os.WriteFile(file, snapshot, 0o600))
	return file
}

func TestVerify(t *testing.T) {
	var keys []string
	for i := range 500 {
		keys = append(keys, fmt.Sprint("/registry/", i))
	}
	whole := etcdtest.Snapshot(t, keys...)
	if revision, err := Verify(saved(t, whole)); revision != 501 || err != nil {
		t.Fatalf("a whole snapshot has revision %d: %v", revision, err)
	}

	flipped := bytes.Clone(whole)
	flipped[len(flipped)/2] ^= 1
	// A member whose disk has failed sends a snapshot with a true hash.
	rotten, page := bytes.Clone(whole[:len(whole)-sha256.Size]), os.Getpagesize()
	at := bytes.LastIndex(rotten, []byte("/registry/250")) / page * page
	clear(rotten[at : at+page])

	for name, c := range map[string]struct {
		snapshot []byte
		want     string
	}{
		"empty":       {nil, "checksum"},
		"cut":         {whole[:len(whole)-page], "checksum"},
		"one bit":     {flipped, "checksum"},
		"lost page":   {etcdtest.Seal(rotten), "damaged"},
		"no database": {etcdtest.Seal(make([]byte, 4*page)), "damaged"},
		"no keys":     {etcdtest.Snapshot(t), "no keys"},
	} {
		if _, err := Verify(saved(t, c.snapshot)); err == nil || !strings.Contains(err.Error(), c.want) {
			t.Errorf("%s: got %v, want %q", name, err, c.want)
		}
	}
}

func TestEachRestoreStartsPastTheRevisionsOfTheLast(t *testing.T) {
	snapshot, now := saved(t, etcdtest.Snapshot(t, "a", "b")), time.Unix(1_800_000_000, 0)
	restore := func(bumps ...time.Time) int64 {
		dir := filepath.Join(t.TempDir(), "etcd")
		must(t, Restore(snapshot, dir, "cp1", "2001:db8::1"))
		for _, at := range bumps {
			must(t, BumpRevision(dir, at))
		}
		db := backend.NewDefaultBackend(quietLogger, filepath.Join(dir, Database))
		defer db.Close()
		store := mvcc.NewStore(quietLogger, db, &lease.FakeLessor{}, mvcc.StoreConfig{})
		defer store.Close()
		if found, err := store.Range(t.Context(), []byte("a"), []byte("c"), mvcc.RangeOptions{}); err != nil || len(found.KVs) != 2 {
			t.Fatalf("the keys are %v: %v", found, err)
		}
		if _, err := store.Range(t.Context(), []byte("a"), nil, mvcc.RangeOptions{Rev: store.Rev() - 1}); !errors.Is(err, mvcc.ErrCompacted) {
			t.Fatalf("a read of the past: %v", err)
		}
		return store.Rev()
	}
	first := restore(now)
	if again := restore(now.Add(time.Minute)); again < first+1_000_000 {
		t.Errorf("restored a minute later, the revision goes from %d to %d", first, again)
	}
	if wrongClock := restore(now, now.Add(-time.Hour)); wrongClock <= first {
		t.Errorf("under a clock that is behind, the revision goes from %d to %d", first, wrongClock)
	}
}

func TestCommitAll(t *testing.T) {
	for name, torn := range map[string]bool{"whole": false, "with a torn last record": true} {
		t.Run(name, func(t *testing.T) {
			dir := t.TempDir()
			path := filepath.Join(dir, Log)
			must(t, os.MkdirAll(filepath.Dir(path), 0o700))
			log, err := wal.Create(quietLogger, path, nil)
			must(t, err)
			var entries []*raftpb.Entry
			for i := range uint64(5) {
				entries = append(entries, &raftpb.Entry{Term: new(uint64(2)), Index: new(i + 1), Data: bytes.Repeat([]byte{'a' + byte(i)}, 2048)})
			}
			must(t, log.Save(&raftpb.HardState{Term: new(uint64(2)), Commit: new(uint64(2))}, entries[:4]))
			must(t, log.Save(&raftpb.HardState{}, entries[4:]))
			must(t, log.Close())
			want := uint64(5)
			if torn {
				want--
				segment := filepath.Join(path, "0000000000000000-0000000000000000.wal")
				data, err := os.ReadFile(segment)
				must(t, err)
				clear(data[bytes.Index(data, entries[4].Data)+100:])
				must(t, os.WriteFile(segment, data, 0o600))
			}

			if added, err := CommitAll(dir); added != want-2 || err != nil {
				t.Fatalf("%d entries were committed, want %d: %v", added, want-2, err)
			}
			if state, err := wal.Verify(quietLogger, path, &walpb.Snapshot{}); state.GetCommit() != want || err != nil {
				t.Fatalf("the log is committed up to %d, want %d: %v", state.GetCommit(), want, err)
			}
			if added, err := CommitAll(dir); added != 0 || err != nil {
				t.Fatalf("the second time, %d entries were committed: %v", added, err)
			}
		})
	}
}
