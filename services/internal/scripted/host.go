package scripted

import (
	"context"
	"fmt"
	"maps"
	"slices"
	"strings"

	"golang.org/x/crypto/ssh"
	"mvdan.cc/sh/v3/syntax"

	"github.com/pawl/pawl/events"
	"github.com/pawl/pawl/events/desired"
	"github.com/pawl/pawl/services/internal/kube"
	"github.com/pawl/pawl/services/internal/remote"
	"github.com/pawl/pawl/services/internal/ssh/sshtest"
)

const (
	ownerFile   = "/var/lib/pawl/owner"
	kubeletConf = "/etc/kubernetes/kubelet.conf"
	apiManifest = "/etc/kubernetes/manifests/kube-apiserver.yaml"
)

// Host is one machine. It is blank at first, and any key may log in.
type Host struct {
	*sshtest.Server
	Name, IP string
	// These may be set before the host is used.

	// Shows overrides lines of the inspection, by key.
	Shows map[string]string
	// Before runs at the start of a step's job. It may block, and its error
	// ends the job and is its output.
	Before map[events.Step]func(*Job) error
	// Replying runs when a script has had its effect, before the client hears of it.
	Replying func(sshtest.Request)

	cluster *Cluster
	full    bool
	files   map[string][]byte
	// facts are the lines of the inspection that jobs change.
	facts    map[string]string
	settings map[string]string
	jobs     map[string]*Job
	launched []events.Step
}

// Add starts a host.
func (c *Cluster) Add(name string) *Host {
	c.mu.Lock()
	defer c.mu.Unlock()
	h := &Host{
		Name: name, IP: privateIP(len(c.hosts)).String(), cluster: c,
		Shows: map[string]string{}, Before: map[events.Step]func(*Job) error{}, Replying: func(sshtest.Request) {},
		files: map[string][]byte{}, facts: map[string]string{}, settings: map[string]string{}, jobs: map[string]*Job{},
	}
	h.Server = sshtest.Start(c.t, sshtest.Config{
		Handler:   h.answer,
		Forward:   h.dial,
		Authorize: func(string, ssh.PublicKey) bool { return true },
	})
	c.hosts = append(c.hosts, h)
	return h
}

// AddNode starts a host that is already in the cluster, and locked by an owner's token.
func (c *Cluster) AddNode(name string, role events.Role, owner string) *Host {
	h := c.Add(name)
	c.mu.Lock()
	defer c.mu.Unlock()
	h.files[ownerFile] = []byte(owner + " 0 ada")
	h.addClusterFiles(role == events.ControlPlane)
	c.register(h)
	return h
}

// Owner is the line that names the run which has locked the host, if any.
func (h *Host) Owner() string {
	h.cluster.mu.Lock()
	defer h.cluster.mu.Unlock()
	return string(h.files[ownerFile])
}

// Operation is the host's mark of one that is under way, if any.
func (h *Host) Operation() string {
	h.cluster.mu.Lock()
	defer h.cluster.mu.Unlock()
	return h.facts["operation"]
}

// Fill leaves no room in /var/lib/pawl for a lock, in a way that no inspection shows.
func (h *Host) Fill() {
	h.cluster.mu.Lock()
	defer h.cluster.mu.Unlock()
	h.full = true
}

// Put gives the host some files.
func (h *Host) Put(files map[string][]byte) {
	h.cluster.mu.Lock()
	defer h.cluster.mu.Unlock()
	maps.Copy(h.files, files)
}

// Target is the host as a step names it.
func (h *Host) Target(role events.Role) *events.Target {
	return &events.Target{Role: role, Host: desired.Host{Name: h.Name, Address: h.Host, PrivateAddress: h.IP, SSH: h.SSH()}}
}

// Host returns the one of that name.
func (c *Cluster) Host(name string) *Host {
	c.mu.Lock()
	defer c.mu.Unlock()
	return c.hosts[slices.IndexFunc(c.hosts, func(h *Host) bool { return h.Name == name })]
}

// Proof is the machine-id and CA that a step on the host must expect.
func (h *Host) Proof() (machineID, ca string) { return h.machineID(), kube.CAHash(h.cluster.cert) }

func (h *Host) holdsCluster() bool { return h.files[kube.CACert] != nil }
func (h *Host) isPlane() bool      { return h.files[apiManifest] != nil }

func (h *Host) answer(ctx context.Context, r sshtest.Request) sshtest.Reply {
	defer h.Replying(r)
	h.checkSyntax(r.Name, r.Stdin)
	if r.Name == "await" {
		return sshtest.Reply{Stdout: h.await(ctx, r.Vars)}
	}
	h.cluster.mu.Lock()
	defer h.cluster.mu.Unlock()
	switch r.Name {
	case "inspect":
		return sshtest.Reply{Stdout: h.inspect(r.Vars["paths"])}
	case "obstacles":
		return sshtest.Reply{Stdout: h.obstacles()}
	case "crash":
		return sshtest.Reply{} // a scripted program keeps no log
	case "addresses":
		return sshtest.Reply{Stdout: "2: eth0 inet " + h.IP + "/24 scope global eth0\n"}
	case "await-certificate":
		return sshtest.Reply{}
	case "sign-service":
		output, err := h.cluster.signService(r.Vars["model"])
		if err != nil {
			h.cluster.t.Errorf("%s cannot sign: %v", h.Name, err)
		}
		return sshtest.Reply{Stdout: output}
	case "modes":
		return sshtest.Reply{} // its files have none
	case "read":
		return sshtest.Reply{Stdout: h.read(r.Vars["paths"])}
	case "owner":
		return h.own(r.Vars)
	case "record-identity":
		h.recordIdentity(r.Vars)
		return sshtest.Reply{}
	case "launch":
		return sshtest.Reply{Stdout: h.launch(r.Vars)}
	}
	h.cluster.t.Errorf("%s has no model of the script %q", h.Name, r.Name)
	return sshtest.Reply{Status: 127}
}

// checkSyntax sees each script as pawl has put it together.
func (h *Host) checkSyntax(name, script string) {
	if _, err := syntax.NewParser().Parse(strings.NewReader(script), name); err != nil {
		h.cluster.t.Errorf("%s was sent a script that is not bash: %v", h.Name, err)
	}
}

func (h *Host) read(paths string) string {
	var out strings.Builder
	for path := range strings.FieldsSeq(paths) {
		if contents, ok := h.files[path]; ok {
			fmt.Fprintf(&out, "file %d %s\n%s\n", len(contents), path, contents)
		}
	}
	return out.String()
}

// own stands for owner.sh.
func (h *Host) own(vars map[string]string) sshtest.Reply {
	if h.full && vars["action"] == "take" {
		return sshtest.Reply{Status: 1, Stderr: "head: write error: No space left on device\n"}
	}
	line, token := string(h.files[ownerFile]), vars["token"]
	store, _, _ := strings.Cut(token, "/")
	rest, held := strings.CutPrefix(line, token+" ")
	switch action := vars["action"]; {
	case action == "take" && (line == vars["expected"] || strings.HasPrefix(line, store+"/")):
		line = token + " 0 " + vars["who"]
		h.files[remote.RunMarkFile] = []byte(vars["mark"])
	case action == "renew" && held:
		line = token + " 1" + rest // all that matters of the count is that it changes
	case action == "release" && held:
		line, h.files[remote.RunMarkFile] = "", []byte(vars["mark"])
	}
	h.files[ownerFile] = []byte(line)
	if remote.DecodePause(vars["pause"]).Overrules(remote.DecodePause(string(h.files[remote.PauseFile]))) {
		h.files[remote.PauseFile] = []byte(vars["pause"])
	}
	return sshtest.Reply{Stdout: line + "\n" + string(h.files[remote.PauseFile]) + "\n"}
}
