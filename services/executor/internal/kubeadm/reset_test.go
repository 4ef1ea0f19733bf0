package kubeadm

import (
	"slices"
	"testing"

	"github.com/pawl/pawl/services/internal/kube"
)

func TestSensitiveFilesAreTheHostsOwn(t *testing.T) {
	volumes := []kube.Volume{{HostPath: "/srv/audit", MountPath: "/log"}, {HostPath: "/etc/kubernetes/keys", MountPath: "/keys"}}
	for _, c := range []struct{ flags, want []string }{
		{[]string{"--audit-log-path=/log/api.log", "--encryption-provider-config=/keys/config.yaml"},
			[]string{"log /srv/audit/api.log", "keys /etc/kubernetes/keys/config.yaml"}},
		{[]string{"--audit-log-path=-"}, nil},
		{[]string{"--audit-log-path=/var/log/audit/audit.log"}, nil}, // in the container, and not auditd's
	} {
		got := sensitiveFiles(kube.Program{Args: kube.ParseArgs(c.flags), Volumes: volumes})
		if !slices.Equal(got, c.want) {
			t.Errorf("%q: got %q, want %q", c.flags, got, c.want)
		}
	}
}
