package lab

import (
	"context"
	"path/filepath"

	"github.com/moby/moby/api/types/container"
	"github.com/moby/moby/api/types/network"
	"github.com/testcontainers/testcontainers-go"
)

// firstGuest is the last byte of an address beyond every machine's.
const firstGuest = 40

// Admit makes a container the lab's nth guest: one that is on its main network
// under a name, and on no other. It goes when the lab is swept.
func (l *Lab) Admit(guest *testcontainers.ContainerRequest, name string, n byte) {
	m, modify := machine{Name: name, Number: firstGuest + n, Memory: guestMemory}, guest.HostConfigModifier
	guest.Name, guest.Labels = m.container(), map[string]string{label: ""}
	guest.HostConfigModifier = func(c *container.HostConfig) {
		modify(c)
		m.confine(c)
		c.Tmpfs = nil // only a machine boots
	}
	guest.EndpointSettingsModifier = func(endpoints map[string]*network.EndpointSettings) {
		endpoints[privateNetwork.name] = &network.EndpointSettings{
			Aliases:    []string{name},
			IPAMConfig: &network.EndpointIPAMConfig{IPv4Address: privateNetwork.address(m)},
		}
	}
}

// InstallTool puts on the operator a program from a module of the checkout other
// than pawl's. It is built once for each state of that module.
func (l *Lab) InstallTool(ctx context.Context, module, pkg string) error {
	module, name := filepath.Join(l.builder.checkout, module), filepath.Base(pkg)
	sums, err := entry{source: filepath.Join(module, "go.sum")}.read()
	if err != nil {
		return err
	}
	dir, err := l.builder.cached(name+"-"+digest(sums), "building "+name, func(dir string) error {
		return goBuild(ctx, module, "-o", filepath.Join(dir, name), pkg)
	})
	if err != nil {
		return err
	}
	return l.upload(ctx, Operator, bundle{"usr/local/bin/" + name: executable(filepath.Join(dir, name))})
}
