package kube

import (
	"context"
	"crypto/x509"
	"encoding/pem"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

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

// maxUnproven limits how many of a kubelet's names are passed on, and maxName the length of each.
const maxUnproven, maxName = 32, 253

// FilteredRequests are one node's pending requests.
type FilteredRequests struct {
	Valid []Request
	// Problem says what is wrong with the newest of the others, which is the one that a kubelet would wait for.
	Problem string
	// Unproven are that request's names that are not known to be the node's, if nothing else is wrong with it.
	Unproven []string
}

// FilterRequests finds a node's valid requests, which ask for no more than its own name, the
// address that the manifest gives, and the names and addresses that its host or its cloud shows.
//
// The Node's own list of addresses is no evidence, since its kubelet writes that.
func FilterRequests(pending []Request, host desired.Host, shown []string) (found FilteredRequests) {
	own := append([]string{host.Name, host.Address}, shown...)
	var newest time.Time
	for _, r := range pending {
		if r.Spec.Username != "system:node:"+host.Name {
			continue
		}
		names, err := requestedNames(r.Spec)
		unproven := slices.DeleteFunc(names, func(name string) bool { return slices.Contains(own, name) })
		if len(unproven) > 0 {
			err = fmt.Errorf("names %q, which is not the node's", unproven[0])
		}
		switch {
		case err == nil:
			found.Valid = append(found.Valid, r)
		case !r.CreationTimestamp.Time.Before(newest):
			newest, found.Problem, found.Unproven = r.CreationTimestamp.Time, r.Name+" "+err.Error(), unproven
		}
	}
	if len(found.Unproven) > maxUnproven || slices.ContainsFunc(found.Unproven, func(name string) bool { return len(name) > maxName }) {
		found.Unproven = nil
	}
	return found
}

// requestedNames returns the names, in lower case, and the addresses of a request that a kubelet may make.
func requestedNames(spec certificatesv1.CertificateSigningRequestSpec) ([]string, error) {
	block, _ := pem.Decode(spec.Request)
	if block == nil {
		return nil, errors.New("is not PEM")
	}
	request, err := x509.ParseCertificateRequest(block.Bytes)
	if err != nil {
		return nil, fmt.Errorf("cannot be read: %w", err)
	}
	serving := []certificatesv1.KeyUsage{certificatesv1.UsageServerAuth, certificatesv1.UsageDigitalSignature, certificatesv1.UsageKeyEncipherment}
	switch {
	case !slices.Contains(spec.Groups, nodesGroup):
		return nil, errors.New("was not made by a member of " + nodesGroup)
	case request.Subject.CommonName != spec.Username || !slices.Equal(request.Subject.Organization, []string{nodesGroup}):
		return nil, fmt.Errorf("is for the subject %q", request.Subject)
	case slices.ContainsFunc(spec.Usages, func(u certificatesv1.KeyUsage) bool { return !slices.Contains(serving, u) }):
		return nil, errors.New("is for more than serving")
	case len(request.EmailAddresses)+len(request.URIs) > 0:
		return nil, errors.New("names an email address or a URI")
	}
	var names []string
	for _, name := range request.DNSNames {
		names = append(names, strings.ToLower(name))
	}
	for _, ip := range request.IPAddresses {
		names = append(names, ip.String())
	}
	if len(names) == 0 {
		return nil, errors.New("names no address")
	}
	return names, nil
}
