package ibm_test

import (
	"net/http"
	"reflect"
	"slices"
	"strings"
	"testing"

	corev1 "k8s.io/api/core/v1"

	"github.com/pawl/pawl/events"
	"github.com/pawl/pawl/events/desired"
	"github.com/pawl/pawl/integration/internal/emulator/ibm"
)

var (
	oldPatch  = desired.Version{Major: 1, Minor: 33, Patch: 2}
	newPatch  = desired.Version{Major: 1, Minor: 33, Patch: 4}
	nextMinor = desired.Version{Major: 1, Minor: 34, Patch: 3}
)

func TestALookShowsTheWholeCluster(t *testing.T) {
	eachKind(t, func(t *testing.T, c *ibm.Cloud, p pawl) {
		pass := events.Check{OK: true}
		want := events.Managed{
			ID: ibm.ClusterID, API: pass, Pools: map[string]int{ibm.Pool: 4},
			Master: events.Master{Version: newPatch, Health: pass, MaxSkew: 2, Offered: []desired.Version{newPatch, nextMinor}},
		}
		want.InPlace = strings.HasSuffix(t.Name(), "classic")
		for _, w := range c.Workers() {
			want.Workers = append(want.Workers, events.ManagedWorker{
				ID: w.ID, Name: w.Node, Pool: ibm.Pool, Runs: ibm.OldPatch, Target: ibm.NewPatch, Version: oldPatch, Health: pass,
			})
		}
		for range 2 { // in which the listing's order differs
			if got := p.see(); !reflect.DeepEqual(got, want) {
				t.Errorf("got  %+v\nwant %+v", got, want)
			}
		}
		wantCalls(t, c, ibm.Token, 1)
		wantCalls(t, c, ibm.GetKubeconfig, 1)
	})
}

func TestAnyFailedCallVoidsTheLook(t *testing.T) {
	t.Parallel()
	for name, test := range map[string]struct {
		route ibm.Route
		reply http.Handler
		kind  events.FaultKind
		says  string
	}{
		"no cluster":        {ibm.GetCluster, ibm.Status(404), events.Transient, "404 Not Found"},
		"a 521 page":        {ibm.GetWorkers, ibm.Page(521), events.Transient, "getWorkers with 521"},
		"a page with a 200": {ibm.GetWorkers, ibm.Page(200), events.Transient, "not the JSON expected"},
		"a proxy's 403":     {ibm.GetCluster, ibm.Page(403), events.Transient, "403 Forbidden"},
		"no permission":     {ibm.GetCluster, ibm.Status(403), events.Permanent, "403 Forbidden"},
		"no pools":          {ibm.GetPools, ibm.Status(500), events.Transient, "500 Internal"},
		"no versions":       {ibm.GetVersions, ibm.Drop(), events.Transient, "did not answer"},
		"a known worker":    {ibm.GetWorker, ibm.Status(503), events.Transient, "503 Service"},
		"IAM's 521 page":    {ibm.Token, ibm.Page(521), events.Transient, "IAM answered 521"},
		"IAM's empty 200":   {ibm.Token, ibm.Page(200), events.Transient, "no token"},
		"a redirect":        {ibm.Token, http.RedirectHandler("/elsewhere", http.StatusTemporaryRedirect), events.Transient, "IAM answered 307"},
	} {
		t.Run(name, func(t *testing.T) {
			c, p := setUp(t, vpc)
			c.Inject(ibm.Fault{Route: test.route, Reply: test.reply})
			seen := p.look("gone")
			p.WantFault(seen.Fault, test.kind, test.says)
			if seen.Managed != nil {
				t.Errorf("a failed look shows %+v", seen.Managed)
			}
			c.Heal()
			p.see("gone")
		})
	}
}

func TestA429IsFollowedBySilence(t *testing.T) {
	c, p := setUp(t, vpc)
	c.Inject(ibm.Fault{Route: ibm.GetCluster, Reply: ibm.RateLimit(120), Times: 1})
	for range 3 {
		p.WantFault(p.look().Fault, events.Transient, "429")
	}
	wantCalls(t, c, ibm.GetCluster, 1)
}

func TestAKnownWorkerThatTheListingLacksIsAskedFor(t *testing.T) {
	eachKind(t, func(t *testing.T, c *ibm.Cloud, p pawl) {
		all, w := p.see(), c.Workers()
		c.SetListed(w[0].ID, false)
		c.SetWorker(w[3].ID, "deleted", "")
		if got := p.see(w[0].ID, w[1].ID, w[3].ID, "purged"); !slices.Equal(got.Workers, all.Workers[:3]) || got.Pools[ibm.Pool] != 4 {
			t.Errorf("got %+v, want the first three workers of a pool of four", got)
		}
		wantCalls(t, c, ibm.GetWorker, 3)
	})
}

func TestAWorkerIsHealthyOnlyIfTheProviderAndItsNodeAgree(t *testing.T) {
	c, p := setUp(t, vpc)
	w := c.Workers()
	c.SetWorker(w[0].ID, "reload_failed", "normal")
	c.SetWorker(w[1].ID, "deployed", "critical")
	c.EditNode(w[2].Node, func(n *corev1.Node) { n.Status.Conditions[0].Status = corev1.ConditionFalse })
	c.EditNode(w[3].Node, func(n *corev1.Node) { n.Labels[ibm.WorkerLabel] = "the last to have its address" })
	seen := p.see()
	for i, saw := range []string{"reload_failed", "critical", "not Ready", "no Node"} {
		if got := seen.Workers[i]; got.Health.OK || got.Busy != "" || !strings.Contains(got.Health.Saw, saw) {
			t.Errorf("got %+v, want it idle and failing with %q", got, saw)
		}
	}

	c.Inject(ibm.Fault{Route: ibm.ListNodes, Reply: ibm.Status(503)})
	if seen = p.see(); seen.API.OK || seen.API.Saw == "" || !seen.Workers[2].Health.OK || seen.Workers[1].Health.OK {
		t.Errorf("with no API got %+v, want the provider's word alone", seen)
	}
}

func TestTheMastersHealth(t *testing.T) {
	c, p := setUp(t, vpc)
	for _, test := range []struct {
		state, health string
		ok            bool
	}{{"deployed", "unsupported", true}, {"update_cancelled", "normal", true}, {"deployed", "error", false}, {"update_failed", "normal", false}, {"deleting", "normal", false}} {
		c.SetMaster(test.state, test.health)
		if got := p.see().Master; got.Health.OK != test.ok || got.Updating {
			t.Errorf("%+v shows as %+v", test, got)
		}
	}
}

func TestAKubeconfigIsDroppedOnceItsEndpointStopsAnswering(t *testing.T) {
	c, p := setUp(t, vpc)
	c.Inject(ibm.Fault{Route: ibm.ListNodes, Reply: ibm.Status(503), Times: 1})
	p.see()
	p.see()
	wantCalls(t, c, ibm.GetKubeconfig, 1)

	c.MoveAPI()
	p.see()
	if api := p.see().API; !api.OK {
		t.Errorf("the API has moved, and is still looked for where it was: %s", api.Saw)
	}
	wantCalls(t, c, ibm.GetKubeconfig, 2)
}
