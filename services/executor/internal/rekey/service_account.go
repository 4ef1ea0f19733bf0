package rekey

import (
	"crypto/x509"
	"encoding/pem"
	"fmt"

	"k8s.io/client-go/util/keyutil"

	"github.com/pawl/pawl/events"
	"github.com/pawl/pawl/services/internal/pki"
	"github.com/pawl/pawl/services/internal/remote"
)

func (h *Host) serviceAccountKeys() ([]any, error) {
	accepted, err := keyutil.ParsePublicKeysPEM(h.Files[pki.ServiceAccountKeys])
	if err != nil {
		return nil, fmt.Errorf("%s: %w", pki.ServiceAccountKeys, err)
	}
	return accepted, nil
}

func (h *Host) makeServiceAccountKey() (Next, error) {
	accepted, err := h.serviceAccountKeys()
	if err != nil {
		return Next{}, err
	}
	key, text, err := keyLike(accepted[0])
	if err != nil {
		return Next{}, err
	}
	return Next{pki.PublicKeyID(key.Public()), remote.Files{pki.ServiceAccountKey: text}}, nil
}

func (h *Host) rotateServiceAccountKey(pass events.Pass, next Next) error {
	accepted, err := h.serviceAccountKeys()
	if err != nil {
		return err
	}
	key := next.Files[pki.ServiceAccountKey]
	public, _ := keyutil.ParsePublicKeysPEM(key) // the last pass does without it
	if accepted, err = advance(accepted, pass, public, func(k any) bool { return pki.PublicKeyID(k) == next.ID }); err != nil {
		return err
	}
	var text []byte
	for _, public := range accepted {
		der, _ := x509.MarshalPKIXPublicKey(public) // it has just been read as a key
		text = append(text, pem.EncodeToMemory(&pem.Block{Type: keyutil.PublicKeyBlockType, Bytes: der})...)
	}
	if h.put(pki.ServiceAccountKeys, text); pass == events.PassIssue {
		h.put(pki.ServiceAccountKey, key)
	}
	return nil
}
