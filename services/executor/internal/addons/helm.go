package addons

import (
	"context"
	"io"
	"log/slog"
	"time"

	"helm.sh/helm/v4/pkg/action"
	helmkube "helm.sh/helm/v4/pkg/kube"
	"k8s.io/apimachinery/pkg/api/meta"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/cli-runtime/pkg/resource"
	"k8s.io/client-go/discovery"
	"k8s.io/client-go/rest"
	"k8s.io/client-go/tools/clientcmd"
	clientcmdapi "k8s.io/client-go/tools/clientcmd/api"

	"github.com/pawl/pawl/services/internal/kube"
)

// Helm's field manager defaults to the program's name, which would cause conflicts
// for the helm command.
func init() { helmkube.ManagedFieldsManager = "helm" }

// helm sets up the SDK for one namespace. It will delete none of the objects in inUse.
func (s *session) helm(ctx context.Context, namespace string, inUse []kube.Ref) (*action.Configuration, error) {
	cfg := action.NewConfiguration(action.ConfigurationSetLogger(slog.DiscardHandler)) // its lines may quote values
	if err := cfg.Init(restClientGetter{s, namespace}, namespace, "secret"); err != nil {
		return nil, err
	}
	cfg.KubeClient = helmClient{cfg.KubeClient.(*helmkube.Client), ctx, s, inUse}
	return cfg, nil
}

// A restClientGetter makes Helm use the session's connection, and never a kubeconfig on this machine.
type restClientGetter struct {
	s         *session
	namespace string
}

func (t restClientGetter) ToRESTConfig() (*rest.Config, error) {
	return rest.CopyConfig(t.s.config), nil
}

func (t restClientGetter) ToDiscoveryClient() (discovery.CachedDiscoveryInterface, error) {
	return t.s.discovery, nil
}

func (t restClientGetter) ToRESTMapper() (meta.RESTMapper, error) { return t.s.mapper, nil }

func (t restClientGetter) ToRawKubeConfigLoader() clientcmd.ClientConfig {
	overrides := &clientcmd.ConfigOverrides{Context: clientcmdapi.Context{Namespace: t.namespace}}
	return clientcmd.NewDefaultClientConfig(clientcmdapi.Config{}, overrides)
}

// helmClient makes a release wait as other add-ons do, and keeps it from deleting
// objects that they use.
type helmClient struct {
	*helmkube.Client
	ctx   context.Context
	s     *session
	inUse []kube.Ref
}

// Build looks the kinds up afresh, since a hook may use one that the release has just defined.
func (c helmClient) Build(manifest io.Reader, validate bool) (helmkube.ResourceList, error) {
	c.s.mapper.Reset()
	return c.Client.Build(manifest, validate)
}

// Create may also be given objects that exist, since Helm applies them server-side.
func (c helmClient) Create(resources helmkube.ResourceList, options ...helmkube.ClientCreateOption) (*helmkube.Result, error) {
	if err := c.markCreated(resources); err != nil {
		return &helmkube.Result{}, err
	}
	return c.Client.Create(resources, options...)
}

// Update deletes the originals that are not among the targets. An upgrade carries no consent, so it deletes no data.
func (c helmClient) Update(originals, targets helmkube.ResourceList, options ...helmkube.ClientUpdateOption) (*helmkube.Result, error) {
	if err := c.markCreated(targets); err != nil {
		return &helmkube.Result{}, err
	}
	originals = originals.Filter(func(r *resource.Info) bool {
		ref := refTo(r.Mapping, r.Namespace, r.Name)
		switch {
		case targets.Contains(r):
			return true
		case holdsData(kindOf(ref)):
			return c.s.mayDelete(ref, "the chart no longer has it, but it may hold data")
		}
		return c.s.mayDelete(ref, reasonNeeded(ref, r.Object.(*unstructured.Unstructured), c.inUse))
	})
	return c.Client.Update(originals, targets, options...)
}

func (c helmClient) markCreated(resources helmkube.ResourceList) error {
	for _, r := range resources {
		if err := c.s.markCreated(c.ctx, refTo(r.Mapping, r.Namespace, r.Name), r.Object.(*unstructured.Unstructured)); err != nil {
			return err
		}
	}
	return nil
}

func (c helmClient) GetWaiterWithOptions(strategy helmkube.WaitStrategy, _ ...helmkube.WaitOption) (helmkube.Waiter, error) {
	own, err := c.Client.GetWaiterWithOptions(strategy, helmkube.WithWaitContext(c.ctx))
	return waiter{own, c, strategy == helmkube.HookOnlyStrategy}, err
}

// An uninstallClient leaves the objects that must stay out of Build's result, because an
// uninstall deletes everything in it.
type uninstallClient struct{ helmClient }

func (c uninstallClient) Build(manifest io.Reader, validate bool) (toDelete helmkube.ResourceList, err error) {
	resources, err := c.helmClient.Build(manifest, validate)
	if err != nil {
		return nil, err
	}
	deleting := refsTo(resources)
	for i, ref := range deleting {
		live, err := c.s.get(c.ctx, ref)
		var reason string
		if live != nil && err == nil {
			reason, err = c.s.reasonToKeep(c.ctx, ref, live, c.inUse, deleting)
		}
		if err != nil {
			return nil, err
		}
		if c.s.mayDelete(ref, reason) {
			toDelete = append(toDelete, resources[i])
		}
	}
	return toDelete, nil
}

// A waiter says what it waits for, which Helm's own does not.
type waiter struct {
	helmkube.Waiter
	c         helmClient
	hooksOnly bool
}

func (w waiter) Wait(resources helmkube.ResourceList, _ time.Duration) error {
	if w.hooksOnly {
		return nil
	}
	return w.c.s.awaitEach(w.c.ctx, refsTo(resources), awaitedForReady)
}

func (w waiter) WatchUntilReady(hooks helmkube.ResourceList, timeout time.Duration) error {
	for _, ref := range refsTo(hooks) {
		w.c.s.Say("waiting for the hook " + ref.String())
	}
	return w.Waiter.WatchUntilReady(hooks, timeout)
}

func refsTo(resources helmkube.ResourceList) (refs []kube.Ref) {
	for _, r := range resources {
		refs = append(refs, refTo(r.Mapping, r.Namespace, r.Name))
	}
	return refs
}
