package host

import (
	"context"
	_ "embed"
	"strconv"
	"time"

	"github.com/pawl/pawl/events/desired"
	"github.com/pawl/pawl/services/executor/internal/step"
)

//go:embed hook.sh
var hookScript string

// What a hook's step does to the operation's mark, once the hook has succeeded.
const (
	announce = `operate "$PAWL_OPERATION" announced`
	conclude = `rm -rf "$home/operation" "$home/undo"; sync "$home"`
)

// BeforeDrain runs the manifest's hook of that name.
func BeforeDrain(ctx context.Context, w *step.Work) error {
	return runHook(ctx, w, "beforeDrain", w.Manifest.Rollout.BeforeDrain, announce)
}

// AfterHealthy runs the manifest's hook of that name, and ends the operation.
func AfterHealthy(ctx context.Context, w *step.Work) error {
	return runHook(ctx, w, "afterHealthy", w.Manifest.Rollout.AfterHealthy, conclude)
}

// Confirm ends an operation whose node has been verified.
func Confirm(ctx context.Context, w *step.Work) error { return w.Run(ctx, step.Job{Script: conclude}) }

func runHook(ctx context.Context, w *step.Work, name string, hook *desired.Hook, then string) error {
	job := step.Job{
		Script: hookScript,
		Files:  map[string][]byte{"hook": []byte(hook.Run)},
		Logged: true,
		Vars: map[string]string{
			"name": name, "seconds": strconv.Itoa(max(int(time.Duration(hook.Timeout).Seconds()), 1)),
			"PAWL_CLUSTER": w.Manifest.Name, "PAWL_NODE": w.Target.Host.Name, "PAWL_OPERATION": string(w.Operation),
		},
	}
	if hook.Host != desired.OnControlPlane {
		job.Script += then
		return w.Run(ctx, job)
	}
	if err := w.RunBeside(ctx, job); err != nil {
		return err
	}
	return w.Run(ctx, step.Job{Script: then, Vars: job.Vars})
}
