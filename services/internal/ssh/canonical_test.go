package ssh

import (
	"context"
	"net"
	"strings"
	"testing"

	"github.com/pawl/pawl/events/desired"
	"github.com/pawl/pawl/services/internal/ssh/sshtest"
)

// poolWithDNS returns a pool for which only names in b.test exist, and the servers of down.test do not answer.
func poolWithDNS(t *testing.T, config string) *Pool {
	p := newPool(t)
	save(t, p, "config", config)
	p.lookupHost = func(_ context.Context, name string) ([]string, error) {
		if strings.HasSuffix(name, ".b.test.") {
			return []string{"192.0.2.1"}, nil
		}
		return nil, &net.DNSError{Err: "no answer", Name: name, IsNotFound: !strings.HasSuffix(name, ".down.test.")}
	}
	return p
}

// These routes are only resolved, never dialled.
func TestCanonicalizeHostname(t *testing.T) {
	const rest = "\nCanonicalizeHostname yes\nCanonicalDomains a.test b.test\nHost *.b.test\nUser ops\nMatch canonical\nPort 2"
	for name, c := range map[string]struct {
		address, config string
		bastion         *desired.Bastion
		want            string
	}{
		"the first domain that has it": {address: "cp1", want: "ops@cp1.b.test:2"},
		"off":                          {address: "cp1", config: "CanonicalizeHostname no", want: "root@cp1:22"},
		"in no domain":                 {address: "cp1", config: "CanonicalDomains a.test", want: "root@cp1:2"},
		"after HostName":               {address: "cp1", config: "HostName node", want: "ops@node.b.test:2"},
		"an address":                   {address: "fd00::1", want: "root@[fd00::1]:2"},
		"enough dots":                  {address: "cp1.x.y", want: "root@cp1.x.y:2"},
		"more dots allowed":            {address: "cp1.x.y", config: "CanonicalizeMaxDots 2", want: "ops@cp1.x.y.b.test:2"},
		"a final dot":                  {address: "cp1.b.test.", want: "ops@cp1.b.test:2"},
		"behind a bastion":             {address: "cp1", bastion: &desired.Bastion{Address: "j"}, want: "ops@j.b.test:2 root@cp1:2"},
		"always":                       {address: "cp1", config: "CanonicalizeHostname always", bastion: &desired.Bastion{Address: "j"}, want: "ops@j.b.test:2 ops@cp1.b.test:2"},
		"a bastion of none":            {address: "cp1", config: "ProxyJump j", bastion: &desired.Bastion{Address: "none"}, want: "ops@cp1.b.test:2"},
	} {
		t.Run(name, func(t *testing.T) {
			h := must(poolWithDNS(t, c.config+rest).route(t.Context(), Target{Address: c.address, Login: desired.SSH{Bastion: c.bastion}}))
			equal(t, "route", logins(h), c.want)
		})
	}
	for config, problem := range map[string]string{
		"CanonicalDomains down.test b.test":                     "cp1.down.test",
		"CanonicalDomains a.test\nCanonicalizeFallbackLocal no": "none of CanonicalDomains",
	} {
		_, err := poolWithDNS(t, config+rest).route(t.Context(), Target{Address: "cp1"})
		wantError(t, err, Unreachable, problem)
	}
}

func TestAKeyIsRecordedUnderTheNameFromBeforeCanonicalization(t *testing.T) {
	node := sshtest.Start(t, sshtest.Config{})
	bastion := startBastion(t, sshtest.Config{}, map[string]*sshtest.Server{"node.b.test:22": node})
	p, to := poolWithDNS(t, "CanonicalizeHostname always\nCanonicalDomains b.test"), behind(bastion, node)
	equal(t, "key", connect(t, p, to).Keys()["node:22"], node.HostKey)

	to.Known = map[string]string{"node:22": authorized(newSigner(t).PublicKey())}
	refused(t, p, to, HostKey, "earlier run")
}
