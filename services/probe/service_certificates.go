package probe

import (
	"context"

	"github.com/pawl/pawl/events"
	"github.com/pawl/pawl/services/internal/kube"
	"github.com/pawl/pawl/services/internal/pki"
)

// serviceCertificates dates those that KubeOne signed, and checks them against the cluster's CAs, in PEM.
func serviceCertificates(ctx context.Context, api *kube.Client, cas []byte) (found []events.ServiceCertificate, _ error) {
	for _, service := range kube.CertifiedServices {
		secret, err := api.ServiceSecret(ctx, service)
		if err != nil {
			return nil, err
		}
		if secret == nil {
			continue
		}
		seen := events.ServiceCertificate{Secret: service.Secret, Untrusted: true}
		if chain := pki.Certificates(secret.Data[service.Cert]); len(chain) > 0 {
			seen.Expires, seen.Untrusted = chain[0].NotAfter, pki.Issuer(chain[0], pki.Certificates(cas)) == nil
		}
		found = append(found, seen)
	}
	return found, nil
}
