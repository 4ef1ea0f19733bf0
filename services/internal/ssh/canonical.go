package ssh

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net"
	"net/netip"
	"strconv"
	"strings"

	"github.com/pawl/pawl/events/desired"
)

// lookup reads the config for a hop as ssh does: once, and again under the host's final name if
// it has Match final or CanonicalizeHostname. It also returns the name from before canonicalization.
func (r *router) lookup(ctx context.Context, in desired.Bastion, jumps []desired.Bastion) (e *entry, plain string, err error) {
	e = r.config.lookup(in.Address, in.User, r.User)
	plain = e.hostname()
	name, always := plain, strings.EqualFold(e.get("canonicalizehostname"), "always")
	enabled := always || e.yes("canonicalizehostname")
	// Behind a bastion a name is the bastion's to resolve, unless the config says always.
	if always || enabled && e.direct(jumps) {
		name, err = r.canonicalize(ctx, e, plain)
	}
	if err == nil && (enabled || e.wantsFinal) {
		e.reread(r.config, name)
	}
	return e, plain, err
}

// direct reports whether neither the manifest nor the config puts a proxy before the host.
func (e *entry) direct(jumps []desired.Bastion) bool {
	if len(jumps) > 0 {
		return jumps[len(jumps)-1].Address == "none"
	}
	return e.proxy == nil || strings.EqualFold(e.proxy.args[0], "none")
}

// canonicalize returns the name with the first of CanonicalDomains in which it resolves.
func (r *router) canonicalize(ctx context.Context, e *entry, name string) (string, error) {
	maxDots, err := strconv.Atoi(cmp.Or(e.get("canonicalizemaxdots"), "1"))
	if err != nil {
		return "", &Error{Kind: Config, Hop: name, Fix: "Correct the ssh config.", Err: errors.New("CanonicalizeMaxDots is not a number")}
	}
	var candidates []string
	switch _, err := netip.ParseAddr(name); {
	case err == nil:
		return name, nil
	case strings.HasSuffix(name, "."):
		candidates = []string{name}
	case strings.Count(name, ".") > maxDots:
		return name, nil
	case !strings.EqualFold(e.get("canonicaldomains"), "none"):
		for _, domain := range e.values["canonicaldomains"] {
			candidates = append(candidates, name+"."+strings.TrimSuffix(domain, ".")+".")
		}
	}
	for _, candidate := range candidates {
		err := r.resolve(ctx, candidate)
		if err == nil {
			return strings.TrimSuffix(candidate, "."), nil
		}
		// A name server that does not answer must not send pawl to the host of that name in the next domain.
		if dns, ok := errors.AsType[*net.DNSError](err); !ok || !dns.IsNotFound {
			return "", &Error{Kind: Unreachable, Hop: name, Fix: "Check this machine's DNS, and CanonicalDomains in the ssh config.", Err: err}
		}
	}
	if e.get("canonicalizefallbacklocal") != "" && !e.yes("canonicalizefallbacklocal") {
		return "", &Error{
			Kind: Unreachable, Hop: name, Fix: "Check the address, and CanonicalDomains in the ssh config.",
			Err: fmt.Errorf("%s is in none of CanonicalDomains, and CanonicalizeFallbackLocal is off", name),
		}
	}
	return name, nil
}

// resolve fails unless a name has an address.
func (p *Pool) resolve(ctx context.Context, name string) error {
	ctx, cancel := context.WithTimeout(ctx, p.timeouts.connect)
	defer cancel()
	_, err := p.lookupHost(ctx, name)
	return err
}
