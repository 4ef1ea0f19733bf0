package kubeadm

import (
	"context"
	"net/netip"
	"slices"
	"strings"

	"github.com/pawl/pawl/events"
	"github.com/pawl/pawl/services/executor/internal/step"
	"github.com/pawl/pawl/services/internal/ssh"
)

type address struct {
	ip     netip.Addr
	device string
	// permanent is false for a temporary or deprecated IPv6 address.
	permanent bool
}

func hostAddresses(ctx context.Context, w *step.Work) ([]address, error) {
	out, err := w.RunScript(ctx, ssh.Script{Name: "addresses", Body: "ip -o addr show scope global"})
	return parseAddresses(out), err
}

func parseAddresses(out string) (all []address) {
	for line := range strings.Lines(out) {
		words := strings.Fields(line)
		// kube-proxy in IPVS mode gives the host every Service's address.
		if len(words) < 4 || words[1] == "kube-ipvs0" {
			continue
		}
		text, _, _ := strings.Cut(words[3], "/")
		if ip, err := netip.ParseAddr(text); err == nil {
			all = append(all, address{ip, words[1], !slices.Contains(words, "temporary") && !slices.Contains(words, "deprecated")})
		}
	}
	return all
}

// resolveSecondAddress finds the target's second address, if the cluster is dual stack and the
// manifest gives none.
func resolveSecondAddress(ctx context.Context, w *step.Work) error {
	if !w.Manifest.Network.DualStack() || w.Target.Host.SecondAddress != "" {
		return nil
	}
	all, err := hostAddresses(ctx, w)
	if err != nil {
		return err
	}
	resolved := *w.Target
	resolved.Host.SecondAddress = secondAddress(all, resolved.Host.PrivateAddress)
	if resolved.Host.SecondAddress == "" {
		return &events.Fault{
			Kind:    events.Permanent,
			Message: "the cluster is dual stack, and the interface of " + resolved.Host.PrivateAddress + " has no address of the other family",
			Fix:     "give it one, or set the host's secondAddress",
		}
	}
	w.Target = &resolved
	return nil
}

// secondAddress returns an address of the other IP family on the same interface as first, or "".
func secondAddress(all []address, first string) string {
	if i := slices.IndexFunc(all, func(a address) bool { return a.ip.String() == first }); i >= 0 {
		for _, a := range all {
			if a.device == all[i].device && a.ip.Is4() != all[i].ip.Is4() && a.permanent {
				return a.ip.String()
			}
		}
	}
	return ""
}
