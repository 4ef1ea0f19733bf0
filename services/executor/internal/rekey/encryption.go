package rekey

import (
	"crypto/rand"
	"encoding/base64"

	"github.com/pawl/pawl/events"
	"github.com/pawl/pawl/services/internal/kube"
	"github.com/pawl/pawl/services/internal/remote"
)

// secretPart is the name of an encryption key's one part, which has no file of its own.
const secretPart = "secret"

func makeEncryptionKey() Next {
	secret := make([]byte, 32) // each provider takes this size
	_, _ = rand.Read(secret)   // it never fails
	return Next{"pawl-" + newID(), remote.Files{secretPart: secret}}
}

// EncryptionFile is where the host's API server has its keys to Secrets, if it has any.
func (h *Host) EncryptionFile() string {
	return kube.ReadPod(h.Files[kube.PodFile(events.PartAPIServer)]).EncryptionFile()
}

func (h *Host) rotateEncryptionKey(pass events.Pass, next Next) error {
	key := kube.EncryptionKey{Name: next.ID, Secret: base64.StdEncoding.EncodeToString(next.Files[secretPart])}
	text, err := kube.RotateEncryption(h.Files[h.EncryptionFile()], pass, key)
	if err == nil {
		h.put(h.EncryptionFile(), text)
	}
	return err
}
