package etcddata

import (
	"errors"
	"fmt"
	"io"
	"path/filepath"

	"go.etcd.io/etcd/server/v3/storage/wal"
)

// CommitAll marks every entry of a member's log as committed, and returns how
// many were not. etcd's --force-new-cluster discards those, though a leader may
// have confirmed them to clients just before it was lost.
func CommitAll(dir string) (entries uint64, err error) {
	log := filepath.Join(dir, Log)
	err = recoverPanic(func() (err error) {
		// A power cut can tear the last record, which then was never acknowledged.
		entries, err = commitAll(log)
		if errors.Is(err, io.ErrUnexpectedEOF) && wal.Repair(quietLogger, log) {
			entries, err = commitAll(log)
		}
		return err
	})
	if err != nil {
		return 0, fmt.Errorf("reading etcd's write-ahead log: %w", err)
	}
	return entries, nil
}

func commitAll(dir string) (added uint64, err error) {
	starts, err := wal.ValidSnapshotEntries(quietLogger, dir)
	if err != nil {
		return 0, err
	}
	if len(starts) == 0 {
		return 0, errors.New("it has no snapshot to start from")
	}
	log, err := wal.Open(quietLogger, dir, starts[len(starts)-1])
	if err != nil {
		return 0, err
	}
	defer func() { err = errors.Join(err, log.Close()) }()
	_, state, entries, err := log.ReadAll()
	if err != nil || len(entries) == 0 {
		return 0, err
	}
	last := entries[len(entries)-1]
	if last.GetIndex() <= state.GetCommit() {
		return 0, nil
	}
	added = last.GetIndex() - state.GetCommit()
	// Entries reach the disk before the term that they came with.
	state.Commit, state.Term = new(last.GetIndex()), new(max(state.GetTerm(), last.GetTerm()))
	return added, log.Save(state, nil)
}
