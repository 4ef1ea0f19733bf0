package containerd

import (
	"bytes"
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"os/exec"
	"syscall"
)

// A program is the containerd that the stand-in plays.
type program interface {
	version() string
	printVersion() error
	// dump prints a configuration. The file's name is empty if none was given.
	dump(file string) error
	// load reads the usual file, and returns what Status is to report of it.
	load() (string, error)
}

// debian is the containerd of Debian 12's package.
type debian struct{}

// debianProgram may print its version and its configuration, and no more.
const debianProgram = "/opt/lab/debian/containerd"

func (debian) version() string { return "1.6.20" }

func (debian) printVersion() error { return become(debianProgram, "--version") }

func (debian) dump(file string) error {
	return become(debianProgram, "--config", cmp.Or(file, configFile), "config", "dump")
}

func (debian) load() (string, error) {
	text, err := os.ReadFile(configFile)
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return "", err
	}
	config, err := parseConfig(text)
	if err != nil {
		return "", err
	}
	status, err := json.Marshal(config)
	return string(status), err
}

// upstream is a release of containerd 2, whose own packages read the configuration.
type upstream string

const upstreamChecker = "/opt/lab/bin/containerd-config"

func (u upstream) version() string { return "v" + string(u) }

func (u upstream) printVersion() error {
	_, err := fmt.Println("containerd github.com/containerd/containerd/v2", u.version())
	return err
}

func (upstream) dump(file string) error {
	return become(upstreamChecker, "dump", cmp.Or(file, presentConfig()))
}

func (upstream) load() (string, error) {
	if _, err := check("dump"); err != nil {
		return "", err
	}
	status, err := check("cri")
	if err != nil {
		return "", fmt.Errorf("%w: %w", errNoCRI, err)
	}
	return status, nil
}

func check(verb string) (string, error) {
	output, err := exec.Command(upstreamChecker, verb, presentConfig()).Output()
	if exit, ok := errors.AsType[*exec.ExitError](err); ok {
		_, cause, _ := bytes.Cut(exit.Stderr, []byte("containerd: "))
		err = errors.New(string(bytes.TrimSpace(cause)))
	}
	return string(output), err
}

func presentConfig() string {
	if exists(configFile) {
		return configFile
	}
	return os.DevNull
}

func become(file string, args ...string) error {
	return syscall.Exec(file, append([]string{"containerd"}, args...), os.Environ())
}
