package guard

import (
	"fmt"
	"slices"

	"github.com/pawl/pawl/events"
	"github.com/pawl/pawl/events/desired"
	"github.com/pawl/pawl/machines/internal/facts"
)

// skew: no program gets ahead of one that must understand it. The API moves by one minor
// version at most, once etcd can follow, kubelets come after it, and Secrets are encrypted once every API server has the key.
func skew(c claim) facts.Blockers {
	switch {
	case c.leadsTo(events.InstallsAPI):
		oldest, _, missing := c.OldestKubelet()
		return append(missing, facts.Each(c.Voters(), func(h facts.Host) facts.Blockers {
			running, missing := h.APIVersion()
			if h == c.Node && !c.Managed && facts.Older(c.Version, running) {
				return h.Block(facts.Conflict, "kubernetes", "it runs %s, which is newer than %s", running, c.Version).Fix("put %s back", running)
			}
			// Once its own etcd may have moved, the only way is on.
			unready := h.EtcdTooOld(c.Version).If(!c.Managed && contentsOf(c.Node).Operation.Unchanged())
			return slices.Concat(missing, UpgradePath(running, c.Version, oldest), ProviderSkew(running, c.Version, oldest, c.MaxSkew()), unready)
		})...)
	case c.does(events.InstallsEtcd):
		running, missing := c.Node.EtcdVersion()
		return append(missing, c.Node.Block(facts.Temporary, "skew", "it runs etcd %s, and %s is of another minor version", running, c.EtcdVersion).
			Fix("upgrade Kubernetes, which brings etcd with it").If(missing == nil && running.Minor != c.EtcdVersion.Minor)...)
	case c.leadsTo(events.InstallsKubelet), c.does(facts.MachineEffects...):
		return facts.Each(c.Voters(), func(h facts.Host) facts.Blockers { return apiAtLeast(h, c.Version, true) })
	case c.does(events.Joins) && !c.Node.IsPlane: // kubeadm joins a control plane at the stored version, or not at all
		unprepared := c.Node.Block(facts.Unseen, "probe", "it is not shown to be prepared for %s", c.Version).Fix("let a run prepare it")
		_, least, missing := c.OldestKubelet() // no API server is older than its own kubelet, so a silent one holds up a join only in mid-upgrade
		return slices.Concat(missing, unprepared.If(contentsOf(c.Node).Prepared != c.Prepared), facts.Each(c.Voters(), func(h facts.Host) facts.Blockers {
			return apiAtLeast(h, c.Version, h.Silent() && !least.IsZero() && least.Minor < c.Version.Minor)
		}))
	case c.does(events.Encrypts):
		return facts.Each(c.others(c.Voters()), func(h facts.Host) facts.Blockers {
			contents, missing := h.Contents()
			return append(missing, h.Block(facts.Temporary, "skew", "it has no key to Secrets yet").Fix("let a run configure it").If(missing == nil && !contents.HasKey)...)
		})
	}
	return nil
}

// apiAtLeast passes an API server whose version is unknown unless certain is set.
func apiAtLeast(h facts.Host, version desired.Version, certain bool) facts.Blockers {
	switch running, missing := h.APIVersion(); {
	case missing != nil:
		return missing
	case running.IsZero() && certain:
		return h.Block(facts.Unhealthy, "skew", "the version of its API server is unknown").Fix("bring it back, or replace it")
	case facts.Older(running, version):
		return h.Block(facts.Temporary, "skew", "its API server is still %s", running).Fix("upgrade the control planes first: --only control-plane")
	}
	return nil
}

// UpgradePath refuses a version that an API server cannot reach in one hop. Preflight asks it too.
func UpgradePath(running, target desired.Version, oldest events.Sighting) facts.Blockers {
	switch {
	case running.IsZero():
	case target.Minor < running.Minor:
		return facts.Block(facts.Conflict, nil, "kubernetes", "the cluster runs %s, and the manifest asks for the older %s", running, target).Fix("put %s back", running)
	case target.Minor > running.Minor+1:
		path := running.String()
		for minor := running.Minor + 1; minor < target.Minor; minor++ {
			path += fmt.Sprintf(" -> 1.%d.x", minor)
		}
		return facts.Block(facts.Conflict, nil, "kubernetes", "the cluster runs %s, and %s skips a minor version", running, target).
			Fix("upgrade one minor version at a time: %s -> %s", path, target)
	case facts.Older(running, target) && facts.LagsTooFar(oldest.Version, target.Minor):
		return facts.Block(facts.Conflict, nil, "skew", "the kubelet of %s is %s, more than %d minor versions behind %s", oldest.Name, oldest.Version, facts.MaxKubeletLag, target).
			Fix("first bring that node to 1.%d or later, or remove it", target.Minor-facts.MaxKubeletLag)
	}
	return nil
}

// ProviderSkew refuses a master's update that would leave a worker further behind than its provider allows.
// A limit of zero means that the provider has none. Preflight asks it too.
func ProviderSkew(running, target desired.Version, oldest events.Sighting, limit int) facts.Blockers {
	if limit == 0 || !facts.Older(running, target) || running.Minor == target.Minor || oldest.Version.IsZero() || target.Minor-oldest.Version.Minor <= limit {
		return nil
	}
	return facts.Block(facts.Conflict, nil, "skew", "worker %s runs %s, more than %d minor versions behind %s, which the provider does not allow", oldest.Name, oldest.Version, limit, target).
		Fix("update the workers first, by an apply with kubernetes: %s", running)
}
