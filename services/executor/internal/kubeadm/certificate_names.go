package kubeadm

import (
	"context"
	"slices"

	"k8s.io/client-go/util/cert"

	"github.com/pawl/pawl/events"
	"github.com/pawl/pawl/events/desired"
	"github.com/pawl/pawl/services/executor/internal/step"
	"github.com/pawl/pawl/services/internal/kube"
)

const apiCertificate = "/etc/kubernetes/pki/apiserver.crt"

// keepCertSANs carries over to the API server's next certificate the names that were added by
// hand to its current one, which are those that no stored configuration asked for.
func keepCertSANs(ctx context.Context, w *step.Work, api *kube.Client, cluster desired.Fields) error {
	files, err := w.Read(ctx, w.Target, apiCertificate, settingsFile)
	if err != nil {
		return err
	}
	history, err := step.RetryValue(ctx, w, api.UpdateHistory)
	if err != nil {
		return err
	}
	var asked []string
	for _, settings := range history.InForce(events.PartCertificate, recordedDigest(files, events.PartCertificate), false) {
		stored, err := settings.Configuration()
		if err != nil {
			return err
		}
		asked = append(asked, stored.APIServer.CertSANs...)
	}
	return addCertSANs(cluster, files[apiCertificate], asked)
}

// addCertSANs adds a certificate's names and addresses to a configuration, leaving
// out those in except.
func addCertSANs(cluster desired.Fields, certificate []byte, except []string) error {
	var have []string
	if certs, err := cert.ParseCertsPEM(certificate); err == nil { // one that cannot be read has none
		have = certs[0].DNSNames
		for _, ip := range certs[0].IPAddresses {
			have = append(have, ip.String())
		}
	}
	return edit(cluster, func(names *[]string) {
		for _, name := range have {
			if !slices.Contains(except, name) && !slices.Contains(*names, name) {
				*names = append(*names, name)
			}
		}
	}, "apiServer", "certSANs")
}
