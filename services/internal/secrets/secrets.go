// Package secrets finds what a manifest only names. A local run looks where the
// operator would, and a served one only in the cluster's own folder.
package secrets

import (
	"errors"
	"fmt"
	"io/fs"
	"path/filepath"
	"strings"

	"github.com/pawl/pawl/events"
	"github.com/pawl/pawl/services/internal/textfile"
)

// Source is where a service finds every cluster's secrets.
type Source struct {
	// Dir, if set, has a folder for each cluster, and nothing else is read.
	Dir string
	// Home and Getenv are the operator's. Each may be unset.
	Home   string
	Getenv func(string) string
}

// Store is where one cluster's secrets are: with the operator, or in the
// cluster's own folder.
type Store struct {
	Cluster string
	// Dir is that folder. Without it, Home is the operator's.
	Dir, Home string
	getenv    func(string) string
}

// For returns the store of a cluster, whose name is a DNS label.
func (s Source) For(cluster string) Store {
	if s.Dir != "" {
		return Store{Cluster: cluster, Dir: filepath.Join(s.Dir, cluster)}
	}
	return Store{Cluster: cluster, Home: s.Home, getenv: s.Getenv}
}

// Require returns a secret that a manifest names, without the space around it:
// the variable of that name, or else the file. Its errors are permanent faults.
func (s Store) Require(name string) (string, error) {
	secret, err := s.Value(name)
	where := s.Where(name)
	if s.Dir == "" && secret == "" {
		path := s.Expand(name)
		secret, err = s.Text(path)
		secret, where = strings.TrimSpace(secret), where+" or the file "+path
	}
	if secret != "" {
		return secret, nil
	}
	fault := &events.Fault{Kind: events.Permanent, Message: "the secret " + name + " is missing or empty", Fix: "put it in " + where}
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		fault.Message = fmt.Sprintf("the secret %s cannot be read: %v", name, err)
	}
	return "", fault
}

// Expand puts the operator's home in the place of a leading ~.
func (s Store) Expand(path string) string {
	if rest, ok := strings.CutPrefix(path+"/", "~/"); ok && s.Home != "" {
		return filepath.Join(s.Home, rest)
	}
	return path
}

// Value returns a variable, such as HCLOUD_TOKEN, or "" if it is not set.
func (s Store) Value(name string) (string, error) {
	if s.Dir == "" && s.getenv != nil {
		return strings.TrimSpace(s.getenv(name)), nil
	}
	if s.Dir == "" {
		return "", nil
	}
	text, err := s.Text(name)
	if errors.Is(err, fs.ErrNotExist) {
		err = nil
	}
	return strings.TrimSpace(text), err
}

// Text reads a text file. In a cluster's folder, name cannot lead out of it.
func (s Store) Text(name string) (string, error) {
	if s.Dir != "" {
		path, named := textfile.Locate(s.Dir, name)
		if !named {
			return "", fmt.Errorf("%q names no file, and a service reads only the cluster's secrets", name)
		}
		name = path
	}
	return textfile.Read(name)
}

// Where tells an operator where a variable is looked for.
func (s Store) Where(name string) string {
	if s.Dir != "" {
		return "the file " + filepath.Base(name) + " among the secrets of " + s.Cluster
	}
	return "the variable " + name
}
