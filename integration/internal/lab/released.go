package lab

import (
	"context"
	"errors"
	"os"
	"os/exec"
	"path/filepath"
)

// InstallPawlAt builds the pawl of a commit in the checkout's history, and puts it on the operator's PATH as pawl-COMMIT.
func (l *Lab) InstallPawlAt(ctx context.Context, commit string) error {
	name := "pawl-" + commit
	dir, err := l.builder.cached(name, "building the pawl of "+commit+" from git, once", func(dir string) (err error) {
		source, err := os.MkdirTemp("", name)
		if err != nil {
			return err
		}
		defer func() { err = errors.Join(err, os.RemoveAll(source)) }()
		if err := run(exec.CommandContext(ctx, "git", "clone", "--quiet", "--shared", "--no-checkout", l.builder.checkout, source)); err != nil {
			return err
		}
		if err := run(exec.CommandContext(ctx, "git", "-C", source, "checkout", "--quiet", commit)); err != nil {
			return err
		}
		return goBuild(ctx, source, "-ldflags=-w", "-o", filepath.Join(dir, name), "./cmd/pawl")
	})
	if err != nil {
		return err
	}
	return l.upload(ctx, Operator, bundle{"usr/local/bin/" + name: executable(filepath.Join(dir, name))})
}
