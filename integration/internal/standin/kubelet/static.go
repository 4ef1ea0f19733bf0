package kubelet

import (
	"cmp"
	"context"
	"crypto/sha256"
	"encoding/json"
	"errors"
	"fmt"
	"log"
	"maps"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	cri "k8s.io/cri-api/pkg/apis/runtime/v1"
	"sigs.k8s.io/yaml"
)

const (
	hashAnnotation = "kubernetes.io/config.hash"

	// A pod that exits is started again at once. After that the wait doubles, unless it has run for long enough.
	firstBackOff  = 10 * time.Second
	forgivenAfter = 10 * time.Minute

	roundsASecond = int(time.Second / tick)
)

// A staticPod is a manifest and what became of it.
type staticPod struct {
	pod       *corev1.Pod
	running   bool
	starts    int32
	lastStart time.Time
	// backOff is how long it waits after its next exit, and due when it may start.
	backOff time.Duration
	due     time.Time
	failure string // Why it is not running, if that is known.
}

// holdBack notes an exit, or a failure to start.
func (p *staticPod) holdBack(now time.Time, longest time.Duration) {
	if now.Sub(p.lastStart) >= forgivenAfter {
		p.backOff = 0
	}
	p.due, p.backOff = now.Add(p.backOff), min(max(2*p.backOff, firstBackOff), longest)
}

// staticPods keeps the runtime in step with the folder of manifests.
type staticPods struct {
	opts    *options
	runtime *containerRuntime
	changed signal
	// sourcesReady is set once the API has listed the node's pods. Until then a
	// kubelet cannot tell which pods are unwanted, and stops none.
	sourcesReady atomic.Bool
	// decoded has the pod of each text that a manifest has had.
	decoded map[string]*corev1.Pod

	mu     sync.Mutex
	byHash map[string]staticPod // Replaced whole, never edited; nil before the first pass.
}

func (s *staticPods) snapshot() map[string]staticPod {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.byHash
}

// run returns when the runtime stops answering, or comes back with another driver.
func (s *staticPods) run(ctx context.Context) error {
	var bad complaint
	for round := 0; ; round++ {
		pods, err := s.readManifests()
		bad.about(err)
		mayStop := s.sourcesReady.Load()
		if !mayStop {
			keepOld(pods, s.snapshot())
		}
		// A lab's hosts share their cores, so the runtime is asked no more often than it must be.
		thorough := round%roundsASecond == 0
		if err = nil; thorough {
			err = s.runtime.checkDriver(ctx, s.opts.config.CgroupDriver)
		}
		if err == nil && (thorough || len(pods)+len(s.snapshot()) > 0) {
			err = s.reconcile(ctx, pods, mayStop)
		}
		if err != nil {
			return fmt.Errorf("container runtime: %w", err)
		}
		if last := s.snapshot(); last == nil || !maps.Equal(pods, last) {
			s.mu.Lock()
			s.byHash = pods
			s.mu.Unlock()
			s.changed.raise()
		}
		if !pause(ctx) {
			return ctx.Err()
		}
	}
}

// keepOld puts the pods that were wanted before back in the place of their successors.
func keepOld(pods, before map[string]staticPod) {
	for hash, old := range before {
		maps.DeleteFunc(pods, func(_ string, p staticPod) bool { return p.pod.Name == old.pod.Name })
		pods[hash] = old
	}
}

func (s *staticPods) reconcile(ctx context.Context, pods map[string]staticPod, mayStop bool) error {
	sandboxes, err := s.runtime.ListPodSandbox(ctx, &cri.ListPodSandboxRequest{})
	if err != nil {
		return err
	}
	running := map[string]bool{}
	for _, sandbox := range sandboxes.GetItems() {
		name, hash := sandbox.GetMetadata().GetName(), sandbox.GetMetadata().GetUid()
		switch _, wanted := pods[hash]; {
		case !wanted && !mayStop:
			continue
		case !wanted:
			log.Printf("Stopping static pod %s", name)
		case sandbox.GetState() != cri.PodSandboxState_SANDBOX_READY:
			log.Printf("Static pod %s exited", name)
		default:
			running[hash] = true
			continue
		}
		if err := s.runtime.remove(ctx, sandbox.GetId()); err != nil {
			return err
		}
	}
	for hash, p := range pods {
		if p.running && !running[hash] {
			p.holdBack(time.Now(), s.opts.longestBackOff())
		}
		p.running = running[hash]
		if !p.running && !time.Now().Before(p.due) {
			s.start(ctx, &p)
		}
		pods[hash] = p
	}
	return nil
}

func (s *staticPods) start(ctx context.Context, p *staticPod) {
	p.lastStart, p.failure = time.Now(), ""
	if err := s.runtime.start(ctx, p.pod); err != nil {
		p.failure = err.Error()
		p.holdBack(time.Now(), s.opts.longestBackOff())
		log.Printf("Error syncing pod %s with image %s: %v", p.pod.Name, p.pod.Spec.Containers[0].Image, err)
		return
	}
	p.running = true
	p.starts++
	log.Printf("Started static pod %s", p.pod.Name)
}

// readManifests returns the good manifests along with the faults of the rest.
func (s *staticPods) readManifests() (map[string]staticPod, error) {
	known, pods := s.snapshot(), map[string]staticPod{}
	entries, _ := os.ReadDir(s.opts.config.StaticPodPath) // A worker may have no such folder.
	var errs []error
	for _, entry := range entries {
		if entry.IsDir() || strings.HasPrefix(entry.Name(), ".") {
			continue
		}
		text, err := os.ReadFile(filepath.Join(s.opts.config.StaticPodPath, entry.Name()))
		pod := s.decoded[string(text)]
		if err == nil && pod == nil {
			pod, err = decodeStaticPod(text, s.opts.nodeName)
			s.decoded[string(text)] = pod
		}
		if err != nil {
			errs = append(errs, fmt.Errorf("could not process manifest file %s: %w", entry.Name(), err))
			continue
		}
		hash := pod.Annotations[hashAnnotation]
		pods[hash] = cmp.Or(known[hash], staticPod{pod: pod})
	}
	return pods, errors.Join(errs...)
}

// decodeStaticPod returns a manifest in the form of its mirror pod.
func decodeStaticPod(text []byte, node string) (*corev1.Pod, error) {
	var pod corev1.Pod
	if err := yaml.Unmarshal(text, &pod); err != nil {
		return nil, err
	}
	if pod.Kind != "Pod" || len(pod.Spec.Containers) != 1 {
		return nil, errors.New("not a Pod with one container")
	}
	pod.Name += "-" + node
	pod.Namespace = cmp.Or(pod.Namespace, metav1.NamespaceDefault)
	pod.Spec.NodeName = node
	pod.Spec.Tolerations = append(pod.Spec.Tolerations, corev1.Toleration{Operator: corev1.TolerationOpExists, Effect: corev1.TaintEffectNoExecute})
	// A comment or a new order of keys makes no new pod.
	decoded, err := json.Marshal(&pod)
	if err != nil {
		return nil, err
	}
	hash := fmt.Sprintf("%.16x", sha256.Sum256(decoded))
	metav1.SetMetaDataAnnotation(&pod.ObjectMeta, hashAnnotation, hash)
	metav1.SetMetaDataAnnotation(&pod.ObjectMeta, corev1.MirrorPodAnnotationKey, hash)
	metav1.SetMetaDataAnnotation(&pod.ObjectMeta, "kubernetes.io/config.source", "file")
	return &pod, nil
}
