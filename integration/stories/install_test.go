//go:build lab

package stories

import (
	"testing"

	"github.com/pawl/pawl/events"
	"github.com/pawl/pawl/integration/internal/lab"
)

func TestInstall(t *testing.T) {
	s := begin(t, lab.Options{Planes: 3, Workers: 2})
	s.manifest(s.Hosts()...)
	s.edit("name: w1}", "name: w1, labels: {node-role.kubernetes.io/db: '', disk: ssd}, taints: ['slow=yes:PreferNoSchedule']}")
	s.add("kubelet: {maxPods: 77}")

	s.says(s.pawl(5, "plan --check"), `cp1 +init`, `w1 +label`)
	s.sh("test ! -e .pawl")
	s.on("cp1", "test ! -e /var/lib/pawl")

	s.says(s.pawl(0, "apply -y"), `healthy; etcd has 3 voters`, `Log head: [0-9a-f]{64}`)
	s.healthy(s.Hosts()...)
	s.equal("the kubeconfig's mode", s.sh("stat -c %%a lab-kubeconfig"), "600")
	s.says(s.sh("cat lab-kubeconfig"), "server: https://"+lab.Endpoint)
	s.equal("pawl kubeconfig", s.sh("pawl kubeconfig | "+"kubectl --kubeconfig /dev/stdin get --raw /readyz"), "ok")
	s.says(s.sh(kubectl+"get node w1 -o json"), `"disk": "ssd"`, `"node-role.kubernetes.io/db": ""`, `"key": "slow"`)
	s.on("w2", "grep -x 'maxPods: 77' /var/lib/kubelet/config.yaml")

	s.put(lab.Operator, "web.yaml", spread("web", 2))
	s.sh(kubectl + "apply -f web.yaml && " + kubectl + "rollout status deployment web --timeout=2m")
	s.equal("where the pods run", s.sh(kubectl+"get pods -l app=web -o 'jsonpath={.items[*].spec.nodeName}' | xargs -n1 | sort | xargs"), "w1 w2")

	// The real programs accept the files that pawl wrote for them.
	s.equal("systemd's complaints", s.on("w1", "systemd-analyze verify --man=no kubelet.service containerd.service 2>&1"), "")
	s.says(s.on("w1", "containerd config dump"), `SystemdCgroup = true`, `bin_dirs = \['/opt/cni/bin'\]`, `sandbox = 'registry.k8s.io/pause:3.10.2'`)
	s.runsPawlsRuntime(s.Hosts()...)
	s.says(s.on("w1", "systemctl cat containerd; sysctl fs.inotify.max_user_instances"), `LimitNOFILE=1048576`, `= 8192`)

	// A second apply runs no step, not even the lock.
	before := len(s.log(".pawl"))
	s.pawl(0, "plan --check")
	s.pawl(0, "apply")
	for _, e := range s.log(".pawl")[before:] {
		if step, ok := e.Data.(events.StepRequested); ok {
			t.Errorf("the second apply requested %s", step.Step)
		}
	}

	// Labels and taints follow the manifest, and others' are left alone.
	s.sh(kubectl + "label node w1 theirs=kept")
	s.edit(", labels: {node-role.kubernetes.io/db: '', disk: ssd}, taints: ['slow=yes:PreferNoSchedule']", ", labels: {disk: nvme}")
	s.pawl(0, "apply -y")
	s.ran("w1 label")
	s.equal("w1", s.sh(kubectl+`get node w1 -o 'jsonpath={.metadata.labels.disk} {.metadata.labels.theirs} {.spec.taints}'`), "nvme kept")
	s.equal("db nodes", s.sh(kubectl+"get nodes -l node-role.kubernetes.io/db -o name"), "")
	s.matchesModel()
}
