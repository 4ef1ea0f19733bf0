package kubelet

import (
	"context"
	"errors"
	"net/netip"
	"path"
	"slices"
	"strings"
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/equality"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
)

// syncWorkloads answers for the scheduled pods, none of which really runs.
func (a *agent) syncWorkloads(ctx context.Context, node *corev1.Node, address string, pods []corev1.Pod, network bool) error {
	var errs []error
	for i := range pods {
		pod := &pods[i]
		switch {
		case isMirror(pod):
		case pod.DeletionTimestamp != nil:
			if a.hasStopped(pod) {
				errs = append(errs, a.deletePod(ctx, pod))
			}
		case pod.Status.Phase != corev1.PodSucceeded && pod.Status.Phase != corev1.PodFailed:
			state := a.pretendToRun(ctx, pod, network)
			state.hostIP, state.podIP = address, pod.Status.PodIP
			if pod.Spec.HostNetwork || network && pod.Labels["k8s-app"] == "kube-dns" { // the lab has no pod network
				state.podIP = address
			} else if network && state.podIP == "" {
				state.podIP = freeAddress(node.Spec.PodCIDR, pods)
			}
			errs = append(errs, a.report(ctx, pod, state))
		}
	}
	return errors.Join(errs...)
}

// stopsAfter is the annotation with how long a pod takes to stop, such as 10s.
const stopsAfter = "lab/stops-after"

func (a *agent) hasStopped(pod *corev1.Pod) bool {
	takes, err := time.ParseDuration(pod.Annotations[stopsAfter])
	if err != nil {
		return true
	}
	if a.stopping[pod.UID].IsZero() {
		a.stopping[pod.UID] = time.Now()
		time.AfterFunc(takes, a.changed.raise)
	}
	return time.Since(a.stopping[pod.UID]) >= takes
}

func (a *agent) pretendToRun(ctx context.Context, pod *corev1.Pod, network bool) podState {
	creating := podState{phase: corev1.PodPending, waiting: &corev1.ContainerStateWaiting{Reason: "ContainerCreating"}}
	if !network && !pod.Spec.HostNetwork && pod.Status.Phase == corev1.PodPending {
		return creating
	}
	// A slow pull must not hold up the node's other pods.
	pulling, cancel := context.WithTimeout(ctx, tick)
	defer cancel()
	if err := a.runtime.pull(pulling, pod); pulling.Err() != nil && pod.Status.Phase == corev1.PodPending {
		time.AfterFunc(tick, a.changed.raise)
		return creating
	} else if err != nil && pulling.Err() == nil {
		return podState{phase: corev1.PodPending, waiting: &corev1.ContainerStateWaiting{Reason: "ErrImagePull", Message: err.Error()}}
	}
	if err := a.checkProxy(ctx, pod); err != nil {
		return podState{phase: corev1.PodRunning, waiting: &corev1.ContainerStateWaiting{Reason: "CrashLoopBackOff", Message: err.Error()}}
	}
	if pod.Spec.RestartPolicy != corev1.RestartPolicyAlways {
		return podState{phase: corev1.PodSucceeded}
	}
	return podState{phase: corev1.PodRunning, ready: true}
}

// checkProxy fails for a pod of kube-proxy that would exit on its configuration.
func (a *agent) checkProxy(ctx context.Context, pod *corev1.Pod) error {
	verdict, known := a.proxies[pod.UID]
	if known || pod.Labels["k8s-app"] != "kube-proxy" {
		return verdict
	}
	config, err := a.client.CoreV1().ConfigMaps(pod.Namespace).Get(ctx, "kube-proxy", metav1.GetOptions{})
	if err != nil {
		return err
	}
	_, version, _ := strings.Cut(path.Base(pod.Spec.Containers[0].Image), ":")
	a.proxies[pod.UID] = validate(version, "kube-proxy", []byte(config.Data["config.conf"]))
	return a.proxies[pod.UID]
}

// freeAddress returns an address in cidr that no pod has, if there is one.
func freeAddress(cidr string, pods []corev1.Pod) string {
	prefix, _ := netip.ParsePrefix(cidr) // Without one, it contains nothing.
	for ip := prefix.Addr().Next().Next(); prefix.Contains(ip); ip = ip.Next() {
		if !slices.ContainsFunc(pods, func(pod corev1.Pod) bool { return pod.Status.PodIP == ip.String() }) {
			return ip.String()
		}
	}
	return ""
}

func (a *agent) deletePod(ctx context.Context, pod *corev1.Pod) error {
	err := a.client.CoreV1().Pods(pod.Namespace).Delete(ctx, pod.Name, metav1.DeleteOptions{
		GracePeriodSeconds: new(int64(0)),
		Preconditions:      metav1.NewUIDPreconditions(string(pod.UID)),
	})
	if apierrors.IsNotFound(err) {
		return nil
	}
	return err
}

// A podState is what a pod's status is made from.
type podState struct {
	phase         corev1.PodPhase
	ready         bool
	waiting       *corev1.ContainerStateWaiting
	restarts      int32
	hostIP, podIP string
}

// report sets a pod's status, and sends it if that changed anything.
func (a *agent) report(ctx context.Context, pod *corev1.Pod, state podState) error {
	before := pod.Status.DeepCopy()
	state.applyTo(pod)
	if equality.Semantic.DeepEqual(before, &pod.Status) {
		return nil
	}
	_, err := a.client.CoreV1().Pods(pod.Namespace).UpdateStatus(ctx, pod, metav1.UpdateOptions{})
	return err
}

func (s podState) applyTo(pod *corev1.Pod) {
	status := &pod.Status
	status.Phase = s.phase
	status.HostIP, status.HostIPs = s.hostIP, []corev1.HostIP{{IP: s.hostIP}}
	if s.podIP != "" {
		status.PodIP, status.PodIPs = s.podIP, []corev1.PodIP{{IP: s.podIP}}
	}
	if status.StartTime == nil {
		status.StartTime = new(metav1.Now())
	}
	setPodCondition(status, corev1.PodScheduled, true)
	setPodCondition(status, corev1.PodInitialized, true)
	setPodCondition(status, corev1.ContainersReady, s.ready)
	setPodCondition(status, corev1.PodReady, s.ready)

	container := corev1.ContainerState{Waiting: s.waiting}
	if s.phase == corev1.PodSucceeded {
		container.Terminated = &corev1.ContainerStateTerminated{Reason: "Completed"}
	} else if s.waiting == nil {
		container.Running = &corev1.ContainerStateRunning{StartedAt: *status.StartTime}
	}
	status.ContainerStatuses = nil
	for _, c := range pod.Spec.Containers {
		status.ContainerStatuses = append(status.ContainerStatuses, corev1.ContainerStatus{
			Name: c.Name, Image: c.Image, State: container, Ready: s.ready, RestartCount: s.restarts,
		})
	}
}

func setPodCondition(status *corev1.PodStatus, kind corev1.PodConditionType, holds bool) {
	c := corev1.PodCondition{Type: kind, Status: conditionStatus(holds), LastTransitionTime: metav1.Now()}
	switch i := slices.IndexFunc(status.Conditions, func(old corev1.PodCondition) bool { return old.Type == kind }); {
	case i < 0:
		status.Conditions = append(status.Conditions, c)
	case status.Conditions[i].Status != c.Status:
		status.Conditions[i] = c
	}
}
