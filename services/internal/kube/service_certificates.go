package kube

import (
	"context"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
)

// A CertifiedService is one in kube-system for which KubeOne signs a certificate with the cluster's CA.
// Its pods watch the files of their Secret, so they take a new one with no restart.
type CertifiedService struct {
	Name, Secret string
	// Cert and Key are the Secret's entries.
	Cert, Key string
}

// CertifiedServices are all of those.
var CertifiedServices = []CertifiedService{
	{"machine-controller-webhook", "machinecontroller-webhook-serving-cert", "cert.pem", "key.pem"},
	{"metrics-server", "metrics-server-serving-cert", "cert.pem", "key.pem"},
	{"operating-system-manager-webhook", "operating-system-manager-webhook-serving-cert", corev1.TLSCertKey, corev1.TLSPrivateKeyKey},
	{"snapshot-validation-service", "snapshot-validation-secret", "cert.pem", "key.pem"},
}

// Host is the name by which an API server verifies the Service.
func (s CertifiedService) Host() string { return s.Name + "." + metav1.NamespaceSystem + ".svc" }

// ServiceSecret returns a Service's Secret, or nil if there is none of KubeOne's. One without its label is some other tool's to keep.
func (c *Client) ServiceSecret(ctx context.Context, s CertifiedService) (*corev1.Secret, error) {
	secret, err := c.CoreV1().Secrets(metav1.NamespaceSystem).Get(ctx, s.Secret, metav1.GetOptions{})
	switch {
	case apierrors.IsNotFound(err), err == nil && !metav1.HasLabel(secret.ObjectMeta, KubeOneAddon):
		return nil, nil
	case err != nil:
		return nil, err
	}
	return secret, nil
}
