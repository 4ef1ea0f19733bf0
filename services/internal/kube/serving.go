package kube

import (
	"context"
	"crypto/x509"
	"encoding/pem"
	"errors"
	"fmt"
	"slices"
	"strings"

	certificatesv1 "k8s.io/api/certificates/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/pawl/pawl/events/desired"
)

// A Request is for a kubelet's serving certificate.
type Request = certificatesv1.CertificateSigningRequest

// PendingRequests lists those that nobody has approved or denied.
func (c *Client) PendingRequests(ctx context.Context) ([]Request, error) {
	list, err := c.CertificatesV1().CertificateSigningRequests().List(ctx, metav1.ListOptions{
		FieldSelector: "spec.signerName=" + certificatesv1.KubeletServingSignerName,
	})
	if err != nil {
		return nil, fmt.Errorf("listing certificate requests: %w", err)
	}
	return slices.DeleteFunc(list.Items, func(r Request) bool { return len(r.Status.Conditions) > 0 }), nil
}

const nodesGroup = "system:nodes"

// FilterRequests returns a node's valid requests, which ask for no more than its own name and
// addresses: those that its host has, and the one that the manifest gives. problem says what
// is wrong with one of its other requests.
//
// The Node's own list of addresses is no evidence, since its kubelet writes that.
func FilterRequests(pending []Request, host desired.Host, hostAddresses []string) (valid []Request, problem string) {
	own := append([]string{host.Name, host.Address}, hostAddresses...)
	for _, r := range pending {
		if r.Spec.Username != "system:node:"+host.Name {
			continue
		}
		if err := checkRequest(r.Spec, own); err != nil {
			problem = r.Name + " " + err.Error()
		} else {
			valid = append(valid, r)
		}
	}
	return valid, problem
}

func checkRequest(spec certificatesv1.CertificateSigningRequestSpec, own []string) error {
	block, _ := pem.Decode(spec.Request)
	if block == nil {
		return errors.New("is not PEM")
	}
	request, err := x509.ParseCertificateRequest(block.Bytes)
	if err != nil {
		return fmt.Errorf("cannot be read: %w", err)
	}
	serving := []certificatesv1.KeyUsage{certificatesv1.UsageServerAuth, certificatesv1.UsageDigitalSignature, certificatesv1.UsageKeyEncipherment}
	switch {
	case !slices.Contains(spec.Groups, nodesGroup):
		return errors.New("was not made by a member of " + nodesGroup)
	case request.Subject.CommonName != spec.Username || !slices.Equal(request.Subject.Organization, []string{nodesGroup}):
		return fmt.Errorf("is for the subject %q", request.Subject)
	case slices.ContainsFunc(spec.Usages, func(u certificatesv1.KeyUsage) bool { return !slices.Contains(serving, u) }):
		return errors.New("is for more than serving")
	case len(request.EmailAddresses)+len(request.URIs) > 0:
		return errors.New("names an email address or a URI")
	}
	names := request.DNSNames
	for _, ip := range request.IPAddresses {
		names = append(names, ip.String())
	}
	if len(names) == 0 {
		return errors.New("names no address")
	}
	for _, name := range names {
		if !slices.Contains(own, strings.ToLower(name)) {
			return fmt.Errorf("names %q, which is not the node's", name)
		}
	}
	return nil
}
