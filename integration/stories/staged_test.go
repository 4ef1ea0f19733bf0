//go:build lab

package stories

import (
	"fmt"
	"strings"
	"testing"

	"github.com/pawl/pawl/integration/internal/lab"
)

func TestStagedRollout(t *testing.T) {
	s := serve(t, lab.Options{Planes: 2, Versions: []string{lab.PreviousVersion, lab.DefaultVersion}})
	s.stack.Enrol("fleet")
	for name, host := range map[string]string{"dev": "cp1", "prod": "cp2"} {
		s.stack.Setup(strings.NewReader(s.sh("cat .ssh/id_ed25519")), "secret", name, "id_ed25519", "probe", "executor")
		s.manifestAt(lab.PreviousVersion, host)
		s.put(lab.Operator, name+".yaml", fmt.Sprintf("name: %s\nlabels: {env: %[1]s}\nendpoint: null\n", name))
		s.as("publisher", "pawl apply -y -m pawl.yaml -m %s.yaml", name)
	}
	version := func(cluster string) string {
		return s.sh("kubectl --kubeconfig %s-kubeconfig get nodes -o 'jsonpath={..kubeletVersion}'", cluster)
	}
	await := func(pattern string) {
		s.until(lab.Operator, fmt.Sprintf(". fleet/env; pawl rollout status next | grep -E %q", pattern))
	}
	s.put(lab.Operator, "next.yaml", `kind: Rollout
name: next
change: {kubernetes: `+lab.DefaultVersion+`}
waves:
- {name: first, selector: env=dev, soak: 20s}
- {name: second, selector: env=prod}
`)
	for _, user := range []string{"team-a", "publisher"} {
		s.says(s.fails(user, 1, "pawl rollout apply next.yaml -y"), `NATS does not let this user`)
		s.says(s.fails(user, 1, "pawl rollout approve next second"), `NATS does not let this user`)
	}
	s.says(s.as("fleet", "pawl rollout apply next.yaml -y"), `kubernetes: `+lab.PreviousVersion+` -> `+lab.DefaultVersion)

	// The first cluster breaks during its soak, and the controller is lost.
	await("Wave first is soaking")
	s.on("cp1", "systemctl stop kubelet")
	await("is stopped")
	jobs := s.on("cp2", "ls /var/lib/pawl/jobs")
	leader := s.leader(s.stack.Members("controller")...)
	s.stack.Signal(leader, "KILL")
	await("is stopped")
	// The stand-by has led for longer than a soak would take.
	s.until(lab.Operator, `. fleet/env; began=$(pawl audit --cluster _fleet | awk '/first: rolling -> soaking/ {print $2}'); (($(date +%s) - $(date -d $began +%s) > 35))`)
	s.says(s.fails("fleet", 3, "pawl rollout status next --wait"), `stopped +dev `, `pending +prod`)
	s.equal("prod's jobs", s.on("cp2", "ls /var/lib/pawl/jobs"), jobs)
	s.equal("prod", version("prod"), "v"+lab.PreviousVersion)

	s.on("cp1", "systemctl start kubelet")
	await("is (rolling|done)\\.")
	s.says(s.as("fleet", "pawl rollout status next --wait"), `is done`)
	s.equal("dev", version("dev"), "v"+lab.DefaultVersion)
	s.equal("prod", version("prod"), "v"+lab.DefaultVersion)
	s.says(s.as("auditor", "pawl audit --all --runs --by fleet"), `(?s)dev .*done .*fleet \(authenticated\).*rollout next.*prod .*done`)
	s.says(s.as("auditor", "pawl audit --all --verify"), `log of dev is whole`, `log of _fleet is whole`)
	s.unrefused()
}
