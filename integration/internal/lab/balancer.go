package lab

import (
	"bytes"
	"context"
	_ "embed"
	"fmt"
	"text/template"
)

// A BalancerMode is how the load balancer at the endpoint behaves.
type BalancerMode string

const (
	// BalancerOn forwards to the control planes whose API server is ready.
	BalancerOn BalancerMode = "on"

	// BalancerBroken accepts connections and forwards none.
	BalancerBroken BalancerMode = "broken"

	// BalancerHairpin is on, except that a connection balanced back to the
	// control plane it came from is never answered.
	BalancerHairpin BalancerMode = "hairpin"
)

//go:embed haproxy.cfg.tmpl
var haproxyText string

var haproxyTemplate = template.Must(template.New("haproxy").Parse(haproxyText))

// Balancer puts the load balancer in a mode, cutting its open connections.
func (l *Lab) Balancer(ctx context.Context, mode BalancerMode) error {
	if mode != BalancerOn && mode != BalancerBroken && mode != BalancerHairpin {
		return fmt.Errorf("the balancer has no mode %q", mode)
	}
	planes := map[string]string{}
	for _, name := range l.named(rolePlane) {
		planes[name] = l.Address(name)
	}
	var config bytes.Buffer
	if err := haproxyTemplate.Execute(&config, struct {
		Mode   BalancerMode
		Planes map[string]string
	}{mode, planes}); err != nil {
		return err
	}
	_, err := l.output(ctx, LB, "cat >/etc/haproxy/haproxy.cfg && systemctl enable haproxy && systemctl restart haproxy", &config)
	return err
}
