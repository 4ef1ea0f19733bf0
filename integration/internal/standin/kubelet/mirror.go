package kubelet

import (
	"cmp"
	"context"
	"crypto/tls"
	"errors"
	"fmt"
	"io"
	"maps"
	"net"
	"net/http"
	"slices"
	"strconv"
	"strings"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
)

func isMirror(pod *corev1.Pod) bool { return pod.Annotations[corev1.MirrorPodAnnotationKey] != "" }

// syncMirrors gives each static pod one mirror pod. A pod that is not yet ready
// counts as an error, so that it is soon looked at again.
func (a *agent) syncMirrors(ctx context.Context, node *corev1.Node, address string, pods []corev1.Pod) error {
	static := a.static.snapshot()
	if static == nil {
		return nil
	}
	var errs []error
	mirrors := map[string]*corev1.Pod{}
	for _, pod := range pods {
		if isMirror(&pod) {
			mirrors[pod.Namespace+"/"+pod.Name] = &pod
		}
	}
	for _, hash := range slices.Sorted(maps.Keys(static)) {
		p := static[hash]
		key := p.pod.Namespace + "/" + p.pod.Name
		errs = append(errs, a.syncMirror(ctx, node, address, p, mirrors[key]))
		delete(mirrors, key)
	}
	for _, orphan := range mirrors {
		errs = append(errs, a.deletePod(ctx, orphan))
	}
	return errors.Join(errs...)
}

func (a *agent) syncMirror(ctx context.Context, node *corev1.Node, address string, p staticPod, mirror *corev1.Pod) error {
	if mirror != nil {
		// An upgrade takes a new hash to mean a new process.
		replaced := p.running && mirror.Annotations[hashAnnotation] != p.pod.Annotations[hashAnnotation]
		if replaced || mirror.DeletionTimestamp != nil {
			if err := a.deletePod(ctx, mirror); err != nil {
				return err
			}
			mirror = nil
		}
	}
	if mirror == nil {
		pod := p.pod.DeepCopy()
		pod.OwnerReferences = []metav1.OwnerReference{ownedBy(node)}
		var err error
		if mirror, err = a.client.CoreV1().Pods(pod.Namespace).Create(ctx, pod, metav1.CreateOptions{}); err != nil {
			return err
		}
	}

	state := podState{phase: corev1.PodRunning, hostIP: address, podIP: address, restarts: max(p.starts-1, 0)}
	var unready error
	switch {
	case p.running:
		if err := probe(ctx, p.pod.Spec.Containers[0]); err != nil {
			unready = fmt.Errorf("probe of %s failed: %w", mirror.Name, err)
		}
		state.ready = unready == nil
	case p.failure != "":
		state.phase = corev1.PodPending
		state.waiting = &corev1.ContainerStateWaiting{Reason: "ErrImagePull", Message: p.failure}
	default:
		state.waiting = &corev1.ContainerStateWaiting{Reason: "CrashLoopBackOff"}
	}
	return errors.Join(unready, a.report(ctx, mirror, state))
}

// prober checks no certificate, and nor does the real kubelet's.
var prober = &http.Client{
	Timeout:   time.Second,
	Transport: &http.Transport{TLSClientConfig: &tls.Config{InsecureSkipVerify: true}},
}

func probe(ctx context.Context, c corev1.Container) error {
	p := cmp.Or(c.ReadinessProbe, c.StartupProbe, c.LivenessProbe)
	if p == nil || p.HTTPGet == nil {
		return nil
	}
	get := p.HTTPGet
	port := get.Port.String()
	for _, named := range c.Ports {
		if named.Name == port {
			port = strconv.Itoa(int(named.ContainerPort))
		}
	}
	url := strings.ToLower(string(cmp.Or(get.Scheme, corev1.URISchemeHTTP))) + "://" + net.JoinHostPort(get.Host, port) + get.Path
	req, err := http.NewRequestWithContext(ctx, http.MethodGet, url, nil)
	if err != nil {
		return err
	}
	res, err := prober.Do(req)
	if err != nil {
		return err
	}
	defer func() { _ = res.Body.Close() }()
	_, _ = io.Copy(io.Discard, res.Body) // So that the connection is used again.
	if res.StatusCode >= http.StatusBadRequest {
		return errors.New(res.Status)
	}
	return nil
}
