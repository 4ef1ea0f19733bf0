package desired

import (
	"encoding/json"
	"maps"
	"net/url"
	"slices"
	"strconv"
	"strings"
)

// This file refuses the flags and fields that would break what pawl, kubeadm or
// the kubelet's probes rely on. Each message gives the alternative.

// A flagRule says what is wrong with some values of one flag.
type flagRule struct {
	name    string
	breaks  func(value string) bool
	message string
}

const anonymousAlternative = "anonymous requests must reach /livez and /readyz, or the kubelet's probes restart the API server for ever: leave it out. " +
	"RBAC lets them read only health and the version. To allow health alone, name an AuthenticationConfiguration in authentication-config, as docs/manifest.md shows"

var (
	apiServerRules = []flagRule{
		{"anonymous-auth", isFalse, anonymousAlternative},
		{"authorization-mode", func(modes string) bool { return lacks(modes, "Node", "RBAC") && lacks(modes, "AlwaysAllow") },
			"must have both Node and RBAC, from which kubelets and kubeadm get their rights: add yours after them, as in Node,RBAC,Webhook"},
		{"client-ca-file", isEmpty, "kubelets and pawl log in with certificates: leave it out, or name a bundle that has the cluster's CA"},
		{"disable-admission-plugins", has("ServiceAccount"), "without ServiceAccount, kube-proxy, DNS and the network plugin get no token: " +
			"take it out, and set automountServiceAccountToken: false on the pods that need none"},
		{"enable-admission-plugins", has("AlwaysDeny"), "AlwaysDeny refuses kubeadm's own objects: take it out"},
		{"enable-bootstrap-token-auth", isFalse, "nodes join with a bootstrap token: leave it out, since pawl deletes each token after its one use"},
		{"runtime-config", disablesNeededAPI, "turns off an API that kubeadm or pawl needs (" + strings.Join(neededAPIs, ", ") + "): turn off only others, such as api/beta=false"},
		{"tls-cert-file", isNot("/etc/kubernetes/pki/apiserver.crt"), ownCertificate},
		{"tls-private-key-file", isNot("/etc/kubernetes/pki/apiserver.key"), ownCertificate},
	}
	// servingRules are for the controller manager and the scheduler.
	servingRules = []flagRule{
		{"authorization-always-allow-paths", func(paths string) bool { return lacks(paths, "/healthz", "/livez", "/readyz") && lacks(paths, "/*") },
			"must have /healthz, /livez and /readyz, which the kubelet and pawl ask with no credentials: add yours to them"},
		{"write-config-to", func(file string) bool { return file != "" }, exits},
	}
	programRules = []flagRule{{"help", isTrue, exits}, {"version", isTrue, exits}}
	etcdRules    = []flagRule{
		{"listen-metrics-urls", isNotPlainHTTP, "must start with an http:// URL, which the kubelet probes with no certificate: put http://127.0.0.1:2381 first"},
	}
)

const (
	exits          = "makes the program exit at once: leave it out"
	ownCertificate = "nodes and pawl trust only the certificate that kubeadm makes: add names to it with endpoint.alternativeNames, or serve another beside it with tls-sni-cert-key"
)

var neededAPIs = []string{
	"v1", "apps/v1", "authentication.k8s.io/v1", "authorization.k8s.io/v1", "batch/v1", "certificates.k8s.io/v1",
	"coordination.k8s.io/v1", "discovery.k8s.io/v1", "policy/v1", "rbac.authorization.k8s.io/v1", "scheduling.k8s.io/v1",
}

// neededControllers lists each needed controller by its old name and its present one.
var neededControllers = [][2]string{
	{"csrapproving", "certificatesigningrequest-approving-controller"},
	{"csrsigning", "certificatesigningrequest-signing-controller"},
	{"daemonset", "daemonset-controller"},
	{"deployment", "deployment-controller"},
	{"job", "job-controller"},
	{"replicaset", "replicaset-controller"},
	{"serviceaccount", "serviceaccount-controller"},
}

func (c *Cluster) checkReliance(r *report) {
	checkRules(r, "apiServer", c.APIServer.ExtraArgs, apiServerRules)
	checkRules(r, "controllerManager", c.ControllerManager.ExtraArgs, servingRules)
	checkRules(r, "scheduler", c.Scheduler.ExtraArgs, servingRules)
	checkRules(r, "etcd", c.Etcd.ExtraArgs, etcdRules)
	c.checkControllers(r)
	c.checkKubeletReliance(r)
}

func checkRules(r *report, section string, flags map[string]string, rules []flagRule) {
	for _, rule := range slices.Concat(rules, programRules) {
		if value, set := flags[rule.name]; set && rule.breaks(value) {
			r.add(section+".extraArgs."+rule.name, "%s", rule.message)
		}
	}
}

func (c *Cluster) checkControllers(r *report) {
	const section = "controllerManager.extraArgs"
	const ownRanges = "flannel%s needs a pod range on each Node: leave that on, or set network.cni to external"
	flags, flannel := c.ControllerManager.ExtraArgs, c.Network.CNI != External
	if flannel && isFalse(flags["allocate-node-cidrs"]) {
		r.add(section+".allocate-node-cidrs", ownRanges, r.ifDefault("network.cni"))
	}
	list, set := flags["controllers"]
	if !set {
		return
	}
	off := func(names [2]string) bool {
		disabled := !lacks(list, "-"+names[0]) || !lacks(list, "-"+names[1])
		leftOut := lacks(list, "*") && lacks(list, names[0]) && lacks(list, names[1])
		return disabled || leftOut
	}
	if i := slices.IndexFunc(neededControllers, off); i >= 0 {
		r.add(section+".controllers", "turns off %s, which joins and upgrades need: start with *, and turn off only others", neededControllers[i][1])
	} else if flannel && off([2]string{"nodeipam", "node-ipam-controller"}) {
		r.add(section+".controllers", ownRanges, r.ifDefault("network.cni"))
	}
}

func (c *Cluster) checkKubeletReliance(r *report) {
	const health = "kubeadm and pawl ask the kubelet's health at 127.0.0.1:10248, which no other host can reach: leave it out"
	rules := map[string]struct {
		allowed []string
		message string
	}{
		"clusterDomain":            {[]string{c.Network.DNSDomain()}, "DNS and the API's certificate would keep another: set network.domain instead"},
		"containerRuntimeEndpoint": {[]string{"unix:///run/containerd/containerd.sock", "unix:///var/run/containerd/containerd.sock"}, "pawl sets up containerd at its usual socket: leave it out, and add other runtimes in containerd.extraConfig"},
		"healthzBindAddress":       {[]string{"127.0.0.1", "0.0.0.0", "::"}, health},
		"healthzPort":              {[]string{"10248"}, health},
		"registerNode":             {[]string{"true"}, "kubeadm and pawl wait for the kubelet to register its Node: leave it out, and give the host taints to keep pods off"},
		"staticPodPath":            {[]string{"/etc/kubernetes/manifests"}, "kubeadm writes the control plane to /etc/kubernetes/manifests: leave it out, and list pods of your own in staticPods"},
	}
	for _, key := range slices.Sorted(maps.Keys(rules)) {
		raw, rule := c.Kubelet[key], rules[key]
		if raw != nil && string(raw) != "null" && !slices.Contains(rule.allowed, scalarText(raw)) {
			r.add(child("kubelet", key), "%s", rule.message)
		}
	}
}

// scalarText returns a value without its quotes, or the slash or dot that may end a path or a domain.
func scalarText(raw json.RawMessage) string {
	return strings.TrimRight(strings.Trim(string(raw), `"`), "/.")
}

// isFalse and isTrue accept every spelling that a Go program's flags accept.
func isFalse(value string) bool {
	b, err := strconv.ParseBool(value)
	return err == nil && !b
}

func isTrue(value string) bool { return !isFalse(value) }

func isEmpty(value string) bool { return value == "" }

func isNot(usual string) func(string) bool {
	return func(value string) bool { return value != usual }
}

func has(item string) func(string) bool {
	return func(list string) bool { return !lacks(list, item) }
}

// lacks reports whether some item is not in a list with commas.
func lacks(list string, items ...string) bool {
	listed := strings.Split(strings.ReplaceAll(list, " ", ""), ",")
	return slices.ContainsFunc(items, func(item string) bool { return !slices.Contains(listed, item) })
}

func isNotPlainHTTP(urls string) bool {
	first, _, _ := strings.Cut(urls, ",")
	u, err := url.Parse(first)
	return err != nil || u.Scheme != "http"
}

// disablesNeededAPI follows the API server, for which a version's own key beats api/ga, and that api/all.
func disablesNeededAPI(config string) bool {
	off := map[string]bool{}
	for entry := range strings.SplitSeq(strings.ReplaceAll(config, " ", ""), ",") {
		key, value, _ := strings.Cut(entry, "=")
		if key == "api/v1" || key == "/v1" {
			key = "v1"
		}
		off[key] = isFalse(value)
	}
	return slices.ContainsFunc(neededAPIs, func(api string) bool {
		for _, key := range []string{api, "api/ga", "api/all"} {
			if disabled, set := off[key]; set {
				return disabled
			}
		}
		return false
	})
}
