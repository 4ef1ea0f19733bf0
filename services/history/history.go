// Package history keeps one log for a cluster whose runs come from many state folders.
//
// A place has a folder for each cluster. In it, each segment is a piece of the exported log, named after the
// number of its first event. A name can be taken only once, so of two runners only one can go on with the chain.
package history

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"regexp"
	"slices"
	"strings"

	"golang.org/x/sync/errgroup"

	"github.com/pawl/pawl/events"
	"github.com/pawl/pawl/events/desired"
	"github.com/pawl/pawl/events/stream"
	"github.com/pawl/pawl/services/internal/archive"
	"github.com/pawl/pawl/services/internal/secrets"
)

const maxDownloads = 16

var segmentPattern = regexp.MustCompile(`^\d{20}\.jsonl$`)

func segmentName(first uint64) string { return fmt.Sprintf("%020d.jsonl", first) }

// A Place is where the logs are kept.
type Place struct {
	// To is a folder, or s3://BUCKET/PREFIX.
	To string
	// Home and Getenv are the operator's, for a leading ~ and the login to S3.
	Home   string
	Getenv func(string) string
	// Warn is told what the operator should know.
	Warn func(...string)
}

func (p Place) shelf(cluster string) (archive.Shelf, error) {
	store := archive.Store{Secrets: secrets.Source{Home: p.Home, Getenv: p.Getenv}.For(cluster)}
	return store.Shelf(strings.TrimSuffix(p.To, "/") + "/" + cluster)
}

func (p Place) failed(cluster string, err error) error {
	if fault, ok := errors.AsType[*events.Fault](err); ok {
		err = fmt.Errorf("%s: %s", fault.Message, fault.Fix)
	}
	// It is not wrapped, or damage there would pass for damage to the state folder.
	return fmt.Errorf("the history%s in %s: %s", strings.TrimSuffix(" of "+cluster, " of "), p.To, err.Error())
}

// Clusters lists those that have a folder there.
func (p Place) Clusters(ctx context.Context) ([]string, error) {
	shelf, err := p.shelf("")
	var names []string
	if err == nil {
		names, err = shelf.Names(ctx)
	}
	if err != nil {
		return nil, p.failed("", err)
	}
	for i := range names {
		names[i] = strings.TrimSuffix(names[i], "/")
	}
	return slices.DeleteFunc(names, func(name string) bool { return !desired.ValidName(name) }), nil
}

// Load brings a cluster's history into a store that is a reader's own copy. It writes nothing to the place.
// With alone, the store is left with no event that the history lacks.
func (p Place) Load(ctx context.Context, store *stream.Client, cluster string, alone bool) error {
	shelf, err := p.shelf(cluster)
	if err == nil {
		_, err = load(ctx, shelf, store, cluster, alone, func(func(io.Writer) error) error {
			p.Warn("the state folder has events of " + cluster + " that the history lacks, and they are not shown. The next run from it saves them")
			return nil
		})
	}
	if err != nil {
		return p.failed(cluster, err)
	}
	return nil
}

// load returns the history's head. If the store's own log has gone another way, that is given to keep and set aside.
func load(ctx context.Context, shelf archive.Shelf, store *stream.Client, cluster string, alone bool, keep func(write func(io.Writer) error) error) (head stream.Head, _ error) {
	log, err := read(ctx, shelf, cluster)
	if err != nil {
		return head, err
	}
	if len(log) > 0 {
		head = log[len(log)-1].Head
	}
	if _, err = store.Import(ctx, log); err == nil && alone {
		var own stream.Head
		if own, err = store.Replay(ctx, cluster, func(stream.Record) {}); err == nil && own.Sequence > head.Sequence {
			err = stream.ErrOtherHistory
		}
	}
	if errors.Is(err, stream.ErrOtherHistory) {
		if err = store.SetAside(ctx, cluster, events.LogSetAside{Reason: "it had gone another way than the history"}, keep); err == nil {
			_, err = store.Import(ctx, log)
		}
	}
	return head, err
}

// read returns the whole history, with its chain checked.
func read(ctx context.Context, shelf archive.Shelf, cluster string) (log []stream.Record, _ error) {
	names, err := shelf.Names(ctx)
	names = slices.DeleteFunc(names, func(name string) bool { return !segmentPattern.MatchString(name) })
	if err != nil || len(names) == 0 {
		return nil, err
	}
	slices.Sort(names)
	segments := make([]io.Reader, len(names))
	g, ctx := errgroup.WithContext(ctx)
	g.SetLimit(maxDownloads)
	for i, name := range names {
		g.Go(func() error {
			text, err := shelf.Read(ctx, name)
			segments[i] = bytes.NewReader(text)
			return err
		})
	}
	if err := g.Wait(); err != nil {
		return nil, err
	}
	if _, err := stream.ReadExport(io.MultiReader(segments...), func(r stream.Record) { log = append(log, r) }); err != nil {
		return nil, err
	}
	if log[0].Cluster != cluster {
		return nil, fmt.Errorf("its folder has the log of %s", log[0].Cluster)
	}
	return log, nil
}

// saveBranch keeps a log that has gone another way, as an export beside the history.
func (p Place) saveBranch(ctx context.Context, shelf archive.Shelf, cluster string, write func(io.Writer) error) error {
	var text bytes.Buffer
	if err := write(&text); err != nil {
		return err
	}
	name := "branch-" + desired.TextDigest(text.String()) + ".jsonl"
	if err := shelf.Create(ctx, name, text.Bytes()); err != nil && !errors.Is(err, fs.ErrExist) {
		return err
	}
	p.Warn(fmt.Sprintf("the state folder's log of %s had gone another way than the history. It is saved as %s, which pawl audit --file reads", cluster, shelf.Locate(name)))
	return nil
}
