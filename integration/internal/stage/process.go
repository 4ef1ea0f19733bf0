package stage

import (
	"bufio"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"log/slog"
	"os"
	"os/exec"
	"runtime"
	"runtime/pprof"
	"strings"
	"syscall"
	"time"

	"github.com/nats-io/nats-server/v2/server"
	"github.com/nats-io/nats.go"

	"github.com/pawl/pawl/events/stream"
	"github.com/pawl/pawl/services/controller"
)

const (
	// roleVar makes the program play a part instead of its own, with argVar.
	roleVar, argVar = "PAWL_STAGE_ROLE", "PAWL_STAGE_ARG"
	// profileVar names a file for the controller's CPU profile.
	profileVar = "PAWL_STAGE_PROFILE"
)

// Usage is what a process has used so far.
type Usage struct {
	CPU time.Duration
	// Peak is its largest resident size, in bytes.
	Peak int64
}

// A process is this program again, in a role. It answers each line on its input
// with its usage, and ends when that input does, so none outlives the stage.
type process struct {
	cmd *exec.Cmd
	in  io.WriteCloser
	out *json.Decoder
}

func spawn(role, arg string) (*process, error) {
	self, err := os.Executable()
	if err != nil {
		return nil, err
	}
	p := &process{cmd: exec.Command(self)}
	p.cmd.Env, p.cmd.Stderr = append(os.Environ(), roleVar+"="+role, argVar+"="+arg), os.Stderr
	if p.in, err = p.cmd.StdinPipe(); err != nil {
		return nil, err
	}
	out, err := p.cmd.StdoutPipe()
	if err != nil {
		return nil, err
	}
	p.out = json.NewDecoder(out)
	return p, p.cmd.Start()
}

func (p *process) usage() (u Usage, err error) {
	if _, err = fmt.Fprintln(p.in); err == nil {
		err = p.out.Decode(&u)
	}
	return u, err
}

func (p *process) stop() error { return errors.Join(p.in.Close(), p.cmd.Wait()) }

// Understudy plays the role that a stage started this process for, and exits.
// In any other process it returns at once. Call it first in main.
func Understudy() {
	play := map[string]func(string) (func(), error){"nats": playNATS, "controller": playController}[os.Getenv(roleVar)]
	if play == nil {
		return
	}
	stop, err := play(os.Getenv(argVar))
	for asked := bufio.NewScanner(os.Stdin); err == nil && asked.Scan(); {
		err = tellUsage()
	}
	if err != nil {
		fmt.Fprintln(os.Stderr, os.Getenv(roleVar)+":", err)
		os.Exit(1)
	}
	stop()
	os.Exit(0)
}

func tellUsage() error {
	var r syscall.Rusage
	if err := syscall.Getrusage(syscall.RUSAGE_SELF, &r); err != nil {
		return err
	}
	u := Usage{CPU: time.Duration(r.Utime.Nano() + r.Stime.Nano()), Peak: r.Maxrss}
	if runtime.GOOS != "darwin" {
		u.Peak <<= 10
	}
	return json.NewEncoder(os.Stdout).Encode(u)
}

func playNATS(dir string) (stop func(), err error) {
	srv, err := server.NewServer(&server.Options{
		Host: "127.0.0.1", Port: server.RANDOM_PORT, JetStream: true, StoreDir: dir, SyncAlways: true, NoSigs: true,
	})
	if err != nil {
		return nil, err
	}
	if srv.Start(); !srv.ReadyForConnections(time.Minute) {
		return nil, errors.New("it did not start")
	}
	return srv.Shutdown, json.NewEncoder(os.Stdout).Encode(srv.ClientURL())
}

func playController(arg string) (stop func(), err error) {
	url, every, _ := strings.Cut(arg, " ")
	watch, err := time.ParseDuration(every)
	if err != nil {
		return nil, err
	}
	conn, err := nats.Connect(url, stream.ShortQueues())
	if err != nil {
		return nil, err
	}
	if name := os.Getenv(profileVar); name != "" {
		file, err := os.Create(name)
		if err == nil {
			err = pprof.StartCPUProfile(file)
		}
		if err != nil {
			return nil, err
		}
	}
	log := slog.New(slog.NewTextHandler(os.Stderr, &slog.HandlerOptions{Level: slog.LevelWarn}))
	go func() {
		// One name for all, so that the next leads without waiting out the lease.
		err := controller.Run(context.Background(), controller.Config{Conn: conn, Log: log, Name: "stage", Watch: watch})
		log.Error("the controller stopped", "error", err)
	}()
	return pprof.StopCPUProfile, nil
}
