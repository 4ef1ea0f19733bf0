package kubeadm

import (
	"bytes"
	"context"
	"fmt"
	"slices"

	admissionv1 "k8s.io/api/admissionregistration/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/pawl/pawl/services/executor/internal/step"
	"github.com/pawl/pawl/services/internal/kube"
	"github.com/pawl/pawl/services/internal/pki"
)

// RenewServiceCertificates gives some of KubeOne's Services new certificates. None of
// its writes passes through their webhooks, so it works after those have expired.
func RenewServiceCertificates(ctx context.Context, w *step.Work) error {
	plane, err := w.OpenPlane(ctx, w.Via, kube.CACert)
	if err != nil {
		return err
	}
	defer plane.API.Close()
	return certifyServices(ctx, w, plane)
}

// certifyServices has the webhooks trust the control plane's CAs, and renews the certificates that the request names
// and any that is not from the CA that signs now. At the end of each pass, that takes them through a rotation.
func certifyServices(ctx context.Context, w *step.Work, plane *step.Plane) error {
	for _, service := range kube.CertifiedServices {
		if err := certifyService(ctx, w, plane, service); err != nil {
			return fmt.Errorf("the certificate of %s: %w", service.Name, err)
		}
	}
	return nil
}

func certifyService(ctx context.Context, w *step.Work, plane *step.Plane, service kube.CertifiedService) error {
	read := func(ctx context.Context) (*corev1.Secret, error) { return plane.API.ServiceSecret(ctx, service) }
	secret, err := step.RetryValue(ctx, w, read)
	if secret == nil {
		return err
	}
	bundle := plane.Files[kube.CACert]
	cas, chain := pki.Certificates(bundle), pki.Certificates(secret.Data[service.Cert])
	pair := keyPair{secret.Data[service.Cert], secret.Data[service.Key]}
	if slices.Contains(w.Certificates, service.Secret) || len(chain) == 0 || pki.Issuer(chain[0], cas[:min(len(cas), 1)]) == nil {
		if pair, err = signService(ctx, w, plane, service); err != nil {
			return err
		}
	}
	// The Secret comes last, since it is what the probe judges by.
	return w.Retry(ctx, func(ctx context.Context) error {
		if err := w.CheckOwner(ctx, plane); err != nil {
			return err
		}
		if err := trustAtWebhooks(ctx, plane.API, service, bundle); err != nil {
			return err
		}
		secret, err := read(ctx)
		if secret == nil {
			return err
		}
		if secret.Data == nil {
			secret.Data = map[string][]byte{}
		}
		secret.Data[service.Cert], secret.Data[service.Key] = pair.cert, pair.key
		if _, has := secret.Data[corev1.ServiceAccountRootCAKey]; has {
			secret.Data[corev1.ServiceAccountRootCAKey] = bundle
		}
		_, err = plane.API.CoreV1().Secrets(secret.Namespace).Update(ctx, secret, metav1.UpdateOptions{FieldManager: kube.FieldManager})
		return err
	})
}

// trustAtWebhooks sets the CAs of KubeOne's webhooks that call a Service.
func trustAtWebhooks(ctx context.Context, api *kube.Client, service kube.CertifiedService, bundle []byte) error {
	trust := func(c *admissionv1.WebhookClientConfig) (changed bool) {
		calls := c.Service != nil && c.Service.Name == service.Name && c.Service.Namespace == metav1.NamespaceSystem
		if !calls || bytes.Equal(c.CABundle, bundle) {
			return false
		}
		c.CABundle = bundle
		return true
	}
	admission := api.AdmissionregistrationV1()
	kubeOnes, update := metav1.ListOptions{LabelSelector: kube.KubeOneAddon}, metav1.UpdateOptions{FieldManager: kube.FieldManager}

	mutating, err := admission.MutatingWebhookConfigurations().List(ctx, kubeOnes)
	if err != nil {
		return err
	}
	for _, config := range mutating.Items {
		changed := false
		for i := range config.Webhooks {
			changed = trust(&config.Webhooks[i].ClientConfig) || changed
		}
		if !changed {
			continue
		}
		if _, err := admission.MutatingWebhookConfigurations().Update(ctx, &config, update); err != nil {
			return err
		}
	}

	validating, err := admission.ValidatingWebhookConfigurations().List(ctx, kubeOnes)
	if err != nil {
		return err
	}
	for _, config := range validating.Items {
		changed := false
		for i := range config.Webhooks {
			changed = trust(&config.Webhooks[i].ClientConfig) || changed
		}
		if !changed {
			continue
		}
		if _, err := admission.ValidatingWebhookConfigurations().Update(ctx, &config, update); err != nil {
			return err
		}
	}
	return nil
}
