package web

import (
	"cmp"
	"fmt"
	"maps"
	"net/http"
	"slices"
	"strings"
	"time"

	"github.com/pawl/pawl/cmd/pawl/internal/view"
	"github.com/pawl/pawl/events"
)

// expiryNotice is how near its end a certificate has its cluster need attention.
const expiryNotice = 14 * 24 * time.Hour

type fleetPage struct {
	Query                  string
	Total, Running, Ailing int
	Rows                   []fleetRow
	// Rollouts are those that have not ended.
	Rollouts []events.RolloutStatus
}

type fleetRow struct {
	view.FleetRow
	Labels []string
	// Ailing is set if it needs attention.
	Ailing bool
}

// rank puts what needs attention first, and then what is at work.
func (r fleetRow) rank() int { return slices.Index([]bool{r.Ailing, r.Run == "running", true}, true) }

func rowOf(c clusterView, now time.Time) fleetRow {
	row := fleetRow{FleetRow: view.FleetRowOf(c.Status, now)}
	row.Notes = cmp.Or(c.failure, row.Notes)
	for _, key := range slices.Sorted(maps.Keys(c.Labels)) {
		row.Labels = append(row.Labels, key+"="+c.Labels[key])
	}
	expiry := c.NextExpiry()
	fellShort := c.Unfinished != nil && !c.Unfinished.Deferred || c.Refused != nil || c.Drift != nil || tone(row.Run) == "bad"
	unwell := c.Phase == events.PhaseDegraded || row.Run != "running" && c.Phase != events.PhaseHealthy && c.Phase != events.PhaseAbsent
	row.Ailing = fellShort || unwell || !expiry.IsZero() && expiry.Sub(now) < expiryNotice
	return row
}

// matches reports whether the row has every word of a query. A word with = is a whole label.
func (r fleetRow) matches(query string) bool {
	text := strings.Join(append([]string{r.Cluster, r.Phase, r.Version, r.Run, r.Notes}, r.Labels...), " ")
	return !slices.ContainsFunc(strings.Fields(strings.ToLower(query)), func(word string) bool {
		if strings.Contains(word, "=") {
			return !slices.ContainsFunc(r.Labels, func(label string) bool { return strings.EqualFold(label, word) })
		}
		return !strings.Contains(strings.ToLower(text), word)
	})
}

func (*site) fleet(r *http.Request, known fleetView) (string, any, error) {
	page, now := fleetPage{Query: r.URL.Query().Get("q"), Total: len(known.clusters)}, time.Now()
	for _, c := range known.clusters {
		row := rowOf(c, now)
		if row.Ailing {
			page.Ailing++
		}
		if row.Run == "running" {
			page.Running++
		}
		if row.matches(page.Query) {
			page.Rows = append(page.Rows, row)
		}
	}
	slices.SortFunc(page.Rows, func(a, b fleetRow) int { return cmp.Or(a.rank()-b.rank(), strings.Compare(a.Cluster, b.Cluster)) })
	page.Rollouts = slices.DeleteFunc(slices.Clone(known.rollouts), func(r events.RolloutStatus) bool {
		return r.State == events.RolloutDone || r.State == events.RolloutCancelled
	})
	return "Fleet", page, nil
}

type clusterPage struct {
	events.Status
	Row    fleetRow
	Runs   []view.RunRow
	Events []line
	// Unread says why the history is not whole.
	Unread error
}

func (s *site) cluster(r *http.Request, known fleetView) (string, any, error) {
	c, ok := known.clusters[r.PathValue("name")]
	if !ok {
		return "", nil, errNotFound
	}
	page := clusterPage{Status: c.Status, Row: rowOf(c, time.Now())}
	if c.Drift != nil {
		page.Blockers = c.Drift.Blockers
	}
	// In a large cluster, the few that are not at rest must not be lost among the others.
	atRest := func(n events.NodeStatus) int {
		return slices.Index([]bool{n.State != events.Healthy || n.Step != "" || n.Operation != "", true}, true)
	}
	page.Nodes = slices.SortedStableFunc(slices.Values(c.Nodes), func(a, b events.NodeStatus) int { return atRest(a) - atRest(b) })
	page.Runs, page.Events, page.Unread = s.mirror.histories.of(c.Cluster).latest(r.Context(), s.mirror.client, c.asked)
	return c.Cluster, page, nil
}

func (*site) rollouts(_ *http.Request, known fleetView) (string, any, error) {
	return "Rollouts", known.rollouts, nil
}

func (*site) rollout(r *http.Request, known fleetView) (string, any, error) {
	i := slices.IndexFunc(known.rollouts, func(found events.RolloutStatus) bool { return found.Name == r.PathValue("name") })
	if i < 0 {
		return "", nil, errNotFound
	}
	return known.rollouts[i].Name, known.rollouts[i], nil
}

func changedOf(r events.RolloutStatus) string { return view.Changed(r.Waves...) }

func stamp(t time.Time) string { return t.UTC().Format(time.DateTime) }

// tone gives the colour of a state or an outcome. The word itself is always shown too.
func tone(state any) string {
	switch word, _, _ := strings.Cut(fmt.Sprint(state), ":"); word {
	case "healthy", "done":
		return "good"
	case "degraded", "unhealthy", "failed", "halted", "refused", "locked", "stopped", "missing", "unknown":
		return "bad"
	case "running", "rolling", "soaking", "unfinished", "incomplete", "joined", "upgraded", "partial":
		return "busy"
	case "deferred", "awaiting-approval":
		return "waiting"
	}
	return "plain"
}
