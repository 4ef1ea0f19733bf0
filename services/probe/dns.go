package probe

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net"
	"slices"

	corev1 "k8s.io/api/core/v1"
	networkingv1 "k8s.io/api/networking/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"

	"github.com/pawl/pawl/events"
	"github.com/pawl/pawl/events/desired"
	"github.com/pawl/pawl/services/internal/kube"
	"github.com/pawl/pawl/services/internal/remote"
	"github.com/pawl/pawl/services/internal/ssh"
)

// A dnsView is CoreDNS as the API shows it.
type dnsView struct {
	events.DNSFacts
	// ready has pods that serve, each on another node.
	ready []corev1.Pod
}

// enoughDNSPods gives every node one that is not its own.
const enoughDNSPods = 2

func (r *round) viewDNS(ctx context.Context) (v dnsView, err error) {
	ctx, cancel := context.WithTimeout(ctx, inspectTimeout)
	defer cancel()
	api := r.api().client
	deployment, err := api.AppsV1().Deployments(metav1.NamespaceSystem).Get(ctx, "coredns", metav1.GetOptions{})
	if apierrors.IsNotFound(err) || err == nil && *cmp.Or(deployment.Spec.Replicas, new(int32(1))) == 0 {
		return dnsView{DNSFacts: events.DNSFacts{Absent: true}}, nil
	} else if err != nil {
		return v, err
	}
	pods, err := api.CoreV1().Pods(metav1.NamespaceSystem).List(ctx, metav1.ListOptions{LabelSelector: metav1.FormatLabelSelector(deployment.Spec.Selector)})
	if err != nil {
		return v, err
	}
	v.Ready.Saw = "it has no pod"
	for _, pod := range pods.Items {
		sameNode := func(other corev1.Pod) bool { return other.Spec.NodeName == pod.Spec.NodeName }
		if pod.DeletionTimestamp != nil || len(v.ready) == enoughDNSPods || slices.ContainsFunc(v.ready, sameNode) {
			continue
		}
		if v.Ready.Saw, err = r.whyNotServing(ctx, &pod); err != nil {
			return v, err
		} else if v.Ready.Saw == "" {
			v.ready = append(v.ready, pod)
		}
	}
	if v.ready != nil {
		v.Ready = events.Check{OK: true}
	}
	policies, err := api.NetworkingV1().NetworkPolicies(metav1.NamespaceSystem).List(ctx, metav1.ListOptions{})
	if err != nil {
		return v, err
	}
	for _, policy := range policies.Items {
		selector, err := metav1.LabelSelectorAsSelector(&policy.Spec.PodSelector)
		if err == nil && selector.Matches(labels.Set(deployment.Spec.Template.Labels)) && slices.Contains(policy.Spec.PolicyTypes, networkingv1.PolicyTypeIngress) {
			v.Policy = policy.Namespace + "/" + policy.Name
		}
	}
	return v, nil
}

// whyNotServing also looks at the pod's Node, since a pod stays Ready for a while after that is lost.
func (r *round) whyNotServing(ctx context.Context, pod *corev1.Pod) (string, error) {
	if reason := notReadyReason(pod); reason != "" {
		return reason, nil
	}
	node, err := r.api().client.CoreV1().Nodes().Get(ctx, pod.Spec.NodeName, metav1.GetOptions{})
	if apierrors.IsNotFound(err) || err == nil && kube.ReadyCondition(node).Status != corev1.ConditionTrue {
		return fmt.Sprintf("pod %s is on %s, which is gone or not Ready", pod.Name, pod.Spec.NodeName), nil
	}
	return "", err
}

// askDNS looks up the API's own Service from a node. The query goes straight to a pod, so that it must cross the pod network.
func (r *round) askDNS(ctx context.Context, in *inspection, node string) events.Check {
	if flannel, err := r.flannel(); err != nil || !flannel {
		return events.Check{}
	}
	view, err := r.dns()
	switch {
	case err != nil:
		return check(err)
	case view.Absent || view.Policy != "":
		return events.Check{}
	case view.ready == nil:
		return events.Check{Saw: "CoreDNS had no ready pod", Fix: "see kubectl -n kube-system describe pods -l k8s-app=kube-dns"}
	}
	pod := view.ready[max(0, slices.IndexFunc(view.ready, func(pod corev1.Pod) bool { return pod.Spec.NodeName != node }))]
	name := "kubernetes.default.svc." + desired.Network{Domain: in.domain()}.DNSDomain()
	saw := fmt.Sprintf("%s gets no answer from CoreDNS at %s on %s: ", node, pod.Status.PodIP, pod.Spec.NodeName)
	switch connected, err := lookUp(ctx, in.host, pod.Status.PodIP, name); {
	case err == nil:
		return events.Check{OK: true}
	case !connected:
		return events.Check{Saw: remote.Line(saw + whyNoConnection(err))}
	default:
		return events.Check{Saw: remote.Line(saw + "looking up " + name + ": " + err.Error()), Fix: "see kubectl -n kube-system logs " + pod.Name}
	}
}

// lookUp asks one server by TCP, which is all that SSH carries.
func lookUp(ctx context.Context, from *ssh.Host, server, name string) (connected bool, err error) {
	ctx, cancel := context.WithTimeout(ctx, checkTimeout)
	defer cancel()
	conn, err := from.Dial(ctx, "tcp", net.JoinHostPort(server, "53"))
	if err != nil {
		return false, err
	}
	context.AfterFunc(ctx, func() { _ = conn.Close() })
	resolver := net.Resolver{PreferGo: true, Dial: func(context.Context, string, string) (net.Conn, error) { return conn, nil }}
	_, err = resolver.LookupIP(ctx, "ip4", name+".")
	if failure, ok := errors.AsType[*net.DNSError](err); ok {
		err = errors.New(failure.Err) // the rest names the operator's own server, which was not asked
	}
	return true, err
}
