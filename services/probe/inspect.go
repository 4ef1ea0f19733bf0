package probe

import (
	"cmp"
	"context"
	_ "embed"
	"net/netip"
	"slices"
	"strconv"
	"strings"
	"time"

	"k8s.io/client-go/util/cert"

	"github.com/pawl/pawl/events"
	"github.com/pawl/pawl/services/internal/etcd"
	"github.com/pawl/pawl/services/internal/kernel"
	"github.com/pawl/pawl/services/internal/kube"
	"github.com/pawl/pawl/services/internal/pki"
	"github.com/pawl/pawl/services/internal/remote"
	"github.com/pawl/pawl/services/internal/ssh"
)

//go:embed inspect.sh
var inspectScript string

const (
	inspectTimeout = time.Minute
	// maxListed caps each list that a host can make as long as it likes.
	maxListed = 64

	kubeletConf   = "/etc/kubernetes/kubelet.conf"
	bootstrapConf = "/etc/kubernetes/bootstrap-kubelet.conf"
	apiManifest   = "/etc/kubernetes/manifests/kube-apiserver.yaml"
	etcdManifest  = etcd.Manifest
	kubeletCert   = pki.KubeletClient
)

// An inspection is what one run of inspect.sh showed.
type inspection struct {
	host *ssh.Host
	// peer is the request's Peer.
	peer   string
	values map[string][]string
	// files are by path, but for the static pods that pawl has placed, which are by name.
	files remote.Files
	// certificates are as their files have them.
	certificates []pki.Certificate
	held         pki.Held
	received     time.Time
}

func (r *round) inspect(ctx context.Context, t events.Target) (*inspection, error) {
	ctx, cancel := context.WithTimeout(ctx, inspectTimeout)
	defer cancel()
	h, err := remote.Connect(ctx, r.pool, t)
	if err != nil {
		return nil, err
	}
	paths := append([]string{kube.CACert, kube.MaintenanceFile}, kube.RegistrationFiles...)
	if t.Role == events.ControlPlane {
		paths = append(paths, remote.PauseFile, remote.RunMarkFile, pki.ServiceAccountKeys)
		paths = append(append(paths, kube.AdminConf, apiManifest, etcdManifest), etcd.Credentials()...)
	}
	in := &inspection{host: h, peer: r.ask.Peer, values: map[string][]string{}}
	vars := map[string]string{"paths": strings.Join(paths, "\n"), "certificates": pki.Files(t.Role)}
	vars["runtime_settings"] = strconv.FormatBool(len(r.wantedParts([]events.Part{events.PartRuntime})) > 0)
	out, err := h.Run(ctx, ssh.Script{Name: "inspect", Body: remote.Emit + pki.Script + kernel.Library + inspectScript, Vars: vars})
	if err != nil {
		return nil, err
	}
	var lines []string
	in.files, lines, err = remote.SplitFiles(string(out))
	in.received, in.held = time.Now(), pki.Parse(strings.Join(lines, "\n"))
	in.certificates = in.held.Certificates()
	in.add(lines)
	return in, err
}

// add takes lines of "KEY VALUE".
func (in *inspection) add(lines []string) {
	for _, line := range lines {
		key, value, _ := strings.Cut(line, " ")
		in.values[key] = append(in.values[key], value)
	}
}

func (in *inspection) get(key string) string {
	if values := in.values[key]; len(values) > 0 {
		return remote.Value(strings.TrimSpace(values[0]))
	}
	return ""
}

// last returns the last value of a key. It is for flags, where a later one overrides an earlier.
func (in *inspection) last(key string) string {
	if values := in.values[key]; len(values) > 0 {
		return remote.Value(strings.TrimSpace(values[len(values)-1]))
	}
	return ""
}

// number returns the first number in a value, or zero.
func (in *inspection) number(key string) int {
	for word := range strings.FieldsSeq(in.get(key)) {
		if n, err := strconv.Atoi(word); err == nil {
			return n
		}
	}
	return 0
}

func (in *inspection) has(trace string) bool { return slices.Contains(in.values["trace"], trace) }

func (in *inspection) ca() string { return kube.CAHash(in.files[kube.CACert]) }

// facts is all that the host's files and settings show, without a connection to anything.
func (in *inspection) facts(t events.Target) events.HostObserved {
	h := events.HostObserved{
		Keys:       in.host.Keys(),
		System:     in.system(),
		Unwritable: in.get("unwritable"),
		Pause:      remote.DecodePause(string(in.files[remote.PauseFile])),
		LastRun:    remote.DecodeRunMark(string(in.files[remote.RunMarkFile])),
		Running:    events.Step(in.get("running")),
		Unfinished: in.mark(),
		Prepared:   in.get("prepared"),
		Settings:   in.settings(),
		Fetched:    kube.ParseVersion(in.get("fetched")),
		Operation:  in.operation(),
		Traces:     in.values["trace"],
		CA:         in.ca(),
		Enrolled:   in.has(kubeletConf) && (!in.has(bootstrapConf) || len(in.files[kubeletCert]) > 0),
		Runtime:    events.Check{OK: true},

		Maintenance:    kube.DecodeMaintenance(in.files[kube.MaintenanceFile]),
		Updates:        in.get("updates"),
		RebootRequired: in.get("reboot-required") != "",
		Uncertified:    in.asksForCertificate() && in.get("serving-certificate") == "",
		KubeletCloud:   events.KubeletCloud{External: in.last("kubelet.cloud-provider") == "external", ProviderID: in.last("kubelet.provider-id")},
	}
	if state := in.get("runtime"); state != "active" {
		h.Runtime = events.Check{Saw: "containerd is " + state}
	}
	name, ip := in.registered()
	h.Name = cmp.Or(name, t.Host.Name, strings.ToLower(in.get("hostname")))
	h.IP = cmp.Or(ip, t.Host.PrivateAddress)
	if h.IP == "" {
		h.IP = in.guessIP(t.Host.Address)
		// A kubelet that was given no address has taken the default route's.
		h.FollowsPeer = events.IsPublic(h.IP) && (!h.Enrolled || h.Unfinished.Stage != "")
		if h.FollowsPeer {
			h.IP = cmp.Or(h.System.AddressToward(in.peer), h.IP)
		}
	}
	return h
}

// asksForCertificate reports whether the kubelet gets its serving certificate from the API.
func (in *inspection) asksForCertificate() bool {
	return cmp.Or(in.last("kubelet.rotate-server-certificates"), in.get("kubelet.serverTLSBootstrap")) == "true"
}

// registered returns the name and address that the host's kubelet has taken. It ignores those
// of an init that nobody has used, since that can be redone.
func (in *inspection) registered() (name, ip string) {
	if stage := in.mark().Stage; len(in.values["trace"]) == 0 || stage == events.InitBegun || stage == events.InitWaiting {
		return "", ""
	}
	name = in.get("kubelet.hostname-override")
	if certs, err := cert.ParseCertsPEM(in.files[kubeletCert]); err == nil {
		name = remote.Value(strings.TrimPrefix(certs[0].Subject.CommonName, "system:node:"))
	}
	ip, _, _ = strings.Cut(cmp.Or(in.get("api.advertise-address"), in.get("kubelet.node-ip")), ",")
	return name, ip
}

// guessIP picks the node's address where the manifest gives none: the one that
// SSH uses, or that of the default route, or the only one.
func (in *inspection) guessIP(sshAddress string) string {
	route := strings.Fields(in.get("route"))
	var all, routed []string
	for _, line := range in.values["address"] {
		ip, device, _ := strings.Cut(line, " ")
		if ip == sshAddress {
			return ip
		}
		if addr, err := netip.ParseAddr(ip); err == nil && addr.Is4() {
			all = append(all, ip)
			if i := slices.Index(route, "dev"); i >= 0 && i+1 < len(route) && route[i+1] == device {
				routed = append(routed, ip)
			}
		}
	}
	switch {
	case len(routed) > 0:
		return routed[0]
	case len(all) == 1:
		return all[0]
	}
	return ""
}

func (in *inspection) system() events.System {
	sys := events.System{
		MachineID: in.get("machine-id"),
		OS:        in.get("os"),
		Family:    family(strings.Fields(in.get("os-like"))),
		Arch:      goArch(in.get("arch")),
		Kernel:    in.get("kernel"),
		Systemd:   in.get("systemd") != "",
		CgroupV1:  in.get("cgroup") == "v1",
		Firewall:  in.get("firewall"),
		CPUs:      countCPUs(in.get("cpus")),
		MemoryMiB: in.number("memory") >> 10,
		FreeMiB:   in.number("free") >> 10,
		Networks:  in.networks(),
		Private:   in.privateNetworks(),
	}
	for _, line := range in.values["address"] {
		// kube-proxy in IPVS mode gives the host every Service's address.
		if ip, device, _ := strings.Cut(line, " "); device != "kube-ipvs0" && len(sys.Addresses) < maxListed {
			sys.Addresses = append(sys.Addresses, remote.Value(ip))
		}
	}
	return sys
}

// countCPUs reads the kernel's list, such as 0-3,8.
func countCPUs(list string) (count int) {
	for span := range strings.SplitSeq(list, ",") {
		from, to, _ := strings.Cut(span, "-")
		first, err := strconv.Atoi(from)
		if last, _ := strconv.Atoi(to); err == nil {
			count += max(last-first, 0) + 1
		}
	}
	return count
}

func family(like []string) string {
	switch {
	case slices.Contains(like, "debian"), slices.Contains(like, "ubuntu"):
		return "debian"
	case slices.Contains(like, "rhel"), slices.Contains(like, "centos"), slices.Contains(like, "ol"):
		return "rhel"
	}
	return ""
}

func goArch(machine string) string {
	switch machine {
	case "x86_64":
		return "amd64"
	case "aarch64":
		return "arm64"
	}
	return machine
}
