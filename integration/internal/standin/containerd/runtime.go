package containerd

import (
	"context"
	"crypto/rand"
	"crypto/sha256"
	"errors"
	"fmt"
	"os"
	"os/signal"
	"slices"
	"sync"
	"syscall"
	"time"

	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/status"
	"k8s.io/apimachinery/pkg/labels"
	cri "k8s.io/cri-api/pkg/apis/runtime/v1"
)

type runtimeService struct {
	cri.UnimplementedRuntimeServiceServer
	version string
	config  string
	records records

	mu   sync.Mutex
	pods map[string]*pod
}

func (r *runtimeService) Version(context.Context, *cri.VersionRequest) (*cri.VersionResponse, error) {
	return &cri.VersionResponse{Version: "0.1.0", RuntimeName: "containerd", RuntimeVersion: r.version, RuntimeApiVersion: "v1"}, nil
}

func (r *runtimeService) Status(_ context.Context, req *cri.StatusRequest) (*cri.StatusResponse, error) {
	res := &cri.StatusResponse{Status: &cri.RuntimeStatus{Conditions: []*cri.RuntimeCondition{
		{Type: cri.RuntimeReady, Status: true},
		{Type: cri.NetworkReady, Status: true}, // The stand-in kubelet judges that.
	}}}
	if req.GetVerbose() {
		res.Info = map[string]string{"config": r.config}
	}
	return res, nil
}

func (r *runtimeService) RunPodSandbox(_ context.Context, req *cri.RunPodSandboxRequest) (*cri.RunPodSandboxResponse, error) {
	meta := req.GetConfig().GetMetadata()
	p := &pod{ID: fmt.Sprintf("%x", sha256.Sum256([]byte(rand.Text()))), Name: meta.GetName(), Namespace: meta.GetNamespace(), UID: meta.GetUid()}
	r.mu.Lock()
	defer r.mu.Unlock()
	r.pods[p.ID] = p
	return &cri.RunPodSandboxResponse{PodSandboxId: p.ID}, nil
}

// ListPodSandbox reports a sandbox as ready while its process runs.
func (r *runtimeService) ListPodSandbox(context.Context, *cri.ListPodSandboxRequest) (*cri.ListPodSandboxResponse, error) {
	r.mu.Lock()
	defer r.mu.Unlock()
	res := &cri.ListPodSandboxResponse{}
	for _, p := range r.pods {
		state := cri.PodSandboxState_SANDBOX_NOTREADY
		if p.running() {
			state = cri.PodSandboxState_SANDBOX_READY
		}
		res.Items = append(res.Items, &cri.PodSandbox{
			Id:       p.ID,
			State:    state,
			Metadata: &cri.PodSandboxMetadata{Name: p.Name, Namespace: p.Namespace, Uid: p.UID},
		})
	}
	return res, nil
}

// ListContainers filters by state, and by the one label that its containers have.
func (r *runtimeService) ListContainers(_ context.Context, req *cri.ListContainersRequest) (*cri.ListContainersResponse, error) {
	r.mu.Lock()
	defer r.mu.Unlock()
	res, filter := &cri.ListContainersResponse{}, req.GetFilter()
	for _, p := range r.pods {
		c := &cri.Container{Id: p.ID, PodSandboxId: p.ID, State: cri.ContainerState_CONTAINER_EXITED, Labels: map[string]string{"io.kubernetes.pod.name": p.Name}}
		if p.running() {
			c.State = cri.ContainerState_CONTAINER_RUNNING
		}
		hasState := filter.GetState() == nil || filter.GetState().GetState() == c.GetState()
		if hasState && labels.SelectorFromValidatedSet(filter.GetLabelSelector()).Matches(labels.Set(c.GetLabels())) {
			res.Containers = append(res.Containers, c)
		}
	}
	return res, nil
}

func (r *runtimeService) StopPodSandbox(ctx context.Context, req *cri.StopPodSandboxRequest) (*cri.StopPodSandboxResponse, error) {
	return &cri.StopPodSandboxResponse{}, r.stop(ctx, req.GetPodSandboxId(), 0)
}

func (r *runtimeService) RemovePodSandbox(ctx context.Context, req *cri.RemovePodSandboxRequest) (*cri.RemovePodSandboxResponse, error) {
	if err := r.stop(ctx, req.GetPodSandboxId(), 0); err != nil {
		return nil, err
	}
	return &cri.RemovePodSandboxResponse{}, r.update(req.GetPodSandboxId(), func(p *pod) error {
		delete(r.pods, p.ID)
		return r.records.remove(p)
	})
}

func (r *runtimeService) CreateContainer(_ context.Context, req *cri.CreateContainerRequest) (*cri.CreateContainerResponse, error) {
	id, config := req.GetPodSandboxId(), req.GetConfig()
	args, err := commandIn(config.GetImage().GetImage(), slices.Concat(config.GetCommand(), config.GetArgs()))
	if err != nil {
		return nil, err
	}
	return &cri.CreateContainerResponse{ContainerId: id}, r.update(id, func(p *pod) error {
		p.Args, p.Env = args, []string{"HOME=/"}
		for _, env := range config.GetEnvs() {
			p.Env = append(p.Env, env.GetKey()+"="+string(env.GetValue()))
		}
		return nil
	})
}

func (r *runtimeService) StartContainer(_ context.Context, req *cri.StartContainerRequest) (*cri.StartContainerResponse, error) {
	return &cri.StartContainerResponse{}, r.update(req.GetContainerId(), func(p *pod) error {
		if len(p.Args) == 0 || p.PID != 0 {
			return errors.New("the container is not in the created state")
		}
		if err := p.start(); err != nil {
			return err
		}
		return r.records.save(p)
	})
}

func (r *runtimeService) StopContainer(ctx context.Context, req *cri.StopContainerRequest) (*cri.StopContainerResponse, error) {
	return &cri.StopContainerResponse{}, r.stop(ctx, req.GetContainerId(), time.Duration(req.GetTimeout())*time.Second)
}

// stop works on a copy of the pod, so that other calls need not wait for it.
func (r *runtimeService) stop(ctx context.Context, id string, grace time.Duration) error {
	var snapshot pod
	if err := r.update(id, func(p *pod) error { snapshot = *p; return nil }); err != nil {
		return err
	}
	return snapshot.stop(ctx, grace)
}

// exitOnTerm ends the program between two changes, so that it leaves no process without a record.
func (r *runtimeService) exitOnTerm() {
	term := make(chan os.Signal, 1)
	signal.Notify(term, syscall.SIGTERM)
	<-term
	r.mu.Lock()
	os.Exit(0)
}

func (r *runtimeService) update(id string, change func(*pod) error) error {
	r.mu.Lock()
	defer r.mu.Unlock()
	p, ok := r.pods[id]
	if !ok {
		return status.Errorf(codes.NotFound, "sandbox %q: not found", id)
	}
	return change(p)
}
