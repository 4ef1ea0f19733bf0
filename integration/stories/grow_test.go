//go:build lab

package stories

import (
	"testing"

	"github.com/pawl/pawl/integration/internal/lab"
)

func TestGrow(t *testing.T) {
	s := begin(t, lab.Options{Planes: 1, Workers: 2})
	s.manifest("cp1", "w1")
	s.pawl(0, "apply -y")
	const untouched = processes + "; find /etc /usr/local/bin /var/lib/pawl/jobs -type f -printf '%p %T@\\n' | sort | sha256sum"
	cp1, w1 := s.on("cp1", "%s", untouched), s.on("w1", "%s", untouched)

	// With its consumer lost, JetStream delivers every old request again.
	s.sh("rm -r .pawl/jetstream/*/streams/PAWL_LOG/obs/executor-lab")
	s.manifest("cp1", "w1", "w2")
	s.pawl(0, "apply -y")
	s.ran("w2 prepare", "w2 join")
	s.healthy("cp1", "w1", "w2")
	s.equal("cp1", s.on("cp1", "%s", untouched), cp1)
	s.equal("w1", s.on("w1", "%s", untouched), w1)
	s.says(s.pawl(0, "audit --node w1"), `w1 +join rejected: join-when-joined`)

	// A host dropped from the manifest is only reported.
	s.manifest("cp1", "w2")
	s.says(s.pawl(0, "apply -y"), `warning: w1: in the cluster but not in the manifest`)
	s.ran()
	s.healthy("cp1", "w1", "w2")
	s.matchesModel()
}

// List order decides nothing, and no old token is needed.
func TestBlankHostListedFirst(t *testing.T) {
	s := begin(t, lab.Options{Planes: 2})
	s.manifest("cp1")
	s.pawl(0, "apply -y")
	s.healthy("cp1")
	identity := s.identity("cp1")
	s.sh("rm -r .pawl")

	s.manifest("cp2")
	s.says(s.pawl(1, "apply -y"), `an API server already answers at 10.77.0.2:6443`)

	s.manifest("cp2", "cp1")
	s.must(s.Off(t.Context(), "cp1"))
	s.says(s.pawl(3, "apply -y --timeout 5s"), `cp1: ssh: `)
	s.on("cp2", "test ! -e /var/lib/pawl")

	s.must(s.On(t.Context(), "cp1"))
	s.until(lab.Operator, "pawl status | grep '^cp1 .* healthy'") // the model's hosts take no time to boot
	s.pawl(0, "apply -y")
	s.ran("cp2 prepare", "cp2 join")
	s.healthy("cp1", "cp2")
	s.equal("the cluster's identity", s.identity("cp2"), identity)
	s.matchesModel()
}
