package probe

import (
	"context"
	"slices"
	"strings"
	"testing"

	"github.com/pawl/pawl/events"
	"github.com/pawl/pawl/events/desired"
	"github.com/pawl/pawl/services/internal/ssh"
	"github.com/pawl/pawl/services/internal/ssh/sshtest"
)

func TestNetworksAreThoseThatTheRuntimeWouldUse(t *testing.T) {
	for files, want := range map[string]string{
		"99-loopback.conf 05-old.json 10-calico.conflist.bak": "05-old.json 99-loopback.conf",
		"10-pawl-flannel.conflist 99-loopback.conf":           "",
		"10-flannel.conflist 10-pawl-flannel.conflist":        "10-flannel.conflist",
		"00-podman.conflist 87-podman-bridge.conflist":        "00-podman.conflist",
	} {
		in := &inspection{values: map[string][]string{"cni": strings.Fields(files)}}
		if got := strings.Join(in.networks(), " "); got != want {
			t.Errorf("%s: got %q, want %q", files, got, want)
		}
	}
}

func TestObstacles(t *testing.T) {
	const proxy = "obstacle stale-interface cni0\nobstacle stale-interface cni0\nsystemd-environment https_proxy=http://proxy.test\n"
	stale := events.Obstacle{Kind: events.StaleInterface, Name: "cni0"}
	proxied := events.Obstacle{Kind: events.SystemdProxy, Name: "192.0.2.1:6443"}
	for output, want := range map[string][]events.Obstacle{
		proxy: {stale, proxied},
		proxy + "trace /etc/kubernetes/pki/ca.crt\nobstacle stale-manifest /etc/kubernetes/manifests/kube-scheduler.yaml\n": {proxied},
		proxy + "systemd-environment NO_PROXY=$'*.test,192.0.2.0/24'\n":                                                     {stale},
	} {
		if got := inspected(t, output).obstacles(proxied.Name); !slices.Equal(got, want) {
			t.Errorf("%s\ngot %v, want %v", output, got, want)
		}
	}
}

func TestACrashIsQuotedWithoutSecrets(t *testing.T) {
	server := sshtest.Start(t, sshtest.Config{Handler: func(_ context.Context, r sshtest.Request) sshtest.Reply {
		if r.Vars["programs"] != "kubelet" {
			return sshtest.Reply{}
		}
		return sshtest.Reply{Stdout: "kubelet\trevert it\tinvalid argument \"s3cret\" for a flag: see https://ada:hunter2@example.com\n"}
	}})
	r := &round{pool: ssh.NewPool(ssh.Options{Home: t.TempDir()})}
	t.Cleanup(func() { r.pool.Close() })
	in, err := r.inspect(t.Context(), events.Target{Host: desired.Host{Address: server.Host, SSH: server.SSH()}})
	if err != nil {
		t.Fatal(err)
	}
	h := events.HostObserved{Traces: []string{kubeletConf}, Runtime: events.Check{OK: true}, Kubelet: events.Check{Saw: "connection refused"}}
	in.explainCrashes(t.Context(), &h)
	want := events.Check{Saw: `the log says: invalid argument [redacted] for a flag: see https:[redacted]example.com (connection refused)`, Fix: "revert it"}
	if h.Kubelet != want {
		t.Errorf("got %+v, want %+v", h.Kubelet, want)
	}
}

func TestASurveyFindsThePortsInUseAndTheClock(t *testing.T) {
	var sys events.System
	err := inspected(t, "time 1000\nport 22\nport 6443\nport 6443\n").survey(t.Context(), "", &sys)
	if err != nil || !slices.Equal(sys.Ports, []int{6443}) || sys.ClockOffset >= 0 {
		t.Errorf("got %+v, and %v", sys, err)
	}
}
