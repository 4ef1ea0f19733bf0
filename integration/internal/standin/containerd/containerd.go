// Package containerd stands in for containerd on a lab host. It serves the
// part of CRI that kubeadm and the stand-in kubelet use, and runs the
// containers of static pods as plain processes.
package containerd

import (
	"errors"
	"fmt"
	"io/fs"
	"log"
	"net"
	"os"
	"path/filepath"
	"slices"
	"syscall"

	"github.com/coreos/go-systemd/v22/daemon"
	"google.golang.org/grpc"
	cri "k8s.io/cri-api/pkg/apis/runtime/v1"
)

const (
	configFile = "/etc/containerd/config.toml"
	socket     = "/run/containerd/containerd.sock"
	started    = records("/run/containerd/pods")

	// realProgram may print its version and its configuration, and no more.
	realProgram = "/opt/lab/debian/containerd"
)

// Run is containerd(8).
func Run(args []string) error {
	if slices.Equal(args, []string{"--version"}) || isConfigDump(args) {
		return syscall.Exec(realProgram, append([]string{"containerd"}, args...), os.Environ())
	}
	if len(args) > 0 {
		return fmt.Errorf("the lab's containerd does not take %q", args)
	}
	return serve()
}

func isConfigDump(args []string) bool {
	if len(args) == 4 && (args[0] == "--config" || args[0] == "-c") {
		args = args[2:]
	}
	return slices.Equal(args, []string{"config", "dump"})
}

func serve() error {
	text, err := os.ReadFile(configFile)
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return err
	}
	server := grpc.NewServer()
	switch config, err := parseConfig(text); {
	case errors.Is(err, errNoCRI):
		// The real one also stays up, and refuses every CRI call.
		log.Print(err)
	case err != nil:
		return fmt.Errorf("%s: %w", configFile, err)
	default:
		pods, err := started.load()
		if err != nil {
			return err
		}
		runtime := &runtimeService{config: config, records: started, pods: pods}
		go runtime.exitOnTerm()
		cri.RegisterRuntimeServiceServer(server, runtime)
		cri.RegisterImageServiceServer(server, imageService{})
	}

	if err := errors.Join(os.MkdirAll(filepath.Dir(socket), 0o755), os.RemoveAll(socket)); err != nil {
		return err
	}
	listener, err := net.Listen("unix", socket)
	if err != nil {
		return err
	}
	if _, err := daemon.SdNotify(true, daemon.SdNotifyReady); err != nil {
		return err
	}
	return server.Serve(listener)
}
