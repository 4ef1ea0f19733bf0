package machines

import (
	"cmp"
	"slices"
	"time"

	"github.com/pawl/pawl/events"
	"github.com/pawl/pawl/events/desired"
)

// destination is where the run's backups go, or nil.
func (s *State) destination() *desired.Backup {
	return cmp.Or(s.run.options.Backup, s.manifest.Backup)
}

// backupWork is all the work of a run that takes a backup. It asks nothing of the
// cluster but one member that serves, since a sick cluster needs its backup most.
func (s *State) backupWork(now time.Time) ([]task, []blocker) {
	if s.run.done[events.Backup] > 0 || s.running(events.Backup) {
		return nil, nil
	}
	sources := those(s.voters(), func(n *node) bool { return s.workable(n) == nil && etcdServes(n) })
	if len(sources) > 0 {
		n := sources[max(0, slices.IndexFunc(sources, func(n *node) bool { return serves(n) && n.operation == "" }))]
		return []task{do(events.Backup, n, "save etcd and the cluster's keys to %s", s.destination().To)}, nil
	}
	var waits []blocker
	for _, n := range s.planes() {
		if shut := s.workable(n); shut != nil {
			waits = append(waits, shut...)
		} else if n.member() {
			waits = append(waits, s.serving(n, now)...)
		}
	}
	if waits == nil {
		waits = []blocker{block(unfit, nil, "cluster", "no listed control plane holds a cluster").fix("list its control planes")}
	}
	return nil, waits
}

// lastBackup is the latest that a control plane has a note of, or nil.
func (s *State) lastBackup() (last *events.BackupFacts) {
	for _, n := range s.planes() {
		if note := n.facts().Backup; !note.Taken.IsZero() && (last == nil || note.Taken.After(last.Taken)) {
			last = &note
		}
	}
	return last
}

// scheduled tells that a backup goes where those of the manifest in force do.
func (s *State) scheduled(to *desired.Backup) bool {
	policy := cmp.Or(s.displaced, &s.manifest).Backup
	return to != nil && policy != nil && to.To == policy.To
}

// backupDue tells that a look has found the manifest's schedule to call for one.
func (s *State) backupDue(now time.Time, p *Preview) bool {
	policy := s.manifest.Backup
	if policy == nil || policy.Every == 0 || !p.savable {
		return false
	}
	// The log decides, and not the hosts' notes: one that cannot be written must not have retention eat the archives.
	every := time.Duration(policy.Every)
	return now.Sub(s.backedUp) >= every && now.Sub(s.backupTried) >= min(every, backupRetry)
}

// lastChange is the latest run that was not a backup. Those leave no trace on what the next run does.
func (s *State) lastChange() *run {
	if s.run != nil && s.run.goal == events.GoalBackup {
		return s.beforeBackup
	}
	return cmp.Or(s.run, &run{result: &events.Result{Outcome: events.Done}})
}
