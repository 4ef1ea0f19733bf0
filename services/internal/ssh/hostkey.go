package ssh

import (
	"net"
	"slices"
	"strings"

	"golang.org/x/crypto/ssh"
)

// The host key algorithms, in OpenSSH's order.
var (
	plainAlgorithms = []string{
		ssh.KeyAlgoED25519, ssh.KeyAlgoECDSA256, ssh.KeyAlgoECDSA384, ssh.KeyAlgoECDSA521,
		ssh.KeyAlgoRSASHA512, ssh.KeyAlgoRSASHA256,
	}
	certAlgorithms = []string{
		ssh.CertAlgoED25519v01, ssh.CertAlgoECDSA256v01, ssh.CertAlgoECDSA384v01, ssh.CertAlgoECDSA521v01,
		ssh.CertAlgoRSASHA512v01, ssh.CertAlgoRSASHA256v01,
	}
)

// A presentedKey is the host key of a link.
type presentedKey struct {
	key     ssh.PublicKey
	trusted bool // by a pin or known_hosts, which outrank Target.Known
}

// Key returns the host's own key, and whether a pin or known_hosts vouches for it.
func (h *Host) Key() (key ssh.PublicKey, trusted bool) { return h.own.key, h.own.trusted }

// A keyCheck decides whether a server is the one that a hop means.
type keyCheck struct {
	hop        *hop
	server     *server
	algorithms []string // to ask the server for

	fingerprint string      // pinned
	listing     listing     // empty under a pin
	expected    []listedKey // from the best source that has any
	trusted     bool        // that source is the pin or known_hosts

	presented presentedKey
	rejected  []ssh.PublicKey // by the fingerprint
	retry     bool
}

func newKeyCheck(h *hop, s *server) (*keyCheck, error) {
	c := &keyCheck{hop: h, server: s}
	if err := c.loadExpected(); err != nil {
		return nil, err
	}
	// A server has several keys and shows the first kind that we ask for, so
	// ask first for those we can recognise.
	s.mu.Lock()
	defer s.mu.Unlock()
	likely := c.expected
	if len(likely) == 0 && s.key != nil {
		likely = []listedKey{{key: s.key}}
	}
	var first, rest []string
	for _, algorithm := range plainAlgorithms {
		if slices.ContainsFunc(likely, func(l listedKey) bool { return signsWith(l.key, algorithm) }) {
			first = append(first, algorithm)
		} else {
			rest = append(rest, algorithm)
		}
	}
	c.algorithms = slices.Concat(first, rest)
	if len(c.listing.authorities) > 0 {
		c.algorithms = slices.Concat(certsFor(first), first, certsFor(rest), rest)
	}
	return c, nil
}

func certsFor(algorithms []string) []string {
	certs := make([]string, len(algorithms))
	for i, algorithm := range algorithms {
		certs[i] = certAlgorithms[slices.Index(plainAlgorithms, algorithm)]
	}
	return certs
}

func signsWith(key ssh.PublicKey, algorithm string) bool {
	return algorithm == key.Type() || key.Type() == ssh.KeyAlgoRSA && strings.HasPrefix(algorithm, "rsa-")
}

func (c *keyCheck) loadExpected() (err error) {
	h := c.hop
	if strings.HasPrefix(h.pin, "SHA256:") {
		c.fingerprint = strings.TrimRight(h.pin, "=")
		return nil
	}
	if h.pin != "" {
		key, err := parsePublicKey(h.pin)
		if err != nil {
			return h.fail(Config, "Give a line of the host's .pub file, or its SHA256: fingerprint.", "%s.hostKey is not a public key", h.field)
		}
		c.expected, c.trusted = []listedKey{{key, h.field + ".hostKey in the manifest"}}, true
		return nil
	}
	c.listing, err = readKnownHosts(h)
	if err != nil {
		return h.fail(Config, "Make the file readable, or pin the key in "+h.field+".hostKey.", "%w", err)
	}
	if h.instance != "" && !h.strict {
		c.listing.keys = nil
	}
	c.expected, c.trusted = c.listing.keys, len(c.listing.keys) > 0
	if !c.trusted {
		c.expected, err = h.recorded()
	}
	return err
}

// recorded returns the key that earlier runs saw, if they saw one.
func (h *hop) recorded() ([]listedKey, error) {
	if h.known == "" {
		return nil, nil
	}
	key, err := parsePublicKey(h.known)
	if err != nil {
		return nil, h.fail(Config, "Pin the key in "+h.field+".hostKey.", "the recorded host key is not a public key")
	}
	return []listedKey{{key, "the record of an earlier run"}}, nil
}

// callback is the ssh.HostKeyCallback. It is called again at every rekeying.
func (c *keyCheck) callback(_ string, _ net.Addr, presented ssh.PublicKey) error {
	c.server.mu.Lock() // of two first uses, only one may win
	defer c.server.mu.Unlock()
	key := plainKey(presented)
	if c.presented.key != nil && sameKey(c.presented.key, key) {
		return nil
	}
	trusted, err := c.verify(presented)
	if err != nil {
		return err
	}
	c.presented, c.server.key = presentedKey{key, trusted}, key
	return nil
}

func (c *keyCheck) accepted() presentedKey {
	c.server.mu.Lock()
	defer c.server.mu.Unlock()
	return c.presented
}

func (c *keyCheck) verify(presented ssh.PublicKey) (trusted bool, err error) {
	h, key := c.hop, plainKey(presented)
	if c.fingerprint != "" {
		return true, c.verifyFingerprint(key)
	}
	cert, _ := presented.(*ssh.Certificate)
	source, revoked := find(c.listing.revoked, key)
	if !revoked && cert != nil {
		source, revoked = find(c.listing.revoked, cert.SignatureKey)
	}
	if revoked {
		return false, h.fail(HostKey, "Give the host a new key.", "the host key %s is revoked by %s", describe(key), source)
	}
	// A certificate with no principals would be good for every host, and OpenSSH no longer accepts
	// one. As there, the host is then judged by its plain key.
	nameless := cert != nil && len(cert.ValidPrincipals) == 0
	if _, ok := find(c.listing.keys, key); !ok && cert != nil && !nameless {
		if source, ok := find(c.listing.authorities, cert.SignatureKey); ok {
			return true, h.verifyCertificate(cert, source)
		}
	}
	switch {
	case len(c.expected) > 0:
		return c.trusted, h.expect(c.expected, key)
	case h.strict && nameless:
		_, principal := h.keyName()
		return false, h.fail(HostKey, "Sign the host's key again with ssh-keygen -h -n "+principal+", or pin it in "+h.field+".hostKey.",
			"the host key %s is unknown, its certificate has no principals, and strict checking is on", describe(key))
	case h.strict:
		return false, h.fail(HostKey, "Verify the key, then add it to known_hosts or pin it in "+h.field+".hostKey.",
			"the host key %s is unknown, and strict checking is on", describe(key))
	case c.server.key != nil:
		return false, h.expect([]listedKey{{c.server.key, "an earlier connection of this process"}}, key)
	}
	return false, nil
}

func (h *hop) verifyCertificate(cert *ssh.Certificate, source string) error {
	_, principal := h.keyName()
	checker := ssh.CertChecker{IsHostAuthority: func(ssh.PublicKey, string) bool { return true }}
	// A host's principals may be patterns, which the checker compares as plain names.
	listed := principal
	if i := slices.IndexFunc(cert.ValidPrincipals, func(pattern string) bool { return matchPattern(pattern, principal) }); i >= 0 {
		listed = cert.ValidPrincipals[i]
	}
	if err := checker.CheckHostKey(net.JoinHostPort(listed, "22"), nil, cert); err != nil {
		return h.fail(HostKey, "Renew the host's certificate, for the name "+principal+".",
			"the certificate from the authority at %s is not valid: %w", source, err)
	}
	return nil
}

func (c *keyCheck) verifyFingerprint(key ssh.PublicKey) error {
	if ssh.FingerprintSHA256(key) == c.fingerprint {
		return nil
	}
	c.rejected, c.retry = append(c.rejected, key), true
	var presented []string
	for _, key := range c.rejected {
		presented = append(presented, describe(key))
	}
	return c.hop.changed(strings.Join(presented, " and "), c.fingerprint, c.hop.field+".hostKey in the manifest")
}

// tryAnother reports whether the last handshake failed on a fingerprint that
// may belong to another of the server's keys, and stops asking for this one.
func (c *keyCheck) tryAnother() bool {
	c.server.mu.Lock()
	defer c.server.mu.Unlock()
	if !c.retry {
		return false
	}
	c.retry = false
	last := c.rejected[len(c.rejected)-1]
	c.algorithms = slices.DeleteFunc(slices.Clone(c.algorithms), func(a string) bool { return signsWith(last, a) })
	return len(c.algorithms) > 0 && len(c.rejected) < len(plainAlgorithms)
}

func (h *hop) expect(expected []listedKey, key ssh.PublicKey) error {
	if _, ok := find(expected, key); ok {
		return nil
	}
	sameType := slices.IndexFunc(expected, func(l listedKey) bool { return l.key.Type() == key.Type() })
	want := expected[max(0, sameType)]
	return h.changed(describe(key), describe(want.key), want.source)
}

func (h *hop) changed(presented, expected, source string) error {
	return h.fail(HostKey,
		"Someone may be intercepting the connection. If the host was reinstalled, verify its new key and pin it in "+h.field+".hostKey.",
		"the host key has changed: the server showed %s, but %s has %s", presented, source, expected)
}

// checkRecordedKeys checks a shared link against the keys that this caller has on record.
func (l *link) checkRecordedKeys(h *hop) error {
	for ; l != nil; l, h = l.via, h.via {
		if l.key.trusted {
			continue
		}
		expected, err := h.recorded()
		if err == nil && expected != nil {
			err = h.expect(expected, l.key.key)
		}
		if err != nil {
			return err
		}
	}
	return nil
}
