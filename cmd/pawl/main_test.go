package main

import (
	"context"
	"crypto/ed25519"
	"encoding/json"
	"encoding/pem"
	"errors"
	"fmt"
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"strconv"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/rogpeppe/go-internal/testscript"
	"golang.org/x/crypto/ssh"

	"github.com/pawl/pawl/cmd/pawl/internal/exit"
	"github.com/pawl/pawl/cmd/pawl/internal/manifest"
	"github.com/pawl/pawl/cmd/pawl/internal/request"
)

func TestMain(m *testing.M) { testscript.Main(m, map[string]func(){"pawl": main}) }

// Each script starts with a pawl.yaml of one dead host, on $PORT. It can use
//
//	exits CODE pawl ARG...   run pawl, which must exit with that code
//	[!] dialled              check that something has connected to the host
//	empty DIR                check that a folder is empty
//	replace FILE OLD NEW     edit a file
func TestScripts(t *testing.T) {
	testscript.Run(t, testscript.Params{
		Dir:                 filepath.Join("testdata", "script"),
		RequireExplicitExec: true,
		Setup: func(env *testscript.Env) error {
			host := newDeadHost(t, env.WorkDir)
			env.Values["host"] = host
			env.Setenv("HOME", env.WorkDir)
			env.Setenv("PORT", strconv.Itoa(host.port))
			return nil
		},
		Cmds: map[string]func(*testscript.TestScript, bool, []string){
			"exits": exits, "dialled": dialled, "empty": empty, "replace": replace,
		},
	})
}

func exits(ts *testscript.TestScript, _ bool, args []string) {
	var code int
	err := ts.Exec(args[1], args[2:]...)
	if exited, ok := errors.AsType[*exec.ExitError](err); ok {
		code, err = exited.ExitCode(), nil
	}
	ts.Check(err)
	if strconv.Itoa(code) != args[0] {
		ts.Fatalf("exit code %d, want %s", code, args[0])
	}
}

func dialled(ts *testscript.TestScript, never bool, _ []string) {
	if n := ts.Value("host").(*deadHost).dials.Load(); (n == 0) != never {
		ts.Fatalf("the host was dialled %d times", n)
	}
}

func empty(ts *testscript.TestScript, _ bool, args []string) {
	if entries, err := os.ReadDir(ts.MkAbs(args[0])); err != nil || len(entries) > 0 {
		ts.Fatalf("%s holds %v, with error %v", args[0], entries, err)
	}
}

func replace(ts *testscript.TestScript, _ bool, args []string) {
	edited := strings.ReplaceAll(ts.ReadFile(args[0]), args[1], args[2])
	ts.Check(os.WriteFile(ts.MkAbs(args[0]), []byte(edited), 0o600))
}

// A deadHost hangs up on everyone. A port that was simply closed could pass to
// another program, and could not count its callers.
type deadHost struct {
	port  int
	dials atomic.Int64
}

// newDeadHost writes the host's pawl.yaml and a key into home.
func newDeadHost(t *testing.T, home string) *deadHost {
	t.Helper()
	listener, err := net.ListenTCP("tcp", &net.TCPAddr{IP: net.IPv4(127, 0, 0, 1)})
	check(t, err)
	t.Cleanup(func() { _ = listener.Close() })
	host := &deadHost{port: listener.Addr().(*net.TCPAddr).Port}
	go func() {
		for conn, err := listener.Accept(); err == nil; conn, err = listener.Accept() {
			host.dials.Add(1)
			_ = conn.Close()
		}
	}()

	_, key, err := ed25519.GenerateKey(nil)
	check(t, err)
	block, err := ssh.MarshalPrivateKey(key, "")
	check(t, err)
	check(t, os.WriteFile(filepath.Join(home, "key"), pem.EncodeToMemory(block), 0o600))
	check(t, os.WriteFile(filepath.Join(home, manifest.DefaultFile), fmt.Appendf(nil, `name: prod
kubernetes: 1.34.3
ssh: {user: root, keyFile: ~/key, port: %d}
controlPlane:
  - {address: 127.0.0.1, privateAddress: 10.0.0.11, name: cp1}
`, host.port), 0o600))
	return host
}

// workspace gives a test in this process what a script starts with.
func workspace(t *testing.T) *deadHost {
	home := t.TempDir()
	t.Chdir(home)
	t.Setenv("HOME", home)
	t.Setenv("SSH_AUTH_SOCK", "")
	return newDeadHost(t, home)
}

// pawl runs a command in this process. It must exit with the code.
func pawl(t *testing.T, code int, args ...string) (stdout, stderr string) {
	t.Helper()
	ctx, cancel := context.WithTimeout(t.Context(), time.Minute)
	defer cancel()
	var out, errw strings.Builder
	if got := run(ctx, args, strings.NewReader(""), &out, &errw); got != code {
		t.Fatalf("pawl %s: exit code %d, want %d\n%s%s", strings.Join(args, " "), got, code, &out, &errw)
	}
	return out.String(), errw.String()
}

// pawlJSON is pawl with -o json.
func pawlJSON[T any](t *testing.T, code int, args ...string) (result T) {
	t.Helper()
	out, _ := pawl(t, code, append(args, "-o", "json")...)
	check(t, json.Unmarshal([]byte(out), &result))
	return result
}

// haltedRun logs a run that gives up on the dead host.
func haltedRun(t *testing.T) request.Report {
	t.Helper()
	return pawlJSON[request.Report](t, exit.Halted, "apply", "-y", "--timeout", "1ms")
}

func wantText(t *testing.T, text string, parts ...string) {
	t.Helper()
	for _, part := range parts {
		if !strings.Contains(text, part) {
			t.Errorf("there is no %q in:\n%s", part, text)
		}
	}
}

func check(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}
