package kubeadm

import (
	"encoding/json"
	"errors"
	"maps"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	"sigs.k8s.io/yaml"

	"github.com/pawl/pawl/events"
	"github.com/pawl/pawl/events/desired"
	"github.com/pawl/pawl/services/internal/kube"
)

// This file rewrites settings that a release has retired, so that they keep their meaning there.

// kubeadmEtcdGates are those that kubeadm gives etcd, unless its configuration has a list of its own.
var kubeadmEtcdGates = map[string]bool{"InitialCorruptCheck": true}

// retire makes a ClusterConfiguration fit for a release. The one before that can still use it.
func retire(cluster desired.Fields, version desired.Version) error {
	var ecdsa bool
	err := edit(cluster, func(gates *map[string]bool) {
		removed := version.RemovedKubeadmGates()
		ecdsa = (*gates)["PublicKeysECDSA"] && slices.Contains(removed, "PublicKeysECDSA")
		maps.DeleteFunc(*gates, func(gate string, _ bool) bool { return slices.Contains(removed, gate) })
	}, "featureGates")
	if ecdsa {
		cluster["encryptionAlgorithm"] = json.RawMessage(`"ECDSA-P256"`)
	}
	return errors.Join(err, editProgram(cluster, events.PartEtcd, func(p *kube.Program) {
		if version.Has(desired.NoExperimentalEtcd) {
			p.Args = p.Args.WithEtcdSuccessors(kubeadmEtcdGates)
		} else if !p.Args.Has(kube.GatesFlag) {
			// KubeOne stores this one. kubeadm asks for that check itself, by a gate from etcd 3.6, which refuses to have both.
			p.Args = slices.DeleteFunc(p.Args, func(a kube.Arg) bool { return a == kube.Arg{Name: "experimental-initial-corrupt-check", Value: "true"} })
		}
	}))
}

// dropEtcdSuccessors removes what [retire] has made of flags that an earlier manifest set.
func dropEtcdSuccessors(p *kube.Program, earlier []string) {
	for _, name := range earlier {
		flag, gate := kube.EtcdSuccessor(name)
		p.Args = slices.DeleteFunc(p.Args, func(a kube.Arg) bool { return a.Name == flag })
		if gates := p.Args.Gates(); gate != "" && p.Args.Has(kube.GatesFlag) {
			delete(gates, gate)
			if kubeadmEtcdGates[gate] {
				gates[gate] = true
			}
			p.Args = p.Args.WithGates(gates)
		}
	}
}

// retireInPod does for etcd's static pod what [retire] does for the configuration. A file that it cannot read stays as it is.
func retireInPod(file []byte) []byte {
	var pod corev1.Pod
	old := kube.ReadPod(file).Args
	renamed := old.WithEtcdSuccessors(nil)
	if slices.Equal(old, renamed) || yaml.Unmarshal(file, &pod) != nil {
		return file
	}
	c := &pod.Spec.Containers[0]
	program := slices.IndexFunc(c.Command, func(word string) bool { return strings.HasPrefix(word, "-") })
	if program >= 0 {
		c.Command = c.Command[:program]
	}
	c.Args = nil
	for _, a := range renamed {
		c.Command = append(c.Command, "--"+a.Name+"="+a.Value)
	}
	text, _ := json.Marshal(pod) // it has just been decoded
	return text
}
