package kubeadm

import (
	"context"
	_ "embed"
	"encoding/base64"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"path"
	"slices"
	"strconv"
	"strings"

	"github.com/pawl/pawl/events"
	"github.com/pawl/pawl/events/desired"
	"github.com/pawl/pawl/services/executor/internal/step"
	"github.com/pawl/pawl/services/internal/kube"
	"github.com/pawl/pawl/services/internal/remote"
	"github.com/pawl/pawl/services/internal/ssh"
)

//go:embed generate.sh
var generateScript string

// ownVersion asks a kubeadm to generate files for its own version of Kubernetes.
const ownVersion = "own"

// A kubeadmBinary is a kubeadm on the target, and the version of Kubernetes that it writes for.
type kubeadmBinary struct{ program, version string }

// A generator asks the target's kubeadm what it would write, by its dry run.
type generator struct {
	w *step.Work
	// requests are the input lines of generate.sh. Each one's index is its id.
	requests []string
	files    remote.Files
	err      error
}

// add notes a question for [generator.run], and returns the id of its answer.
func (g *generator) add(by kubeadmBinary, settings kube.Documents) int {
	cluster := maps.Clone(settings.Cluster)
	cluster["kubernetesVersion"] = json.RawMessage(`"@VERSION@"`)
	if g.w.Target.Role != events.ControlPlane {
		// kubeadm takes a CA with no key for an external one, and then wants a control plane's certificates.
		cluster["certificatesDir"] = json.RawMessage(`"/nonexistent"`)
	}
	config, err := documents(initDocument(g.w), cluster, settings.Kubelet)
	g.err = errors.Join(g.err, err)
	request := strings.Join([]string{by.program, by.version, base64.StdEncoding.EncodeToString(config)}, ",")
	if !slices.Contains(g.requests, request) {
		g.requests = append(g.requests, request)
	}
	return slices.Index(g.requests, request)
}

// run answers every question, for each of generate.sh's phases.
func (g *generator) run(ctx context.Context, phases []string) error {
	if g.err != nil {
		return g.err
	}
	lines := make([]string, len(g.requests))
	for id, request := range g.requests {
		lines[id] = fmt.Sprint(id, ",", request)
	}
	out, err := g.w.RunScript(ctx, ssh.Script{Name: "generate", Body: remote.Emit + generateScript, Vars: map[string]string{
		"requests": strings.Join(lines, "\n"), "phases": strings.Join(phases, " "),
	}})
	if err == nil {
		g.files, err = remote.DecodeFiles(out)
	}
	return err
}

// file returns the file with that base name from an answer, or nil.
func (g *generator) file(id int, name string) []byte {
	return g.files[strconv.Itoa(id)+"/"+path.Base(name)]
}

// require fails if kubeadm failed for any of the questions.
func (g *generator) require(ids ...int) error {
	for _, id := range ids {
		if output, failed := g.files[strconv.Itoa(id)+"/error"]; failed {
			return &events.Fault{
				Kind:    events.Permanent,
				Message: "kubeadm cannot say what it would write, so edits made by hand could not be kept; the node was not changed",
				Output:  string(output),
				Fix:     "correct what its output shows, in the manifest or in the ConfigMaps kubeadm-config and kubelet-config",
			}
		}
	}
	return nil
}

// defaults returns the settings with everything removed that kubeadm can default. A value that
// kubeadm writes from these is not an edit, so a change that was made only in its ConfigMaps
// still reaches the node.
func defaults(settings kube.Documents) kube.Documents {
	only := func(doc desired.Fields, keys ...string) desired.Fields {
		doc = maps.Clone(doc)
		maps.DeleteFunc(doc, func(key string, _ json.RawMessage) bool {
			return key != "apiVersion" && key != "kind" && !slices.Contains(keys, key)
		})
		return doc
	}
	return kube.Documents{
		Cluster: only(settings.Cluster, "clusterName", "controlPlaneEndpoint", "networking", "certificatesDir", "featureGates"),
		Kubelet: only(settings.Kubelet),
	}
}
