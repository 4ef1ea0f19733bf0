//go:build lab

package stories

import (
	"regexp"
	"testing"
	"time"

	"github.com/pawl/pawl/events"
	"github.com/pawl/pawl/integration/internal/lab"
)

func TestAudit(t *testing.T) {
	s := begin(t, lab.Options{Planes: 1})
	s.manifest("cp1")
	s.pawl(0, "apply -y")
	s.sh("cp -a .pawl older")
	s.edit("name: cp1}", "name: cp1, labels: {tier: gold}}")
	output := s.sh("GITLAB_USER_LOGIN=deployer CI_JOB_URL=https://ci.example.com/jobs/7 CI_COMMIT_SHA=0123abc pawl apply -y")
	head := regexp.MustCompile(`Log head: (\w+)`).FindStringSubmatch(output)[1]
	s.must(s.Off(t.Context(), "cp1"))

	s.says(s.pawl(0, "audit"), `started by root@operator \(claimed\): apply, manifest generation 1`,
		`started by deployer@operator, job https://ci.example.com/jobs/7, commit 0123abc \(claimed\): apply, manifest generation 2\n.*tier.*gold`)
	for _, e := range s.log(".pawl") {
		if moved, ok := e.Data.(events.NodeMoved); ok && moved.To != events.Provisioned {
			s.says(s.pawl(0, "audit --at "+e.Time.Format(time.RFC3339Nano)), `cp1 +10.77.0.11 +control-plane +`+string(moved.To))
		}
	}

	s.says(s.pawl(0, "audit --verify --head "+head), `is whole`)
	s.pawl(0, "audit --verify --state older")
	s.says(s.pawl(1, "audit --verify --state older --head "+head), `shortened`)

	s.sh("sed -i 's/init succeeded/init succeedee/' .pawl/jetstream/*/streams/PAWL_LOG/msgs/*.blk")
	s.says(s.pawl(1, "audit --verify"), `the log of lab is damaged at event \d+`)
	s.must(s.On(t.Context(), "cp1"))
	s.says(s.pawl(1, "apply -y"), `damaged at event`, `Move .pawl aside`)
	s.sh("mv .pawl damaged")
	s.pawl(0, "apply -y")
	s.ran()
}
