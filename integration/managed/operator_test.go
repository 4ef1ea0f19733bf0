package managed

import (
	"bytes"
	"context"
	"encoding/json"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/pawl/pawl/events"
	"github.com/pawl/pawl/integration/internal/emulator/ibm"
)

const (
	// patience turns a story that hangs into one that fails with its output.
	patience = 4 * time.Minute
	// These are values of --timeout: one that no story reaches, and one for a run that is to halt.
	ample, brief = "1h", "1s"

	exitDone, exitFailed, exitRefused, exitHalted = 0, 1, 2, 3
)

var binary string

func TestMain(m *testing.M) {
	dir, err := os.MkdirTemp("", "pawl-managed")
	if err == nil {
		binary = filepath.Join(dir, "pawl")
		build := exec.Command("go", "build", "-buildvcs=false", "-ldflags=-s", "-o", binary, "github.com/pawl/pawl/cmd/pawl")
		build.Stderr = os.Stderr
		err = build.Run()
	}
	code := 1
	if err == nil {
		code = m.Run()
	} else {
		fmt.Fprintln(os.Stderr, "building pawl:", err)
	}
	_ = os.RemoveAll(dir) // it is temporary
	os.Exit(code)
}

// An operator has a folder with a manifest, and credentials for the emulator alone.
type operator struct {
	t     *testing.T
	ctx   context.Context
	cloud *ibm.Cloud
	dir   string
	env   map[string]string
	// first are the workers that the cluster began with.
	first []ibm.Worker
}

func newOperator(t *testing.T, spec ibm.Spec, kubernetes string, maxUnavailable int) (*operator, *ibm.Cloud) {
	t.Parallel()
	ctx, cancel := context.WithTimeout(t.Context(), patience)
	t.Cleanup(cancel)
	cloud := ibm.Start(t, spec)
	o := &operator{t: t, ctx: ctx, cloud: cloud, dir: t.TempDir(), env: cloud.Env(), first: cloud.Workers()}
	o.env["HOME"] = t.TempDir()
	endpoint := ""
	if spec.Endpoint != "" {
		endpoint = ", endpointType: " + spec.Endpoint
	}
	o.check(os.WriteFile(filepath.Join(o.dir, "pawl.yaml"), fmt.Appendf(nil, `apiVersion: pawl/v1
kind: Cluster
name: prod
kubernetes: %s
cloud:
  ibm: {cluster: %s, resourceGroup: %s%s}
rollout: {maxUnavailable: %d}
`, kubernetes, ibm.ClusterName, ibm.ResourceGroup, endpoint, maxUnavailable), 0o600))
	return o, cloud
}

// A process is one pawl command.
type process struct {
	*operator
	cmd            *exec.Cmd
	stdout, stderr output
	ended          chan struct{}
}

type output struct {
	mu      sync.Mutex
	text    bytes.Buffer
	written chan struct{}
}

func (o *output) Write(p []byte) (int, error) {
	o.mu.Lock()
	defer o.mu.Unlock()
	select {
	case o.written <- struct{}{}:
	default:
	}
	return o.text.Write(p)
}

func (o *output) String() string {
	o.mu.Lock()
	defer o.mu.Unlock()
	return o.text.String()
}

func (o *operator) start(args ...string) *process {
	o.t.Helper()
	p := &process{operator: o, cmd: exec.CommandContext(o.ctx, binary, args...), ended: make(chan struct{})}
	p.stderr.written = make(chan struct{}, 1)
	p.cmd.Dir, p.cmd.Stdout, p.cmd.Stderr = o.dir, &p.stdout, &p.stderr
	for name, value := range o.env {
		p.cmd.Env = append(p.cmd.Env, name+"="+value)
	}
	o.check(p.cmd.Start())
	go func() {
		defer close(p.ended)
		_ = p.cmd.Wait() // its state has the exit code
	}()
	o.t.Cleanup(func() {
		<-p.ended
		if o.t.Failed() || testing.Verbose() {
			o.t.Logf("pawl %s: %v\n%s", strings.Join(args, " "), p.cmd.ProcessState, &p.stderr)
		}
	})
	return p
}

func (o *operator) apply(timeout string) *process {
	return o.start("apply", "-y", "--timeout", timeout)
}

// reaches waits for something that must come about while the process runs.
func (p *process) reaches(what string, event <-chan struct{}) {
	p.t.Helper()
	select {
	case <-event:
	case <-p.ended:
		p.t.Fatalf("pawl ended before %s", what)
	}
}

func (p *process) says(words string) {
	p.t.Helper()
	for !strings.Contains(p.stderr.String(), words) {
		p.reaches("it said "+words, p.stderr.written)
	}
}

// kill sends SIGKILL.
func (p *process) kill() {
	p.t.Helper()
	p.check(p.cmd.Process.Kill())
	<-p.ended
}

// exits waits for the end, which must come with a code and all the words.
func (p *process) exits(code int, words ...string) {
	p.t.Helper()
	<-p.ended
	said := p.stdout.String() + p.stderr.String()
	if p.cmd.ProcessState.ExitCode() != code || slices.ContainsFunc(words, func(word string) bool { return !strings.Contains(said, word) }) {
		p.t.Fatalf("pawl ended with %v, want code %d and the words %q", p.cmd.ProcessState, code, words)
	}
	p.wantNoSecret("the output", said)
}

// haltsOn applies with a brief timeout until a run halts with the words. On a
// slow machine, a run may halt at a gate before the one that is meant.
func (o *operator) haltsOn(words string) (runs int) {
	o.t.Helper()
	for runs = 1; ; runs++ {
		p := o.apply(brief)
		p.exits(exitHalted)
		if _, verdict, _ := strings.Cut(p.stderr.String(), "pawl: halted"); strings.Contains(verdict, words) {
			return runs
		}
	}
}

func (o *operator) loseState() { o.check(os.RemoveAll(filepath.Join(o.dir, ".pawl"))) }

func (o *operator) plan() (plan events.Plan) {
	o.t.Helper()
	p := o.start("plan", "-o", "json")
	p.exits(exitDone)
	o.check(json.Unmarshal([]byte(p.stdout.String()), &plan))
	return plan
}

// wantOutdated requires that n workers are outdated, and that the plan would replace just those.
func (o *operator) wantOutdated(n int) {
	o.t.Helper()
	var planned, outdated []string
	for _, w := range o.cloud.Workers() {
		if w.Outdated {
			outdated = append(outdated, w.Node)
		}
	}
	plan := o.plan()
	for _, step := range plan.Steps {
		if step.Step == events.ReplaceWorker {
			planned = append(planned, step.Node)
		}
	}
	for _, w := range o.cloud.Workers() {
		if w.Runs == "" && strings.Contains(strings.Join(plan.Status.Warnings, " "), w.ID) {
			o.t.Errorf("the plan warns of a successor that runs nothing yet: %q", plan.Status.Warnings)
		}
	}
	slices.Sort(planned)
	slices.Sort(outdated)
	if len(outdated) != n || !slices.Equal(planned, outdated) {
		o.t.Fatalf("the plan replaces %v, and %v are outdated, which should be %d\n%+v", planned, outdated, n, plan)
	}
}

// wantUpdated judges a finished update by the emulator's record.
func (o *operator) wantUpdated(release string, peakUnavailable int) {
	o.t.Helper()
	record, workers := o.cloud.Record(), o.cloud.Workers()
	for _, w := range o.first {
		if n := record.Replaced[w.ID]; n != 1 {
			o.t.Errorf("worker %s was replaced %d times", w.ID, n)
		}
	}
	if n := record.Calls[ibm.ReplaceWorker] + record.Calls[ibm.UpdateWorker]; n != len(o.first) || len(workers) != n {
		o.t.Errorf("%d calls made %d workers of %d", n, len(workers), len(o.first))
	}
	for _, w := range workers {
		if node := o.cloud.Node(w.Node); w.Runs != release || node == nil || node.Spec.Unschedulable || len(node.Annotations) > 0 {
			o.t.Errorf("a worker is left as %+v, with Node %+v", w, node)
		}
	}
	if record.PeakUnavailable != peakUnavailable || len(record.Undrained) > 0 {
		o.t.Errorf("%d were unavailable at once, want %d; and %v went undrained", record.PeakUnavailable, peakUnavailable, record.Undrained)
	}
	if n := record.Calls[ibm.DeleteCluster] + record.Calls[ibm.CreateCluster] + record.Calls[ibm.CreateClassicCluster]; n > 0 {
		o.t.Errorf("%d calls would delete or create a cluster", n)
	}
	if plan := o.plan(); !plan.Idle() {
		o.t.Errorf("the plan is still %+v", plan)
	}
	o.wantNoSecretOnDisk()
}

func (o *operator) wantNoSecretOnDisk() {
	o.t.Helper()
	for _, dir := range []string{o.dir, o.env["HOME"]} {
		o.check(filepath.WalkDir(dir, func(path string, entry os.DirEntry, err error) error {
			if err != nil || entry.IsDir() {
				return err
			}
			text, err := os.ReadFile(path)
			o.wantNoSecret(path, string(text))
			return err
		}))
	}
}

func (o *operator) wantNoSecret(place, text string) {
	o.t.Helper()
	// The last two begin a PEM block in base64, as in a kubeconfig, and a page.
	for _, secret := range []string{ibm.Key, ibm.TokenPrefix, "PRIVATE KEY", "LS0tLS1CRUdJTi", "DOCTYPE"} {
		if strings.Contains(text, secret) {
			o.t.Errorf("%s has %q", place, secret)
		}
	}
}

func (o *operator) check(err error) {
	o.t.Helper()
	if err != nil {
		o.t.Fatal(err)
	}
}
