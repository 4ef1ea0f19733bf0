package ssh

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"net"
	"slices"
	"strings"
	"sync"
	"time"

	"golang.org/x/crypto/ssh"
	"golang.org/x/crypto/ssh/agent"

	"github.com/pawl/pawl/services/internal/textfile"
)

// A keyring holds the keys to offer one hop, in order.
type keyring struct {
	signers []ssh.Signer
	names   []string // of the signers
	notes   []string // what was passed over, and why

	certs []*ssh.Certificate
	agent func() []ssh.Signer // asks only once, and only if needed
	close func()
}

// openKeyring finds h's keys. The agent is given up after timeout.
func openKeyring(ctx context.Context, h *hop, timeout time.Duration) (*keyring, error) {
	ctx, cancel := context.WithTimeout(ctx, timeout)
	r := &keyring{close: cancel}
	r.agent = sync.OnceValue(func() []ssh.Signer {
		signers, err := agentSigners(ctx, h.agentSocket)
		r.note(err)
		return signers
	})
	if err := r.fill(h); err != nil {
		r.close()
		return nil, err
	}
	return r, nil
}

func agentSigners(ctx context.Context, socket string) ([]ssh.Signer, error) {
	if socket == "" {
		return nil, nil
	}
	conn, err := new(net.Dialer).DialContext(ctx, "unix", socket)
	if err != nil {
		return nil, fmt.Errorf("the SSH agent does not answer: %w", err)
	}
	context.AfterFunc(ctx, func() { _ = conn.Close() })
	return agent.NewClient(conn).Signers()
}

func (r *keyring) fill(h *hop) error {
	certFix := "Set " + h.field + ".certificateFile to the key's -cert.pub file."
	if h.certFile != "" {
		if err := r.addCertificate(h.certFile); err != nil {
			return h.fail(Config, certFix, "%w", err)
		}
	}
	for _, path := range h.certFiles {
		r.note(r.addCertificate(path))
	}
	keyFix := "Set " + h.field + ".keyFile to an OpenSSH private key, or load the key with ssh-add."
	if h.confined {
		keyFix = "Put a private key with no passphrase in the cluster's folder of secrets, as ssh-key or as " + h.field + ".keyFile names it."
	}
	if h.keyFile == "" {
		r.search(h)
	} else if err := r.addFile(h.keyFile); err != nil {
		return h.fail(Config, keyFix, "%w%s", err, r.summary())
	}
	if len(r.signers) == 0 {
		return h.fail(Config, keyFix, "there is no key to log in with%s", r.summary())
	}
	if h.certFile != "" && !r.has(r.certs[0]) {
		return h.fail(Config, certFix, "%s certifies another key%s", h.certFile, r.summary())
	}
	return nil
}

// search adds every key that ssh would try.
func (r *keyring) search(h *hop) {
	for _, path := range h.keyFiles {
		r.note(r.addFile(path))
	}
	if !h.identitiesOnly {
		for _, signer := range r.agent() {
			r.add(signer, "the agent's "+ssh.FingerprintSHA256(signer.PublicKey()))
		}
	}
	for _, path := range h.defaultKeyFiles {
		r.note(unlessMissing(r.addFile(path)))
	}
}

// addFile adds the key in path or, if the file alone cannot sign, the agent's
// copy of it.
func (r *keyring) addFile(path string) error {
	text, err := textfile.Read(path)
	if err != nil {
		return err
	}
	r.note(unlessMissing(r.addCertificate(strings.TrimSuffix(path, ".pub") + "-cert.pub")))
	signer, err := ssh.ParsePrivateKey([]byte(strings.TrimSpace(text)))
	if err == nil {
		r.add(signer, path)
		return nil
	}
	public, problem := publicHalf(path, text, err)
	if public == nil {
		return fmt.Errorf("%s %s", path, problem)
	}
	found := false
	for _, signer := range r.agent() {
		if sameKey(plainKey(signer.PublicKey()), plainKey(public)) {
			r.add(signer, path)
			found = true
		}
	}
	if !found {
		return fmt.Errorf("%s %s, and no SSH agent holds its key", path, problem)
	}
	return nil
}

// publicHalf says why a key file cannot sign, and finds its public key if it
// can. It never passes on the parser's words, which may quote the file.
func publicHalf(path, text string, parseErr error) (_ ssh.PublicKey, problem string) {
	if key, err := parsePublicKey(text); err == nil {
		return key, "is a public key"
	}
	var locked *ssh.PassphraseMissingError
	switch {
	case errors.As(parseErr, &locked) && locked.PublicKey != nil:
		return locked.PublicKey, "has a passphrase"
	case locked != nil || strings.Contains(text, "ENCRYPTED PRIVATE KEY"):
		problem = "has a passphrase"
	case strings.HasPrefix(text, "PuTTY-User-Key-File"):
		problem = "is a PuTTY key (convert it with `puttygen KEY.ppk -O private-openssh -o KEY`)"
	case strings.Contains(parseErr.Error(), "unhandled key type"):
		problem = "is a hardware key, or of another kind that only an agent can use"
	case strings.Contains(text, "PRIVATE KEY"):
		problem = "is a damaged private key (was it cut short or indented, or were its line breaks lost?)"
	default:
		problem = "is not a private key"
	}
	text, _ = textfile.Read(path + ".pub")
	key, _ := parsePublicKey(text)
	return key, problem
}

func (r *keyring) addCertificate(path string) error {
	text, err := textfile.Read(path)
	if err != nil {
		return err
	}
	key, _ := parsePublicKey(text)
	cert, ok := key.(*ssh.Certificate)
	if !ok {
		return fmt.Errorf("%s is not an SSH certificate", path)
	}
	if cert.ValidBefore < uint64(time.Now().Unix()) {
		r.note(fmt.Errorf("%s expired at %s", path, time.Unix(int64(cert.ValidBefore), 0).UTC().Format(time.RFC3339)))
	}
	r.certs = append(r.certs, cert)
	return nil
}

// add offers signer's certificates and then signer, each only once, because
// every offer uses up one of the server's attempts.
func (r *keyring) add(signer ssh.Signer, name string) {
	offer := func(signer ssh.Signer, name string) {
		if !r.has(signer.PublicKey()) {
			r.signers, r.names = append(r.signers, signer), append(r.names, name)
		}
	}
	for _, cert := range r.certs {
		if certified, err := ssh.NewCertSigner(cert, signer); err == nil {
			offer(certified, "the certificate of "+name)
		}
	}
	offer(signer, name)
}

func (r *keyring) has(key ssh.PublicKey) bool {
	return slices.ContainsFunc(r.signers, func(s ssh.Signer) bool { return sameKey(s.PublicKey(), key) })
}

func (r *keyring) note(err error) {
	if err != nil && !slices.Contains(r.notes, err.Error()) {
		r.notes = append(r.notes, err.Error())
	}
}

// summary is the tail of a message about these keys.
func (r *keyring) summary() string {
	const maxNames = 3
	parts := []string{""}
	if n := len(r.names); n > maxNames {
		parts = append(parts, fmt.Sprintf("the keys were %s and %d more", strings.Join(r.names[:maxNames], ", "), n-maxNames))
	} else if n > 0 {
		parts = append(parts, "offered "+strings.Join(r.names, ", "))
	}
	return strings.Join(append(parts, r.notes...), "; ")
}

func unlessMissing(err error) error {
	if errors.Is(err, fs.ErrNotExist) {
		return nil
	}
	return err
}
