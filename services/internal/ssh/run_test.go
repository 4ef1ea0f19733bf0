package ssh

import (
	"context"
	"errors"
	"maps"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/pawl/pawl/services/internal/ssh/sshtest"
)

func TestRunSendsTheScriptOnStdin(t *testing.T) {
	for user, command := range map[string]string{"root": "bash -s", "ops": "sudo -n bash -s"} {
		requests := make(chan sshtest.Request, 1)
		s := sshtest.Start(t, sshtest.Config{
			Login: answer(sshtest.Reply{Stdout: "Welcome!\nno line break", Stderr: "sudo: unable to resolve host\n"}),
			Handler: func(_ context.Context, r sshtest.Request) sshtest.Reply {
				requests <- r
				return sshtest.Reply{Stdout: "\x00result", Stderr: "progress"}
			},
		})
		to := target(s)
		to.Login.User = user
		nested := must(Script{Name: "job", Vars: map[string]string{"x": "it's\n"}, Body: "true"}.Render())
		vars := map[string]string{"empty": "", "job": nested, "token": "s3 cret"}

		out, err := connect(t, newPool(t), to).Run(t.Context(), Script{Name: "look around", Vars: vars, Body: "z=$(id)"})

		equal(t, "stdout", string(must(out, err)), "\x00result")
		r := <-requests
		equal(t, "command", r.Command, command)
		equal(t, "name", r.Name, "look around")
		if !maps.Equal(r.Vars, vars) {
			t.Errorf("vars = %q, want %q", r.Vars, vars)
		}
	}
}

func run(t *testing.T, c sshtest.Config) ([]byte, error) {
	t.Helper()
	to := target(sshtest.Start(t, c))
	to.Login.User = "ops"
	return connect(t, newPool(t), to).Run(t.Context(), Script{})
}

func TestScriptsOwnFailureIsAnExitError(t *testing.T) {
	want := ExitError{Code: 127, Stderr: "sudo: command not found\n"}
	out, err := run(t, sshtest.Config{
		Login:   answer(sshtest.Reply{Stderr: "noise\n"}),
		Handler: answer(sshtest.Reply{Stdout: "half", Stderr: want.Stderr, Status: want.Code}),
	})
	var exit *ExitError
	if !errors.As(err, &exit) {
		t.Fatalf("got %v", err)
	}
	equal(t, "error", *exit, want)
	equal(t, "stdout", string(out), "half")
}

func TestKilledScriptIsLost(t *testing.T) {
	_, err := run(t, sshtest.Config{Handler: answer(sshtest.Reply{Signal: "TERM"})})
	wantError(t, err, Lost, "TERM")
}

func TestOutputIsCapped(t *testing.T) {
	_, err := run(t, sshtest.Config{Handler: answer(sshtest.Reply{Stdout: strings.Repeat("x", maxStdout+1)})})
	if err == nil || !strings.Contains(err.Error(), "16 MiB") {
		t.Errorf("long stdout: got %v", err)
	}
	_, err = run(t, sshtest.Config{Handler: answer(sshtest.Reply{Stderr: strings.Repeat("x", 3*maxStderr) + "end", Status: 1})})
	var exit *ExitError
	if !errors.As(err, &exit) || len(exit.Stderr) != maxStderr || !strings.HasSuffix(exit.Stderr, "end") {
		t.Errorf("long stderr: got %v", err)
	}
}

func TestOutputFindsMarksSplitAcrossWrites(t *testing.T) {
	o := newOutput("MARK", 100)
	for _, b := range []byte("rc MAR\nMARK\nresultMARK\n127\nbye") {
		must(o.Write([]byte{b}))
	}
	data, whole := o.script()
	equal(t, "output", string(data), "result")
	equal(t, "whole", whole, true)
	status, _ := o.exit()
	equal(t, "status", status, 127)
}

func TestH4RefusalsNameTheSetting(t *testing.T) {
	for hostOutput, want := range map[string]struct {
		kind Kind
		fix  string
	}{
		"sudo: a password is required":                                  {Sudo, "ops ALL=(ALL) NOPASSWD"},
		"sudo-rs: interactive authentication is required":               {Sudo, "NOPASSWD"},
		"ops is not in the sudoers file.":                               {Sudo, "NOPASSWD"},
		"sudo: Ein Passwort ist notwendig":                              {Sudo, "NOPASSWD"},
		"sudo: sorry, you must have a tty to run sudo":                  {Sudo, "!requiretty"},
		"bash: line 1: sudo: command not found":                         {Sudo, "Install sudo"},
		"zsh:1: command not found: sudo":                                {Sudo, "Install sudo"},
		"sudo: bash: command not found":                                 {Sudo, "Install bash"},
		"sh: 1: bash: not found":                                        {Sudo, "Install bash"},
		`Please login as the user "ubuntu" rather than the user "ops".`: {Auth, "ssh.user"},
		"WARNING: Your password has expired.":                           {Auth, "chage"},
		"This service allows sftp connections only.":                    {Auth, "ForceCommand"},
	} {
		t.Run(hostOutput, func(t *testing.T) {
			_, err := run(t, sshtest.Config{Login: answer(sshtest.Reply{Stderr: hostOutput + "\n", Status: 1})})
			wantError(t, err, want.kind, hostOutput, want.fix)
		})
	}
}

func TestH4LoginThatWaitsDoesNotHang(t *testing.T) {
	t.Parallel()
	s := sshtest.Start(t, sshtest.Config{Login: hang(make(chan struct{}, 1))})
	p := newPool(t)
	p.timeouts.start = time.Second
	_, err := connect(t, p, target(s)).Run(t.Context(), Script{})
	wantError(t, err, Lost, "did not start", "ForceCommand")
}

func TestCancelEndsRunAndSparesTheLink(t *testing.T) {
	started := make(chan struct{})
	s := sshtest.Start(t, sshtest.Config{Handler: hang(started), MaxSessions: 100})
	h := connect(t, newPool(t), target(s))
	for range 2 * maxSessions {
		ctx, cancel := context.WithCancel(t.Context())
		go func() {
			<-started
			cancel()
		}()
		if _, err := h.Run(ctx, Script{}); !errors.Is(err, context.Canceled) {
			t.Fatalf("got %v", err)
		}
	}
	equal(t, "handshakes", s.Handshakes(), 1)
}

func TestRunsStayWithinMaxSessions(t *testing.T) {
	for _, limit := range []int{10, 2} {
		s := sshtest.Start(t, sshtest.Config{MaxSessions: limit})
		h := connect(t, newPool(t), target(s))
		var runs errgroup.Group
		for range 50 {
			runs.Go(func() error {
				_, err := h.Run(t.Context(), Script{})
				return err
			})
		}
		if err := runs.Wait(); err != nil {
			t.Errorf("MaxSessions %d: %v", limit, err)
		}
	}
}

func TestScriptsShareAShellUntilItIsOld(t *testing.T) {
	for life, want := range map[time.Duration]int32{time.Hour: 1, 0: 3} {
		var logins atomic.Int32
		s := sshtest.Start(t, sshtest.Config{
			Login: func(context.Context, sshtest.Request) sshtest.Reply { logins.Add(1); return sshtest.Reply{} },
			Handler: func(_ context.Context, r sshtest.Request) sshtest.Reply {
				return sshtest.Reply{Stdout: r.Name, Stderr: r.Name, Status: len(r.Name)}
			},
		})
		p := newPool(t)
		p.timeouts.shell = life
		h := connect(t, p, target(s))
		for _, name := range []string{"a", "bb", "ccc"} {
			out, err := h.Run(t.Context(), Script{Name: name})
			exit, _ := errors.AsType[*ExitError](err)
			if exit == nil || *exit != (ExitError{len(name), name}) || string(out) != name {
				t.Errorf("%s: got %q and %v", name, out, err)
			}
		}
		equal(t, "logins", logins.Load(), want)
	}
}

func TestAShellThatWasGivenInputTakesNoOtherScript(t *testing.T) {
	s := sshtest.Start(t, sshtest.Config{Handler: func(_ context.Context, r sshtest.Request) sshtest.Reply { return sshtest.Reply{Stdout: r.Name} }})
	h := connect(t, newPool(t), target(s))
	for _, script := range []Script{{Name: "first"}, {Name: "fed", Input: []byte("reboot\n")}, {Name: "next"}} {
		equal(t, "output", string(must(h.Run(t.Context(), script))), script.Name)
	}
}
