package probe

import (
	"context"
	"crypto/ed25519"
	"crypto/rand"
	"crypto/x509"
	"crypto/x509/pkix"
	"encoding/pem"
	"fmt"
	"reflect"
	"testing"
	"time"

	"github.com/pawl/pawl/events"
	"github.com/pawl/pawl/events/desired"
	"github.com/pawl/pawl/services/internal/kube"
	"github.com/pawl/pawl/services/internal/ssh"
	"github.com/pawl/pawl/services/internal/ssh/sshtest"
)

// inspected returns the inspection of a host on which inspect.sh prints output.
func inspected(t *testing.T, output string) *inspection {
	t.Helper()
	server := sshtest.Start(t, sshtest.Config{Handler: func(context.Context, sshtest.Request) sshtest.Reply {
		return sshtest.Reply{Stdout: output}
	}})
	p := &round{pool: ssh.NewPool(ssh.Options{Home: t.TempDir()})}
	t.Cleanup(func() { p.pool.Close() })
	in, err := p.inspect(t.Context(), events.Target{Host: desired.Host{Address: server.Host, SSH: server.SSH()}})
	if err != nil {
		t.Fatal(err)
	}
	return in
}

func TestSystem(t *testing.T) {
	in := inspected(t, `os Rocky Linux 9.5 (Blue Onyx)
os-like rocky rhel centos fedora
machine-id 0a1b
arch aarch64
cpus 0,4-4
memory MemTotal:        2097152 kB
free 3145728
cgroup v1
systemd yes
address 10.0.0.11 eth0
address 10.96.0.1 kube-ipvs0
reach 10.0.0.0/16 via 10.0.0.1 dev eth0
reach 10.0.0.0/8 dev wg0
cni 10-calico.conflist
cni 10-pawl-flannel.conflist
cni 87-podman.conflist
firewall firewalld
a-later-key with a value
`)
	want := events.System{
		MachineID: "0a1b", OS: "Rocky Linux 9.5 (Blue Onyx)", Family: "rhel", Arch: "arm64", Systemd: true, CgroupV1: true,
		Firewall: "firewalld", CPUs: 2, MemoryMiB: 2048, FreeMiB: 3072, Addresses: []string{"10.0.0.11"},
		Private: []string{"10.0.0.11/16"}, Networks: []string{"10-calico.conflist"},
	}
	if got := in.system(); !reflect.DeepEqual(got, want) {
		t.Errorf("got  %+v\nwant %+v", got, want)
	}
}

func TestASlowLinkIsNotAWrongClock(t *testing.T) {
	for host, want := range map[int64]int{0: 0, 990: -10, 1000: 0, 1050: 0, 1100: 0, 1110: 10} {
		if got := clockOffset(host, time.Unix(1000, 0), time.Unix(1100, 0)); got != want {
			t.Errorf("a clock at %d is off by %d, want %d", host, got, want)
		}
	}
}

func kubeletCertLine(t *testing.T, node string) string {
	t.Helper()
	key := ed25519.NewKeyFromSeed(make([]byte, ed25519.SeedSize))
	template := &x509.Certificate{Subject: pkix.Name{CommonName: "system:node:" + node}}
	der, err := x509.CreateCertificate(rand.Reader, template, template, key.Public(), key)
	if err != nil {
		t.Fatal(err)
	}
	text := pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: der})
	return fmt.Sprintf("file %d %s\n%s\n", len(text), kubeletCert, text)
}

func TestNameAndAddress(t *testing.T) {
	const (
		twoCards = "hostname Box\naddress 2001:db8::1 eth0\naddress 203.0.113.1 eth0\naddress 10.0.0.1 eth1\n"
		routed   = twoCards + "route default via 203.0.113.254 dev eth0 proto dhcp\n"
		flags    = routed + "kubelet.hostname-override old\nkubelet.node-ip 10.0.0.9,2001:db8::9\n"
		joined   = flags + "trace " + kubeletConf + "\n"
	)
	named := desired.Host{Name: "w1", PrivateAddress: "10.0.0.1"}
	for name, tt := range map[string]struct {
		output   string
		host     desired.Host
		name, ip string
	}{
		"the manifest's":              {routed, named, "w1", "10.0.0.1"},
		"the address that SSH uses":   {routed, desired.Host{Address: "10.0.0.1"}, "box", "10.0.0.1"},
		"the default route's":         {routed, desired.Host{Address: "box.test"}, "box", "203.0.113.1"},
		"the only one":                {"hostname box\naddress 10.0.0.1 eth1\n", desired.Host{}, "box", "10.0.0.1"},
		"no guess between two":        {twoCards + "route default dev\n", desired.Host{}, "box", ""},
		"a running kubelet's":         {joined, named, "old", "10.0.0.9"},
		"its certificate's name":      {joined + kubeletCertLine(t, "box.test"), named, "box.test", "10.0.0.9"},
		"a name spelt like a token":   {joined + kubeletCertLine(t, "worker.examplecorpcloud.com"), named, "worker.examplecorpcloud.com", "10.0.0.9"},
		"an API server's address":     {joined + "api.advertise-address 10.0.0.8\n", named, "old", "10.0.0.8"},
		"not those of an unused init": {joined + "unfinished init-waiting 0a1b\n", named, "w1", "10.0.0.1"},
		"not those left by a reset":   {flags, named, "w1", "10.0.0.1"},
	} {
		t.Run(name, func(t *testing.T) {
			if got := inspected(t, tt.output).facts(events.Target{Host: tt.host}); got.Name != tt.name || got.IP != tt.ip {
				t.Errorf("got %q at %q, want %q at %q", got.Name, got.IP, tt.name, tt.ip)
			}
		})
	}
}

func TestAKubeletThatIsBootstrappingIsNotEnrolled(t *testing.T) {
	const conf, bootstrap = "trace " + kubeletConf + "\n", "trace " + bootstrapConf + "\n"
	for output, want := range map[string]bool{
		bootstrap:        false,
		bootstrap + conf: false,
		conf:             true,
		bootstrap + conf + kubeletCertLine(t, "w1"): true,
	} {
		if got := inspected(t, output).facts(events.Target{}).Enrolled; got != want {
			t.Errorf("enrolled is %v, want %v, with:\n%s", got, want, output)
		}
	}
}

func TestTheKubeletsLastCloudFlagsWin(t *testing.T) {
	const external = "kubelet.cloud-provider external\nkubelet.provider-id hcloud://1\n"
	for output, want := range map[string]events.KubeletCloud{
		"":       {},
		external: {External: true, ProviderID: "hcloud://1"},
		external + "kubelet.cloud-provider \nkubelet.provider-id pawl://w1\n": {ProviderID: "pawl://w1"},
	} {
		if got := inspected(t, output).facts(events.Target{}).KubeletCloud; got != want {
			t.Errorf("got %+v, want %+v, with:\n%s", got, want, output)
		}
	}
}

func TestVersion(t *testing.T) {
	release := desired.Version{Major: 1, Minor: 34, Patch: 3}
	for text, want := range map[string]desired.Version{"v1.34.3": release, "v1.34.3+k3s1": release, "v1.34.3-rc.1": release, "": {}, "latest": {}} {
		if got := kube.ParseVersion(text); got != want {
			t.Errorf("kube.ParseVersion(%q) = %v, want %v", text, got, want)
		}
	}
}
