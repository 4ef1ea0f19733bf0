package step

import (
	"context"
	_ "embed"
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/pawl/pawl/events"
	"github.com/pawl/pawl/services/internal/crash"
	"github.com/pawl/pawl/services/internal/kube"
	"github.com/pawl/pawl/services/internal/remote"
	"github.com/pawl/pawl/services/internal/ssh"
)

var (
	//go:embed launch.sh
	launchScript string
	//go:embed await.sh
	awaitScript string
	//go:embed job.sh
	jobLibrary string
	//go:embed proxy.sh
	proxyLibrary string
	//go:embed cri.sh
	criLibrary string
	//go:embed diagnose.sh
	diagnoseLibrary string
)

// jobTimeout is how long a job may run on its host.
const jobTimeout = 45 * time.Minute

// FilesDir is job.sh's $files.
const FilesDir = "/run/pawl/job"

// A Job is a script that runs detached on the step's host, under its lock, and
// outlives the connection. job.sh has the functions that it can call.
type Job struct {
	Script string
	Vars   map[string]string
	// Files appear under $files, in memory and for root alone, while it runs.
	Files map[string][]byte
	// Logged puts its last lines in the log even if it succeeds.
	Logged bool
}

// A launch has no script if it only awaits a job.
type launch struct {
	script, ca        string
	exclusive, logged bool
}

// Run starts the step's job and awaits its end. If the step has voters, it asks them first.
func (w *Work) Run(ctx context.Context, job Job) error {
	files, err := w.Read(ctx, w.Target, append([]string{kube.CACert}, etcdPods...)...)
	if err != nil {
		return err
	}
	ca, err := w.checkCA(files)
	if err != nil {
		return err
	}
	folders := etcdFolders(files)
	vars := map[string]string{"etcd_data": folders.Data, "etcd_wal": folders.WAL}
	maps.Copy(vars, job.Vars)
	job.Vars = vars
	script, err := w.render(job, FilesDir)
	if err != nil {
		return err
	}
	if err := w.CanStop(ctx); err != nil {
		return err
	}
	return w.launch(ctx, launch{script: script, ca: ca, exclusive: true, logged: job.Logged})
}

// Substep returns a copy of w with its own job id, since each id starts only one job. [Attach]
// awaits only the job with the step's own id, and the voters are asked only before that job.
func (w *Work) Substep(name string) *Work {
	sub := *w
	sub.ID, sub.Voters = w.ID+"-"+name, nil
	return &sub
}

// RunOnVia runs a job on the control plane that the step goes through. It
// changes nothing of pawl's there, so it does not take that host's lock.
func (w *Work) RunOnVia(ctx context.Context, job Job) error {
	sub := w.Substep("beside")
	sub.Target = w.Via
	script, err := w.render(job, FilesDir+"-"+w.ID)
	if err == nil {
		err = sub.launch(ctx, launch{script: script, logged: job.Logged})
	}
	w.Output = sub.Output
	return err
}

func (w *Work) render(job Job, files string) (string, error) {
	var settings strings.Builder
	for _, part := range w.Parts {
		fmt.Fprintf(&settings, "%s %s\n", part, w.Settings[part])
	}
	vars := map[string]string{
		"files": files, "packed": pack(job.Files), "settings": settings.String(), "proxy": strings.Join(w.ProxyEnv(), "\n"),
	}
	vars["direct"], vars["cluster"] = strings.Join(w.ownAddresses(), ","), w.ClusterMark(w.CA)
	maps.Copy(vars, job.Vars)
	return ssh.Script{Name: string(w.Step), Vars: vars, Body: jobLibrary + proxyLibrary + criLibrary + crash.Library + diagnoseLibrary + job.Script}.Render()
}

// ownAddresses returns the cluster's addresses that a job may call. They must bypass the host's proxy.
func (w *Work) ownAddresses() []string {
	own := []string{"localhost", "127.0.0.1", "::1"}
	if w.Manifest != nil {
		own = append(own, w.Manifest.Endpoint.Host)
	}
	for _, t := range []*events.Target{w.Target, w.Via} {
		if t != nil {
			own = append(own, t.Host.PrivateAddress)
		}
	}
	return slices.DeleteFunc(own, func(address string) bool { return address == "" })
}

// ClusterMark is what a host notes of the cluster that it is in. The CA is empty until it has one.
func (w *Work) ClusterMark(ca string) string { return strings.TrimSpace(w.Manifest.Name + " " + ca) }

// ProxyEnv is the manifest's proxy as NAME=VALUE, in both cases, since programs
// differ in which they read.
func (w *Work) ProxyEnv() []string {
	if len(w.NoProxy) == 0 {
		return nil
	}
	var env []string
	proxy := w.Manifest.Proxy
	for _, v := range [][2]string{{"http_proxy", proxy.HTTP}, {"https_proxy", proxy.HTTPS}, {"no_proxy", strings.Join(w.NoProxy, ",")}} {
		if v[1] != "" {
			env = append(env, strings.ToUpper(v[0])+"="+v[1], v[0]+"="+v[1])
		}
	}
	return env
}

// Attach awaits a step that another executor began. If that one started no job,
// none can start now, and the next probe shows what is left to do.
func Attach(ctx context.Context, w *Work) error {
	if w.Target == nil || w.Lost {
		return errInterrupted
	}
	if err := w.launch(ctx, launch{}); err != nil {
		return err
	}
	if w.Step == events.LeaveEtcd || w.Step == events.Identify {
		return errInterrupted // its job is only the first half
	}
	return nil
}

var errInterrupted = &events.Fault{Kind: events.Uncertain, Message: "it was cut short, and left no exit status"}

// pack spells each file as one word, for job.sh's unpack.
func pack(files map[string][]byte) string {
	var packed strings.Builder
	for _, name := range slices.Sorted(maps.Keys(files)) {
		packed.WriteString(name + " ")
		for _, b := range files[name] {
			if b <= ' ' || b > '~' || b == '\\' || b == '"' {
				fmt.Fprintf(&packed, `\x%02x`, b)
			} else {
				packed.WriteByte(b)
			}
		}
		packed.WriteByte('\n')
	}
	return packed.String()
}

// checkCA makes sure that the host has the CA that the machines saw. It returns
// the file, for the launch to compare again under the lock.
func (w *Work) checkCA(files remote.Files) (string, error) {
	if kube.CAHash(files[kube.CACert]) != w.CA {
		return "", errChanged
	}
	text, _, _ := strings.Cut(string(files[kube.CACert]), "\x00") // bash reads no further
	return text, nil
}

var errChanged = &events.Fault{Kind: events.Uncertain, Message: "the host's machine-id or CA has changed since it was probed"}

func (w *Work) launch(ctx context.Context, l launch) error {
	out, err := w.runShortScript(ctx, ssh.Script{Name: "launch", Body: launchScript, Vars: map[string]string{
		"job": w.ID, "step": string(w.Step), "owner": w.Owner.Token(), "machine_id": w.MachineID, "ca": l.ca,
		"script": l.script, "alone": strconv.FormatBool(l.exclusive), "seconds": strconv.Itoa(int(jobTimeout.Seconds())),
	}})
	if err != nil {
		return err
	}
	switch verdict, detail, _ := strings.Cut(strings.TrimSpace(out), " "); verdict {
	case "owner":
		return NotOwnerFault(w.Target.Name(), ParseOwner(detail))
	case "elsewhere":
		return &events.Fault{Kind: events.Uncertain, Message: "the host is locked by another state folder or server, so this run cannot wait for its job"}
	case "changed":
		return errChanged
	case "busy":
		return &events.Fault{Kind: events.Transient, Message: "another step holds the host's lock"}
	}
	return w.await(ctx, l.logged)
}

func (w *Work) await(ctx context.Context, logged bool) error {
	var lastProgress string
	for {
		out, err := w.runShortScript(ctx, ssh.Script{Name: "await", Body: awaitScript, Vars: map[string]string{"job": w.ID, "said": lastProgress, "logged": strconv.FormatBool(logged)}})
		if err != nil {
			return err
		}
		state, rest, _ := strings.Cut(out, "\n")
		if state != "running" {
			err := w.outcome(state, rest)
			if err == nil && logged {
				w.Output = rest
			}
			return err
		}
		if progress := strings.TrimSuffix(rest, "\n"); progress != lastProgress {
			lastProgress = progress
			w.Say(progress)
		} else {
			w.Say(strings.TrimPrefix(fmt.Sprintf("%s; still running, and stopped if it takes %v in all", lastProgress, jobTimeout), "; "))
		}
	}
}

// Exit statuses with a meaning.
const (
	exitTransient = 75  // job.sh's retry
	exitTimeout   = 124 // timeout(1)
	exitSignal    = 128 // and above: killed
)

// outcome interprets the end of a job: "exit N" or "lost", and its last output.
func (w *Work) outcome(state, output string) error {
	status, err := strconv.Atoi(strings.TrimPrefix(state, "exit "))
	if err != nil {
		return errInterrupted
	}
	if status == 0 {
		return nil
	}
	fault := &events.Fault{
		Kind:    events.Permanent,
		Message: fmt.Sprintf("its script exited with status %d", status),
		Fix:     fmt.Sprintf("read /var/lib/pawl/jobs/%s/output on the host", w.ID),
	}
	for line := range strings.Lines(output) {
		if message, ok := strings.CutPrefix(line, "pawl-error: "); ok {
			fault.Message = message
		} else if fix, ok := strings.CutPrefix(line, "pawl-fix: "); ok {
			fault.Fix = fix
		} else if !strings.HasPrefix(line, "pawl: ") {
			fault.Output += line
		}
	}
	switch {
	case status == exitTransient:
		fault.Kind = events.Transient
	case status == exitTimeout:
		fault.Message = fmt.Sprintf("it was stopped after %v", jobTimeout)
	case status > exitSignal:
		fault.Kind, fault.Message = events.Uncertain, fmt.Sprintf("it was killed by signal %d", status-exitSignal)
	}
	return fault
}
