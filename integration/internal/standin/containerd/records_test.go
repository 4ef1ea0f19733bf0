package containerd

import (
	"testing"

	"golang.org/x/sync/errgroup"
)

// What a reader sees in the middle of a save is what a runtime that is stopped there leaves.
func TestRecordsLoadAtAnyMomentOfASave(t *testing.T) {
	folder, etcd := records(t.TempDir()), &pod{ID: "a", Name: "etcd", PID: 7}
	if err := folder.save(etcd); err != nil {
		t.Fatal(err)
	}
	var saves errgroup.Group
	for range 200 {
		saves.Go(func() error { return folder.save(etcd) })
		if pods, err := folder.load(); err != nil || len(pods) != 1 || pods["a"].PID != etcd.PID {
			t.Errorf("loaded %v, %v", pods, err)
			break
		}
	}
	if err := saves.Wait(); err != nil {
		t.Fatal(err)
	}
}
