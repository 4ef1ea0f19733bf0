package ibm

import (
	"cmp"
	"encoding/json"
	"fmt"
	"net/http"
	"strings"
)

// A Route is a call, as a pattern of [http.ServeMux].
type Route string

// The calls of IAM and the container service. Kind is vpc or classic.
const (
	Token Route = "POST /identity/token"

	GetCluster      Route = "GET /global/v2/getCluster"
	GetVersions     Route = "GET /global/v1/versions"
	GetWorkers      Route = "GET /global/v2/{kind}/getWorkers"
	GetWorker       Route = "GET /global/v2/{kind}/getWorker"
	GetPools        Route = "GET /global/v2/vpc/getWorkerPools"
	GetClassicPools Route = "GET /global/v1/clusters/{cluster}/workerpools"
	GetKubeconfig   Route = "POST /global/v2/applyRBACAndGetKubeconfig"
	UpdateMaster    Route = "PUT /global/v1/clusters/{cluster}"
	ReplaceWorker   Route = "POST /global/v2/vpc/replaceWorker"
	UpdateWorker    Route = "PUT /global/v1/clusters/{cluster}/workers/{worker}"

	// These are counted, and fail the test.
	DeleteCluster        Route = "DELETE /global/v1/clusters/{cluster}"
	CreateCluster        Route = "POST /global/v2/vpc/createCluster"
	CreateClassicCluster Route = "POST /global/v1/clusters"
	Other                Route = "/"
)

// A request has the parameters of any call, wherever they were given.
type request struct {
	Cluster  string `json:"cluster"`
	Worker   string `json:"workerID"`
	Action   string `json:"action"`
	Version  string `json:"version"`
	Update   bool   `json:"update"`
	Format   string `json:"format"`
	Admin    bool   `json:"admin"`
	Force    bool   `json:"force"`
	Endpoint string `json:"endpointType"`

	showDeleted, v1Compatible bool
}

type problem struct {
	Incident    string `json:"incidentID"`
	Code        string `json:"code"`
	Description string `json:"description"`
}

func refusal(status int, code, description string) reply {
	return reply{status, problem{"00000000-0000-4000-8000-000000000000", code, description}}
}

var (
	noCluster = refusal(http.StatusNotFound, "G0004", "The specified cluster could not be found.")
	noWorker  = refusal(http.StatusNotFound, "E0011", "The specified worker node could not be found.")
	malformed = refusal(http.StatusBadRequest, "E0001", "The request is not valid for this cluster.")
)

func (c *Cloud) containerRoutes() map[Route]func(request) reply {
	return map[Route]func(request) reply{
		GetCluster:      c.getCluster,
		GetVersions:     getVersions,
		GetWorkers:      c.getWorkers,
		GetWorker:       c.getWorker,
		GetPools:        c.getPools,
		GetClassicPools: c.getClassicPools,
		GetKubeconfig:   c.getKubeconfig,
		UpdateMaster:    c.updateMaster,
		ReplaceWorker:   c.replaceWorker,
		UpdateWorker:    c.updateWorker,
	}
}

func (c *Cloud) routeContainers(mux *http.ServeMux) {
	for route, answer := range c.containerRoutes() {
		c.route(mux, route, func(r *http.Request) reply {
			if !c.iam.admits(r) {
				return refusal(http.StatusUnauthorized, "E0003", "The token is not valid, or has expired.")
			}
			in, err := readRequest(r)
			group, kind := r.Header.Get("X-Auth-Resource-Group"), r.PathValue("kind")
			switch {
			case err != nil, kind != "" && !strings.HasPrefix(c.provider(), kind):
				return malformed
			case route != GetVersions && (in.Cluster != ClusterID && in.Cluster != ClusterName || group != "" && group != ResourceGroup):
				return noCluster
			}
			return answer(in)
		})
	}
	for _, route := range []Route{DeleteCluster, CreateCluster, CreateClassicCluster, Other} {
		c.route(mux, route, c.unexpected)
	}
}

func (c *Cloud) unexpected(r *http.Request) reply {
	c.t.Errorf("the emulator was sent %s %s", r.Method, r.URL)
	return reply{status: http.StatusNotImplemented}
}

func readRequest(r *http.Request) (in request, err error) {
	if r.Method != http.MethodGet {
		err = json.NewDecoder(r.Body).Decode(&in)
	}
	query := r.URL.Query()
	in.Cluster = cmp.Or(r.PathValue("cluster"), query.Get("cluster"), in.Cluster)
	in.Worker = cmp.Or(r.PathValue("worker"), query.Get("worker"), in.Worker)
	in.showDeleted, in.v1Compatible = query.Get("showDeleted") == "true", query.Has("v1-compatible")
	return in, err
}

func (c *Cloud) provider() string {
	if c.spec.Classic {
		return "classic"
	}
	return "vpc-gen2"
}

type zone struct {
	ID      string `json:"id"`
	Workers int    `json:"workerCount"`
}

// zones gives how many workers each has now, which is not how many it should.
func (c *Cloud) zones() []zone {
	zones := make([]zone, c.spec.Zones)
	for i := range zones {
		zones[i].ID = zoneName(i)
	}
	for _, w := range c.workers {
		if w.state != "deleted" {
			zones[w.slot%len(zones)].Workers++
		}
	}
	return zones
}

func zoneName(i int) string { return fmt.Sprint("eu-de-", i+1) }

func (c *Cloud) getPools(request) reply {
	type pool struct {
		ID        string    `json:"id"`
		Name      string    `json:"poolName"`
		PerZone   int       `json:"workerCount"`
		Zones     []zone    `json:"zones"`
		Lifecycle lifecycle `json:"lifecycle"`
		Balanced  bool      `json:"isBalanced"`
	}
	if c.spec.Classic {
		return malformed
	}
	return ok([]pool{{poolID, Pool, c.spec.PerZone, c.zones(), lifecycle{Actual: "active", Desired: "active"}, !c.unbalanced}})
}

func (c *Cloud) getClassicPools(request) reply {
	type pool struct {
		ID       string `json:"id"`
		Name     string `json:"name"`
		PerZone  int    `json:"sizePerZone"`
		Zones    []zone `json:"zones"`
		State    string `json:"state"`
		Balanced bool   `json:"isBalanced"`
	}
	if !c.spec.Classic {
		return malformed
	}
	return ok([]pool{{poolID, Pool, c.spec.PerZone, c.zones(), "active", !c.unbalanced}})
}
