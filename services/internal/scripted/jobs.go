package scripted

import (
	"context"
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"

	"github.com/pawl/pawl/events"
	"github.com/pawl/pawl/services/internal/etcd"
	"github.com/pawl/pawl/services/internal/kube"
	"github.com/pawl/pawl/services/internal/ssh/sshtest"
)

// Progress is what every job says while it runs.
const Progress = "working"

// Job is a step's detached script. It outlives the connection that launched it.
type Job struct {
	Step  events.Step
	Vars  map[string]string
	Files map[string]string

	// second is true for the later of a step's two jobs.
	second bool
	done   chan struct{}
	err    error
}

// Launched lists the steps of the jobs that have started on the host, in order.
func (h *Host) Launched() []events.Step {
	h.cluster.mu.Lock()
	defer h.cluster.mu.Unlock()
	return slices.Clone(h.launched)
}

// begin is what a job has done before it can fail.
func (h *Host) begin(job *Job) {
	switch job.Step {
	case events.Init:
		h.facts["unfinished"] = fmt.Sprint(events.InitBegun, " ", job.Vars["digest"])
	case events.Join:
		h.facts["unfinished"] = fmt.Sprint(events.JoinBegun, " ", job.Vars["digest"])
	case events.Identify:
		progress := events.Begun
		if job.second {
			progress = events.Changed
		}
		h.facts["operation"] = fmt.Sprint(events.Identify, " ", progress, " ", job.Vars["provider_id"])
	}
}

// finish is what a job has done once it succeeds.
func (h *Host) finish(job *Job) {
	digest := job.Vars["digest"]
	switch job.Step {
	case events.Prepare:
		h.facts["prepared"], h.facts["runtime"], h.facts["version"] = digest, "active", job.Vars["version"]
	case events.Init:
		h.addClusterFiles(true)
		h.facts["unfinished"] = fmt.Sprint(events.InitWaiting, " ", digest)
	case events.FinishInit:
		h.cluster.store("kubeadm-config", "ClusterConfiguration", "kubernetesVersion: "+h.facts["version"])
		h.completeJoin(job)
	case events.Join:
		h.addClusterFiles(job.Files["pki/ca.key"] != "")
		h.completeJoin(job)
	case events.Identify:
		h.facts["kubelet.provider-id"], h.facts["kubelet.cloud-provider"] = job.Vars["provider_id"], job.Vars["cloud_provider"]
	case events.Confirm:
		delete(h.facts, "operation")
	case events.UndoInit, events.UndoJoin, events.Reset:
		h.wipe()
	default:
		h.cluster.t.Errorf("%s has no model of the step %q", h.Name, job.Step)
	}
}

func (h *Host) addClusterFiles(plane bool) {
	c := h.cluster
	h.files[kube.CACert], h.files[kubeletConf] = c.cert, []byte{}
	if !plane {
		return
	}
	h.files[apiManifest], h.files[kube.AdminConf] = []byte{}, c.kubeconfig()
	keys := etcd.Credentials()
	for _, name := range []string{"ca.key", "sa.pub", "sa.key", "front-proxy-ca.crt", "front-proxy-ca.key", "etcd/ca.key"} {
		keys = append(keys, "/etc/kubernetes/pki/"+name)
	}
	for _, path := range keys {
		h.files[path] = c.cert
		if strings.HasSuffix(path, ".key") {
			h.files[path] = c.key
		}
	}
	for _, component := range []string{"kube-apiserver", "kube-controller-manager", "kube-scheduler"} {
		h.facts["version."+component] = h.facts["version"]
	}
	h.facts["api.service-cluster-ip-range"], h.facts["manager.cluster-cidr"] = "10.96.0.0/12", "10.244.0.0/16"
}

func (h *Host) completeJoin(job *Job) {
	for line := range strings.Lines(job.Vars["settings"]) {
		if setting := strings.Fields(line); len(setting) == 2 {
			h.settings[setting[0]] = setting[1]
		}
	}
	h.facts["unfinished"] = ""
	h.cluster.register(h)
}

func (h *Host) wipe() {
	maps.DeleteFunc(h.files, func(path string, _ []byte) bool { return path != ownerFile })
	clear(h.settings)
	h.facts["unfinished"] = ""
}

// launch stands for launch.sh.
func (h *Host) launch(vars map[string]string) string {
	id, owner := vars["job"], string(h.files[ownerFile])
	store, _, _ := strings.Cut(vars["owner"], "/")
	switch _, known := h.jobs[id]; {
	case vars["script"] == "" && owner != "" && !strings.HasPrefix(owner, store+"/"):
		return "elsewhere"
	case known:
		return "launched"
	case vars["script"] == "":
		h.jobs[id] = nil // it never will start
		return "launched"
	case h.facts["running"] != "":
		return "busy"
	case !strings.HasPrefix(owner, vars["owner"]+" "):
		return "owner " + owner
	case vars["machine_id"] != h.machineID(), vars["ca"] != string(h.files[kube.CACert]):
		return "changed"
	}
	job := h.unpack(vars["script"])
	job.second = strings.HasSuffix(id, "-second")
	h.jobs[id], h.launched, h.facts["running"] = job, append(h.launched, job.Step), string(job.Step)
	h.begin(job)
	h.cluster.jobs.Go(func() { h.run(job) })
	return "launched"
}

func (h *Host) unpack(script string) *Job {
	name, vars := sshtest.Parse(script)
	h.checkSyntax(name, script)
	job := &Job{Step: events.Step(name), Vars: vars, Files: map[string]string{}, done: make(chan struct{})}
	for line := range strings.Lines(vars["packed"]) {
		name, encoded, _ := strings.Cut(strings.TrimSuffix(line, "\n"), " ")
		contents, err := strconv.Unquote(`"` + encoded + `"`)
		if err != nil {
			h.cluster.t.Errorf("the file %s of %s: %v", name, job.Step, err)
		}
		job.Files[name] = contents
	}
	return job
}

func (h *Host) run(job *Job) {
	defer close(job.done)
	if before := h.Before[job.Step]; before != nil {
		job.err = before(job)
	}
	h.cluster.mu.Lock()
	defer h.cluster.mu.Unlock()
	if job.err == nil {
		h.finish(job)
	}
	delete(h.facts, "running")
}

// await stands for await.sh.
func (h *Host) await(ctx context.Context, vars map[string]string) string {
	h.cluster.mu.Lock()
	job := h.jobs[vars["job"]]
	h.cluster.mu.Unlock()
	switch {
	case job == nil:
		return "lost\n"
	case vars["said"] != Progress:
		return "running\n" + Progress + "\n"
	}
	select {
	case <-ctx.Done():
		return "" // to nobody
	case <-job.done:
	}
	if job.err != nil {
		return "exit 1\n" + job.err.Error()
	}
	return "exit 0\n"
}
