package desired

import "testing"

func TestTheTableOfReleasesHoldsTogether(t *testing.T) {
	for _, r := range releases {
		if got := r.Version.Release().Version; got != r.Version {
			t.Errorf("%s finds the row of %s, so a minor version is missing", r.Version, got)
		}
		if needed := r.NeedsContainerd(containerdVersion); needed != containerdVersion {
			t.Errorf("%s needs containerd %s, and pawl installs %s", r.Version, needed, containerdVersion)
		}
		if r.Etcd.Minor > releases[0].Etcd.Minor && (r.EtcdFrom.Minor != r.Etcd.Minor-1 || r.etcdVia.Minor != r.EtcdFrom.Minor || r.etcdVia.Compare(r.EtcdFrom) < 0) {
			t.Errorf("%s moves etcd to %s, from %s by way of %s", r.Version, r.Etcd, r.EtcdFrom, r.etcdVia)
		}
	}
}

func TestNeedsContainerd(t *testing.T) {
	for _, tt := range []struct {
		minor       int
		has, needed Version
	}{
		{34, Version{1, 6, 20}, Version{1, 6, 39}},
		{34, Version{1, 6, 40}, Version{1, 6, 40}},
		{34, Version{1, 7, 24}, Version{1, 7, 28}},
		{35, Version{1, 6, 40}, Version{1, 7, 28}},
		{35, Version{2, 0, 9}, Version{2, 1, 5}},
		{35, Version{2, 4, 0}, Version{2, 4, 0}},
		{40, Version{2, 2, 9}, Version{2, 3, 0}},
	} {
		if got := (Version{1, tt.minor, 0}).Release().NeedsContainerd(tt.has); got != tt.needed {
			t.Errorf("1.%d with containerd %s needs %s, want %s", tt.minor, tt.has, got, tt.needed)
		}
	}
}

func TestAChangeLastsFromItsRelease(t *testing.T) {
	for minor, want := range map[int]bool{34: false, 35: true, 40: true} {
		if got := (Version{1, minor, 0}).Has(NoCgroupV1); got != want {
			t.Errorf("1.%d refuses cgroup v1: %v, want %v", minor, got, want)
		}
	}
}
