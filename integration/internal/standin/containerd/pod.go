package containerd

import (
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"syscall"
	"time"

	"k8s.io/apimachinery/pkg/util/wait"
)

const (
	// logsDir has the log of every run of a container, and podLogsDir links to
	// them where a real host has them.
	logsDir    = "/var/log/lab/pods"
	podLogsDir = "/var/log/pods"
)

// A pod is a sandbox and its one container, which share an ID.
type pod struct {
	ID, Name, Namespace, UID string

	Args []string // Empty until the container is created.
	Env  []string
	PID  int // Zero until it is started.
}

func (p *pod) running() bool { return p.PID != 0 && syscall.Kill(p.PID, 0) == nil }

// createLog begins the log of one run. The process writes it directly, since it
// outlives the runtime, so its lines lack CRI's prefix of time and stream.
func (p *pod) createLog() (*os.File, error) {
	dir := filepath.Join(podLogsDir, p.Namespace+"_"+p.Name+"_"+p.UID, filepath.Base(p.Args[0]))
	if err := errors.Join(os.MkdirAll(dir, 0o755), os.MkdirAll(logsDir, 0o755)); err != nil {
		return nil, err
	}
	earlier, err := os.ReadDir(dir)
	if err != nil {
		return nil, err
	}
	output, err := os.Create(filepath.Join(logsDir, p.Name+time.Now().Format(".150405.000000")+".log"))
	if err != nil {
		return nil, err
	}
	if err := os.Link(output.Name(), filepath.Join(dir, fmt.Sprint(len(earlier), ".log"))); err != nil {
		return nil, errors.Join(err, output.Close())
	}
	return output, nil
}

func (p *pod) start() error {
	output, err := p.createLog()
	if err != nil {
		return err
	}
	defer func() { _ = output.Close() }()

	cmd := exec.Command(p.Args[0], p.Args[1:]...)
	cmd.Args[0] = filepath.Base(cmd.Path)
	cmd.Env = p.Env
	cmd.Stdout, cmd.Stderr = output, output
	cmd.SysProcAttr = &syscall.SysProcAttr{Setsid: true} // To outlive the runtime.
	if err := cmd.Start(); err != nil {
		return err
	}
	go func() { _ = cmd.Wait() }() // The process's log says why it ended.

	p.PID = cmd.Process.Pid
	return nil
}

// stop gives the process some grace, kills it, and waits until it is gone.
func (p *pod) stop(ctx context.Context, grace time.Duration) error {
	if grace > 0 && p.signal(ctx, syscall.SIGTERM, grace) == nil {
		return nil
	}
	return p.signal(ctx, syscall.SIGKILL, time.Minute)
}

func (p *pod) signal(ctx context.Context, sig syscall.Signal, patience time.Duration) error {
	if p.running() {
		_ = syscall.Kill(p.PID, sig) // It may have just exited.
	}
	return wait.PollUntilContextTimeout(ctx, 10*time.Millisecond, patience, true, func(context.Context) (bool, error) {
		return !p.running(), nil
	})
}
