// Command emulator serves a cloud's API, hands out hosts as its servers, and is
// its load balancer. docs/lab.md describes it.
package main

import (
	"context"
	"errors"
	"flag"
	"fmt"
	"io"
	"maps"
	"net"
	"net/http"
	"net/netip"
	"os"
	"os/signal"
	"slices"
	"strings"
	"syscall"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/pawl/pawl/integration/internal/emulator"
	"github.com/pawl/pawl/integration/internal/emulator/hetzner"
	"github.com/pawl/pawl/integration/internal/emulator/openstack"
)

var providers = map[string]struct {
	open func() *emulator.Project
	env  func(url, secret string) map[string]string
}{
	"hetzner":   {hetzner.New, hetzner.Env},
	"openstack": {openstack.New, openstack.Env},
}

func main() {
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	err := run(ctx, os.Args[1:], os.Stdout)
	stop()
	if err != nil && !errors.Is(err, context.Canceled) && !errors.Is(err, flag.ErrHelp) {
		fmt.Fprintln(os.Stderr, "emulator:", err)
		os.Exit(1)
	}
}

// run prints the variables that a client needs, once it is listening.
func run(ctx context.Context, args []string, out io.Writer) error {
	names := strings.Join(slices.Sorted(maps.Keys(providers)), " or ")
	flags := flag.NewFlagSet("emulator", flag.ContinueOnError)
	var (
		name     = flags.String("provider", "", names)
		listen   = flags.String("listen", "127.0.0.1:8080", "`address` of the API")
		balancer = flags.String("balancer", "", "`IP:PORT` on which to be the load balancer")
		reuse    = flags.Bool("reuse", false, "hand out a deleted server's host again")
		delay    = flags.Duration("delay", time.Second, "how long a create, a delete or a change of members takes")
		secret   = flags.String("secret", "emulated-secret", "the token or password to accept")
		life     = flags.Duration("token-life", time.Hour, "how long a Keystone token lasts")
		hosts    []emulator.Host
	)
	flags.Func("hosts", "the `addresses` to hand out, in order and with commas: each PRIVATE or PRIVATE/PUBLIC", func(list string) (err error) {
		hosts, err = parseHosts(list)
		return err
	})
	if err := flags.Parse(args); err != nil {
		return err
	}
	provider, ok := providers[*name]
	if !ok || flags.NArg() > 0 {
		return fmt.Errorf("it takes only flags, and -provider must be %s", names)
	}
	project := provider.open()
	project.Change(func(s *emulator.State) {
		s.Free, s.Reuse, s.Delay, s.Secret, s.TokenLife = hosts, *reuse, *delay, *secret, *life
	})

	api, err := net.Listen("tcp", *listen)
	if err != nil {
		return err
	}
	defer api.Close()
	g, ctx := errgroup.WithContext(ctx)
	if *balancer != "" {
		front, err := listenAsBalancer(project, *balancer)
		if err != nil {
			return err
		}
		g.Go(func() error { return project.Forward(ctx, front) })
	}
	g.Go(func() error { return serve(ctx, project, api) })

	env := provider.env("http://"+api.Addr().String(), *secret)
	for _, name := range slices.Sorted(maps.Keys(env)) {
		fmt.Fprintf(out, "%s=%s\n", name, env[name])
	}
	return g.Wait()
}

func parseHosts(list string) (hosts []emulator.Host, _ error) {
	for text := range strings.SplitSeq(list, ",") {
		var h emulator.Host
		private, public, _ := strings.Cut(strings.TrimSpace(text), "/")
		if h.Private.UnmarshalText([]byte(private)) != nil || !h.Private.Is4() || h.Public.UnmarshalText([]byte(public)) != nil {
			return nil, fmt.Errorf("%q is not an IPv4 address, or two with a slash", text)
		}
		hosts = append(hosts, h)
	}
	return hosts, nil
}

// listenAsBalancer needs one address, because the API tells clients where the balancer is.
func listenAsBalancer(project *emulator.Project, address string) (net.Listener, error) {
	at, err := netip.ParseAddrPort(address)
	if err != nil || !at.Addr().Is4() || at.Addr().IsUnspecified() {
		return nil, errors.New("-balancer must be one IPv4 address and a port")
	}
	listener, err := net.ListenTCP("tcp", net.TCPAddrFromAddrPort(at))
	if err != nil {
		return nil, err
	}
	project.Change(func(s *emulator.State) {
		s.Front, s.Port = emulator.Host{Private: at.Addr()}, listener.Addr().(*net.TCPAddr).Port
	})
	return listener, nil
}

func serve(ctx context.Context, project *emulator.Project, listener net.Listener) error {
	mux := http.NewServeMux()
	mux.Handle("/", project)
	mux.Handle("/emulator/", project.Control())
	server := &http.Server{Handler: mux, ReadHeaderTimeout: time.Minute}
	context.AfterFunc(ctx, func() { _ = server.Close() })
	if err := server.Serve(listener); !errors.Is(err, http.ErrServerClosed) {
		return err
	}
	return ctx.Err()
}
