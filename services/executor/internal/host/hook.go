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

// runHook runs a hook, and then a script on the step's own host if it has succeeded.
func runHook(ctx context.Context, w *step.Work, name string, hook *desired.Hook, then string) error {
	script, secrets := hook.Script()
	job := step.Job{
		Script: hookScript,
		Files:  map[string][]byte{"hook": []byte(script)},
		Logged: true,
		Vars: map[string]string{
			"name": name, "seconds": strconv.Itoa(max(int(time.Duration(hook.Timeout).Seconds()), 1)),
			"PAWL_CLUSTER": w.Manifest.Name, "PAWL_NODE": w.Target.Host.Name, "PAWL_OPERATION": string(w.Operation),
		},
	}
	w.Hide(hook.Sensitive()...)
	for variable, name := range secrets {
		secret, err := w.Secret(name)
		if err != nil {
			return err
		}
		w.Hide(secret)
		job.Vars[variable], job.Script = secret, "export "+variable+"\n"+job.Script
	}
	if hook.Host != desired.OnControlPlane {
		job.Script += then
		return w.Run(ctx, job)
	}
	if err := w.RunOnVia(ctx, job); err != nil || then == "" {
		return err
	}
	for variable := range secrets {
		delete(job.Vars, variable) // the node itself is not to have them
	}
	return w.Run(ctx, step.Job{Script: then, Vars: job.Vars})
}
