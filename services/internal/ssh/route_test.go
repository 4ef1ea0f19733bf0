package ssh

import (
	"fmt"
	"strings"
	"testing"

	"github.com/pawl/pawl/events/desired"
	"github.com/pawl/pawl/services/internal/ssh/sshtest"
)

// logins lists the hops up to h.
func logins(h *hop) string {
	if h == nil {
		return ""
	}
	return strings.TrimSpace(logins(h.via) + " " + h.user + "@" + h.addr)
}

// These routes are only resolved, never dialled.
func TestRoute(t *testing.T) {
	const proxied = "Host cp1\nProxyCommand nc %h %p\n"
	for name, c := range map[string]struct {
		config string
		login  desired.SSH
		want   string
	}{
		"no config":                 {want: "root@cp1:22"},
		"first value wins":          {config: "Host cp?\nHostName %h.test\nPort 2\nHost *\nPort 3\nUser ops", want: "ops@cp1.test:2"},
		"the manifest wins":         {config: "User ops\nPort 2", login: desired.SSH{User: "me", Port: 4}, want: "me@cp1:4"},
		"negation":                  {config: "Host * !cp1\nUser ops", want: "root@cp1:22"},
		"as typed":                  {config: "\ufeffHOST\tcp0\tcp1 # lab\r\n\tuser = \"o p\"\r\n port=2", want: "o p@cp1:2"},
		"Include":                   {config: "Include gone conf.d/*\nPort 2", want: "included@cp1:2"},
		"Include elsewhere":         {config: "Host cp2\nInclude ~/.ssh/conf.d/*", want: "root@cp1:22"},
		"Match":                     {config: "HostName a.test\nMatch host b.test,a.test !user x\nPort 2\nMatch originalhost cp2\nUser x", want: "root@a.test:2"},
		"Match exec":                {config: "Match exec \"test -f x\"\nProxyCommand x\nMatch !exec y\nPort 3\nMatch all\nPort 2", want: "root@cp1:2"},
		"Match final comes last":    {config: "Match final\nUser last\nPort 2\nHost cp1\nUser ops", want: "ops@cp1:2"},
		"Match final sees HostName": {config: "Match final host *.test\nUser ops\nHost cp1\nHostName a.test", want: "ops@a.test:22"},
		"Host in the second pass":   {config: "Host a.test\nPort 2\nHost cp1\nHostName a.test\nMatch final", want: "root@a.test:2"},
		"no second pass":            {config: "Host a.test\nPort 2\nHost cp1\nHostName a.test\nMatch canonical\nUser x\nMatch !final\nUser ops", want: "ops@a.test:22"},
		"HostName is settled":       {config: "Match final\nHostName late.test", want: "root@cp1:22"},
		"others' proxy":             {config: "Host cp2\nProxyCommand x", want: "root@cp1:22"},
		"ProxyJump chain": {
			config: "Host cp1\nUser ops\nProxyJump a,me@b:2,ssh://[fd00::1]:3\nHost a\nUser x\nProxyJump first\nHost b\nProxyJump ignored",
			want:   "ops@first:22 x@a:22 me@b:2 ops@[fd00::1]:3 ops@cp1:22",
		},
		"ProxyJump none":    {config: "Host b\nProxyJump none\nHost *\nProxyJump b", want: "root@b:22 root@cp1:22"},
		"manifest's jump":   {config: proxied, login: desired.SSH{Bastion: &desired.Bastion{Address: "b"}}, want: "root@b:22 root@cp1:22"},
		"manifest's \"no\"": {config: proxied, login: desired.SSH{Bastion: &desired.Bastion{Address: "none"}}, want: "root@cp1:22"},
	} {
		t.Run(name, func(t *testing.T) {
			p := newPool(t)
			save(t, p, "config", c.config)
			save(t, p, "conf.d/a", "User included\nHost nothing")
			equal(t, "route", logins(must(p.route(t.Context(), Target{Address: "cp1", Login: c.login}))), c.want)
		})
	}
}

func TestBadConfig(t *testing.T) {
	for config, problem := range map[string]string{
		"Host cp1\nProxyCommand nc %h %p": "config:2: a ProxyCommand",
		"ProxyJump b":                     "loops",
		"ProxyJump b:port":                "config:1",
		"Include config":                  "loops",
		"Port ssh":                        "not a port",
	} {
		p := newPool(t)
		save(t, p, "config", config)
		_, err := p.route(t.Context(), Target{Address: "cp1"})
		wantError(t, err, Config, problem)
	}
}

func TestSkippedProxyIsNamedWhenUnreachable(t *testing.T) {
	p := newPool(t)
	save(t, p, "config", "Match exec away\nProxyJump b")
	h := must(p.route(t.Context(), Target{Address: "cp1"}))
	wantError(t, h.unreachable(errIdle), Unreachable, "config:2", "ssh.bastion")
}

func TestLoginFromConfigAlone(t *testing.T) {
	node := sshtest.Start(t, sshtest.Config{Handler: answer(sshtest.Reply{Stdout: "here"})})
	inner := startBastion(t, sshtest.Config{}, map[string]*sshtest.Server{"node:22": node})
	outer := startBastion(t, sshtest.Config{}, map[string]*sshtest.Server{"inner:22": inner})
	p := newPool(t)
	save(t, p, "inner.key", contents(inner.KeyFile))
	save(t, p, "node.key", contents(node.KeyFile))
	save(t, p, "config", fmt.Sprintf(`
Host cp1
	HostName node
	ProxyJump outer,inner
Host outer
	HostName %s
	Port %d
	IdentityAgent %q
Host *
	IdentityFile %%d/.ssh/%%h.key
`, outer.Host, outer.Port, startAgent(t, outer.KeyFile)))

	h := connect(t, p, Target{Address: "cp1"})
	equal(t, "stdout", string(must(h.Run(t.Context(), Script{}))), "here")
	equal(t, "hops", len(h.Keys()), 3)
}
