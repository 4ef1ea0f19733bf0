package desired

import (
	"cmp"
	"net/netip"
	"net/url"
	"strings"
	"time"
)

const (
	apiVersion    = "pawl/v1"
	kind          = "Cluster"
	apiServerPort = 6443
)

func (c *Cluster) setDefaults() {
	orDefault(&c.APIVersion, apiVersion)
	orDefault(&c.Kind, kind)
	if len(c.ControlPlane) > 0 && !c.Cloud.HasBalancer() {
		orDefault(&c.Endpoint.Host, c.firstAddress())
	}
	orDefault(&c.Endpoint.Port, apiServerPort)
	orDefault(&c.Network.Pods, defaultPods)
	orDefault(&c.Network.Services, defaultServices)
	orDefault(&c.Network.CNI, Flannel)
	orDefault(&c.Mirrors.Binaries, defaultBinaries)
	orDefault(&c.Rollout.MaxUnavailable, Budget{n: 1})
	orDefault(&c.Rollout.DrainTimeout, Duration(10*time.Minute))
	c.Rollout.BeforeDrain.setDefaults()
	c.Rollout.AfterDrain.setDefaults()
	c.Rollout.AfterHealthy.setDefaults()
	c.Remediation.setDefaults()
	c.setCreateDefaults()
	c.Audit.setDefaults()
	for _, volumes := range [][]Volume{c.APIServer.ExtraVolumes, c.ControllerManager.ExtraVolumes, c.Scheduler.ExtraVolumes} {
		for i := range volumes {
			volumes[i].setDefaults()
		}
	}
	for i := range c.Kubeadm.Patches {
		orDefault(&c.Kubeadm.Patches[i].Type, StrategicPatch)
	}
	for i := range c.ControlPlane {
		if h := &c.ControlPlane[i]; c.Grouped(*h).Taints == nil {
			h.Taints = []Taint{ControlPlaneTaint()}
		}
	}
	for i := range c.Pools {
		if p := &c.Pools[i]; p.ControlPlane && p.Taints == nil && c.Group(p.Group).Taints == nil {
			p.Taints = []Taint{ControlPlaneTaint()}
		}
	}
}

func orDefault[T comparable](field *T, value T) { *field = cmp.Or(*field, value) }

// normalise gives each value one spelling, so that equal things compare equal.
// What it cannot make sense of, it leaves for validation.
func (c *Cluster) normalise() {
	c.APIVersion = oneOf(c.APIVersion, apiVersion)
	c.Kind = oneOf(c.Kind, kind)
	c.Name = strings.ToLower(c.Name)
	c.Endpoint.Host = normalAddress(c.Endpoint.Host)
	for i, name := range c.Endpoint.AlternativeNames {
		c.Endpoint.AlternativeNames[i] = normalAddress(name)
	}
	c.SSH.normalise()
	for _, h := range c.eachHost {
		h.Address = normalAddress(h.Address)
		h.PrivateAddress = normalAddress(h.PrivateAddress)
		h.SecondAddress = normalAddress(h.SecondAddress)
		h.Name, h.Group = strings.ToLower(h.Name), strings.ToLower(h.Group)
		normaliseTaints(h.Taints)
		h.SSH.normalise()
	}
	c.Cloud.normalise()
	for i, p := range c.Pools {
		c.Pools[i].Name, c.Pools[i].Group = strings.ToLower(p.Name), strings.ToLower(p.Group)
		normaliseTaints(p.Taints)
	}
	c.Setup.normalise()
	for i, g := range c.Groups {
		c.Groups[i].Name = strings.ToLower(g.Name)
		normaliseTaints(g.Taints)
		g.normalise()
	}
	for i, p := range c.Kubeadm.Patches {
		c.Kubeadm.Patches[i] = Patch{oneOf(p.Target, kubeadmPods...), oneOf(p.Type, StrategicPatch, MergePatch, JSONPatch), p.Patch}
	}
	c.Network.Pods = normalRanges(c.Network.Pods)
	c.Network.Services = normalRanges(c.Network.Services)
	c.Network.Domain = normalAddress(c.Network.Domain)
	c.Network.CNI = oneOf(c.Network.CNI, Flannel, External, Auto)
	c.Network.Backend = oneOf(c.Network.Backend, VXLAN, WireGuard)
	c.Mirrors.Binaries = normalURL(c.Mirrors.Binaries)
	c.Mirrors.Runtime = normalURL(c.Mirrors.Runtime)
	c.Mirrors.Images = normalURL(c.Mirrors.Images)
	c.Proxy.normalise()
	c.Kubeadm.ImageRepository = strings.TrimRight(strings.ToLower(c.Kubeadm.ImageRepository), "/")
	for i := range c.Containerd.Registries {
		c.Containerd.Registries[i].normalise()
	}
	for i := range c.Rollout.Checks {
		c.Rollout.Checks[i].normalise()
	}
	for i := range c.Rollout.Windows {
		c.Rollout.Windows[i].normalise()
	}
	c.Rollout.TimeZone = oneOf(c.Rollout.TimeZone, "UTC")
	c.Rollout.BeforeDrain.normalise()
	c.Rollout.AfterDrain.normalise()
	c.Rollout.AfterHealthy.normalise()
}

func normaliseTaints(taints []Taint) {
	for i, t := range taints {
		taints[i].Effect = oneOf(t.Effect, effects...)
	}
}

func (s *SSH) normalise() {
	if s.Bastion != nil {
		s.Bastion.Address = normalAddress(s.Bastion.Address)
	}
}

// oneOf returns the choice that differs from s only in case, or else s.
func oneOf[S ~string](s S, choices ...S) S {
	for _, choice := range choices {
		if strings.EqualFold(string(s), string(choice)) {
			return choice
		}
	}
	return s
}

func normalAddress(s string) string {
	name := strings.ToLower(s)
	if len(name) > 1 {
		name = strings.TrimSuffix(name, ".")
	}
	if ip, ok := parseIP(strings.Trim(name, "[]")); ok {
		return ip.Unmap().String()
	}
	return name
}

func normalRange(s string) string {
	if prefix, err := netip.ParsePrefix(s); err == nil {
		return prefix.String()
	}
	return s
}

func normalRanges(s string) string {
	ranges := strings.Split(s, ",")
	for i, text := range ranges {
		ranges[i] = normalRange(strings.TrimSpace(text))
	}
	return strings.Join(ranges, ",")
}

func normalURL(s string) string {
	u, err := url.Parse(s)
	if err != nil || u.Host == "" {
		return s
	}
	u.Host = strings.ToLower(u.Host)
	return strings.TrimRight(u.String(), "/")
}
