package request

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/google/renameio/v2"

	"github.com/pawl/pawl/cmd/pawl/internal/exit"
	"github.com/pawl/pawl/cmd/pawl/internal/local"
	"github.com/pawl/pawl/cmd/pawl/internal/manifest"
	"github.com/pawl/pawl/cmd/pawl/internal/source"
	"github.com/pawl/pawl/cmd/pawl/internal/view"
	"github.com/pawl/pawl/events"
	"github.com/pawl/pawl/events/desired"
)

const (
	planFormat = 1
	// maxPlanSize is well above the plan of an upgrade of the largest cluster.
	maxPlanSize = 64 << 20
)

// A SavedPlan is the file of plan --out. It has only what a log may have.
type SavedPlan struct {
	Format int          `json:"pawlPlan"`
	Made   time.Time    `json:"made"`
	Actor  events.Actor `json:"actor"`
	// Manifest has its free text and add-ons by digest.
	Manifest desired.Cluster `json:"manifest"`
	Options  events.Options  `json:"options"`
	Plan     events.Plan     `json:"plan"`
}

// Save writes a plan to a file.
func (r *Runner) Save(file string, m *manifest.Manifest, plan events.Plan) error {
	packed, err := desired.Parse([]byte(m.Text))
	if err != nil {
		return err
	}
	plan.Differences = events.Loggable(plan.Differences)
	text, err := json.MarshalIndent(SavedPlan{planFormat, time.Now().UTC(), r.Actor, desired.Texts{}.Seal(*packed), r.Options, plan}, "", "  ")
	if err == nil {
		err = renameio.WriteFile(file, append(text, '\n'), 0o644)
	}
	if err != nil {
		return fmt.Errorf("saving the plan: %w", err)
	}
	return nil
}

// ReadPlan reads what [Runner.Save] wrote.
func ReadPlan(r io.Reader) (saved SavedPlan, _ error) {
	text, err := source.ReadText(r, maxPlanSize)
	if err != nil {
		return saved, err
	}
	err = json.Unmarshal(text, &saved)
	switch {
	case saved.Format > planFormat:
		return saved, fmt.Errorf("it has format %d, and this pawl reads up to %d: use a newer pawl", saved.Format, planFormat)
	case err != nil:
		return saved, fmt.Errorf("it is not a whole file from pawl plan --out: %w", err)
	case saved.Format != planFormat || saved.Plan.Approval == nil:
		return saved, errors.New("it is not a whole file from pawl plan --out")
	}
	return saved, nil
}

// Bind limits a request to a saved plan, which stands for the operator's answer and consents.
func (r *Runner) Bind(req *Request, saved SavedPlan) error {
	given := r.Options
	if len(given.Prune)+len(given.Replace)+len(given.Only) > 0 {
		return exit.BadInput("--plan has its own --prune, --replace and --only: give those to pawl plan")
	}
	if given.CreateMachineDeployments && !saved.Options.CreateMachineDeployments || given.UpgradeMachineDeployments && !saved.Options.UpgradeMachineDeployments {
		return exit.BadInput("--plan has its own --create-machine-deployments and --upgrade-machine-deployments: give those to pawl plan")
	}
	// These add no work, and a run that has halted may need them.
	r.Options, r.binding = saved.Options, saved.Plan.Approval
	r.Options.Waivers, r.Options.StopAfter = append(r.Options.Waivers, given.Waivers...), cmp.Or(given.StopAfter, saved.Options.StopAfter)
	r.Options.Reason = strings.Trim(saved.Options.Reason+"; "+given.Reason, "; ")
	req.Yes = true
	req.plan = func(ctx context.Context, opened *local.Store, m *manifest.Manifest) (events.Plan, error) {
		return r.replan(ctx, opened, m, saved)
	}
	return nil
}

// replan plans again within a saved plan, and fails if that no longer holds.
func (r *Runner) replan(ctx context.Context, opened *local.Store, m *manifest.Manifest, saved SavedPlan) (plan events.Plan, _ error) {
	packed, err := desired.Parse([]byte(m.Text))
	if err != nil {
		return plan, err
	}
	if moved := manifestMoves(&saved.Manifest, packed); moved != nil {
		return plan, stale("manifest", moved)
	}
	for again := true; again; again = r.dropSpentConsents(saved.Plan, plan) {
		if plan, err = r.planRun(ctx, opened, m, events.GoalApply); err != nil {
			return plan, err
		}
	}
	if moved := clusterMoves(saved.Plan, plan); moved != nil {
		return plan, stale("cluster", moved)
	}
	plan.Approval = saved.Plan.Approval
	return plan, nil
}

func stale(what string, moved []string) error {
	const shown = 20
	if more := len(moved) - shown; more > 0 {
		moved = append(moved[:shown], fmt.Sprintf("and %d more", more))
	}
	return exit.BadInput("the %s has changed since the plan was made, so nothing was done:\n%sMake a new plan, and have that approved.", what, view.Indented(moved))
}

// loginPath matches the settings by which one runner reaches the hosts. They make no work.
var loginPath = regexp.MustCompile(`^((controlPlane|workers)\[[^]]*\]\.)?ssh\.`)

func manifestMoves(saved, now *desired.Cluster) (moved []string) {
	for _, c := range desired.Diff(saved, now) {
		if !loginPath.MatchString(c.Path) {
			moved = append(moved, c.String())
		}
	}
	return moved
}

// clusterMoves lists what a plan shows now that the saved one did not. It may show less, as after a halt.
func clusterMoves(saved, now events.Plan) (moved []string) {
	if was, is := saved.Status.CA, now.Status.CA; was != "" && is != "" && was != is {
		return []string{fmt.Sprintf("it is another cluster: its CA is %.12s, and was %.12s", is, was)}
	}
	known, cut := map[string]bool{}, map[string]bool{}
	for _, d := range saved.Differences {
		cut[d.Of] = d.More > 0 || d.Unknown != ""
		for _, line := range reviewed(d) {
			known[line] = true
		}
	}
	for _, d := range now.Differences {
		moved = append(moved, slices.DeleteFunc(reviewed(d), func(line string) bool { return known[line] || cut[d.Of] })...)
	}
	if now.Refusal != nil && now.Refusal.Code == events.NotApproved {
		for _, b := range now.Refusal.Blockers {
			moved = append(moved, strings.TrimPrefix(b.Node+": "+b.Saw, ": "))
		}
	}
	return moved
}

// reviewed has a line for each change that comes from someone else's work: their manifest, or their edit.
func reviewed(d events.Difference) (lines []string) {
	for _, c := range d.Changes {
		switch {
		case d.Of == events.OfManifest:
			lines = append(lines, fmt.Sprintf("the manifest last applied has %s: %s", c.Path, cmp.Or(c.From, "nothing")))
		case d.Edited && d.Nodes == nil:
			lines = append(lines, fmt.Sprintf("%s: %s was changed by hand", d.Of, c.Path))
		case d.Edited:
			for _, node := range d.Nodes {
				lines = append(lines, fmt.Sprintf("%s: %s: %s was changed by hand", node, d.Of, c.Path))
			}
		}
	}
	return lines
}

// dropSpentConsents takes out those that an earlier run of the file has used, even from another state
// folder: what they name is gone, or has joined again. It reports whether there were any.
func (r *Runner) dropSpentConsents(saved, now events.Plan) bool {
	uid := func(plan events.Plan, name string) string {
		for _, n := range plan.Status.Nodes {
			if n.Name == name || n.Address == name || n.Server == name {
				return n.UID
			}
		}
		return ""
	}
	spent := func(name string) bool {
		gone := now.Refusal != nil && slices.ContainsFunc(now.Refusal.Blockers, func(b events.Blocker) bool {
			return strings.HasPrefix(b.Saw, events.NoSuch) && strings.HasSuffix(b.Saw, strconv.Quote(strings.TrimPrefix(name, events.AddonPrefix)))
		})
		if !gone && (uid(now, name) == "" || uid(now, name) == uid(saved, name)) {
			return false
		}
		r.Console.Warn(fmt.Sprintf("%s is gone, or has joined anew, since the plan was made: the consent to remove it has lapsed", name))
		return true
	}
	before := len(r.Options.Prune) + len(r.Options.Replace)
	r.Options.Prune, r.Options.Replace = slices.DeleteFunc(r.Options.Prune, spent), slices.DeleteFunc(r.Options.Replace, spent)
	return len(r.Options.Prune)+len(r.Options.Replace) < before
}
