// Package ibm emulates one cluster of IBM Cloud Kubernetes Service, with IAM
// and the cluster's own API, on loopback.
//
// No clock drives it. Work under way moves on by one [Stage] each time a client
// looks at it, unless a test holds it there.
package ibm

import (
	"encoding/json"
	"fmt"
	"net/http"
	"net/http/httptest"
	"slices"
	"sync"
	"testing"
	"time"
)

// What names the cluster, and opens it.
const (
	ClusterName   = "prod"
	ClusterID     = "c8o2l7ad0f4kq1example"
	ResourceGroup = "4f6a1d0c9b7e4a52a3c8e5d7b1f09e36"
	Key           = "emulated-api-key-Zq81xWm4Tn7Lb2Vc"
	Pool          = "default"
)

// Releases, oldest first. The last two are the newest of their minor versions.
const (
	OldMinor  = "1.31.9_1562"
	OldPatch  = "1.33.2_1531"
	NewPatch  = "1.33.4_1540"
	NextMinor = "1.34.3_1550"
)

// Spec is the cluster to begin with. Each worker has a pod of a ReplicaSet and one of a DaemonSet.
type Spec struct {
	Classic bool
	// The one pool has PerZone workers in each of Zones.
	PerZone, Zones int
	// Master and Workers are the releases that they run. A worker's target is the master's release.
	Master, Workers string
	// Endpoint, if set, is the only type of endpoint that a client can reach: private or vpe.
	Endpoint string
	// UpdateMovesAPI has the cluster's API leave its port when the master is updated, as IBM's does at 1.36.
	UpdateMovesAPI bool
}

// Cloud is the emulator. It is safe for concurrent use.
type Cloud struct {
	t    testing.TB
	spec Spec
	url  string

	mu sync.Mutex
	// changed is closed and replaced after each change.
	changed chan struct{}
	iam     iam
	master  master
	workers []*worker
	jobs    []*job
	holds   []*Hold
	faults  []*Fault
	kube    kubeAPI
	record  Record
	// unbalanced tells that the pool's automatic rebalancing is off.
	unbalanced bool
}

// Start runs an emulator until the test ends.
func Start(t testing.TB, spec Spec) *Cloud {
	t.Helper()
	c := &Cloud{
		t: t, spec: spec, changed: make(chan struct{}),
		iam:    iam{key: Key, tokens: map[string]time.Time{}},
		master: master{runs: spec.Master, state: "deployed", health: "normal"},
		record: Record{Calls: map[Route]int{}, Replaced: map[string]int{}},
	}
	c.startKubeAPI()
	for i := range spec.PerZone * spec.Zones {
		w := c.addWorker(i, spec.Workers)
		w.state, w.health, w.address = "deployed", "normal", address(i)
		c.kube.register(w, true)
		c.kube.schedule(fmt.Sprint("web-", i), w.address, "ReplicaSet")
		c.kube.schedule(fmt.Sprint("agent-", i), w.address, "DaemonSet")
	}

	mux := http.NewServeMux()
	c.route(mux, Token, c.issueToken)
	c.routeContainers(mux)
	server := httptest.NewServer(mux)
	c.closeAtEnd(server)
	c.url = server.URL
	return c
}

func (c *Cloud) closeAtEnd(server *httptest.Server) {
	c.t.Cleanup(func() {
		server.CloseClientConnections() // which ends the calls that hang
		server.Close()
	})
}

// Env has the variables that lead a client here, and nowhere else.
func (c *Cloud) Env() map[string]string {
	return map[string]string{
		"IBMCLOUD_API_KEY":          Key,
		"IBMCLOUD_IAM_API_ENDPOINT": c.url,
		"IBMCLOUD_CS_API_ENDPOINT":  c.url + "/global",
	}
}

// A reply is a status and a body, which is JSON unless it is bytes.
type reply struct {
	status int
	body   any
}

func ok(body any) reply { return reply{http.StatusOK, body} }

func (r reply) ServeHTTP(w http.ResponseWriter, _ *http.Request) {
	// A failed write means that the client has left, which it may.
	switch body := r.body.(type) {
	case nil:
		w.WriteHeader(r.status)
	case []byte:
		w.WriteHeader(r.status)
		_, _ = w.Write(body)
	default:
		w.Header().Set("Content-Type", "application/json")
		w.WriteHeader(r.status)
		_ = json.NewEncoder(w).Encode(body)
	}
}

// route serves a call under the lock, unless a fault takes its place.
func (c *Cloud) route(mux *http.ServeMux, route Route, answer func(*http.Request) reply) {
	mux.HandleFunc(string(route), func(w http.ResponseWriter, r *http.Request) {
		var respond http.Handler
		c.change(func() {
			c.record.Calls[route]++
			fault := c.nextFault(route)
			if fault == nil || fault.Taken {
				respond = answer(r)
			}
			if fault != nil {
				respond = fault.Reply
			}
		})
		respond.ServeHTTP(w, r)
	})
}

func (c *Cloud) change(edit func()) {
	c.mu.Lock()
	defer c.mu.Unlock()
	edit()
	c.record.PeakUnavailable = max(c.record.PeakUnavailable, c.unavailable())
	close(c.changed)
	c.changed = make(chan struct{})
}

// when returns a channel that is closed once a condition holds. It is tried after each change.
func (c *Cloud) when(condition func() bool) <-chan struct{} {
	met := make(chan struct{})
	go func() {
		for {
			c.mu.Lock()
			changed := c.changed
			c.mu.Unlock()
			if condition() {
				close(met)
				return
			}
			select {
			case <-changed:
			case <-c.t.Context().Done():
				return
			}
		}
	}()
	return met
}

func find[T any](items []*T, match func(*T) bool) *T {
	if i := slices.IndexFunc(items, match); i >= 0 {
		return items[i]
	}
	return nil
}
