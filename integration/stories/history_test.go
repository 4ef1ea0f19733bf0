//go:build lab

package stories

import (
	"strings"
	"testing"

	"github.com/pawl/pawl/integration/internal/lab"
)

func TestHistory(t *testing.T) {
	s := begin(t, lab.Options{Planes: 1, Workers: 1})
	s.put(lab.Operator, "history.yaml", "history: {to: logs}\n")
	const shared = " -m pawl.yaml -m history.yaml"

	s.manifest("cp1")
	s.pawl(0, "apply -y --state one --reason build"+shared)
	s.manifest("cp1", "w1")
	s.pawl(0, "apply -y --state two --reason grow"+shared)
	s.edit("name: w1}", "name: w1, labels: {tier: gold}}")
	third := s.pawl(0, "apply -y --state three --reason label"+shared)
	_, head, _ := strings.Cut(third, "Log head: ")
	s.equal("warnings of missing runs", s.sh("cat earlier.log pawl.log | grep -c 'history lacks' || true"), "0")
	s.says(s.pawl(0, "audit --state none --verify --head "+head[:64]+shared), `is whole: \d+ events, head \w+$`)
	s.says(s.pawl(0, "audit --state none --runs"+shared), `(?s)done .* build\n.*done .* grow\n.*done .* label$`)
	s.says(s.on("cp1", "cat /var/lib/pawl/last-run"), `^[0-9a-f]{12} \d+ [0-9a-f]{64} `)

	s.edit("gold", "silver")
	s.pawl(0, "apply -y --state bypass")
	bypass := s.log("bypass")[0].Run
	s.says(s.pawl(0, "plan --state four"+shared), "run "+bypass+", started by .* the history lacks it")
	s.says(s.pawl(0, "apply -y --state four"+shared), "run "+bypass+", started by .* the history lacks it")
	s.says(s.pawl(0, "audit --state none --verify"+shared), `is whole`, "warning: run "+bypass+" .* is missing from the history")
	s.says(s.pawl(0, "audit --history logs --cluster lab --runs"), bypass+` +- +missing`)
	s.healthy("cp1", "w1")
}
