package store

import (
	"context"
	"errors"
	"os"

	"github.com/pawl/pawl/cmd/pawl/internal/local"
	"github.com/pawl/pawl/services/history"
)

// place is nil if there is no shared history.
func (l *Location) place() *history.Place {
	if l.History == nil {
		return nil
	}
	to, _ := l.History()
	if to == "" {
		return nil
	}
	home, _ := os.UserHomeDir() // without one, the folder must be named in full
	return &history.Place{To: to, Home: home, Getenv: l.Getenv, Warn: l.Console.Warn}
}

// HasHistory reports whether the log is shared with other state folders.
func (l *Location) HasHistory() bool { return l.place() != nil }

func (l *Location) folderWithHistory() local.Folder {
	folder := l.folder()
	folder.History = l.place()
	return folder
}

// withHistory brings the shared history into a reader's copy of the log first.
func (l *Location) withHistory(do Use) Use {
	place := l.place()
	if place == nil {
		return do
	}
	return func(ctx context.Context, opened *local.Store) (err error) {
		_, cluster := l.History()
		clusters := []string{cluster}
		if cluster == "" {
			clusters, err = place.Clusters(ctx)
		}
		for _, name := range clusters {
			err = errors.Join(err, place.Load(ctx, opened.Stream, name, l.NeedsHistory))
		}
		switch {
		case err == nil:
		case !l.NeedsHistory:
			l.Console.Warn(err.Error() + ". Going on with the state folder's log")
		case len(clusters) > 1: // one history that cannot be read must hide no other
			return errors.Join(do(ctx, opened), err)
		default:
			return err
		}
		return do(ctx, opened)
	}
}
