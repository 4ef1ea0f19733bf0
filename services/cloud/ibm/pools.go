package ibm

import (
	"context"
	"fmt"
	"slices"
	"strings"
)

// pools returns how many workers each pool is meant to have, by name, and those
// whose automatic rebalancing is off. Removing a worker by hand turns it off.
func (c cluster) pools(ctx context.Context) (sizes map[string]int, unbalanced []string, err error) {
	if c.classic() {
		return readPools[classicPool](ctx, c.client, c.v1()+"/workerpools")
	}
	return readPools[vpcPool](ctx, c.client, c.v2("getWorkerPools"))
}

func readPools[P interface{ common() pool }](ctx context.Context, c *client, path string) (sizes map[string]int, unbalanced []string, err error) {
	listed, err := get[[]P](ctx, c, path)
	sizes = map[string]int{}
	for _, each := range listed {
		p := each.common()
		if strings.HasPrefix(p.state, "delet") {
			continue
		}
		sizes[p.name] += p.perZone * p.zones
		if p.balanced != nil && !*p.balanced {
			unbalanced = append(unbalanced, p.name)
		}
	}
	slices.Sort(unbalanced)
	return sizes, unbalanced, err
}

// checkRebalancing fails if the pool would not create a replacement. It repeats the gate's
// check just before a worker is deleted for good.
func (c cluster) checkRebalancing(ctx context.Context, pool string) error {
	if c.classic() {
		return nil
	}
	_, unbalanced, err := c.pools(ctx)
	if err == nil && slices.Contains(unbalanced, pool) {
		fault := transient("pool %s has automatic rebalancing off, so the worker would get no successor", pool)
		fault.Fix = fmt.Sprintf("ibmcloud ks worker-pool rebalance --cluster %s --worker-pool %s", c.ID, pool)
		return fault
	}
	return err
}

type pool struct {
	name, state    string
	perZone, zones int
	balanced       *bool
}

type vpcPool struct {
	Name      string     `json:"poolName"`
	PerZone   int        `json:"workerCount"`
	Zones     []struct{} `json:"zones"`
	Balanced  *bool      `json:"isBalanced"`
	Lifecycle struct {
		Desired string `json:"desiredState"`
	} `json:"lifecycle"`
}

func (p vpcPool) common() pool {
	return pool{p.Name, p.Lifecycle.Desired, p.PerZone, len(p.Zones), p.Balanced}
}

type classicPool struct {
	Name     string     `json:"name"`
	PerZone  int        `json:"sizePerZone"`
	Zones    []struct{} `json:"zones"`
	Balanced *bool      `json:"isBalanced"`
	State    string     `json:"state"`
}

func (p classicPool) common() pool { return pool{p.Name, p.State, p.PerZone, len(p.Zones), p.Balanced} }
