package main

import (
	"bytes"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/nats-io/nats-server/v2/server"
	"github.com/nats-io/nats.go"

	"github.com/pawl/pawl/cmd/pawl/internal/exit"
	"github.com/pawl/pawl/cmd/pawl/internal/manifest"
	"github.com/pawl/pawl/events/stream"
)

const planted = "planted-7f3a9c"

// addToManifest appends top-level sections to pawl.yaml.
func addToManifest(t *testing.T, sections string) {
	t.Helper()
	text, err := os.ReadFile(manifest.DefaultFile)
	check(t, err)
	check(t, os.WriteFile(manifest.DefaultFile, append(text, sections...), 0o600))
}

// holders lists the files in the state folder that have the planted value.
func holders(t *testing.T) (paths []string) {
	t.Helper()
	check(t, filepath.WalkDir(".pawl", func(path string, _ fs.DirEntry, _ error) error {
		// A running server's drafts come and go, and a folder has no contents.
		if contents, _ := os.ReadFile(path); bytes.Contains(contents, []byte(planted)) {
			paths = append(paths, path)
		}
		return nil
	}))
	return paths
}

func TestNoAddonReachesTheDiskEvenDuringARun(t *testing.T) {
	workspace(t)
	t.Setenv("HCLOUD_TOKEN", planted)
	addToManifest(t, "addons: [{name: csi, path: csi.yaml}]\n")
	check(t, os.WriteFile("csi.yaml", []byte(`{apiVersion: v1, kind: Secret, metadata: {name: csi}, stringData: {token: "{{.Credentials.HCLOUD_TOKEN}}"}}`), 0o600))
	interrupt := waitingApply(t)
	defer interrupt()
	if paths := holders(t); paths != nil {
		t.Errorf("the token is in %q", paths)
	}
}

func TestSecretsThatAnEarlierReleaseStoredAreRemoved(t *testing.T) {
	sampleWorkspace(t)
	srv, err := server.NewServer(&server.Options{DontListen: true, JetStream: true, StoreDir: ".pawl", NoSigs: true})
	check(t, err)
	srv.Start()
	conn, err := nats.Connect("", nats.InProcessServer(srv))
	check(t, err)
	onDisk, err := stream.Create(t.Context(), conn, 1)
	check(t, err)
	_, err = onDisk.Upload(t.Context(), "prod", []byte(planted))
	check(t, err)
	head, err := onDisk.Replay(t.Context(), "prod", func(stream.Record) {})
	check(t, err)
	conn.Close()
	srv.Shutdown()
	srv.WaitForShutdown()
	if holders(t) == nil {
		t.Fatal("the bundle was not stored on disk")
	}

	haltedRun(t)
	if paths := holders(t); paths != nil {
		t.Errorf("the bundle is still in %q", paths)
	}
	pawl(t, exit.Done, "audit", "--verify")
	log, _ := pawl(t, exit.Done, "log", "export")
	wantText(t, log, head.Hash)
}

func TestAStateFolderThatExistedIsIgnoredByGit(t *testing.T) {
	workspace(t)
	check(t, os.Mkdir(".pawl", 0o755))
	for state, want := range map[string]string{".pawl": "*\n", ".": "/jetstream\n"} {
		pawl(t, exit.Halted, "apply", "-y", "--timeout", "1ms", "--state", state)
		patterns, err := os.ReadFile(filepath.Join(state, ".gitignore"))
		if !bytes.HasPrefix(patterns, []byte(want)) {
			t.Errorf("%s ignores %q, with error %v; want %q first", state, patterns, err, want)
		}
	}
}

func TestFreeTextIsInNoOutputAndNotOnDisk(t *testing.T) {
	workspace(t)
	haltedRun(t)
	addToManifest(t, `kubelet: {maxPods: 200, staticPodURLHeader: {Authorization: [`+planted+`]}}
rollout: {beforeDrain: notify `+planted+`, checks: [{name: a, object: {apiVersion: v1, kind: Pod, name: a}, path: .a, equals: `+planted+`}]}
`)
	plan, _ := pawl(t, exit.Done, "plan")
	wantText(t, plan, "kubelet.maxPods: added 200", "kubelet.staticPodURLHeader: added hidden:", "rollout.beforeDrain.run: added hidden:")
	_, progress := pawl(t, exit.Halted, "apply", "-y", "-v", "--timeout", "1ms")
	log, _ := pawl(t, exit.Done, "log", "export")
	page, _ := pawl(t, exit.Done, "audit", "-o", "html")
	for name, text := range map[string]string{"plan": plan, "progress": progress, "log": log, "page": page} {
		if strings.Contains(text, planted) {
			t.Errorf("the %s has the secret", name)
		}
	}
	if paths := holders(t); paths != nil {
		t.Errorf("the secret is in %q", paths)
	}
	if again, _ := pawl(t, exit.Done, "plan"); strings.Contains(again, "Changed") {
		t.Errorf("the manifest is the same, and the plan says:\n%s", again)
	}
}
