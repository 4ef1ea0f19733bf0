package ssh

import (
	"cmp"
	"context"
	"fmt"
	"net"
	"net/url"
	"path/filepath"
	"slices"
	"strconv"
	"strings"

	"github.com/pawl/pawl/events/desired"
	"github.com/pawl/pawl/services/internal/textfile"
)

const maxHops = 8

// A hop is one login on the way to a target, with every setting decided.
type hop struct {
	via   *hop   // the bastion before it, if any
	path  string // the addresses up to here, since private ones repeat behind different bastions
	id    string // equal for hops that may share a link
	known string // the host key that earlier runs recorded

	field        string // the manifest's section for it
	skippedProxy string // where the ssh config has a proxy that may have been meant for it
	settings
}

// settings are what sets one link to a server apart from another.
type settings struct {
	name string // for messages
	addr string
	user string
	// recordedAs is addr from before canonicalization. The host's key is recorded under it, so
	// that another answer from DNS shows as a changed key, and not as a new host.
	recordedAs string

	keyFile, certFile   string   // named in the manifest
	keyFiles, certFiles []string // tried when none is named
	defaultKeyFiles     []string // tried after the agent
	identitiesOnly      bool
	agentSocket         string
	confined            bool // to a folder of secrets, as a service is

	pin          string
	knownHosts   []string
	hostKeyAlias string
	strict       bool
	instance     string
}

func (h *hop) fail(kind Kind, fix, format string, args ...any) *Error {
	return &Error{Kind: kind, Hop: h.name, Fix: fix, Err: fmt.Errorf(format, args...)}
}

// A router merges the manifest with the ssh config.
type router struct {
	Options
	config  sshConfig
	target  Target
	hops    int
	resolve func(ctx context.Context, name string) error
}

// route returns the last hop to t.
func (p *Pool) route(ctx context.Context, t Target) (*hop, error) {
	config, err := p.config.read(p.options.Home)
	if err != nil {
		return nil, &Error{Kind: Config, Hop: t.Address, Fix: "Correct the ssh config.", Err: err}
	}
	r := router{Options: p.options, config: config, target: t, resolve: p.resolve}
	in := t.Login
	var jumps []desired.Bastion
	if in.Bastion != nil {
		jumps = []desired.Bastion{*in.Bastion}
	}
	return r.hop(ctx, desired.Bastion{
		Address: t.Address, User: in.User, Port: in.Port,
		KeyFile: in.KeyFile, CertificateFile: in.CertificateFile, HostKey: in.HostKey,
	}, jumps, nil)
}

// hop resolves in, which is reached through jumps or else as its ssh config
// says. host is the target's own hop, or nil when in is the target.
func (r *router) hop(ctx context.Context, in desired.Bastion, jumps []desired.Bastion, host *hop) (*hop, error) {
	entry, plain, err := r.lookup(ctx, in, jumps)
	if err != nil {
		return nil, err
	}
	h, err := r.merge(in, entry, plain, host)
	if err != nil {
		return nil, err
	}
	r.hops++
	if r.hops > maxHops {
		return nil, h.fail(Config, "Give the bastion `ProxyJump none` in the ssh config.", "ProxyJump loops, or has more than %d hops", maxHops)
	}
	if len(jumps) == 0 {
		h.skippedProxy = entry.skippedProxy
		jumps, err = entry.jumps()
		if err != nil {
			return nil, h.fail(Config, "Use ProxyJump [user@]host[:port], or set ssh.bastion (its address may be none).", "%w", err)
		}
	}
	h.path, h.id, h.known = h.addr+h.instance, fmt.Sprintf("%#v", h.settings), r.target.Known[h.recordedAs]
	if last := len(jumps) - 1; last >= 0 && jumps[last].Address != "none" {
		h.via, err = r.hop(ctx, jumps[last], jumps[:last], cmp.Or(host, h))
		if err != nil {
			return nil, err
		}
		h.path, h.id = h.via.path+" "+h.path, h.via.id+" "+h.id
	}
	return h, nil
}

// merge decides a hop's own settings. The manifest wins.
func (r *router) merge(in desired.Bastion, e *entry, plain string, host *hop) (*hop, error) {
	h := &hop{field: "ssh"}
	hostname, port := e.hostname(), cmp.Or(e.get("port"), "22")
	if in.Port != 0 {
		port = strconv.Itoa(in.Port)
	}
	h.addr, h.recordedAs = net.JoinHostPort(hostname, port), net.JoinHostPort(plain, port)
	h.name, h.user = h.addr, e.user()
	if host != nil {
		h.name, h.field, h.user = "bastion "+h.addr, "ssh.bastion", cmp.Or(h.user, host.user)
	} else if r.target.Instance != "" {
		h.instance = "/" + r.target.Instance
	}
	h.user = cmp.Or(h.user, r.User, "root")
	if n, err := strconv.ParseUint(port, 10, 16); err != nil || n == 0 {
		return nil, h.fail(Config, "Correct Port in the ssh config, or set "+h.field+".port.", "%q is not a port", port)
	}
	if strings.Contains(in.KeyFile, "PRIVATE KEY") || strings.Contains(in.KeyFile, "\n") {
		return nil, h.fail(Config, "Save the key in a file, and give that file's path.", "%s.keyFile holds a key, not a path", h.field)
	}

	tokens := strings.NewReplacer("%%", "%", "%d", r.Home, "${HOME}", r.Home, "%h", hostname,
		"%n", in.Address, "%p", port, "%r", h.user, "%u", r.User)
	paths := func(names []string) (paths []string) {
		for _, name := range names {
			if name != "none" && (r.Home != "" || !strings.HasPrefix(name, "~/")) {
				paths = append(paths, expandHome(r.Home, tokens.Replace(name)))
			}
		}
		return paths
	}

	h.keyFile, h.certFile = expandHome(r.Home, in.KeyFile), expandHome(r.Home, in.CertificateFile)
	h.keyFiles, h.certFiles = paths(e.values["identityfile"]), paths(e.values["certificatefile"])
	h.identitiesOnly = e.yes("identitiesonly")
	if len(h.keyFiles) == 0 || !h.identitiesOnly {
		h.defaultKeyFiles = paths([]string{"~/.ssh/id_ed25519", "~/.ssh/id_ecdsa", "~/.ssh/id_rsa"})
		if host != nil && h.keyFile == "" {
			h.borrowKeys(host)
		}
	}
	switch socket := e.get("identityagent"); socket {
	case "", "SSH_AUTH_SOCK", "$SSH_AUTH_SOCK", "${SSH_AUTH_SOCK}":
		h.agentSocket = r.AgentSocket
	case "none":
	default:
		h.agentSocket = expandHome(r.Home, tokens.Replace(socket))
	}

	h.pin, h.hostKeyAlias = strings.TrimSpace(in.HostKey), e.get("hostkeyalias")
	h.strict = r.target.Login.StrictHostKeys || e.yes("stricthostkeychecking")
	h.knownHosts = paths([]string{"~/.ssh/known_hosts", "~/.ssh/known_hosts2"})
	if files, ok := e.values["userknownhostsfile"]; ok {
		h.knownHosts = paths(files)
	}
	if r.Secrets != "" {
		return h, h.confine(r.Secrets, in)
	}
	return h, nil
}

// confine takes the manifest's files as the names of secrets in a folder.
func (h *hop) confine(dir string, in desired.Bastion) error {
	h.confined = true
	h.knownHosts = []string{filepath.Join(dir, "known_hosts")}
	h.defaultKeyFiles = []string{filepath.Join(dir, "ssh-key")}
	for _, f := range []struct {
		key, name string
		path      *string
	}{{"keyFile", in.KeyFile, &h.keyFile}, {"certificateFile", in.CertificateFile, &h.certFile}} {
		switch path, named := textfile.Locate(dir, f.name); {
		case f.name == "":
		case !named:
			return h.fail(Config, "Give the name of a file in the cluster's folder of secrets, such as ssh-key.",
				"%s.%s names no file, and a service reads only the cluster's secrets", h.field, f.key)
		default:
			*f.path = path
		}
	}
	return nil
}

// borrowKeys lets a bastion try the host's keys after those of its own entry.
func (h *hop) borrowKeys(host *hop) {
	keys, certs := host.keyFiles, host.certFiles
	if host.keyFile != "" {
		keys = []string{host.keyFile}
	}
	if host.certFile != "" {
		certs = []string{host.certFile}
	}
	h.keyFiles, h.certFiles = slices.Concat(h.keyFiles, keys), slices.Concat(h.certFiles, certs)
}

// jumps returns the entry's ProxyJump chain, first hop first.
func (e *entry) jumps() ([]desired.Bastion, error) {
	if e.proxy == nil || strings.EqualFold(e.proxy.args[0], "none") {
		return nil, nil
	}
	if e.proxy.keyword == "proxycommand" {
		return nil, fmt.Errorf("%s: a ProxyCommand applies to this host, and pawl runs no local commands", e.proxy.where)
	}
	var jumps []desired.Bastion
	tokens := strings.NewReplacer("%h", e.hostname(), "%n", e.alias, "%r", e.user())
	for jump := range strings.SplitSeq(tokens.Replace(strings.Join(e.proxy.args, "")), ",") {
		u, err := url.Parse("ssh://" + strings.TrimPrefix(jump, "ssh://"))
		if err != nil || u.Hostname() == "" {
			return nil, fmt.Errorf("%s: ProxyJump %q is not [user@]host[:port]", e.proxy.where, jump)
		}
		port, _ := strconv.Atoi(u.Port()) // digits, or empty for the default
		jumps = append(jumps, desired.Bastion{Address: u.Hostname(), User: u.User.Username(), Port: port})
	}
	return jumps, nil
}

func expandHome(home, path string) string {
	if rest, ok := strings.CutPrefix(path, "~/"); ok && home != "" {
		return filepath.Join(home, rest)
	}
	return path
}
