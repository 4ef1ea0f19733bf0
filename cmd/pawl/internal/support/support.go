// Package support writes the archive that someone else can look for a cluster's trouble in.
package support

import (
	"archive/tar"
	"bytes"
	"compress/gzip"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"os"
	"path"
	"path/filepath"
	"reflect"
	"runtime"
	"slices"
	"strings"
	"time"

	"github.com/google/renameio/v2"

	"github.com/pawl/pawl/cmd/pawl/internal/exit"
	"github.com/pawl/pawl/cmd/pawl/internal/gitignore"
	"github.com/pawl/pawl/cmd/pawl/internal/local"
	"github.com/pawl/pawl/cmd/pawl/internal/manifest"
	"github.com/pawl/pawl/cmd/pawl/internal/request"
	"github.com/pawl/pawl/cmd/pawl/internal/view"
	"github.com/pawl/pawl/events"
	"github.com/pawl/pawl/events/desired"
	"github.com/pawl/pawl/events/stream"
)

const maxHosts, linesPerLog = 100, 1000

// A Report says what was written.
type Report struct {
	File  string `json:"file"`
	Hosts int    `json:"hosts"`
	// Missing says what the archive lacks, and why.
	Missing []string `json:"missing,omitempty"`
}

type archive struct {
	Report
	tar *tar.Writer
	top string
	err error
}

// Write goes on without what it cannot get, since a sick cluster needs it most. It overwrites no file.
func Write(ctx context.Context, r *request.Runner, m *manifest.Manifest, file string) (Report, error) {
	if _, err := os.Lstat(file); err == nil {
		return Report{}, exit.BadInput("%s is there already: name another file with --out", file)
	}
	draft, err := renameio.NewPendingFile(file, renameio.WithTempDir(filepath.Dir(file)), renameio.WithStaticPermissions(0o600))
	if err != nil {
		return Report{}, exit.BadInput("--out: %w", err)
	}
	defer func() { _ = draft.Cleanup() }() // it is gone once it has its name
	packed := gzip.NewWriter(draft)
	a := &archive{Report: Report{File: file}, tar: tar.NewWriter(packed), top: m.Name + "-support"}

	plan, err := r.Plan(ctx, m)
	a.lacks("the plan", err)
	plan.Differences = events.Loggable(plan.Differences)
	a.addJSON("plan.json", plan)
	a.addJSON("manifest.json", sealed(m))
	a.addText("status.txt", func(w io.Writer) { view.WideStatus(w, plan.Status) })
	a.addText("version.txt", func(w io.Writer) { fmt.Fprintln(w, "pawl", r.Actor.Version, runtime.GOOS+"/"+runtime.GOARCH) })
	err = r.Store.Visit(ctx, func(ctx context.Context, store *local.Store) error {
		a.addLog(ctx, store.Stream, m.Name)
		if m.Cloud.Managed() {
			return nil
		}
		return a.addHosts(plan.Status.Nodes, func(ids []string) ([]events.NodeLogs, error) {
			return r.Logs(ctx, store, m, ids, events.LogChoice{Lines: linesPerLog, ToShare: true})
		})
	})
	a.lacks("the hosts' logs", err)
	a.add("missing.txt", []byte(strings.Join(append(a.Missing, ""), "\n")))

	if err := errors.Join(ctx.Err(), a.err, a.tar.Close(), packed.Close()); err != nil {
		return Report{}, err
	}
	if dir := filepath.Dir(file); gitignore.InReach(dir) {
		if err := gitignore.Add(dir, filepath.Base(file)); err != nil {
			return Report{}, err
		}
	}
	return a.Report, draft.CloseAtomicallyReplace()
}

// sealed is the manifest as a controller gets it, with no values of add-ons, and then with its free text by digest.
func sealed(m *manifest.Manifest) desired.Cluster {
	var sent desired.Cluster
	_ = json.Unmarshal([]byte(m.Text), &sent) // it was encoded from one
	return desired.Texts{}.Seal(sent)
}

func (a *archive) lacks(what string, cause error) {
	if cause != nil {
		a.Missing = append(a.Missing, fmt.Sprintf("the archive lacks %s: %v", what, cause))
	}
}

func (a *archive) add(name string, data []byte) {
	if a.err == nil {
		a.err = a.tar.WriteHeader(&tar.Header{Name: path.Join(a.top, name), Mode: 0o600, Size: int64(len(data)), ModTime: time.Now()})
	}
	if a.err == nil {
		_, a.err = a.tar.Write(data)
	}
}

func (a *archive) addText(name string, write func(io.Writer)) {
	var text bytes.Buffer
	write(&text)
	a.add(name, text.Bytes())
}

func (a *archive) addJSON(name string, value any) {
	text, err := json.MarshalIndent(value, "", "  ")
	a.lacks(name, err)
	a.add(name, append(text, '\n'))
}

func (a *archive) addLog(ctx context.Context, client *stream.Client, cluster string) {
	a.addText("log.jsonl", func(w io.Writer) {
		_, err := client.Replay(ctx, cluster, func(r stream.Record) { fmt.Fprintf(w, "%s\n", shareable(r)) })
		a.lacks("the rest of the log", err)
	})
}

// shareable is an event as it is stored, unless it is from before the log kept free text by digest.
func shareable(r stream.Record) []byte {
	e := r.WithManifests(desired.Texts{}.Seal)
	if start, ok := e.Data.(events.RunStarted); ok && start.Format == 0 {
		start.Changes, start.MoreChanges = nil, start.MoreChanges+len(start.Changes)
		e.Data = start
	}
	if reflect.DeepEqual(e.Data, r.Data) {
		return r.Raw
	}
	text, _ := json.Marshal(e) // it was read as JSON
	return text
}

// addHosts takes the control planes and the nodes that are not healthy first.
func (a *archive) addHosts(nodes []events.NodeStatus, read func(ids []string) ([]events.NodeLogs, error)) error {
	var first, others []string
	for _, n := range nodes {
		switch {
		case n.Dropped || n.Address == "":
		case n.Role == events.ControlPlane || n.State != events.Healthy:
			first = append(first, n.ID)
		default:
			others = append(others, n.ID)
		}
	}
	ids := slices.Concat(first, others)
	if len(ids) > maxHosts {
		a.lacks(fmt.Sprintf("the logs of %d hosts", len(ids)-maxHosts), fmt.Errorf("it takes those of %d; pawl logs reads any other", maxHosts))
	}
	for some := range slices.Chunk(ids[:min(len(ids), maxHosts)], events.MaxLogNodes) {
		hosts, err := read(some)
		if err != nil {
			return err
		}
		for i, h := range hosts {
			name := nodes[slices.IndexFunc(nodes, func(n events.NodeStatus) bool { return n.ID == some[i] })].Name
			if h.Fault != nil {
				a.lacks("the logs of "+name, h.Fault)
				continue
			}
			for _, log := range h.Logs {
				a.add(path.Join("hosts", path.Base(name), path.Base(log.Program)+".log"), []byte(log.Text))
			}
			a.Hosts++
		}
	}
	return nil
}
