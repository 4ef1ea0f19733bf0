package kube

import (
	"context"
	"maps"
	"path"
	"slices"

	apierrors "k8s.io/apimachinery/pkg/api/errors"

	"github.com/pawl/pawl/events"
)

const inventoryName, inventoryKey = "pawl-addons", "inventory.json"

// KubeOneAddon labels each object of one of KubeOne's add-ons with its name.
const KubeOneAddon = "kubeone.io/addon"

// A Ref names an object, in whichever version of its API.
type Ref struct {
	Group     string `json:"group,omitempty"`
	Kind      string `json:"kind"`
	Namespace string `json:"namespace,omitempty"`
	Name      string `json:"name"`
}

func (r Ref) String() string { return r.Kind + " " + path.Join(r.Namespace, r.Name) }

// An Inventory is what each add-on has put in the cluster, by name.
type Inventory map[string]Addon

// Addon is one entry of an [Inventory].
type Addon struct {
	// Digest is empty while a step is under way, and after one that failed.
	Digest string `json:"digest,omitempty"`
	// Objects are those it has, and Orphans those it had, each in the order applied.
	Objects []Ref `json:"objects,omitempty"`
	Orphans []Ref `json:"orphans,omitempty"`
	// Released are the objects of its release, which are Helm's to delete.
	Released []Ref `json:"released,omitempty"`
	// Marked is set if each of its objects that holds a secret says so in an annotation.
	Marked bool `json:"marked,omitempty"`
}

// Begin records objects that are about to be applied, so that an interruption loses track of none.
func (inv Inventory) Begin(name string, objects []Ref) {
	a := inv[name]
	a.Digest, a.Objects, a.Orphans = "", union(a.Objects, objects), without(a.Orphans, objects)
	inv[name] = a
}

// Finish records all of an add-on's current objects. Its earlier objects become orphans,
// unless some add-on still has them.
func (inv Inventory) Finish(name string, done Addon) {
	done.Objects, done.Orphans = union(done.Objects, nil), union(inv[name].Orphans, inv[name].Objects)
	inv[name] = done
	inUse := inv.InUse("")
	for name, a := range inv {
		a.Orphans = without(a.Orphans, inUse)
		inv[name] = a
	}
}

// Forget drops objects that are gone, or are no longer the add-on's to delete.
func (inv Inventory) Forget(name string, objects []Ref) {
	if a, ok := inv[name]; ok {
		a.Objects, a.Orphans = without(a.Objects, objects), without(a.Orphans, objects)
		inv[name] = a
	}
}

// InUse returns the objects of all add-ons except the one named.
func (inv Inventory) InUse(except string) (inUse []Ref) {
	for name, a := range inv {
		if name != except {
			inUse = append(append(inUse, a.Objects...), a.Released...)
		}
	}
	return inUse
}

// Has reports whether some add-on has an object, or had it and has not been pruned since.
func (inv Inventory) Has(ref Ref) bool {
	for _, a := range inv {
		if slices.Contains(a.Objects, ref) || slices.Contains(a.Orphans, ref) {
			return true
		}
	}
	return false
}

// Dropped returns what an add-on has had, other than these objects.
func (inv Inventory) Dropped(name string, objects []Ref) []Ref {
	return without(union(inv[name].Orphans, inv[name].Objects), objects)
}

// Facts sums the inventory up, in order of name.
func (inv Inventory) Facts() (facts []events.AddonFacts) {
	for _, name := range slices.Sorted(maps.Keys(inv)) {
		facts = append(facts, events.AddonFacts{Name: name, Digest: inv[name].Digest, Orphans: len(inv[name].Orphans)})
	}
	return facts
}

func union(a, b []Ref) []Ref { return without(slices.Concat(a, b), nil) }

// without returns each of refs once, unless it is unwanted.
func without(refs, unwanted []Ref) (rest []Ref) {
	skip := map[Ref]bool{}
	for _, r := range unwanted {
		skip[r] = true
	}
	for _, r := range refs {
		if !skip[r] {
			skip[r], rest = true, append(rest, r)
		}
	}
	return rest
}

// Inventory reads the cluster's inventory, which is empty if there is none.
func (c *Client) Inventory(ctx context.Context) (Inventory, error) {
	inv, _, err := c.inventory(ctx)
	return inv, err
}

func (c *Client) inventory(ctx context.Context) (_ Inventory, resourceVersion string, err error) {
	var stored struct {
		Addons Inventory `json:"addons"`
	}
	resourceVersion, err = c.stored(ctx, inventoryName, inventoryKey, &stored)
	if err != nil && !apierrors.IsNotFound(err) {
		return nil, "", err
	}
	if stored.Addons == nil {
		stored.Addons = Inventory{}
	}
	return stored.Addons, resourceVersion, nil
}

// EditInventory stores what edit does to the cluster's inventory.
func (c *Client) EditInventory(ctx context.Context, edit func(Inventory)) error {
	inv, resourceVersion, err := c.inventory(ctx)
	if err != nil {
		return err
	}
	edit(inv)
	return c.store(ctx, inventoryName, inventoryKey, map[string]Inventory{"addons": inv}, resourceVersion)
}
