package archive

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"regexp"
	"slices"
	"strings"

	"github.com/pawl/pawl/events"
	"github.com/pawl/pawl/events/desired"
	"github.com/pawl/pawl/services/internal/etcddata"
	"github.com/pawl/pawl/services/internal/kube"
	"github.com/pawl/pawl/services/internal/scratch"
)

// nameTime is the first part that differs between a cluster's archive names, so they sort by age.
const nameTime, nameEnd = "20060102T150405Z", ".tar.gz.age"

// Archives from before an upgrade are rotated separately, so that scheduled backups do not
// delete the one that a halted upgrade needs.
var (
	routineName = regexp.MustCompile(`^\d{8}T\d{6}Z\.tar\.gz\.age$`)
	upgradeName = regexp.MustCompile(`^\d{8}T\d{6}Z-before-v[\d.]+\.tar\.gz\.age$`)
)

const keptUpgrades = 3

// Saved is an archive that was stored.
type Saved struct {
	// Location is as pawl restore takes it.
	Location       string
	Size, Revision int64
	// Deleted counts the older archives that made room, and Undeleted says why others could not.
	Deleted   int
	Undeleted error
}

// Save verifies what snapshot writes, and stores it with the contents. Only then
// does it delete those of the cluster's archives that are too many.
func (s Store) Save(ctx context.Context, to desired.Backup, c Contents, snapshot func(io.Writer) error) (Saved, error) {
	recipients, err := parseRecipients(to.Recipients)
	if err != nil {
		return Saved{}, err
	}
	backend, err := s.backend(to.To)
	if err != nil {
		return Saved{}, err
	}
	if _, err := c.facts(); err != nil {
		return Saved{}, permanentFault("back up such a cluster with its own tools", "pawl could not restore this backup: "+err.Error())
	}
	dir, err := scratch.New()
	if err != nil {
		return Saved{}, err
	}
	defer dir.Remove()

	var saved Saved
	if err := writeFile(dir.Path(snapshotName), snapshot); err != nil {
		return Saved{}, err
	}
	saved.Revision, err = etcddata.Verify(dir.Path(snapshotName))
	if err != nil {
		return Saved{}, err
	}
	if err := writeFile(dir.Path("archive"), func(w io.Writer) error { return write(w, recipients, c, dir.Path(snapshotName)) }); err != nil {
		return Saved{}, err
	}
	// The name includes the CA, so that a new cluster never deletes the archives of an earlier
	// cluster with the same name.
	prefix := fmt.Sprintf("%s-%.8s-", c.Cluster, kube.CAHash(c.Files[kube.CACert]))
	name, kind, keep := prefix+c.Taken.UTC().Format(nameTime), routineName, to.Keep
	if !c.Before.IsZero() {
		name, kind, keep = name+"-before-v"+c.Before.String(), upgradeName, keptUpgrades
	}
	name += nameEnd
	saved.Location = backend.locate(name)
	saved.Size, err = upload(ctx, backend, name, dir.Path("archive"))
	if err != nil {
		return Saved{}, storageFault(err, "storing "+saved.Location)
	}
	if to.Keep > 0 {
		saved.Deleted, saved.Undeleted = prune(ctx, backend, prefix, kind, name, keep)
	}
	return saved, nil
}

func writeFile(path string, with func(io.Writer) error) error {
	file, err := os.Create(path)
	if err != nil {
		return err
	}
	return errors.Join(with(file), file.Close())
}

func upload(ctx context.Context, to backend, name, path string) (size int64, err error) {
	file, err := os.Open(path)
	if err != nil {
		return 0, err
	}
	defer file.Close()
	info, err := file.Stat()
	if err != nil {
		return 0, err
	}
	return info.Size(), to.put(ctx, name, file, info.Size())
}

// prune keeps the archive just made, whatever the clock said, and the newest of the others.
func prune(ctx context.Context, in backend, prefix string, kind *regexp.Regexp, made string, keep int) (deleted int, err error) {
	names, err := in.list(ctx, prefix)
	if err != nil {
		return 0, err
	}
	names = slices.DeleteFunc(names, func(name string) bool { return name == made || !kind.MatchString(strings.TrimPrefix(name, prefix)) })
	slices.Sort(names)
	for _, name := range names[:max(0, len(names)-(keep-1))] {
		if err := in.remove(ctx, name); err != nil {
			return deleted, err
		}
		deleted++
	}
	return deleted, nil
}

// storageFault classifies an error from a backend.
func storageFault(err error, doing string) *events.Fault {
	fault := permanentFault("check that the folder or bucket exists, has free space, and allows access", doing+": "+err.Error())
	if isTransient(err) {
		fault.Kind, fault.Fix = events.Transient, "check that the S3 server can be reached"
	}
	return fault
}
