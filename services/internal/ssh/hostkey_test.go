package ssh

import (
	"crypto/rand"
	"crypto/rsa"
	"net"
	"sync/atomic"
	"testing"

	"golang.org/x/crypto/ssh"
	"golang.org/x/crypto/ssh/knownhosts"

	"github.com/pawl/pawl/services/internal/ssh/sshtest"
)

func TestHostKeySources(t *testing.T) {
	// The server would rather show its first key; most cases know only another.
	first, second := newSigner(t), newECDSA()
	third := must(ssh.NewSignerFromKey(must(rsa.GenerateKey(rand.Reader, 1024))))
	s := sshtest.Start(t, sshtest.Config{HostKeys: []ssh.Signer{first, second, third}})
	other := newECDSA().PublicKey()
	right, wrong := authorized(second.PublicKey()), authorized(other)
	rightPrint, wrongPrint := ssh.FingerprintSHA256(second.PublicKey()), ssh.FingerprintSHA256(other)
	name := knownhosts.Normalize(s.Addr)

	for title, c := range map[string]struct {
		pin, knownHosts, known, config string
		strict                         bool
		accepts                        string
		refuses                        []string
	}{
		"first use":         {accepts: s.HostKey},
		"strict":            {strict: true, refuses: []string{"unknown", ssh.FingerprintSHA256(first.PublicKey())}},
		"strict by config":  {config: "StrictHostKeyChecking yes", refuses: []string{"unknown"}},
		"recorded":          {known: right, strict: true, accepts: right},
		"recorded RSA":      {known: authorized(third.PublicKey()), accepts: authorized(third.PublicKey())},
		"recorded, changed": {known: wrong, refuses: []string{rightPrint, wrongPrint, "earlier run"}},
		"listed":            {knownHosts: name + " " + right + " a long comment", known: wrong, accepts: right},
		"listed, changed":   {knownHosts: "#\n" + name + " " + wrong, known: right, refuses: []string{rightPrint, wrongPrint, "known_hosts:2"}},
		"hashed":            {knownHosts: knownhosts.HashHostname(name) + " " + right, accepts: right},
		"wildcard":          {knownHosts: "[127.*]:* " + right, accepts: right},
		"another port":      {knownHosts: s.Host + " " + wrong, accepts: s.HostKey},
		"BOM and CRLF":      {knownHosts: "\ufeff" + name + " " + right + "\r\n", accepts: right},
		"bad lines":         {knownHosts: "junk\n|1|? a b\n" + name + " ssh-rsa ???\n" + name + " " + right, accepts: right},
		"revoked":           {knownHosts: "@revoked * " + s.HostKey, refuses: []string{"revoked"}},
		"alias":             {config: "HostKeyAlias cp1", knownHosts: "cp1 " + right, accepts: right},
		"other file":        {config: "UserKnownHostsFile ~/gone", knownHosts: name + " " + wrong, accepts: s.HostKey},
		"pin":               {pin: right + " root@cp1", knownHosts: name + " " + wrong, known: wrong, accepts: right},
		"pin, changed":      {pin: wrong, known: right, refuses: []string{rightPrint, wrongPrint, "manifest"}},
		"fingerprint":       {pin: rightPrint, accepts: right},
		"wrong fingerprint": {pin: wrongPrint, refuses: []string{rightPrint, wrongPrint, "manifest"}},
	} {
		t.Run(title, func(t *testing.T) {
			p, to := newPool(t), target(s)
			save(t, p, "known_hosts", c.knownHosts)
			save(t, p, "config", c.config)
			to.Login.HostKey, to.Login.StrictHostKeys, to.Known = c.pin, c.strict, map[string]string{s.Addr: c.known}
			if c.refuses != nil {
				refused(t, p, to, HostKey, c.refuses...)
			} else {
				equal(t, "key", connect(t, p, to).Keys()[s.Addr], c.accepts)
			}
			equal(t, "known_hosts", contents(p.options.Home+"/.ssh/known_hosts"), c.knownHosts)
		})
	}
}

func TestHostCertificates(t *testing.T) {
	authority := newSigner(t)
	for title, c := range map[string]struct {
		signer    ssh.Signer
		principal string
		problem   string
	}{
		"valid":             {authority, "127.0.0.1", ""},
		"a pattern":         {authority, "127.0.*.?", ""},
		"another pattern":   {authority, "10.*", "not valid"},
		"for another host":  {authority, "cp9", "not valid"},
		"another authority": {newSigner(t), "127.0.0.1", "unknown"},
	} {
		t.Run(title, func(t *testing.T) {
			key := newSigner(t)
			cert := certify(t, c.signer, ssh.Certificate{Key: key.PublicKey(), CertType: ssh.HostCert, ValidPrincipals: []string{c.principal}})
			s := sshtest.Start(t, sshtest.Config{HostKeys: []ssh.Signer{key, must(ssh.NewCertSigner(cert, key))}})
			p, to := newPool(t), target(s)
			to.Login.StrictHostKeys = true
			save(t, p, "known_hosts", "@cert-authority 127.* "+authorized(authority.PublicKey()))
			if c.problem != "" {
				refused(t, p, to, HostKey, c.problem)
				return
			}
			equal(t, "key", connect(t, p, to).Keys()[s.Addr], s.HostKey)
		})
	}
}

func TestACertificateWithNoPrincipalsVouchesForNothing(t *testing.T) {
	authority, key := newSigner(t), newSigner(t)
	// SignCert refuses to make such a certificate.
	cert := certify(t, authority, ssh.Certificate{Key: key.PublicKey(), CertType: ssh.HostCert})
	cert.ValidPrincipals, cert.Signature = nil, nil
	unsigned := cert.Marshal()
	cert.Signature = must(authority.Sign(rand.Reader, unsigned[:len(unsigned)-4]))
	s := sshtest.Start(t, sshtest.Config{HostKeys: []ssh.Signer{key, must(ssh.NewCertSigner(cert, key))}})
	pool := func() *Pool {
		p := newPool(t)
		save(t, p, "known_hosts", "@cert-authority * "+authorized(authority.PublicKey()))
		return p
	}

	to := target(s)
	if _, trusted := connect(t, pool(), to).Key(); trusted {
		t.Error("the authority vouches for it")
	}
	to.Login.StrictHostKeys = true
	refused(t, pool(), to, HostKey, "no principals")
	to.Known = map[string]string{s.Addr: authorized(newSigner(t).PublicKey())}
	refused(t, pool(), to, HostKey, "earlier run")
}

func TestPoolRemembersFirstUse(t *testing.T) {
	admit := sshtest.Config{Authorize: func(string, ssh.PublicKey) bool { return true }}
	before, after := sshtest.Start(t, admit), sshtest.Start(t, admit)
	var current atomic.Pointer[sshtest.Server]
	bastion := sshtest.Start(t, sshtest.Config{Forward: func(string) (net.Conn, error) {
		return net.Dial("tcp", current.Load().Addr)
	}})
	p, to := newPool(t), behind(bastion, before)
	current.Store(before)
	connect(t, p, to)

	current.Store(after)
	to.Login.User, to.Login.Bastion.User = "another", "root" // needs a new connection
	refused(t, p, to, HostKey, "earlier connection")

	to.Known = map[string]string{"node:22": after.HostKey}
	equal(t, "key", connect(t, p, to).Keys()["node:22"], after.HostKey)
}

func TestSharedLinkIsCheckedAgainstEachCallersRecord(t *testing.T) {
	s, p := sshtest.Start(t, sshtest.Config{}), newPool(t)
	to := target(s)
	connect(t, p, to)
	to.Known = map[string]string{s.Addr: authorized(newSigner(t).PublicKey())}
	refused(t, p, to, HostKey, "earlier run")
}

func TestANewInstanceMayHaveAnOldAddress(t *testing.T) {
	admit := sshtest.Config{Authorize: func(string, ssh.PublicKey) bool { return true }}
	before, after := sshtest.Start(t, admit), sshtest.Start(t, admit)
	var current atomic.Pointer[sshtest.Server]
	bastion := sshtest.Start(t, sshtest.Config{Forward: func(string) (net.Conn, error) {
		return net.Dial("tcp", current.Load().Addr)
	}})
	p, to := newPool(t), behind(bastion, before)
	save(t, p, "known_hosts", "node "+before.HostKey+"\n"+knownhosts.Normalize(bastion.Addr)+" "+bastion.HostKey)
	current.Store(before)
	to.Instance = "1"
	connect(t, p, to)

	current.Store(after)
	to.Instance = "2"
	equal(t, "key", connect(t, p, to).Keys()["node:22"], after.HostKey)

	to.Known = map[string]string{"node:22": before.HostKey}
	refused(t, p, to, HostKey, "earlier run")
	to.Known, to.Login.StrictHostKeys = nil, true
	refused(t, p, to, HostKey, "known_hosts:1")
}
