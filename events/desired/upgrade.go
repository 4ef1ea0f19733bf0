package desired

import "slices"

// Upgrade chooses the patch releases that an upgrade passes through.
type Upgrade struct {
	// Via has a release of Kubernetes for any minor version on the way. By default each is the one that pawl was tested with.
	Via []Version `json:"via,omitempty"`
	// EtcdVia has a release of etcd for any minor version whose members may be too old for the next.
	EtcdVia []Version `json:"etcdVia,omitempty"`
}

// Through returns the release of a minor version of Kubernetes to pass through. It is zero if none is known.
func (u Upgrade) Through(minor int) Version {
	return firstOf(minor, append(slices.Clip(u.Via), Version{1, minor, 0}.Release().Version))
}

// EtcdBefore returns the release to which an etcd goes first if it is too old for a release of Kubernetes.
func (u Upgrade) EtcdBefore(kubernetes Version) Version {
	via := kubernetes.Release().etcdVia
	return firstOf(via.Minor, append(slices.Clip(u.EtcdVia), via))
}

func firstOf(minor int, versions []Version) Version {
	if i := slices.IndexFunc(versions, func(v Version) bool { return v.Minor == minor }); i >= 0 {
		return versions[i]
	}
	return Version{}
}

func (u Upgrade) validate(r *report) {
	for i, v := range u.Via {
		switch path, oldest := index("upgrade.via", i), oldestRelease().Version; {
		case v.Major != oldest.Major || v.Minor < oldest.Minor:
			r.add(path, "must be a release of Kubernetes 1.%d or a later 1.x; etcd's go in upgrade.etcdVia", oldest.Minor)
		case !firstOf(v.Minor, u.Via[:i]).IsZero():
			r.add(path, "is a second release of 1.%d, and an upgrade passes through one", v.Minor)
		}
	}
	for i, v := range u.EtcdVia {
		next := slices.IndexFunc(releases, func(r KubernetesRelease) bool { return r.EtcdFrom.Major == v.Major && r.EtcdFrom.Minor == v.Minor })
		switch path := index("upgrade.etcdVia", i); {
		case next < 0 || v.IsZero():
			r.add(path, "must be a release of etcd that an upgrade may pass through, such as %s", NewestRelease().etcdVia)
		case v.Compare(releases[next].EtcdFrom) < 0:
			r.add(path, "%s is too old for etcd 3.%d, which needs %s or later", v, v.Minor+1, releases[next].EtcdFrom)
		case !firstOf(v.Minor, u.EtcdVia[:i]).IsZero():
			r.add(path, "is a second release of 3.%d, and an upgrade passes through one", v.Minor)
		}
	}
}
