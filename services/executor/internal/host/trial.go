package host

import (
	"encoding/json"
	"maps"
	"slices"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/pawl/pawl/events"
	"github.com/pawl/pawl/events/desired"
	"github.com/pawl/pawl/services/executor/internal/step"
	"github.com/pawl/pawl/services/internal/kube"
)

// AddTrials gives a job the static pods with which trial.sh has a release's programs read the flags that they will get.
func AddTrials(job step.Job, m *desired.Cluster, stored *kube.Configuration) {
	maps.Copy(job.Vars, imageSources(m, *stored)) // whichever step the job is for, the images are the cluster's own
	add := func(name string, program events.Part, args kube.Args) {
		if len(args) == 0 {
			return
		}
		// The namespace does not exist, so the kubelet makes no mirror pod that would show the flags.
		job.Files["trials/"+name+"."+string(program)], _ = json.Marshal(corev1.Pod{ // plain data
			TypeMeta:   metav1.TypeMeta{APIVersion: "v1", Kind: "Pod"},
			ObjectMeta: metav1.ObjectMeta{Name: "pawl-try-" + name, Namespace: "pawl-try"},
			Spec: corev1.PodSpec{HostNetwork: true, RestartPolicy: corev1.RestartPolicyNever, Containers: []corev1.Container{{
				Name: string(program), Image: "@IMAGE@", Command: slices.Concat([]string{string(program)}, args.Words(), []string{"--version"}),
			}}},
		})
	}
	for _, part := range kube.Programs {
		// Most clusters have only this one, and need no trial for it.
		add(string(part), part, slices.DeleteFunc(slices.Clone(stored.Program(part).Args), func(a kube.Arg) bool { return a.Name == kube.EncryptionFlag }))
	}
	add("etcd", events.PartEtcd, kube.TriableInEtcd(stored.Program(events.PartEtcd).Args))
	// Kubernetes' programs share one list of feature gates.
	add("node-gates", events.PartAPIServer, append(kube.GatesIn(m.Kubelet), kube.GatesIn(m.KubeProxy)...))
}
