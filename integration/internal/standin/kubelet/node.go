package kubelet

import (
	"context"
	"fmt"
	"log"
	"maps"
	"net"
	"os"
	"path/filepath"
	"runtime"
	"slices"
	"strings"
	"time"

	coordinationv1 "k8s.io/api/coordination/v1"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/equality"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/api/resource"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	cloudapi "k8s.io/cloud-provider/api"
)

const (
	cniDir = "/etc/cni/net.d"

	leaseSeconds  = 40
	leaseInterval = 10 * time.Second
)

// nodeAddress checks --node-ip or, without it, takes the address of the
// interface that has the default route.
func nodeAddress(wanted net.IP) (string, error) {
	list := net.InterfaceAddrs
	if first, err := net.InterfaceByName("eth0"); err == nil && wanted == nil {
		list = first.Addrs
	}
	addresses, err := list()
	if err != nil {
		return "", err
	}
	for _, address := range addresses {
		if n, ok := address.(*net.IPNet); ok && n.IP.IsGlobalUnicast() && (wanted == nil || wanted.Equal(n.IP)) {
			return n.IP.String(), nil
		}
	}
	return "", fmt.Errorf("node IP %q not found in the host's network interfaces", wanted)
}

// networkReady looks for a CNI configuration, or a pod that would write one.
func networkReady(pods []corev1.Pod) bool {
	files, _ := filepath.Glob(cniDir + "/*.conf*") // The pattern is well formed.
	return len(files) > 0 || slices.ContainsFunc(pods, func(pod corev1.Pod) bool {
		return pod.Spec.HostNetwork && pod.Status.Phase == corev1.PodRunning &&
			slices.ContainsFunc(pod.Spec.Volumes, func(v corev1.Volume) bool {
				return v.HostPath != nil && filepath.Clean(v.HostPath.Path) == cniDir
			})
	})
}

// syncNode registers the Node once: like the real kubelet, it does not bring
// back one that is deleted while it runs.
func (a *agent) syncNode(ctx context.Context, address string, network bool) (*corev1.Node, error) {
	nodes := a.client.CoreV1().Nodes()
	node, err := nodes.Get(ctx, a.opts.nodeName, metav1.GetOptions{})
	if apierrors.IsNotFound(err) && !a.registered {
		node = a.newNode()
		a.setStatus(node, address, network)
		node, err = nodes.Create(ctx, node, metav1.CreateOptions{})
	}
	if err != nil {
		return nil, err
	}
	if !a.registered {
		a.registered = true
		log.Printf("Successfully registered node %s", node.Name)
	}
	before := node.DeepCopy()
	a.setStatus(node, address, network)
	if equality.Semantic.DeepEqual(before, node) {
		return node, nil
	}
	return nodes.UpdateStatus(ctx, node, metav1.UpdateOptions{})
}

func (a *agent) newNode() *corev1.Node {
	node := &corev1.Node{
		ObjectMeta: metav1.ObjectMeta{
			Name: a.opts.nodeName,
			Labels: map[string]string{
				corev1.LabelHostname:   a.opts.nodeName,
				corev1.LabelOSStable:   runtime.GOOS,
				corev1.LabelArchStable: runtime.GOARCH,
			},
			Annotations: map[string]string{"volumes.kubernetes.io/controller-managed-attach-detach": "true"},
		},
		Spec: corev1.NodeSpec{ProviderID: a.opts.config.ProviderID, Taints: slices.Clone(a.opts.config.RegisterWithTaints)},
	}
	maps.Copy(node.Labels, a.opts.labels)
	if a.opts.cloudProvider != "" {
		node.Spec.Taints = append(node.Spec.Taints, corev1.Taint{
			Key: cloudapi.TaintExternalCloudProvider, Value: "true", Effect: corev1.TaintEffectNoSchedule,
		})
	}
	return node
}

func (a *agent) setStatus(node *corev1.Node, address string, network bool) {
	// With a cloud provider, its controller owns the addresses, and is told which to put first.
	delete(node.Annotations, cloudapi.AnnotationAlphaProvidedIPAddr)
	if a.opts.cloudProvider != "" && a.opts.nodeIP != nil {
		metav1.SetMetaDataAnnotation(&node.ObjectMeta, cloudapi.AnnotationAlphaProvidedIPAddr, address)
	}
	status := &node.Status
	if a.opts.cloudProvider == "" || len(status.Addresses) == 0 && a.opts.nodeIP != nil {
		status.Addresses = []corev1.NodeAddress{
			{Type: corev1.NodeInternalIP, Address: address},
			{Type: corev1.NodeHostName, Address: a.opts.nodeName},
		}
		// The real one also looks for it on the host, but a lab's network has one family.
		if second := a.opts.secondIP; second != nil {
			status.Addresses = slices.Insert(status.Addresses, 1, corev1.NodeAddress{Type: corev1.NodeInternalIP, Address: second.String()})
		}
	}
	status.Capacity = corev1.ResourceList{
		corev1.ResourceCPU:              resource.MustParse("4"),
		corev1.ResourceMemory:           resource.MustParse("8Gi"),
		corev1.ResourceEphemeralStorage: resource.MustParse("40Gi"),
		corev1.ResourcePods:             *resource.NewQuantity(int64(a.opts.config.MaxPods), resource.DecimalSI),
	}
	status.Allocatable, status.DaemonEndpoints.KubeletEndpoint.Port = status.Capacity, a.opts.config.Port
	machineID, _ := os.ReadFile("/etc/machine-id") // The real kubelet also goes on without.
	status.NodeInfo = corev1.NodeSystemInfo{
		MachineID:               strings.TrimSpace(string(machineID)),
		KubeletVersion:          a.version,
		ContainerRuntimeVersion: a.runtime.version,
		OSImage:                 "Debian GNU/Linux 12 (bookworm)",
		OperatingSystem:         runtime.GOOS,
		Architecture:            runtime.GOARCH,
	}

	setCondition(status, corev1.NodeMemoryPressure, false, "KubeletHasSufficientMemory", "kubelet has sufficient memory available")
	setCondition(status, corev1.NodeDiskPressure, false, "KubeletHasNoDiskPressure", "kubelet has no disk pressure")
	setCondition(status, corev1.NodePIDPressure, false, "KubeletHasSufficientPID", "kubelet has sufficient PID available")
	if network {
		setCondition(status, corev1.NodeReady, true, "KubeletReady", "kubelet is posting ready status")
	} else {
		setCondition(status, corev1.NodeReady, false, "KubeletNotReady",
			"container runtime network not ready: NetworkReady=false reason:NetworkPluginNotReady "+
				"message:Network plugin returns error: cni plugin not initialized")
	}
}

func setCondition(status *corev1.NodeStatus, kind corev1.NodeConditionType, holds bool, reason, message string) {
	now := metav1.Now()
	c := corev1.NodeCondition{
		Type: kind, Status: conditionStatus(holds), Reason: reason, Message: message,
		LastHeartbeatTime: now, LastTransitionTime: now,
	}
	switch i := slices.IndexFunc(status.Conditions, func(old corev1.NodeCondition) bool { return old.Type == kind }); {
	case i < 0:
		status.Conditions = append(status.Conditions, c)
	case status.Conditions[i].Status != c.Status:
		status.Conditions[i] = c
	}
}

func conditionStatus(holds bool) corev1.ConditionStatus {
	if holds {
		return corev1.ConditionTrue
	}
	return corev1.ConditionFalse
}

func (a *agent) renewLease(ctx context.Context, node *corev1.Node) error {
	if time.Since(a.leaseRenewed) < leaseInterval {
		return nil
	}
	leases := a.client.CoordinationV1().Leases(corev1.NamespaceNodeLease)
	lease, err := leases.Get(ctx, node.Name, metav1.GetOptions{})
	if err != nil && !apierrors.IsNotFound(err) {
		return err
	}
	lease.Name = node.Name
	lease.OwnerReferences = []metav1.OwnerReference{ownedBy(node)}
	lease.Spec = coordinationv1.LeaseSpec{HolderIdentity: &node.Name, LeaseDurationSeconds: new(int32(leaseSeconds)), RenewTime: new(metav1.NowMicro())}
	if err != nil {
		_, err = leases.Create(ctx, lease, metav1.CreateOptions{})
	} else {
		_, err = leases.Update(ctx, lease, metav1.UpdateOptions{})
	}
	if err == nil {
		a.leaseRenewed = time.Now()
	}
	return err
}

func ownedBy(node *corev1.Node) metav1.OwnerReference {
	return metav1.OwnerReference{APIVersion: "v1", Kind: "Node", Name: node.Name, UID: node.UID, Controller: new(true)}
}
