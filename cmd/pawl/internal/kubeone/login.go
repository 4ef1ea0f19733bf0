package kubeone

import (
	"cmp"
	"encoding/base64"
	"reflect"
	"slices"
	"strings"

	"golang.org/x/crypto/ssh"

	"github.com/pawl/pawl/events/desired"
)

const (
	sshPort    = 22
	usualAgent = "env:SSH_AUTH_SOCK"
)

func (c *converter) login(h host) desired.SSH {
	login := desired.SSH{
		User:            h.SSHUsername,
		Port:            unless(h.SSHPort, sshPort),
		KeyFile:         c.keyFile(h.SSHPrivateKeyFile, h.field("sshPrivateKeyFile")),
		CertificateFile: c.keyFile(h.SSHCertFile, h.field("sshCertFile")),
		HostKey:         c.hostKey(h.SSHHostPublicKey, h.field("sshHostPublicKey")),
	}
	if c.lines["ssh.port"] > 0 {
		login.Port = h.SSHPort // or a pawl/v1 manifest's would take the place of 22
	}
	bastion := desired.Bastion{
		Address: h.Bastion,
		User:    unless(h.BastionUser, cmp.Or(h.SSHUsername, "root")),
		Port:    unless(h.BastionPort, sshPort),
		KeyFile: c.keyFile(h.BastionPrivateKeyFile, h.field("bastionPrivateKeyFile")),
		HostKey: c.hostKey(h.BastionHostPublicKey, h.field("bastionHostPublicKey")),
	}
	if h.Bastion != "" {
		login.Bastion = &bastion
	} else if bastion != (desired.Bastion{}) {
		c.warn(h.field("bastion"), "is not set, so the host is reached directly and its other bastion settings are not used")
	}
	return login
}

// keyFile returns a path that holds from the working folder, as pawl/v1 has it.
func (c *converter) keyFile(name, path string) string {
	if strings.Contains(name, "PRIVATE KEY") || strings.Contains(name, "\n") {
		c.fail(path, "must name a file, not hold its contents")
		return ""
	}
	if beside := c.locate(name); name != "" && exists(beside) {
		return beside
	}
	return name
}

// hostKey turns KubeOne's bare base64 into a line of authorized_keys.
func (c *converter) hostKey(text, path string) string {
	if text == "" {
		return ""
	}
	var key ssh.PublicKey
	wire, err := base64.StdEncoding.DecodeString(text)
	if err == nil {
		key, err = ssh.ParsePublicKey(wire)
	} else {
		key, _, _, _, err = ssh.ParseAuthorizedKey([]byte(text))
	}
	if err != nil {
		c.fail(path, "must be a public key in base64, as in the second column of ssh_host_ed25519_key.pub")
		return ""
	}
	return strings.TrimSpace(string(ssh.MarshalAuthorizedKey(key)))
}

// sshAgent finds the one agent that the hosts name.
func (c *converter) sshAgent() {
	var agent string
	for _, h := range c.allHosts() {
		socket := h.SSHAgentSocket
		if h.SSHPrivateKeyFile == "" {
			socket = cmp.Or(socket, usualAgent)
		}
		agent = cmp.Or(agent, socket)
		if socket != "" && socket != agent {
			c.fail(h.field("sshAgentSocket"), "differs from an earlier host's, and pawl uses one agent: remove it, and set IdentityAgent for the host in ~/.ssh/config")
		}
	}
	c.agent = unless(agent, usualAgent)
}

// shareLogin applies KubeOne's default user, and moves what all hosts have in
// common to the cluster's ssh section.
func (c *converter) shareLogin() {
	var logins []*desired.SSH
	for _, hosts := range [][]desired.Host{c.out.ControlPlane, c.out.Workers} {
		for i := range hosts {
			hosts[i].SSH.User = cmp.Or(hosts[i].SSH.User, "root")
			logins = append(logins, &hosts[i].SSH)
		}
	}
	if len(logins) == 0 {
		return
	}
	share(&c.out.SSH, logins, func(s *desired.SSH) *string { return &s.User })
	share(&c.out.SSH, logins, func(s *desired.SSH) *int { return &s.Port })
	share(&c.out.SSH, logins, func(s *desired.SSH) *string { return &s.KeyFile })
	share(&c.out.SSH, logins, func(s *desired.SSH) *string { return &s.CertificateFile })
	share(&c.out.SSH, logins, func(s *desired.SSH) **desired.Bastion { return &s.Bastion })
	for ours, theirs := range hostKeys {
		if strings.HasPrefix(ours, "ssh.") {
			c.origins[ours] = c.allHosts()[0].field(theirs)
		}
	}
}

func share[T any](common *desired.SSH, logins []*desired.SSH, field func(*desired.SSH) *T) {
	first := *field(logins[0])
	if slices.ContainsFunc(logins, func(s *desired.SSH) bool { return !reflect.DeepEqual(*field(s), first) }) {
		return
	}
	*field(common) = first
	for _, s := range logins {
		*field(s) = *new(T)
	}
}
