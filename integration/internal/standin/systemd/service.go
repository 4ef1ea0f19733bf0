package systemd

import (
	"context"
	"errors"
	"fmt"
	"net"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"syscall"
	"time"
)

const (
	startTimeout = 30 * time.Second
	stopTimeout  = 10 * time.Second
)

// The values of a unit's ActiveState.
const (
	active     = "active"
	activating = "activating"
	inactive   = "inactive"
	failed     = "failed"
)

// A service supervises the process of one service unit.
type service struct {
	name   string
	reaper *reaper
	define func() definition // As of the last daemon-reload.

	job  sync.Mutex // Held through a start or a stop.
	halt func()     // Ends the supervisor and waits for it; nil if there is none.

	mu      sync.Mutex
	state   string
	mainPID int
}

func (s *service) status() (state string, mainPID int) {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.state, s.mainPID
}

func (s *service) setStatus(state string, mainPID int) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.state, s.mainPID = state, mainPID
}

// start returns the outcome of the first attempt. Restart= may bring more.
func (s *service) start() error {
	s.job.Lock()
	defer s.job.Unlock()
	if state, _ := s.status(); state == active {
		return nil
	}
	if s.halt != nil {
		s.halt()
	}
	ctx, cancel := context.WithCancel(context.Background())
	var supervisor sync.WaitGroup
	s.halt = func() { cancel(); supervisor.Wait() }

	p, err := s.launch()
	supervisor.Go(func() { s.supervise(ctx, p, err) })
	return err
}

func (s *service) stop() {
	s.job.Lock()
	defer s.job.Unlock()
	if s.halt != nil {
		s.halt()
		s.halt = nil
		s.setStatus(inactive, 0)
		record(s.name, "Stopped.")
	}
}

// supervise takes over from a launch, and restarts the service as its unit
// asks until ctx ends.
func (s *service) supervise(ctx context.Context, p *process, err error) {
	for {
		if err == nil {
			select {
			case <-ctx.Done():
				s.terminate(p)
				return
			case <-p.done:
				err = p.err()
			}
		}
		ending := inactive
		if err != nil {
			ending = failed
			record(s.name, "Failed: "+err.Error())
		}
		d := s.define()
		if policy := d.value("Service.Restart"); policy != "always" && (policy != "on-failure" || err == nil) {
			s.setStatus(ending, 0)
			return
		}
		s.setStatus(activating, 0)
		select {
		case <-ctx.Done():
			return
		case <-time.After(restartDelay(d.value("Service.RestartSec"))):
			p, err = s.launch()
		}
	}
}

func restartDelay(setting string) time.Duration {
	for _, text := range []string{setting, setting + "s"} {
		if delay, err := time.ParseDuration(text); err == nil {
			return delay
		}
	}
	return 100 * time.Millisecond
}

// launch makes one attempt to bring the service up.
func (s *service) launch() (*process, error) {
	s.setStatus(activating, 0)
	d := s.define()
	env, err := d.environment()
	if err != nil {
		return nil, err
	}
	if err := s.prepare(d, env); err != nil {
		return nil, err
	}
	args := env.expand(d.value("Service.ExecStart"))
	var p *process
	if d.value("Service.Type") == "notify" {
		p, err = s.spawnAndAwait(args, env)
	} else {
		p, err = s.reaper.spawn(s.name, args, env)
	}
	if err != nil {
		return nil, err
	}
	s.setStatus(active, p.pid)
	record(s.name, "Started.")
	return p, nil
}

func (s *service) prepare(d definition, env environment) error {
	for _, dir := range d.list("Service.RuntimeDirectory") {
		if err := os.MkdirAll(filepath.Join("/run", dir), 0o755); err != nil {
			return err
		}
	}
	for _, line := range d.settings["Service.ExecStartPre"] {
		line, optional := strings.CutPrefix(line, "-")
		p, err := s.reaper.spawn(s.name, env.expand(line), env)
		if err == nil {
			<-p.done
			err = p.err()
		}
		if err != nil && !optional {
			return fmt.Errorf("%s: %w", line, err)
		}
	}
	return nil
}

// spawnAndAwait returns once the process has said by sd_notify(3) that it is
// ready.
func (s *service) spawnAndAwait(args []string, env environment) (*process, error) {
	address := "/run/systemd/notify-" + s.name // OpenSSH's own client cannot reach an abstract one
	socket, err := net.ListenPacket("unixgram", address)
	if err != nil {
		return nil, err
	}
	defer func() { _, _ = socket.Close(), os.Remove(address) }()
	ready := make(chan struct{})
	go func() {
		message := make([]byte, 4096)
		for {
			n, _, err := socket.ReadFrom(message)
			if err != nil {
				return
			}
			if strings.Contains(string(message[:n]), "READY=1") {
				close(ready)
				return
			}
		}
	}()

	env["NOTIFY_SOCKET"] = address
	p, err := s.reaper.spawn(s.name, args, env)
	if err != nil {
		return nil, err
	}
	select {
	case <-ready:
		return p, nil
	case <-p.done:
		return nil, errors.Join(errors.New("exited before it was ready"), p.err())
	case <-time.After(startTimeout):
		s.terminate(p)
		return nil, errors.New("timed out before it was ready")
	}
}

func (s *service) terminate(p *process) {
	target := -p.pid
	if d := s.define(); d.value("Service.KillMode") == "process" {
		target = p.pid
	}
	_ = syscall.Kill(target, syscall.SIGTERM) // It may have just exited.
	select {
	case <-p.done:
	case <-time.After(stopTimeout):
		_ = syscall.Kill(target, syscall.SIGKILL)
		<-p.done
	}
}
