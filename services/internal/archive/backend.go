package archive

import (
	"context"
	"io"
	"path/filepath"
	"strings"

	"github.com/pawl/pawl/events"
	"github.com/pawl/pawl/services/internal/secrets"
)

// Store is how one cluster's archives are reached.
type Store struct {
	// Secrets has the identities, and the login to S3.
	Secrets secrets.Store
	// Dir has a folder for each cluster. A service, which is a process that reads its secrets from
	// a folder, opens no archive outside it.
	Dir string
}

// A backend holds archives by name.
type backend interface {
	// put stores a file, which gets its final name only once it is complete.
	put(ctx context.Context, name string, file io.Reader, size int64) error
	// create is put for a name that must be new. It gives [fs.ErrExist] otherwise, even if two try at once.
	create(ctx context.Context, name string, data []byte) error
	get(ctx context.Context, name string) (io.ReadCloser, error)
	list(ctx context.Context, prefix string) ([]string, error)
	remove(ctx context.Context, name string) error
	// locate returns an archive's location in the form that pawl restore takes.
	locate(name string) string
}

func (s Store) backend(where string) (backend, error) {
	if rest, ok := strings.CutPrefix(where, bucketScheme); ok {
		return openBucket(s.Secrets, rest)
	}
	if s.Secrets.Dir == "" {
		path, err := filepath.Abs(s.Secrets.Expand(where))
		return folder{path: path, shown: path}, err
	}
	switch {
	case s.Dir == "":
		return nil, permanentFault("use s3://, or start the probe and the executor with --backups-dir", "this service has no folder for backups")
	case !filepath.IsLocal(filepath.Clean(where)):
		return nil, permanentFault("give a path within it, such as . or daily", "a service opens nothing outside the cluster's own folder under --backups-dir")
	}
	return folder{path: filepath.Join(s.Dir, s.Secrets.Cluster, where), shown: where, group: 0o050}, nil
}

func permanentFault(fix, message string) *events.Fault {
	return &events.Fault{Kind: events.Permanent, Message: message, Fix: fix}
}
