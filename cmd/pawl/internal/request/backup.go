package request

import (
	"cmp"
	"context"
	"fmt"
	"strings"

	"github.com/pawl/pawl/cmd/pawl/internal/exit"
	"github.com/pawl/pawl/cmd/pawl/internal/local"
	"github.com/pawl/pawl/cmd/pawl/internal/manifest"
	"github.com/pawl/pawl/events"
	"github.com/pawl/pawl/events/desired"
)

// Backup runs a backup. given reports which of the typed fields were set by a flag.
func (r *Runner) Backup(ctx context.Context, typed desired.Backup, given func(flag string) bool) error {
	plan := func(ctx context.Context, opened *local.Store, m *manifest.Manifest) (plan events.Plan, err error) {
		r.Options.Backup, err = destination(m.Backup, typed, given)
		if err != nil {
			return plan, err
		}
		plan, err = r.planRun(ctx, opened, m, events.GoalBackup)
		// Without --nats, a run in progress holds the folder, and one that is unfinished is dead.
		if run := plan.Status.Run; r.Store.Served() && run != nil && run.Result == nil {
			err = exit.With(exit.Locked, fmt.Errorf("run %s is in progress, and a backup would take its place: try again when it has ended", run.ID))
		}
		return plan, err
	}
	return r.Run(ctx, &Request{Goal: events.GoalBackup, Yes: true, plan: plan})
}

// destination puts the flags over the manifest's section, which may be nil.
func destination(section *desired.Backup, typed desired.Backup, given func(flag string) bool) (*desired.Backup, error) {
	to := *cmp.Or(section, &desired.Backup{})
	if place := strings.TrimSpace(typed.To); given("to") && place != to.To {
		to.To, to.Keep = place, 0 // the manifest's retention is for its own place
	}
	if given("recipient") {
		to.Recipients = nil
		for _, key := range typed.Recipients {
			to.Recipients = append(to.Recipients, strings.TrimSpace(key))
		}
	}
	if given("keep") {
		to.Keep = typed.Keep
	}
	if err := to.Validate(); err != nil {
		flags := strings.NewReplacer("backup.to", "--to", "backup.recipients", "--recipient", "backup.keep", "--keep")
		return nil, exit.BadInput("%s", flags.Replace(err.Error()))
	}
	return &to, nil
}
