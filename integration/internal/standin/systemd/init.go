// Package systemd stands in for systemd on a lab host: PID 1, systemctl,
// journalctl and reboot. It runs service and swap units from their real files.
package systemd

import (
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net"
	"os"
	"path/filepath"
	"slices"
	"syscall"

	"github.com/pawl/pawl/integration/internal/standin/kernel"
)

// controlSocket is where PID 1 takes requests from systemctl.
const controlSocket = "/run/systemd/private"

// Init boots the host and then serves systemctl for good.
func Init([]string) error {
	if os.Getpid() != 1 {
		return errors.New("must be PID 1 of a lab host")
	}
	if err := emptyRun(); err != nil {
		return err
	}
	listener, err := net.Listen("unix", controlSocket)
	if err != nil {
		return err
	}
	if err := os.Chmod(controlSocket, 0o666); err != nil {
		return err
	}
	m := newManager()
	go m.boot()
	for {
		conn, err := listener.Accept()
		if err != nil {
			return err
		}
		go m.serve(conn)
	}
}

func emptyRun() error {
	entries, err := os.ReadDir("/run")
	errs := []error{err}
	for _, entry := range entries {
		errs = append(errs, os.RemoveAll(filepath.Join("/run", entry.Name())))
	}
	return errors.Join(append(errs,
		os.MkdirAll("/run/systemd/system", 0o755),
		os.Mkdir("/run/lock", 0o755),
		os.Chmod("/run/lock", os.ModeSticky|0o777),
	)...)
}

// boot starts the enabled units: swap first, then services by name.
func (m *manager) boot() {
	defer close(m.booted)
	record("init", "Booting.")
	errs := []error{kernel.Boot(), m.reload()}
	links := slices.Concat(enablingLinks(generatorDir), enablingLinks(adminDir))
	for _, kind := range []string{".swap", ".service"} {
		for _, file := range links {
			if name := filepath.Base(file); filepath.Ext(name) == kind && fileState(name) != masked {
				errs = append(errs, m.start(name))
			}
		}
	}
	if err := errors.Join(errs...); err != nil {
		record("init", err.Error())
	}
}

func (m *manager) serve(conn net.Conn) {
	defer func() { _ = conn.Close() }()
	var req request
	if err := json.NewDecoder(conn).Decode(&req); err != nil {
		return
	}
	res := m.handle(req)
	_ = json.NewEncoder(conn).Encode(res) // The caller may have been killed.
	if req.Verb == "reboot" && res.Status == 0 {
		_, _ = io.Copy(io.Discard, conn) // Let the caller exit first.
		m.reaper.mu.Lock()               // No unit may be restarted while the old processes die.
		record("init", restartHost().Error())
	}
}

// restartHost kills every other process in the container and starts PID 1
// afresh. It returns only if that fails.
func restartHost() error {
	_ = syscall.Kill(-1, syscall.SIGKILL) // There may be none.
	for {
		if _, err := syscall.Wait4(-1, nil, 0, nil); errors.Is(err, syscall.ECHILD) {
			break
		}
	}
	return fmt.Errorf("reboot: %w", syscall.Exec(os.Args[0], os.Args, os.Environ()))
}
