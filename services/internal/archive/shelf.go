package archive

import (
	"bytes"
	"context"
	"errors"
	"io"
	"io/fs"

	"github.com/minio/minio-go/v7"
)

// A Shelf keeps plain files, each small enough for memory, in the same kinds of place as archives.
type Shelf struct{ backend backend }

// Shelf opens a folder, or s3://BUCKET/PREFIX.
func (s Store) Shelf(where string) (Shelf, error) {
	b, err := s.backend(where)
	if f, ok := b.(folder); ok {
		f.group = 0o070 // runners may be different users
		b = f
	}
	return Shelf{b}, err
}

// Names lists what is directly on it. A folder that is not there yet has nothing.
func (s Shelf) Names(ctx context.Context) ([]string, error) {
	names, err := s.backend.list(ctx, "")
	if errors.Is(err, fs.ErrNotExist) {
		return nil, nil
	}
	return names, err
}

// Read gives [fs.ErrNotExist] for a name that it lacks.
func (s Shelf) Read(ctx context.Context, name string) ([]byte, error) {
	file, err := s.backend.get(ctx, name)
	if answer, _ := errors.AsType[minio.ErrorResponse](err); answer.Code == minio.NoSuchKey {
		return nil, fs.ErrNotExist
	} else if err != nil {
		return nil, err
	}
	defer file.Close()
	return io.ReadAll(file)
}

// Write replaces a file, whole or not at all.
func (s Shelf) Write(ctx context.Context, name string, data []byte) error {
	return s.backend.put(ctx, name, bytes.NewReader(data), int64(len(data)))
}

// Create is [Shelf.Write] for a name that must be new. It gives [fs.ErrExist] otherwise, even if two try at once.
func (s Shelf) Create(ctx context.Context, name string, data []byte) error {
	return s.backend.create(ctx, name, data)
}

// Remove deletes a file.
func (s Shelf) Remove(ctx context.Context, name string) error { return s.backend.remove(ctx, name) }

// Locate returns where a file is, for people.
func (s Shelf) Locate(name string) string { return s.backend.locate(name) }
