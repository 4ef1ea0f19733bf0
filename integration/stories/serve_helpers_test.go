//go:build lab

package stories

import (
	"encoding/json"
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/pawl/pawl/events"
	"github.com/pawl/pawl/integration/internal/lab"
	"github.com/pawl/pawl/integration/internal/stack"
)

// watchEvery is how often the controllers of a story look at an idle cluster.
const watchEvery = 2 * time.Second

// A served story has pawl's services in containers of their own, on three NATS
// servers. The operator's key is a secret of the lab's cluster, under its file's name.
type served struct {
	story
	stack *stack.Stack
}

func serve(t *testing.T, opts lab.Options) served {
	t.Helper()
	s := served{story: begin(t, opts)}
	s.stack = stack.Start(t, s.Lab, watchEvery)
	s.stack.Setup(strings.NewReader(s.sh("cat .ssh/id_ed25519")), "secret", lab.ClusterName, "id_ed25519", "probe", "executor")
	for _, user := range []string{"admin", "publisher", "team-a", "auditor"} {
		s.stack.Enrol(user)
	}
	return s
}

// as runs a command that must succeed, logged in to NATS as a user.
func (s served) as(user, format string, args ...any) string {
	s.Helper()
	return s.sh(". %s/env; timeout %d bash -s <<'END' 2>&1\n%s\nEND", user, patience, fmt.Sprintf(format, args...))
}

// fails runs a command that must exit with a code.
func (s served) fails(user string, code int, command string) string {
	s.Helper()
	return s.as(user, "%s; (($? == %d))", command, code)
}

// background leaves a command running, with its output in a file.
func (s served) background(user, file, command string) {
	s.Helper()
	s.put(lab.Operator, file+".sh", command)
	s.sh(". %s/env; setsid -f bash %[2]s.sh >%[2]s 2>%[2]s.log </dev/null", user, file)
}

// publish sends a file with the stock nats command, under the id that the log gives as cause.
func (s served) publish(user, subject, file, id string) {
	s.Helper()
	s.as(user, "nats pub %s -H Pawl-Request:%s -H Pawl-User:alice --no-templates --force-stdin <%s", subject, id, file)
}

// follow keeps the cluster's log in a file, as pawl audit tails it.
func (s served) follow() {
	s.Helper()
	s.background("auditor", "followed", "pawl audit --follow --cluster lab -o json")
}

// parse reads one event a line. A last line that is still being written is left out.
func (s served) parse(file string) (log []events.Event) {
	s.Helper()
	for line := range strings.Lines(s.sh("cat %s; echo .", file)) {
		if !strings.HasPrefix(line, "{") || !strings.HasSuffix(line, "\n") {
			continue
		}
		var e events.Event
		s.must(json.Unmarshal([]byte(line), &e))
		log = append(log, e)
	}
	return log
}

// await returns the first followed event, after the one numbered, that is a T and matches.
func await[T events.Data](s served, after uint64, match func(events.Event, T) bool) (events.Event, T) {
	s.Helper()
	for {
		log := s.parse("followed")
		for _, e := range log {
			if data, ok := e.Data.(T); ok && e.Sequence > after && match(e, data) {
				return e, data
			}
		}
		s.until(lab.Operator, fmt.Sprintf("(($(wc -l <followed) > %d))", len(log)))
	}
}

// causedBy matches the event that answers a request.
func causedBy[T events.Data](id string) func(events.Event, T) bool {
	return func(e events.Event, _ T) bool { return e.Cause == id }
}

// done requires that a run ends well.
func (s served) done(run string) {
	s.Helper()
	_, end := await(s, 0, func(e events.Event, _ events.RunFinished) bool { return e.Run == run })
	if end.Outcome != events.Done {
		s.Fatalf("run %s ended: %+v", run, end.Result)
	}
}

// healthy also fetches the kubeconfig, which no run by event leaves behind.
func (s served) healthy(nodes ...string) {
	s.Helper()
	s.as("publisher", "pawl kubeconfig >lab-kubeconfig")
	s.story.healthy(nodes...)
}

// metric returns a series of a container's, or "" if it has none or does not answer.
func (s served) metric(name, series string) string {
	s.Helper()
	return s.sh("curl -sm 5 http://%s:9464/metrics | awk '$1 == %q {print $2}'", name, series)
}

// leader waits for one of the controllers to be active, and returns it.
func (s served) leader(controllers ...string) string {
	s.Helper()
	s.until(lab.Operator, fmt.Sprintf("for c in %s; do curl -sm 5 http://$c:9464/metrics | grep -x 'pawl_leader 1' && echo $c >leader && break; false; done",
		strings.Join(controllers, " ")))
	return s.sh("cat leader")
}

// unrefused requires that NATS refused no service anything.
func (s served) unrefused() {
	s.Helper()
	for _, name := range s.stack.Members("") {
		for line := range strings.Lines(s.stack.Log(name)) {
			if strings.Contains(line, "Permissions Violation") {
				s.Errorf("%s: %s", name, line)
			}
		}
	}
}
