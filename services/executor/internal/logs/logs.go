// Package logs reads the logs of a node's programs over SSH, and takes the secrets out. It needs no API.
package logs

import (
	"context"
	_ "embed"
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"
	"sync"
	"time"

	"github.com/pawl/pawl/events"
	"github.com/pawl/pawl/events/bundle"
	"github.com/pawl/pawl/events/desired"
	"github.com/pawl/pawl/services/internal/remote"
	"github.com/pawl/pawl/services/internal/secrets"
	"github.com/pawl/pawl/services/internal/ssh"
)

//go:embed logs.sh
var script string

const hostTimeout = time.Minute

// Read returns each target's logs, or its fault.
func Read(ctx context.Context, pool *ssh.Pool, store secrets.Store, ask events.HostLogsRequest) ([]events.NodeLogs, error) {
	hidden, err := toHide(&ask.Manifest, store)
	if err != nil && ask.ToShare {
		return nil, err
	}
	hider, all := bundle.Hider(hidden), make([]events.NodeLogs, len(ask.Targets))
	var hosts sync.WaitGroup
	for i, t := range ask.Targets {
		hosts.Go(func() {
			files, err := read(ctx, pool, t, ask.LogChoice)
			if all[i].Node = t.Name(); err != nil {
				all[i].Fault = remote.Fault(err)
			}
			for _, program := range slices.Sorted(maps.Keys(files)) {
				all[i].Logs = append(all[i].Logs, events.ProgramLog{Program: remote.Value(program), Text: remote.Text(hider.Replace(string(files[program])))})
			}
		})
	}
	hosts.Wait()
	return all, nil
}

func read(ctx context.Context, pool *ssh.Pool, t events.Target, choice events.LogChoice) (remote.Files, error) {
	ctx, cancel := context.WithTimeout(ctx, hostTimeout)
	defer cancel()
	h, err := remote.Connect(ctx, pool, t)
	if err != nil {
		return nil, err
	}
	out, err := h.Run(ctx, ssh.Script{Name: "logs", Body: remote.Emit + script, Vars: map[string]string{"program": choice.Program, "lines": strconv.Itoa(choice.Lines)}})
	if err != nil {
		return nil, err
	}
	return remote.DecodeFiles(string(out))
}

// toHide lists every secret that the manifest names for hosts, and each word of its free text that may be one.
// Its error names the first that could not be read.
func toHide(m *desired.Cluster, store secrets.Store) (hidden []string, missing error) {
	hidden = m.Sensitive()
	for _, hook := range []*desired.Hook{m.Rollout.BeforeDrain, m.Rollout.AfterDrain, m.Rollout.AfterHealthy} {
		if hook != nil {
			hidden = append(hidden, hook.Sensitive()...)
		}
	}
	named := events.SecretsOf(m)
	names := append(named.InText(), named.Encryption)
	for _, r := range named.Registries {
		names = append(names, r.Login)
	}
	for _, name := range slices.DeleteFunc(names, func(name string) bool { return name == "" }) {
		secret, err := store.Require(name)
		if err != nil && missing == nil {
			missing = fmt.Errorf("%w, so it could not be taken out of the logs: %s", err, remote.Fault(err).Fix)
		}
		_, password, _ := strings.Cut(secret, ":")
		hidden = append(append(hidden, secret, password), desired.Hook{Run: desired.Text(secret)}.Sensitive()...)
	}
	return slices.DeleteFunc(hidden, func(text string) bool { return len(text) < minHidden }), missing
}

// minHidden is the length below which hiding a text would only garble a log.
const minHidden = 4
