package kubeadm

import (
	"context"
	_ "embed"
	"errors"
	"fmt"
	"maps"
	"strings"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"sigs.k8s.io/yaml"

	"github.com/pawl/pawl/events"
	"github.com/pawl/pawl/services/executor/internal/step"
	"github.com/pawl/pawl/services/internal/kube"
	"github.com/pawl/pawl/services/internal/pki"
	"github.com/pawl/pawl/services/internal/remote"
	"github.com/pawl/pawl/services/internal/ssh"
)

//go:embed renew_certificates.sh
var renewScript string

const (
	// renewedAnnotation makes a static pod a new one to the kubelet. Unlike a killed
	// process, that starts at once, however long the old one has been crashing.
	renewedAnnotation = "pawl/certificates-renewed"
	// policyTimeout is how long a renewal waits for an API that it can do without.
	policyTimeout = 5 * time.Second
)

// RenewCertificates signs a control plane's certificates anew, and restarts the
// programs that read theirs only once. It needs neither the API nor etcd.
func RenewCertificates(ctx context.Context, w *step.Work) error {
	pods := append([]events.Part{events.PartEtcd}, kube.Programs...)
	paths := []string{kube.AdminConf}
	for _, pod := range pods {
		paths = append(paths, kube.PodFile(pod))
	}
	// OpenPlane is not used, because an interrupted renewal may have left admin.conf half written.
	h, err := remote.Connect(ctx, w.Pool, *w.Target)
	if err != nil {
		return err
	}
	files, err := remote.Read(ctx, h, paths...)
	if err != nil {
		return err
	}
	certs, err := pki.Read(ctx, h)
	if err != nil {
		return err
	}

	job := step.Job{Script: library + undoLibrary + swapLibrary + renewScript, Files: map[string][]byte{}}
	job.Vars, err = renewals(certs, time.Now())
	if err != nil {
		return err
	}
	maps.Copy(job.Vars, swapVars(w))
	job.Vars["operation"] = string(w.Operation)
	job.Files[configFile], err = documents(initDocument(w), signingPolicy(ctx, w, h, files[kube.AdminConf]))
	if err != nil {
		return err
	}
	for _, pod := range pods {
		if manifest := files[kube.PodFile(pod)]; manifest != nil {
			job.Files[string(pod)+".yaml"], err = annotate(manifest, w.ID)
			if err != nil {
				return fmt.Errorf("%s: %w", kube.PodFile(pod), err)
			}
		}
	}
	return w.Run(ctx, job)
}

// renewals returns the script's variables: what kubeadm is to renew, and the
// kubelet's identity if that is to have a new certificate too.
func renewals(certs []pki.Certificate, now time.Time) (map[string]string, error) {
	var names []string
	var kubelet string
	for _, c := range certs {
		// The names come from the CAs, because a half-written certificate is missing from certs.
		names = append(names, c.Signs...)
		if c.Name == pki.Kubelet && c.Renewable(now) {
			kubelet = c.Subject.CommonName
		}
	}
	if len(names) == 0 {
		return nil, &events.Fault{
			Kind:    events.Permanent,
			Message: "the host has no key of a CA, so it can renew no certificate",
			Fix:     "have the CA that issued them sign new ones",
		}
	}
	return map[string]string{"names": strings.Join(names, " "), "kubelet": kubelet}, nil
}

// signingConfig is all of a ClusterConfiguration that a renewal reads. Names and
// addresses come from the old certificates.
type signingConfig struct {
	metav1.TypeMeta
	KubernetesVersion string          `json:"kubernetesVersion"`
	CertificatesDir   string          `json:"certificatesDir,omitempty"`
	Algorithm         string          `json:"encryptionAlgorithm,omitempty"`
	Validity          metav1.Duration `json:"certificateValidityPeriod,omitzero"`
	CAValidity        metav1.Duration `json:"caCertificateValidityPeriod,omitzero"`
}

// signingPolicy returns the cluster's stored signing settings, or kubeadm's defaults
// if the API is down.
func signingPolicy(ctx context.Context, w *step.Work, h *ssh.Host, kubeconfig []byte) signingConfig {
	ctx, cancel := context.WithTimeout(ctx, policyTimeout)
	defer cancel()
	var policy signingConfig
	api, err := kube.Open(kubeconfig, localAPI(w), h.Dial)
	if err == nil {
		defer api.Close()
		err = api.Stored(ctx, "kubeadm-config", "ClusterConfiguration", &policy)
	}
	if err != nil {
		w.Say("the API does not answer, so the certificates get kubeadm's default lifetime and kind of key")
	}
	policy.TypeMeta, policy.KubernetesVersion = kind("ClusterConfiguration"), "v"+w.Manifest.Kubernetes.String()
	return policy
}

// annotate returns a static pod that differs from the old one in nothing else.
func annotate(manifest []byte, renewal string) ([]byte, error) {
	var pod unstructured.Unstructured
	if err := yaml.Unmarshal(manifest, &pod); err != nil || pod.GetKind() != "Pod" {
		return nil, errors.New("it is not the manifest of a pod")
	}
	annotations := metav1.ObjectMeta{Annotations: pod.GetAnnotations()}
	metav1.SetMetaDataAnnotation(&annotations, renewedAnnotation, renewal)
	pod.SetAnnotations(annotations.Annotations)
	return yaml.Marshal(&pod)
}
