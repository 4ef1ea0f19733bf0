package ibm

import (
	"cmp"
	"context"
	"fmt"
	"net/url"
	"slices"
	"strings"

	"github.com/pawl/pawl/events"
	"github.com/pawl/pawl/events/desired"
	"github.com/pawl/pawl/services/internal/remote"
)

// maxSkew is by how many minor versions IBM lets a worker trail the master.
const maxSkew = 2

// A cluster is the container service's description of one cluster. Later calls use its id,
// since its name can be reused by another cluster.
type cluster struct {
	*client  `json:"-"`
	ID       string  `json:"id"`
	Type     string  `json:"type"`
	Provider string  `json:"provider"`
	Version  release `json:"masterKubeVersion"`
	// A VPC cluster has the master's state under lifecycle, and a classic one at the top.
	Lifecycle master `json:"lifecycle"`
	master
}

type master struct {
	State  string `json:"masterState"`
	Health string `json:"masterHealth"`
	Status string `json:"masterStatus"`
}

func (c *client) cluster(ctx context.Context) (cluster, error) {
	found, err := get[cluster](ctx, c, "/v2/getCluster?v1-compatible&cluster="+url.QueryEscape(c.section.Cluster))
	found.client, found.master = c, cmp.Or(found.Lifecycle, found.master)
	switch {
	case err != nil:
	case found.ID == "":
		err = transient("IBM Cloud described the cluster without its id")
	case found.Type == "openshift" || !found.classic() && !strings.HasPrefix(found.Provider, "vpc"):
		err = &events.Fault{
			Kind:    events.Permanent,
			Message: fmt.Sprintf("%s is a cluster of type %q on %q", c.section.Cluster, found.Type, found.Provider),
			Fix:     "name a Kubernetes cluster on VPC or classic infrastructure",
		}
	}
	return found, err
}

// classic reports whether the cluster is on classic infrastructure. A reply in the older API's
// form has no provider.
func (c cluster) classic() bool { return c.Provider == "" || c.Provider == "classic" }

// v1 is the path of the cluster in the older API.
func (c cluster) v1() string { return "/v1/clusters/" + url.PathEscape(c.ID) }

// v2 is the path of a question about the cluster, for its kind of infrastructure.
func (c cluster) v2(question string) string {
	kind := "vpc"
	if c.classic() {
		kind = "classic"
	}
	return "/v2/" + kind + "/" + question + "?cluster=" + url.QueryEscape(c.ID)
}

func (c cluster) updating() bool {
	inProgress := c.Version.pending() || c.State == "updating" || c.State == "deploying"
	return inProgress && !failed(c.State) && !c.cancelled()
}

// cancelled reports whether IBM gave up an update because the cluster was unhealthy. The master
// stays in that state until the update is asked for again, so it does not count against its health.
func (c cluster) cancelled() bool { return c.State == "update_cancelled" }

func (c cluster) health() events.Check {
	state, health := c.State, c.Health
	// An unsupported version counts as healthy, or it would block the update that fixes it.
	acceptable := health == "normal" || health == "unsupported"
	if acceptable && !failed(state) && state != "deleting" {
		return events.Check{OK: true}
	}
	return events.Check{Saw: describeState(state, health, c.Status)}
}

func failed(state string) bool { return strings.HasSuffix(state, "_failed") }

// describeState formats the provider's view of a master or a worker.
func describeState(state, health, message string) string {
	text := fmt.Sprintf("IBM Cloud shows it %s, with health %s", cmp.Or(state, "in no state"), cmp.Or(health, "unknown"))
	if message != "" {
		text += ": " + message
	}
	return remote.Line(text)
}

// offered lists the versions to which a master can be brought, oldest first.
func (c *client) offered(ctx context.Context) ([]desired.Version, error) {
	type versions struct {
		Kubernetes []struct{ Major, Minor, Patch int }
	}
	listed, err := get[versions](ctx, c, "/v1/versions")
	var offered []desired.Version
	for _, v := range listed.Kubernetes {
		offered = append(offered, desired.Version(v))
	}
	slices.SortFunc(offered, desired.Version.Compare)
	return offered, err
}
