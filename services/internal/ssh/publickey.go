package ssh

import (
	"bytes"
	"strings"

	"golang.org/x/crypto/ssh"
)

// parsePublicKey reads a key or a certificate in authorized_keys form.
func parsePublicKey(text string) (ssh.PublicKey, error) {
	key, _, _, _, err := ssh.ParseAuthorizedKey([]byte(text))
	return key, err
}

func authorized(key ssh.PublicKey) string {
	return strings.TrimSpace(string(ssh.MarshalAuthorizedKey(key)))
}

func describe(key ssh.PublicKey) string { return key.Type() + " " + ssh.FingerprintSHA256(key) }

func sameKey(a, b ssh.PublicKey) bool { return bytes.Equal(a.Marshal(), b.Marshal()) }

// plainKey returns the key that a certificate is for, or key itself. It
// decodes key afresh, because an agent's keys are opaque.
func plainKey(key ssh.PublicKey) ssh.PublicKey {
	decoded, _ := ssh.ParsePublicKey(key.Marshal())
	if cert, ok := decoded.(*ssh.Certificate); ok {
		return cert.Key
	}
	return key
}
