package desired

import (
	"cmp"
	"encoding/base64"
	"encoding/binary"
	"errors"
	"net"
	"regexp"
	"strconv"
	"strings"
)

const (
	sshPort   = 22
	noBastion = "none"
)

// SSH says how to log in to a host. What is left out comes from ~/.ssh/config.
type SSH struct {
	// User is root, or a user with passwordless sudo.
	User string `json:"user,omitempty"`
	// Port is the port of the SSH server.
	Port int `json:"port,omitempty" jsonschema:"minimum=1,maximum=65535"`
	// KeyFile names the file of a private key. It is never the key itself.
	KeyFile string `json:"keyFile,omitempty"`
	// CertificateFile names the file of an SSH certificate for that key.
	CertificateFile string `json:"certificateFile,omitempty"`
	// HostKey pins one host's public key, as in authorized_keys or as a SHA256: fingerprint.
	HostKey string `json:"hostKey,omitempty"`
	// StrictHostKeys refuses an unknown host key, which is otherwise trusted on first use.
	StrictHostKeys bool `json:"strictHostKeys,omitempty"`
	// Bastion is a jump host. A host's bastion replaces the cluster's as a whole.
	Bastion *Bastion `json:"bastion,omitempty"`
}

// Bastion is a jump host. A manifest may also write it as [user@]host[:port].
type Bastion struct {
	// Address is where SSH connects, or none for a direct connection.
	Address string `json:"address"`
	// User is the user on the bastion.
	User string `json:"user,omitempty"`
	// Port is the port of the bastion's SSH server.
	Port int `json:"port,omitempty" jsonschema:"minimum=1,maximum=65535"`
	// KeyFile names the file of a private key. It is never the key itself.
	KeyFile string `json:"keyFile,omitempty"`
	// CertificateFile names the file of an SSH certificate for that key.
	CertificateFile string `json:"certificateFile,omitempty"`
	// HostKey pins the bastion's public key, as in authorized_keys or as a SHA256: fingerprint.
	HostKey string `json:"hostKey,omitempty"`
}

// Login returns the cluster's ssh section with h's overrides. A bastion whose
// address is "none" is passed on, so that it can overrule ~/.ssh/config too.
func (c *Cluster) Login(h Host) SSH {
	return SSH{
		User:            cmp.Or(h.SSH.User, c.SSH.User),
		Port:            cmp.Or(h.SSH.Port, c.SSH.Port),
		KeyFile:         cmp.Or(h.SSH.KeyFile, c.SSH.KeyFile),
		CertificateFile: cmp.Or(h.SSH.CertificateFile, c.SSH.CertificateFile),
		HostKey:         h.SSH.HostKey,
		StrictHostKeys:  h.SSH.StrictHostKeys || c.SSH.StrictHostKeys,
		Bastion:         cmp.Or(h.SSH.Bastion, c.SSH.Bastion),
	}
}

// ParseLogin reads [user@]host[:port], as a manifest's bastion is read. Any error is of type [Problems].
func ParseLogin(text string) (*Bastion, error) {
	b, r := new(Bastion), newReport()
	if err := b.expand(strings.TrimSpace(text)); err != nil {
		return nil, refuse(0, "%v", err)
	}
	b.Address = normalAddress(b.Address)
	b.validate(r, "login")
	return b, r.err()
}

func (b *Bastion) expand(s string) error {
	if at := strings.LastIndexByte(s, '@'); at >= 0 {
		b.User, s = s[:at], s[at+1:]
	}
	b.Address = s
	if host, port, err := net.SplitHostPort(s); err == nil {
		b.Address = host
		b.Port, err = strconv.Atoi(port)
		if err != nil || b.Port == 0 {
			return errors.New("must be [user@]host[:port], with a port from 1 to 65535")
		}
	}
	return nil
}

// A user may be DOMAIN\name or name@realm. A colon would mean a password.
var userPattern = regexp.MustCompile(`^[^-\s:,][^\s:,]*$`)

func (s SSH) validate(r *report, path string) {
	if s.User != "" && !userPattern.MatchString(s.User) {
		r.add(path+".user", "must be a user name: no space, colon, comma or leading dash")
	}
	checkPort(r, path+".port", s.Port)
	checkKeyFile(r, path+".keyFile", s.KeyFile)
	checkKeyFile(r, path+".certificateFile", s.CertificateFile)
	if s.HostKey != "" && !isFingerprint(s.HostKey) && !isPublicKey(s.HostKey) {
		r.add(path+".hostKey", "must be a whole public key (ssh-ed25519 AAAA...) or its fingerprint (SHA256:...)")
	}
	if s.Bastion != nil {
		s.Bastion.validate(r, path+".bastion")
	}
}

func (b Bastion) validate(r *report, path string) {
	if b.Address == noBastion && b != (Bastion{Address: noBastion}) {
		r.add(path, "address none means no bastion, so it takes no other setting")
	}
	checkSSHAddress(r, path+".address", b.Address)
	SSH{User: b.User, Port: b.Port, KeyFile: b.KeyFile, CertificateFile: b.CertificateFile, HostKey: b.HostKey}.validate(r, path)
}

// checkKeyFile catches key material without its PEM header, which the decoder
// has already looked for: a bare OpenSSH key, or PEM encoded once more for CI.
func checkKeyFile(r *report, path, file string) {
	if strings.HasPrefix(file, "b3BlbnNzaC1rZXk") || strings.HasPrefix(file, "LS0tLS1CRUdJT") || isPublicKey(file) {
		r.add(path, "must name a file, not hold its contents")
	}
}

func isFingerprint(s string) bool {
	digest, ok := strings.CutPrefix(s, "SHA256:")
	sum, err := base64.RawStdEncoding.DecodeString(digest)
	return ok && err == nil && len(sum) == 32
}

// isPublicKey reports whether a key is framed as "type base64 [comment]". That
// finds a key that was cut short, whatever its type.
func isPublicKey(s string) bool {
	words := strings.Fields(s)
	if len(words) < 2 {
		return false
	}
	blob, err := base64.StdEncoding.DecodeString(words[1])
	if err != nil {
		return false
	}
	var parts []string
	for len(blob) >= 4 {
		size, rest := binary.BigEndian.Uint32(blob), blob[4:]
		if int64(size) > int64(len(rest)) {
			return false
		}
		parts, blob = append(parts, string(rest[:size])), rest[size:]
	}
	return len(blob) == 0 && len(parts) >= 2 && parts[0] == words[0]
}
