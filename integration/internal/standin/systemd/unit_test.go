package systemd

import (
	"os"
	"path/filepath"
	"slices"
	"testing"
)

func TestDropInBuildsTheCommand(t *testing.T) {
	flags := filepath.Join(t.TempDir(), "flags.env")
	if err := os.WriteFile(flags, []byte("# ARGS=no\nARGS=\"--node-ip=10.0.0.1 --v=2\"\n"), 0o600); err != nil {
		t.Fatal(err)
	}
	var d definition
	for _, text := range []string{
		"[Service]\nExecStart=/bin/kubelet\nRestart=no\n",
		`[Service]
Restart=always
Environment="CONFIG=--config=/a --kubeconfig=/b" ARGS=overridden
EnvironmentFile=-` + flags + `
EnvironmentFile=-/no/such/file
ExecStart=
ExecStart=/bin/kubelet $CONFIG $ARGS $UNSET \
  --whole=${ARGS}
`,
	} {
		if err := d.merge(text); err != nil {
			t.Fatal(err)
		}
	}
	env, err := d.environment()
	if err != nil {
		t.Fatal(err)
	}

	if got := d.value("Service.Restart"); got != "always" {
		t.Errorf("Restart is %q, want the drop-in's", got)
	}
	commands := d.settings["Service.ExecStart"]
	if len(commands) != 1 {
		t.Fatalf("ExecStart is %q, want only the drop-in's", commands)
	}
	want := []string{"/bin/kubelet", "--config=/a", "--kubeconfig=/b", "--node-ip=10.0.0.1", "--v=2", "--whole=--node-ip=10.0.0.1 --v=2"}
	if got := env.expand(commands[0]); !slices.Equal(got, want) {
		t.Errorf("got %q, want %q", got, want)
	}
}

func TestEnvironmentFileWithoutDashMustExist(t *testing.T) {
	var d definition
	if err := d.merge("[Service]\nEnvironmentFile=/no/such/file\n"); err != nil {
		t.Fatal(err)
	}
	if _, err := d.environment(); err == nil {
		t.Error("a missing file was accepted")
	}
}

func TestSplitWords(t *testing.T) {
	got := splitWords(` a  "b c"d '' 'e "f"' `)
	if want := []string{"a", "b cd", "", `e "f"`}; !slices.Equal(got, want) {
		t.Errorf("got %q, want %q", got, want)
	}
}
