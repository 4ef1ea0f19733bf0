// Package rekey works out the files that take a node through a pass of a rotation. It touches no
// host. A pass only ever moves forward, and can be taken again on files that it left half written.
package rekey

import (
	"bytes"
	"crypto"
	"crypto/ecdsa"
	"crypto/rand"
	"crypto/rsa"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"time"

	"k8s.io/client-go/util/keyutil"

	"github.com/pawl/pawl/events"
	"github.com/pawl/pawl/services/internal/pki"
	"github.com/pawl/pawl/services/internal/remote"
)

// A Host is a node's files, and the changes to them.
type Host struct {
	Name  string
	Files remote.Files
	// Lifetime and CALifetime are those of the certificates that kubeadm would make.
	Lifetime, CALifetime time.Duration
	Now                  time.Time

	Write  remote.Files
	Delete []string
	// CutOff is set for a worker that did not trust the CA which now signs.
	CutOff bool
}

// Paths lists the files that a rekey reads, beside static pods and the configuration of encryption.
func Paths() []string {
	paths := []string{pki.KubeletServing, pki.ServiceAccountKey, pki.ServiceAccountKeys}
	for _, ca := range pki.Authorities() {
		for _, file := range append(pki.Leaves(ca), ca) {
			paths = append(paths, file, keyFile(file))
		}
	}
	return slices.Compact(paths)
}

func (h *Host) put(path string, data []byte) {
	if h.Write == nil {
		h.Write = remote.Files{}
	}
	if !bytes.Equal(h.Files[path], data) {
		h.Files[path], h.Write[path] = data, data
	}
}

// Next is a rotation's new key.
type Next struct {
	ID string
	// Files has each part of it, by the path that it is for.
	Files remote.Files
}

// Encode returns the contents of [pki.NextFile]: a line with the id, and then the files in JSON.
func (n Next) Encode() []byte {
	text, _ := json.Marshal(n.Files) // plain data
	return fmt.Appendf(nil, "%s\n%s\n", n.ID, text)
}

// DecodeNext reads that. No error quotes it.
func DecodeNext(file []byte) (Next, error) {
	id, text, _ := bytes.Cut(file, []byte("\n"))
	n := Next{ID: string(id)}
	if json.Unmarshal(text, &n.Files) != nil {
		return n, errors.New("the file of the rotation's new key is damaged")
	}
	return n, nil
}

// Make returns a new key, of the same type and size as the control plane's.
func (h *Host) Make(keys events.Keys) (Next, error) {
	switch keys {
	case events.KeysCA:
		return h.makeCAs()
	case events.KeysServiceAccount:
		return h.makeServiceAccountKey()
	}
	return makeEncryptionKey(), nil
}

// Pass takes a control plane through one. In the last, next may have only its id.
func (h *Host) Pass(r events.Rotation, next Next) error {
	if r.Pass == events.PassDrop {
		h.Delete = append(h.Delete, pki.NextFile(r.Keys))
	}
	switch r.Keys {
	case events.KeysCA:
		return h.rotateCAs(r.Pass, next)
	case events.KeysServiceAccount:
		return h.rotateServiceAccountKey(r.Pass, next)
	}
	return h.rotateEncryptionKey(r.Pass, next)
}

// advance returns a list of keys after a pass. The first is the one in use.
func advance[K any](accepted []K, pass events.Pass, next []K, isNext func(K) bool) ([]K, error) {
	if !slices.ContainsFunc(accepted, isNext) {
		accepted = append(accepted, next...)
	}
	i := slices.IndexFunc(accepted, isNext)
	switch {
	case i < 0:
		return nil, errors.New("no control plane has the rotation's new key")
	case pass == events.PassIssue:
		return slices.Concat(accepted[i:i+1], accepted[:i], accepted[i+1:]), nil
	case pass == events.PassDrop:
		return accepted[i : i+1], nil
	}
	return accepted, nil
}

// keyLike makes a private key of the same type and size as a public one, and returns its PEM too.
func keyLike(public crypto.PublicKey) (key crypto.Signer, text []byte, err error) {
	switch public := public.(type) {
	case *rsa.PublicKey:
		key, err = rsa.GenerateKey(rand.Reader, min(max(public.N.BitLen(), 2048), 4096))
	case *ecdsa.PublicKey:
		key, err = ecdsa.GenerateKey(public.Curve, rand.Reader)
	default:
		err = errors.New("its key is neither RSA nor ECDSA")
	}
	if err == nil {
		text, err = keyutil.MarshalPrivateKeyToPEM(key)
	}
	return key, text, err
}

func newID() string {
	id := make([]byte, 6)
	_, _ = rand.Read(id) // it never fails
	return fmt.Sprintf("%x", id)
}
