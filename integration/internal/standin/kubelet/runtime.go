package kubelet

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"google.golang.org/grpc"
	"google.golang.org/grpc/credentials/insecure"
	corev1 "k8s.io/api/core/v1"
	cri "k8s.io/cri-api/pkg/apis/runtime/v1"
)

// stopGraceSeconds is short, as an API server waits a minute for its watchers.
const stopGraceSeconds = 2

// A containerRuntime is the kubelet's side of CRI.
type containerRuntime struct {
	cri.RuntimeServiceClient
	images  cri.ImageServiceClient
	version string
}

func dialRuntime(ctx context.Context, endpoint, cgroupDriver string) (*containerRuntime, error) {
	conn, err := grpc.NewClient(endpoint, grpc.WithTransportCredentials(insecure.NewCredentials()))
	if err != nil {
		return nil, err
	}
	r := &containerRuntime{RuntimeServiceClient: cri.NewRuntimeServiceClient(conn), images: cri.NewImageServiceClient(conn)}
	version, err := r.Version(ctx, &cri.VersionRequest{})
	if err != nil {
		return nil, fmt.Errorf("validate CRI v1 runtime API for endpoint %q: %w", endpoint, err)
	}
	r.version = version.GetRuntimeName() + "://" + version.GetRuntimeVersion()
	return r, r.checkDriver(ctx, cgroupDriver)
}

func (r *containerRuntime) checkDriver(ctx context.Context, ours string) error {
	status, err := r.Status(ctx, &cri.StatusRequest{Verbose: true})
	if err != nil {
		return err
	}
	theirs := "cgroupfs"
	if strings.Contains(status.GetInfo()["config"], `"SystemdCgroup":true`) {
		theirs = "systemd"
	}
	if theirs != ours {
		return fmt.Errorf("misconfiguration: kubelet cgroup driver %q is different from the runtime's %q", ours, theirs)
	}
	return nil
}

// pull fetches those of a pod's images that the host lacks.
func (r *containerRuntime) pull(ctx context.Context, pod *corev1.Pod) error {
	for _, c := range slices.Concat(pod.Spec.InitContainers, pod.Spec.Containers) {
		image := &cri.ImageSpec{Image: c.Image}
		status, err := r.images.ImageStatus(ctx, &cri.ImageStatusRequest{Image: image})
		if err == nil && status.GetImage() == nil {
			_, err = r.images.PullImage(ctx, &cri.PullImageRequest{Image: image})
		}
		if err != nil {
			return err
		}
	}
	return nil
}

// start runs the one container of a static pod.
func (r *containerRuntime) start(ctx context.Context, pod *corev1.Pod) error {
	if err := r.pull(ctx, pod); err != nil {
		return err
	}
	sandbox, err := r.RunPodSandbox(ctx, &cri.RunPodSandboxRequest{Config: &cri.PodSandboxConfig{
		Metadata: &cri.PodSandboxMetadata{Name: pod.Name, Namespace: pod.Namespace, Uid: pod.Annotations[hashAnnotation]},
	}})
	if err != nil {
		return err
	}
	c := pod.Spec.Containers[0]
	config := &cri.ContainerConfig{Image: &cri.ImageSpec{Image: c.Image}, Command: onHost(pod, c.Command), Args: onHost(pod, c.Args)}
	for _, env := range c.Env {
		config.Envs = append(config.Envs, &cri.KeyValue{Key: env.Name, Value: []byte(env.Value)})
	}
	container, err := r.CreateContainer(ctx, &cri.CreateContainerRequest{PodSandboxId: sandbox.GetPodSandboxId(), Config: config})
	if err == nil {
		_, err = r.StartContainer(ctx, &cri.StartContainerRequest{ContainerId: container.GetContainerId()})
	}
	if err != nil {
		return errors.Join(err, r.remove(ctx, sandbox.GetPodSandboxId()))
	}
	return nil
}

// remove relies on the stand-in runtime giving a container its sandbox's ID.
func (r *containerRuntime) remove(ctx context.Context, id string) error {
	if _, err := r.StopContainer(ctx, &cri.StopContainerRequest{ContainerId: id, Timeout: stopGraceSeconds}); err != nil {
		return err
	}
	_, err := r.RemovePodSandbox(ctx, &cri.RemovePodSandboxRequest{PodSandboxId: id})
	return err
}
