package probe

import (
	"context"
	"fmt"
	"regexp"
	"slices"
	"strings"
	"sync"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"

	"github.com/pawl/pawl/events"
	"github.com/pawl/pawl/services/internal/kube"
)

// Whether a webhook is called, and whether its failure counts, is for the API server to say. So the
// probe asks it for a dry run of each kind of write that a run, or a pod that was evicted, depends on.

const (
	// webhookTimeout is past the longest that the API server gives a webhook.
	webhookTimeout = 35 * time.Second
	// maxTriedNamespaces caps those in which a new pod is tried.
	maxTriedNamespaces = 50
	trialName          = "pawl-dry-run"
)

var failedWebhook = regexp.MustCompile(`failed calling webhook "([^"]+)": (.*)`)

// A write is one that is tried.
type write struct {
	what  string
	meets events.Exposure
	try   func(context.Context) error
}

// deadWebhooks finds the admission webhooks that are down and fail closed.
func deadWebhooks(ctx context.Context, api *kube.Client, drains bool) (found []events.Hazard, _ error) {
	one := metav1.ListOptions{Limit: 1}
	validating, err := api.AdmissionregistrationV1().ValidatingWebhookConfigurations().List(ctx, one)
	if err != nil {
		return nil, err
	}
	mutating, err := api.AdmissionregistrationV1().MutatingWebhookConfigurations().List(ctx, one)
	if err != nil || len(validating.Items)+len(mutating.Items) == 0 {
		return nil, err
	}
	writes, err := writesOf(ctx, api, drains)
	if err != nil {
		return nil, err
	}
	ctx, cancel := context.WithTimeout(ctx, webhookTimeout)
	defer cancel()
	var wg sync.WaitGroup
	answers := make([]error, len(writes))
	for i, w := range writes {
		wg.Go(func() { answers[i] = w.try(ctx) })
	}
	wg.Wait()
	named := map[[2]string]bool{}
	for i, w := range writes {
		// Any other refusal is of the trial's made-up object.
		match := failedWebhook.FindStringSubmatch(fmt.Sprint(answers[i]))
		if match == nil || named[[2]string{match[1], string(w.meets)}] {
			continue
		}
		named[[2]string{match[1], string(w.meets)}] = true
		found = append(found, events.Hazard{Meets: w.meets, Stops: true, Blocker: events.Blocker{
			Check: events.CheckWebhook,
			Saw:   fmt.Sprintf("the admission webhook %s is down and fails closed, so the API refuses %s: %s", match[1], w.what, match[2]),
			Fix:   fmt.Sprintf("bring it back, or delete its configuration; or pass --waive %s:cluster --reason TEXT", events.CheckWebhook),
		}})
	}
	return found, nil
}

func writesOf(ctx context.Context, api *kube.Client, drains bool) ([]write, error) {
	dryRun := []string{metav1.DryRunAll}
	touch := func(resource, namespace, name string) func(context.Context) error {
		client := api.CoreV1().RESTClient()
		if resource == "daemonsets" || resource == "deployments" {
			client = api.AppsV1().RESTClient()
		}
		return func(ctx context.Context) error {
			return client.Patch(types.MergePatchType).NamespaceIfScoped(namespace, namespace != "").Resource(resource).Name(name).
				Param("dryRun", metav1.DryRunAll).Body([]byte(`{"metadata":{"annotations":{"pawl/dry-run":""}}}`)).MaxRetries(0).Do(ctx).Error()
		}
	}
	newPod := func(namespace string, meets events.Exposure) write {
		return write{"new pods in " + namespace, meets, func(ctx context.Context) error {
			_, err := api.CoreV1().Pods(namespace).Create(ctx, trialPod(), metav1.CreateOptions{DryRun: dryRun})
			return err
		}}
	}
	writes := []write{{"changes to kubeadm's ConfigMaps", events.OnChange, touch("configmaps", metav1.NamespaceSystem, "kubeadm-config")}}
	if !drains {
		return writes, nil
	}
	writes = append(writes, newPod(metav1.NamespaceSystem, events.OnChange),
		write{"changes to kube-proxy", events.OnUpgrade, touch("daemonsets", metav1.NamespaceSystem, "kube-proxy")},
		write{"changes to CoreDNS", events.OnUpgrade, touch("deployments", metav1.NamespaceSystem, "coredns")})
	nodes, err := api.CoreV1().Nodes().List(ctx, metav1.ListOptions{Limit: 1})
	if err != nil {
		return nil, err
	}
	for _, node := range nodes.Items {
		writes = append(writes, write{"a cordon", events.OnDrain, touch("nodes", "", node.Name)})
	}
	namespaces, err := api.CoreV1().Namespaces().List(ctx, metav1.ListOptions{Limit: maxTriedNamespaces})
	if err != nil {
		return nil, err
	}
	for _, namespace := range slices.DeleteFunc(namespaces.Items, func(n corev1.Namespace) bool { return strings.HasPrefix(n.Name, "kube-") }) {
		writes = append(writes, newPod(namespace.Name, events.OnDrain))
	}
	return writes, nil
}

// trialPod meets the restricted Pod Security Standard, which is enforced before any webhook is asked to validate.
func trialPod() *corev1.Pod {
	return &corev1.Pod{ObjectMeta: metav1.ObjectMeta{Name: trialName}, Spec: corev1.PodSpec{Containers: []corev1.Container{{
		Name: trialName, Image: trialName,
		SecurityContext: &corev1.SecurityContext{
			RunAsNonRoot: new(true), AllowPrivilegeEscalation: new(false),
			Capabilities:   &corev1.Capabilities{Drop: []corev1.Capability{"ALL"}},
			SeccompProfile: &corev1.SeccompProfile{Type: corev1.SeccompProfileTypeRuntimeDefault},
		},
	}}}}
}
