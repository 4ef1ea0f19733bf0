package kube

import (
	"context"
	"fmt"
	"time"

	certificatesv1 "k8s.io/api/certificates/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/wait"
)

// Sign returns a client's certificate for a request in PEM. It leaves no object behind.
func (c *Client) Sign(ctx context.Context, request []byte, ttl time.Duration) ([]byte, error) {
	requests := c.CertificatesV1().CertificateSigningRequests()
	csr, err := requests.Create(ctx, &certificatesv1.CertificateSigningRequest{
		ObjectMeta: metav1.ObjectMeta{GenerateName: "pawl-access-"},
		Spec: certificatesv1.CertificateSigningRequestSpec{
			Request: request, SignerName: certificatesv1.KubeAPIServerClientSignerName, ExpirationSeconds: new(int32(ttl.Seconds())),
			Usages: []certificatesv1.KeyUsage{certificatesv1.UsageDigitalSignature, certificatesv1.UsageClientAuth},
		},
	}, metav1.CreateOptions{FieldManager: FieldManager})
	if err != nil {
		return nil, fmt.Errorf("asking the cluster for a certificate: %w", err)
	}
	name := csr.Name
	defer func() { _ = requests.Delete(ctx, name, metav1.DeleteOptions{}) }() // failing that, Kubernetes deletes it within a day
	csr.Status.Conditions = []certificatesv1.CertificateSigningRequestCondition{{
		Type: certificatesv1.CertificateApproved, Status: corev1.ConditionTrue, Reason: "PawlApproved", Message: "It was asked for with pawl kubeconfig.",
	}}
	if _, err := requests.UpdateApproval(ctx, name, csr, metav1.UpdateOptions{FieldManager: FieldManager}); err != nil {
		return nil, fmt.Errorf("approving the certificate request: %w", err)
	}
	err = wait.PollUntilContextCancel(ctx, 100*time.Millisecond, true, func(ctx context.Context) (_ bool, err error) {
		if csr, err = requests.Get(ctx, name, metav1.GetOptions{}); err != nil {
			return false, err
		}
		for _, condition := range csr.Status.Conditions {
			if condition.Type != certificatesv1.CertificateApproved {
				return false, fmt.Errorf("%s: %s", condition.Type, condition.Message)
			}
		}
		return len(csr.Status.Certificate) > 0, nil
	})
	if err != nil {
		return nil, fmt.Errorf("the controller manager, which needs the CA's key, has signed no certificate: %w", err)
	}
	return csr.Status.Certificate, nil
}
