package rekey

import (
	"crypto/x509"
	"crypto/x509/pkix"
	"fmt"
	"maps"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	"sigs.k8s.io/yaml"

	"github.com/pawl/pawl/events"
	"github.com/pawl/pawl/services/internal/kube"
	"github.com/pawl/pawl/services/internal/pki"
	"github.com/pawl/pawl/services/internal/remote"
)

// makeCAs makes all three, each with the name of the one before and the cluster's identity.
func (h *Host) makeCAs() (Next, error) {
	next := Next{newID(), remote.Files{}}
	for _, file := range pki.Authorities() {
		old, err := authorityIn(h.Files, file)
		if err != nil {
			return next, err
		}
		key, keyText, err := keyLike(old.cert.PublicKey)
		if err != nil {
			return next, fmt.Errorf("%s: %w", file, err)
		}
		ca := &x509.Certificate{
			Subject: pkix.Name{
				CommonName: old.cert.Subject.CommonName, Organization: []string{events.CAMaker},
				OrganizationalUnit: []string{next.ID}, SerialNumber: kube.CAHash(h.Files[kube.CACert]),
			},
			NotBefore: h.Now.Add(-clockSlack), NotAfter: h.Now.Add(h.CALifetime),
			KeyUsage: x509.KeyUsageCertSign | x509.KeyUsageDigitalSignature, BasicConstraintsValid: true, IsCA: true,
		}
		next.Files[keyFile(file)] = keyText
		if next.Files[file], err = (authority{ca, key}).sign(ca, key.Public()); err != nil {
			return next, err
		}
		if file == kube.CACert {
			if next.Files[pki.Bridge], err = old.sign(ca, key.Public()); err != nil {
				return next, err
			}
		}
	}
	return next, nil
}

func (h *Host) rotateCAs(pass events.Pass, next Next) error {
	cluster := kube.CAHash(h.Files[kube.CACert])
	for _, file := range pki.Authorities() {
		bundle, err := advance(pki.Certificates(h.Files[file]), pass, pki.Certificates(next.Files[file]),
			func(ca *x509.Certificate) bool { return pki.KeyID(ca.Subject, cluster) == next.ID })
		if err != nil {
			return err
		}
		if h.put(file, encode(bundle...)); pass == events.PassIssue {
			h.put(keyFile(file), next.Files[keyFile(file)])
		}
		if err := h.follow(h.Files, file); err != nil {
			return err
		}
	}
	switch served := pki.Certificates(h.Files[apiCertificate]); {
	case len(served) == 0:
		return fmt.Errorf("%s holds no certificate", apiCertificate)
	case pass == events.PassIssue:
		h.put(pki.Bridge, next.Files[pki.Bridge])
		h.put(apiCertificate, append(encode(served[0]), next.Files[pki.Bridge]...))
	case pass == events.PassDrop:
		h.put(apiCertificate, encode(served[0]))
		h.Delete = append(h.Delete, pki.Signer, pki.Bridge)
	}
	if pass != events.PassDrop {
		h.put(pki.Signer, encode(pki.Certificates(h.Files[kube.CACert])[0]))
	}
	return h.pointAtSigner(pass != events.PassDrop)
}

// Follow gives a worker the cluster's CAs as a control plane has them, and certificates from the one that signs.
func (h *Host) Follow(plane remote.Files) error {
	own := pki.Certificates(h.Files[kube.CACert])
	h.CutOff = len(pki.BundleRing(h.Files[kube.CACert]).Lacks(pki.BundleRing(plane[kube.CACert]).Uses)) > 0
	h.put(kube.CACert, plane[kube.CACert])
	// Only a CA that the cluster still trusts can vouch for the names in it, so the kubelet asks for another.
	if served := pki.Certificates(h.Files[pki.KubeletServing]); len(served) > 0 && pki.Issuer(served[0], own) != nil && pki.Issuer(served[0], pki.Certificates(plane[kube.CACert])) == nil {
		h.Delete = append(h.Delete, pki.KubeletServing)
	}
	// What a worker has beside its kubelet's is not signed, whatever it says.
	maps.DeleteFunc(h.Files, func(path string, _ []byte) bool { return !slices.Contains(kubeletFiles, path) })
	return h.follow(plane, kube.CACert)
}

const (
	apiCertificate = "/etc/kubernetes/pki/apiserver.crt"
	// SignerFlag overrides the controller manager's earlier flag of that name.
	SignerFlag = "--cluster-signing-cert-file=" + pki.Signer
)

// pointAtSigner adds that flag, or takes it out. A controller manager that signs with another CA is left alone.
func (h *Host) pointAtSigner(wanted bool) error {
	file := kube.PodFile(events.PartControllerManager)
	now := kube.ReadPod(h.Files[file]).Args.Get("cluster-signing-cert-file")
	if wanted && now != kube.CACert || !wanted && now != pki.Signer {
		return nil
	}
	var pod corev1.Pod
	if err := yaml.Unmarshal(h.Files[file], &pod); err != nil {
		return fmt.Errorf("%s: %w", file, err)
	}
	c := &pod.Spec.Containers[0]
	c.Command, c.Args = slices.DeleteFunc(slices.Concat(c.Command, c.Args), func(word string) bool { return word == SignerFlag }), nil
	if wanted {
		c.Command = append(c.Command, SignerFlag)
	} else if !kube.ParseArgs(c.Command).Has("cluster-signing-cert-file") {
		c.Command = append(c.Command, strings.Replace(SignerFlag, pki.Signer, kube.CACert, 1))
	}
	text, err := yaml.Marshal(pod)
	h.put(file, text)
	return err
}
