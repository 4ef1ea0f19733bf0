// Package kubelet stands in for the kubelet on a lab host. It has the runtime
// run static pods, keeps a real Node, and reports other pods as running without
// running them. It refuses to start where the real one would.
package kubelet

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"log"
	"net"
	"net/http"
	"strconv"
	"time"

	"golang.org/x/sync/errgroup"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/types"
	apiversion "k8s.io/apimachinery/pkg/util/version"

	"github.com/pawl/pawl/integration/internal/standin/kernel"
)

// tick paces whatever is polled or retried.
const tick = 200 * time.Millisecond

// Run is the kubelet of a Kubernetes version, such as v1.34.3.
func Run(ctx context.Context, version string, args []string) error {
	minor := apiversion.MustParse(version).Minor()
	opts, err := parseFlags(minor, args)
	if err != nil {
		return fmt.Errorf("failed to parse kubelet flag: %w", err)
	}
	if opts.printVersion {
		fmt.Println("Kubernetes", version)
		return nil
	}
	if err := opts.loadConfig(version); err != nil {
		return fmt.Errorf("failed to load kubelet config file %s: %w", opts.configFile, err)
	}
	if swaps := kernel.Swaps(); len(swaps) > 0 && *opts.config.FailSwapOn {
		return fmt.Errorf("running with swap on is not supported, please disable swap or set failSwapOn to false: %q", swaps)
	}
	if !exists("/sys/fs/cgroup/cgroup.controllers") && *cmp.Or(opts.config.FailCgroupV1, new(minor >= 35)) {
		return errors.New("kubelet is configured to not run on a host using cgroup v1")
	}
	if !exists(opts.kubeconfig) && !exists(opts.bootstrapKubeconfig) {
		return fmt.Errorf("unable to load kubeconfig %q or bootstrap kubeconfig %q", opts.kubeconfig, opts.bootstrapKubeconfig)
	}
	runtime, err := dialRuntime(ctx, opts.config.ContainerRuntimeEndpoint, opts.config.CgroupDriver)
	if err != nil {
		return err
	}
	log.Printf("Starting the stand-in for kubelet %s as node %s", version, opts.nodeName)

	changed := make(signal, 1)
	static := &staticPods{opts: opts, runtime: runtime, changed: changed, decoded: map[string]*corev1.Pod{}}
	group, ctx := errgroup.WithContext(ctx)
	group.Go(func() error { return serveHealth(ctx, opts) })
	group.Go(func() error {
		return serve(ctx, net.JoinHostPort(opts.config.Address, fmt.Sprint(opts.config.Port)), func(net.Conn) {})
	})
	group.Go(func() error { return static.run(ctx) })
	group.Go(func() error {
		client, err := connect(ctx, opts)
		if err != nil {
			return err
		}
		if opts.config.ServerTLSBootstrap {
			group.Go(func() error { return certifyServing(ctx, client, opts) })
		}
		a := &agent{
			opts: opts, version: version, client: client, runtime: runtime, static: static, changed: changed,
			proxies: map[types.UID]error{}, stopping: map[types.UID]time.Time{},
		}
		return a.run(ctx)
	})
	return group.Wait()
}

func serveHealth(ctx context.Context, opts *options) error {
	mux := http.NewServeMux()
	mux.HandleFunc("/healthz", func(w http.ResponseWriter, _ *http.Request) { _, _ = w.Write([]byte("ok")) })
	server := &http.Server{
		Addr:              net.JoinHostPort(opts.config.HealthzBindAddress, strconv.Itoa(int(*opts.config.HealthzPort))),
		Handler:           mux,
		ReadHeaderTimeout: time.Minute,
	}
	context.AfterFunc(ctx, func() { _ = server.Close() })
	return server.ListenAndServe()
}

// serve hands each connection to a function, and closes it after that.
func serve(ctx context.Context, address string, handle func(net.Conn)) error {
	listener, err := net.Listen("tcp", address)
	if err != nil {
		return err
	}
	context.AfterFunc(ctx, func() { _ = listener.Close() })
	for {
		conn, err := listener.Accept()
		if err != nil {
			return err
		}
		go func() {
			handle(conn)
			_ = conn.Close()
		}()
	}
}

// A signal says that there is work, however many times it was raised.
type signal chan struct{}

func (s signal) raise() {
	select {
	case s <- struct{}{}:
	default:
	}
}

// A complaint logs a retried error when it changes, and now and then after.
type complaint struct {
	text string
	at   time.Time
}

func (c *complaint) about(err error) {
	if err == nil {
		c.text = ""
	} else if err.Error() != c.text || time.Since(c.at) > 10*time.Second {
		c.text, c.at = err.Error(), time.Now()
		log.Print("Error: ", c.text)
	}
}

// pause waits for a tick and reports whether ctx is still live.
func pause(ctx context.Context) bool {
	select {
	case <-ctx.Done():
		return false
	case <-time.After(tick):
		return true
	}
}
