// Package ccm makes the Kubernetes objects of a cloud controller manager.
package ccm

import (
	"crypto/pbkdf2"
	"crypto/sha256"
	"encoding/hex"
	"encoding/json"
	"fmt"
	"maps"
	"slices"

	corev1 "k8s.io/api/core/v1"
	rbacv1 "k8s.io/api/rbac/v1"
	"k8s.io/apimachinery/pkg/api/resource"
	apps "k8s.io/client-go/applyconfigurations/apps/v1"
	core "k8s.io/client-go/applyconfigurations/core/v1"
	meta "k8s.io/client-go/applyconfigurations/meta/v1"
	rbac "k8s.io/client-go/applyconfigurations/rbac/v1"
)

const (
	namespace    = "kube-system"
	controlPlane = "node-role.kubernetes.io/control-plane"
	// Dir is where a manager finds its Files.
	Dir = "/etc/cloud-controller"
)

// Manager is what differs between the clouds' controller managers.
type Manager struct {
	// Name is the name of all of the manager's objects.
	Name, Image string
	// Command replaces the image's entry point.
	Command, Args []string
	// Env and Files are kept in the Secret. It has one or the other.
	Env, Files map[string]string
	// Reads names the core resources that it reads, beyond those that all do.
	Reads []string
}

// Objects returns the objects, in the order to apply them.
func (m Manager) Objects() ([]json.RawMessage, error) {
	data := map[string][]byte{}
	for _, values := range []map[string]string{m.Env, m.Files} {
		for key, value := range values {
			data[key] = []byte(value)
		}
	}
	secretHash, err := m.secretHash(data)
	if err != nil {
		return nil, err
	}
	account := rbac.Subject().WithKind(rbacv1.ServiceAccountKind).WithName(m.Name).WithNamespace(namespace)
	role := func(kind, name string) *rbac.RoleRefApplyConfiguration {
		return rbac.RoleRef().WithAPIGroup(rbacv1.GroupName).WithKind(kind).WithName(name)
	}
	var objects []json.RawMessage
	for _, object := range []any{
		core.ServiceAccount(m.Name, namespace),
		rbac.ClusterRole(m.Name).WithRules(m.rules()...),
		rbac.ClusterRoleBinding(m.Name).WithSubjects(account).WithRoleRef(role("ClusterRole", m.Name)),
		rbac.RoleBinding(m.Name, namespace).WithSubjects(account).WithRoleRef(role("Role", "extension-apiserver-authentication-reader")),
		core.Secret(m.Name, namespace).WithData(data),
		m.daemonSet(secretHash),
	} {
		raw, err := json.Marshal(object)
		if err != nil {
			return nil, err
		}
		objects = append(objects, raw)
	}
	return objects, nil
}

// secretHash returns an annotation value that restarts the pods when the Secret
// changes. More people may read a pod than a Secret, so the hash is a slow one that
// resists password guessing.
func (m Manager) secretHash(data map[string][]byte) (string, error) {
	var text []byte
	for _, key := range slices.Sorted(maps.Keys(data)) {
		text = fmt.Appendf(text, "%s=%q\n", key, data[key])
	}
	key, err := pbkdf2.Key(sha256.New, string(text), []byte(m.Name), 100_000, 16)
	return hex.EncodeToString(key), err
}

func (m Manager) rules() []*rbac.PolicyRuleApplyConfiguration {
	allow := func(group string, resources []string, verbs ...string) *rbac.PolicyRuleApplyConfiguration {
		return rbac.PolicyRule().WithAPIGroups(group).WithResources(resources...).WithVerbs(verbs...)
	}
	return []*rbac.PolicyRuleApplyConfiguration{
		allow("", append([]string{"nodes", "services"}, m.Reads...), "get", "list", "watch"),
		allow("", []string{"nodes", "nodes/status", "services", "services/status"}, "patch", "update"),
		allow("", []string{"nodes"}, "delete"),
		allow("", []string{"events"}, "create", "patch", "update"),
		allow("coordination.k8s.io", []string{"leases"}, "create", "get", "list", "watch", "update"),
	}
}

// daemonSet runs a manager on each control plane. They elect a leader.
func (m Manager) daemonSet(secretHash string) *apps.DaemonSetApplyConfiguration {
	container := core.Container().WithName("manager").WithImage(m.Image).WithCommand(m.Command...).WithArgs(m.Args...).
		// The pod network does its own routing.
		WithArgs("--configure-cloud-routes=false", "--leader-elect=true", "--bind-address=127.0.0.1").
		WithResources(core.ResourceRequirements().WithRequests(corev1.ResourceList{
			corev1.ResourceCPU: resource.MustParse("100m"), corev1.ResourceMemory: resource.MustParse("64Mi"),
		})).
		WithSecurityContext(core.SecurityContext().WithAllowPrivilegeEscalation(false).WithCapabilities(core.Capabilities().WithDrop("ALL")))

	// Neither the pod network nor cluster DNS is there until it has initialized a node.
	pod := core.PodSpec().WithHostNetwork(true).WithDNSPolicy(corev1.DNSDefault).WithServiceAccountName(m.Name).
		WithPriorityClassName("system-cluster-critical").WithNodeSelector(map[string]string{controlPlane: ""}).
		// That covers the uninitialized, control-plane and not-ready taints, and the manifest's own.
		WithTolerations(core.Toleration().WithOperator(corev1.TolerationOpExists))
	if len(m.Env) > 0 {
		container.WithEnvFrom(core.EnvFromSource().WithSecretRef(core.SecretEnvSource().WithName(m.Name)))
	}
	if len(m.Files) > 0 {
		container.WithVolumeMounts(core.VolumeMount().WithName("settings").WithMountPath(Dir).WithReadOnly(true))
		pod.WithVolumes(core.Volume().WithName("settings").WithSecret(core.SecretVolumeSource().WithSecretName(m.Name)))
	}

	labels := map[string]string{"app.kubernetes.io/name": m.Name}
	return apps.DaemonSet(m.Name, namespace).WithLabels(labels).WithSpec(apps.DaemonSetSpec().
		WithSelector(meta.LabelSelector().WithMatchLabels(labels)).
		WithTemplate(core.PodTemplateSpec().WithLabels(labels).WithAnnotations(map[string]string{"pawl/credentials": secretHash}).
			WithSpec(pod.WithContainers(container))))
}
