package systemd

import (
	"errors"
	"fmt"
	"os"
	"os/exec"
	"os/signal"
	"sync"
	"syscall"
)

// A process is a child of PID 1 that leads its own process group.
type process struct {
	pid    int
	done   chan struct{}
	status syscall.WaitStatus // Valid once done is closed.
}

func (p *process) err() error {
	switch {
	case p.status.Signaled():
		return fmt.Errorf("code=killed, status=%d", p.status.Signal())
	case p.status.ExitStatus() != 0:
		return fmt.Errorf("code=exited, status=%d", p.status.ExitStatus())
	}
	return nil
}

// A reaper collects every child, orphans included. It would steal the status
// that os/exec waits for, so PID 1 starts its processes here.
type reaper struct {
	mu       sync.Mutex
	children map[int]*process
}

func newReaper() *reaper {
	r := &reaper{children: map[int]*process{}}
	exits := make(chan os.Signal, 1)
	signal.Notify(exits, syscall.SIGCHLD)
	go func() {
		for range exits {
			r.reap()
		}
	}()
	return r
}

// reap loops because one signal may stand for many exits.
func (r *reaper) reap() {
	r.mu.Lock()
	defer r.mu.Unlock()
	for {
		var status syscall.WaitStatus
		pid, _ := syscall.Wait4(-1, &status, syscall.WNOHANG, nil)
		if pid <= 0 {
			return
		}
		if p, ok := r.children[pid]; ok {
			delete(r.children, pid)
			p.status = status
			close(p.done)
		}
	}
}

// spawn runs a command with its output appended to a unit's log.
func (r *reaper) spawn(unit string, args []string, env environment) (*process, error) {
	if len(args) == 0 {
		return nil, errors.New("empty command")
	}
	program, err := exec.LookPath(args[0])
	if err != nil {
		return nil, err
	}
	output, err := openJournal(unit)
	if err != nil {
		return nil, err
	}
	defer func() { _ = output.Close() }()

	r.mu.Lock()
	defer r.mu.Unlock()
	pid, err := syscall.ForkExec(program, args, &syscall.ProcAttr{
		Dir:   "/",
		Env:   env.pairs(),
		Files: []uintptr{os.Stdin.Fd(), output.Fd(), output.Fd()},
		Sys:   &syscall.SysProcAttr{Setsid: true},
	})
	if err != nil {
		return nil, fmt.Errorf("execute %s: %w", program, err)
	}
	p := &process{pid: pid, done: make(chan struct{})}
	r.children[pid] = p
	return p, nil
}
