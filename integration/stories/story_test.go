//go:build lab

package stories

import (
	"encoding/json"
	"fmt"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/pawl/pawl/events"
	"github.com/pawl/pawl/integration/internal/lab"
)

const (
	kubectl = "kubectl --kubeconfig lab-kubeconfig "
	etcdPKI = "/etc/kubernetes/pki/etcd/"
	etcdctl = "$(ls /opt/lab/images/etcd/*/etcdctl | tail -n1) --cacert " + etcdPKI + "ca.crt --cert " + etcdPKI + "peer.crt --key " + etcdPKI + "peer.key "
	// processes tells each of a node's programs from any later run of it.
	processes = "ps -eo comm=,pid=,lstart= | grep -E '^(etcd|kube|containerd)' | sort"
	// patience bounds every wait of a story, in seconds. It is no measure of speed.
	patience = 600
)

// A story is a lab and an operator at its keyboard. Any surprise ends the test.
type story struct {
	*testing.T
	*lab.Lab
}

func begin(t *testing.T, opts lab.Options) story {
	t.Helper()
	return story{t, lab.Start(t, opts)}
}

// matchesModel requires that the log's transitions are those of the story's twin.
func (s story) matchesModel() {
	s.Helper()
	_, want, err := readTwin(twins + "/" + strings.TrimPrefix(s.Name(), "Test") + ".txt")
	s.must(err)
	s.equal("the transitions in the lab, against the model's", "\n"+transitions(s.log(".pawl")), "\n"+want)
}

func (s story) must(err error) {
	s.Helper()
	if err != nil {
		s.Fatal(err)
	}
}

// on runs a command that must succeed, and returns its output.
func (s story) on(host, format string, args ...any) string {
	s.Helper()
	output, err := s.Output(s.Context(), host, fmt.Sprintf(format, args...))
	s.must(err)
	return output
}

func (s story) sh(format string, args ...any) string {
	s.Helper()
	return s.on(lab.Operator, format, args...)
}

func (s story) put(host, path, contents string) {
	s.Helper()
	s.must(s.WriteFile(s.Context(), host, path, []byte(contents), 0o755))
}

// until waits for a command to succeed on a host.
func (s story) until(host, condition string) {
	s.Helper()
	s.on(host, "until { %s; } &>/dev/null; do ((SECONDS < %d)) || exit; sleep 0.1; done", condition, patience)
}

func (s story) equal(what, got, want string) {
	s.Helper()
	if got != want {
		s.Fatalf("%s:\n got: %s\nwant: %s", what, got, want)
	}
}

// says requires each pattern to match the text.
func (s story) says(text string, patterns ...string) {
	s.Helper()
	for _, pattern := range patterns {
		if !regexp.MustCompile(pattern).MatchString(text) {
			s.Fatalf("no match for %q in:\n%s", pattern, text)
		}
	}
}

// manifest writes pawl.yaml for the hosts.
func (s story) manifest(hosts ...string) { s.Helper(); s.manifestAt(lab.DefaultVersion, hosts...) }

func (s story) manifestAt(version string, hosts ...string) {
	s.Helper()
	text, err := s.Manifest(version, hosts...)
	s.must(err)
	s.put(lab.Operator, "pawl.yaml", text)
}

// edit replaces text in pawl.yaml.
func (s story) edit(old, replacement string) {
	s.Helper()
	text := s.sh("cat pawl.yaml")
	if !strings.Contains(text, old) {
		s.Fatalf("no %q in:\n%s", old, text)
	}
	s.put(lab.Operator, "pawl.yaml", strings.Replace(text, old, replacement, 1)+"\n")
}

// add adds a top-level section to pawl.yaml.
func (s story) add(section string) { s.Helper(); s.edit("name: lab\n", "name: lab\n"+section+"\n") }

// pawl runs pawl, requires an exit code, and returns all that it printed.
func (s story) pawl(code int, args string) string {
	s.Helper()
	return s.launch("pawl", args).exits(code)
}

// A job is a pawl running in the background. Its output is NAME.log.
type job struct {
	story
	name string
}

func (s story) launch(name, args string) job {
	s.Helper()
	s.sh(`rm -f %[1]s.exit %[1]s.pid; [[ ! -e %[1]s.log ]] || cat %[1]s.log >>earlier.log; : >%[1]s.log
		setsid -f bash -c 'pawl %[2]s & echo $! >%[1]s.pid; wait $!; echo $? >%[1]s.exit' >>%[1]s.log 2>&1 </dev/null`, name, args)
	return job{s, name}
}

// prints waits for the job to print a line that matches.
func (j job) prints(pattern string) {
	j.Helper()
	j.until(lab.Operator, fmt.Sprintf("grep -E %q %[2]s.log || test -s %[2]s.exit", pattern, j.name))
	j.says(j.sh("cat %s.log", j.name), pattern)
}

func (j job) signal(name string) { j.Helper(); j.sh("kill -%s $(cat %s.pid)", name, j.name) }

func (j job) kill() { j.Helper(); j.signal("KILL"); j.exits(137) }

func (j job) exits(code int) string {
	j.Helper()
	j.until(lab.Operator, "test -s "+j.name+".exit")
	output := j.sh("cat %s.log", j.name)
	if got := j.sh("cat %s.exit", j.name); got != fmt.Sprint(code) {
		j.Fatalf("pawl exited %s, want %d:\n%s", got, code, output)
	}
	return output
}

// log returns the events in a state folder.
func (s story) log(state string) []events.Event {
	s.Helper()
	var log []events.Event
	for line := range strings.Lines(s.sh("pawl audit -o json --state %s", state)) {
		var e events.Event
		s.must(json.Unmarshal([]byte(line), &e))
		log = append(log, e)
	}
	return log
}

// steps lists what the latest run started on a node or on the cluster, but for the lock.
func (s story) steps() []string {
	s.Helper()
	var steps []string
	for _, e := range s.log(".pawl") {
		switch data := e.Data.(type) {
		case events.RunStarted:
			steps = nil
		case events.StepStarted:
			if !data.Step.Bookkeeping() {
				steps = append(steps, strings.TrimSpace(e.NodeName+" "+string(data.Step)))
			}
		}
	}
	return steps
}

// ran requires that the latest run started just these steps, in this order.
func (s story) ran(steps ...string) {
	s.Helper()
	s.equal("steps", join(s.steps()), join(steps))
}

// spared requires that the latest run started no step that matches.
func (s story) spared(pattern string) {
	s.Helper()
	if steps := s.steps(); slices.ContainsFunc(steps, regexp.MustCompile(pattern).MatchString) {
		s.Fatalf("a step matches %q among %q", pattern, steps)
	}
}

// healthy asks the cluster itself, and not pawl, whether just these nodes are in it.
func (s story) healthy(nodes ...string) {
	s.Helper()
	var want []string
	planes := 0
	for _, node := range slices.Sorted(slices.Values(nodes)) {
		want = append(want, node+" Ready")
		if strings.HasPrefix(node, "cp") {
			planes++
		}
	}
	s.equal("nodes", s.sh(kubectl+"get nodes --no-headers | while read -r name state _; do echo $name $state; done"), strings.Join(want, "\n"))
	s.equal("etcd members", s.members(nodes[0]), fmt.Sprintf("%d of %[1]d vote", planes))
	s.equal("join credentials", s.sh(kubectl+"get secrets -n kube-system -o name"), "")
}

func (s story) members(host string) string {
	s.Helper()
	list := s.on(host, "%s", etcdctl+"member list")
	return fmt.Sprintf("%d of %d vote", strings.Count(list+"\n", "false\n"), strings.Count(list, "\n")+1)
}

// identity is what must never change while a cluster lives.
func (s story) identity(host string) string {
	s.Helper()
	return s.on(host, "%s", "sha256sum /etc/kubernetes/pki/{ca.crt,sa.key}; "+etcdctl+"member list -w fields | grep ClusterID")
}

func join(steps []string) string { return strings.Join(steps, ", ") }

// among returns those of the latest run's steps that match.
func (s story) among(pattern string) string {
	s.Helper()
	wanted := regexp.MustCompile(pattern)
	return join(slices.DeleteFunc(s.steps(), func(step string) bool { return !wanted.MatchString(step) }))
}

// upgradable starts a lab with both releases, and builds a cluster of the older one.
func upgradable(t *testing.T, opts lab.Options, sections string, hosts ...string) story {
	t.Helper()
	opts.Versions = []string{lab.PreviousVersion, lab.DefaultVersion}
	s := begin(t, opts)
	s.manifestAt(lab.PreviousVersion, hosts...)
	s.add(sections)
	s.pawl(0, "apply -y")
	return s
}

func (s story) askForUpgrade() { s.Helper(); s.edit(lab.PreviousVersion, lab.DefaultVersion) }
