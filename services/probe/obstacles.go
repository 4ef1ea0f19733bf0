package probe

import (
	"cmp"
	"context"
	_ "embed"
	"net/url"
	"path"
	"slices"
	"strconv"
	"strings"
	"time"

	"golang.org/x/net/http/httpproxy"

	"github.com/pawl/pawl/events"
	"github.com/pawl/pawl/services/internal/containerd"
	"github.com/pawl/pawl/services/internal/remote"
	"github.com/pawl/pawl/services/internal/ssh"
)

//go:embed obstacles.sh
var obstaclesScript string

// kubernetesPorts are the ports that a control plane listens on.
var kubernetesPorts = []int{2379, 2380, 2381, 6443, 10248, 10249, 10250, 10256, 10257, 10259}

// needsSurvey reports whether preflight will read what [inspection.survey] finds: for a host that may
// yet be made a node, or before a run that may upgrade or replace one.
func (r *round) needsSurvey(in *inspection, h *events.HostObserved) bool {
	current := h.Node != nil && h.Node.Version == r.ask.Kubernetes && (h.Plane == nil || h.Plane.Oldest == r.ask.Kubernetes)
	return !in.has(kubeletConf) || !r.ask.UnderWay && !current
}

// survey adds to a host's facts what would break an install or an upgrade.
func (in *inspection) survey(ctx context.Context, endpoint string, sys *events.System) error {
	ctx, cancel := context.WithTimeout(ctx, inspectTimeout)
	defer cancel()
	sent := time.Now()
	out, err := in.host.Run(ctx, ssh.Script{Name: "obstacles", Body: containerd.Library + obstaclesScript})
	// The round's other goroutines may still be reading the inspection.
	found := &inspection{values: map[string][]string{"trace": in.values["trace"]}}
	found.add(strings.Split(string(out), "\n"))
	sys.Obstacles, sys.ClockOffset = found.obstacles(endpoint), clockOffset(int64(found.number("time")), sent, time.Now())
	for _, port := range kubernetesPorts {
		if slices.Contains(found.values["port"], strconv.Itoa(port)) {
			sys.Ports = append(sys.Ports, port)
		}
	}
	return err
}

// clockOffset returns how many seconds a host's clock is off, beyond what a slow connection could explain.
func clockOffset(host int64, sent, received time.Time) int {
	if host == 0 {
		return 0
	}
	return int(host - min(max(host, sent.Unix()), received.Unix()))
}

// leftovers are obstacles only on a host that holds no cluster. On any other host, such as one
// whose join stopped before the kubelet had its credentials, they belong to that cluster and
// are removed with it.
var leftovers = []events.ObstacleKind{events.StaleManifest, events.StaleCredential, events.StaleKubeletCert, events.StaleInterface, events.EtcdFolderEntry}

// obstacles lists what would break an install or an upgrade on the host.
func (in *inspection) obstacles(endpoint string) []events.Obstacle {
	var found []events.Obstacle
	counts := map[string]int{}
	for _, line := range in.values["obstacle"] {
		kind, name, _ := strings.Cut(line, " ")
		o := events.Obstacle{Kind: events.ObstacleKind(remote.Value(kind)), Name: remote.Value(name)}
		if slices.Contains(leftovers, o.Kind) && len(in.values["trace"]) > 0 {
			continue
		}
		// A folder with many files must not crowd out the other kinds.
		counts[kind]++
		if counts[kind] <= maxListed/4 && len(found) < maxListed && !slices.Contains(found, o) {
			found = append(found, o)
		}
	}
	if in.systemdProxies(endpoint) {
		found = append(found, events.Obstacle{Kind: events.SystemdProxy, Name: endpoint})
	}
	return found
}

// systemdProxies reports whether a Go program which systemd starts, such as the
// kubelet, would go to an address through a proxy.
func (in *inspection) systemdProxies(address string) bool {
	env := map[string]string{}
	for _, line := range in.values["systemd-environment"] {
		name, value, _ := strings.Cut(line, "=")
		// systemctl quotes a value as $'...' if a shell would need that.
		env[name] = strings.TrimSuffix(strings.TrimPrefix(value, "$'"), "'")
	}
	config := httpproxy.Config{HTTPSProxy: cmp.Or(env["HTTPS_PROXY"], env["https_proxy"]), NoProxy: cmp.Or(env["NO_PROXY"], env["no_proxy"])}
	proxy, _ := config.ProxyFunc()(&url.URL{Scheme: "https", Host: address}) // it fails only under CGI
	return proxy != nil && !strings.HasPrefix(address, ":")
}

// networks lists the CNI configuration files of other plugins, in the order in
// which the runtime tries them. Those that pawl's own file comes before do not
// count, nor does Podman's, which is on many hosts that never had a cluster.
func (in *inspection) networks() []string {
	var files []string
	for _, file := range slices.Sorted(slices.Values(in.values["cni"])) {
		switch {
		case file == events.FlannelConfig, len(files) == maxListed:
			return files
		case !slices.Contains([]string{".conf", ".conflist", ".json"}, path.Ext(file)):
		case file < events.FlannelConfig || !strings.Contains(file, "podman"):
			files = append(files, remote.Value(file))
		}
	}
	return files
}
