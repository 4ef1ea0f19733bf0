package sim

import (
	"github.com/pawl/pawl/events"
	"github.com/pawl/pawl/events/desired"
)

// vault is where backups go. Nobody has the recipient's key.
var vault = desired.Backup{To: "vault", Recipients: []string{"age1fezvzywqdqh8kd5f9em9f08wtglhmn3g9tnupj3jg74dlky5tg3q3709d7"}}

var recoveryCommands = map[string]func(*Transcript, []string){
	// backup takes one, and back-up-every DURATION puts a destination in the manifest.
	"backup": func(tr *Transcript, args []string) {
		before := tr.options
		tr.options = events.Options{Backup: &vault}
		tr.submit(events.GoalBackup)
		tr.options = before
		tr.wait(args)
	},
	"back-up-every": func(tr *Transcript, args []string) {
		tr.manifest.Backup = new(vault)
		tr.manifest.Backup.Every = desired.Duration(duration(args[0]))
	},
	// restore takes --from ARCHIVE or --from-member HOST, and --lost HOST,...
	"restore": start(events.GoalRestore),
	"renew":   start(events.GoalRenew),
	// rotate-keys takes --keys KIND, --until PASS and --restart-pods.
	"rotate-keys": start(events.GoalRotate),

	// These take HOST...: its certificates near their end or pass it, its member of etcd
	// outgrows its quota, its note of a backup is lost, or its kubelet asks for a serving certificate.
	"age":           each(func(_ *World, h *host) { h.lifetime = nearTheEnd }),
	"expire":        each(func(_ *World, h *host) { h.lifetime = expired }),
	"bloat":         each(func(_ *World, h *host) { h.bloated = true }),
	"forget-backup": each(func(_ *World, h *host) { h.backup = events.BackupFacts{} }),
	"ask":           each(func(_ *World, h *host) { h.asking = true }),
}
