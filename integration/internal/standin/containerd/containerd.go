// Package containerd stands in for containerd on a lab host. It serves the
// part of CRI that kubeadm and the stand-in kubelet use, and runs the
// containers of static pods as plain processes.
package containerd

import (
	"errors"
	"fmt"
	"log"
	"net"
	"os"
	"path/filepath"
	"strings"

	"github.com/coreos/go-systemd/v22/daemon"
	"google.golang.org/grpc"
	cri "k8s.io/cri-api/pkg/apis/runtime/v1"
)

const (
	configFile = "/etc/containerd/config.toml"
	socket     = "/run/containerd/containerd.sock"
	started    = records("/run/containerd/pods")
)

// Run is containerd(8): upstream's of a version such as 2.3.9, or with none Debian's.
func Run(version string, args []string) error {
	var p program = debian{}
	if version != "" {
		p = upstream(version)
	}
	var file string
	if len(args) == 4 && (args[0] == "--config" || args[0] == "-c") {
		file, args = args[1], args[2:]
	}
	switch strings.Join(args, " ") {
	case "":
		return serve(p)
	case "--version":
		return p.printVersion()
	case "config dump":
		return p.dump(file)
	}
	return fmt.Errorf("the lab's containerd does not take %q", args)
}

func serve(p program) error {
	server := grpc.NewServer()
	switch config, err := p.load(); {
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
		runtime := &runtimeService{version: p.version(), config: config, records: started, pods: pods}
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
