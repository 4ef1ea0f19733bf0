// Package gitignore keeps the files that pawl writes out of git.
package gitignore

import (
	"context"
	"errors"
	"io/fs"
	"os"
	"os/exec"
	"path"
	"path/filepath"
	"regexp"
	"strings"
)

// fileName is the file in which git looks for a folder's patterns.
const fileName = ".gitignore"

// Everything is the name that stands for all that a folder holds.
const Everything = "*"

// special are the characters that git does not take literally in a pattern.
var special = regexp.MustCompile(`[\\*?\[ ]`)

// Add has git ignore some entries of a folder. It appends to the folder's
// .gitignore a line for each that the file does not cover yet.
func Add(dir string, names ...string) error {
	file := filepath.Join(dir, fileName)
	text, err := os.ReadFile(file)
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return err
	}
	var lines string
	for _, name := range names {
		switch {
		case covers(string(text), name):
		case name == Everything:
			lines += Everything + "\n"
		default:
			lines += "/" + special.ReplaceAllString(name, `\$0`) + "\n"
		}
	}
	if lines == "" {
		return nil
	}
	if len(text) > 0 && text[len(text)-1] != '\n' {
		lines = "\n" + lines
	}
	out, err := os.OpenFile(file, os.O_WRONLY|os.O_APPEND|os.O_CREATE, 0o666)
	if err != nil {
		return err
	}
	_, err = out.WriteString(lines)
	return errors.Join(err, out.Close())
}

// covers reports whether the patterns ignore an entry of their own folder. As in git,
// the last one that matches decides. One that it cannot read only costs a line more.
func covers(patterns, name string) (ignored bool) {
	for line := range strings.Lines(patterns) {
		pattern, negated := strings.CutPrefix(strings.TrimRight(line, "\r\n"), "!")
		pattern = strings.TrimPrefix(strings.TrimPrefix(pattern, "**"), "/")
		if matches, _ := path.Match(pattern, name); matches && !strings.HasPrefix(line, "#") {
			ignored = !negated
		}
	}
	return ignored
}

// InReach reports whether git could pick up what is written to a folder: it is in a
// work tree, or under the working folder, which may yet become one.
func InReach(dir string) bool {
	dir, err := filepath.Abs(dir)
	if err != nil {
		return true
	}
	working, _ := os.Stat(".") // without it, no folder is the same
	for {
		info, err := os.Stat(dir)
		if _, absent := os.Lstat(filepath.Join(dir, ".git")); absent == nil || err == nil && os.SameFile(info, working) {
			return true
		}
		if filepath.Dir(dir) == dir {
			return false
		}
		dir = filepath.Dir(dir)
	}
}

// Tracked reports whether git already has a file, which no pattern then hides. Where
// there is no git to ask, it does not.
func Tracked(ctx context.Context, file string) bool {
	git := exec.CommandContext(ctx, "git", "--literal-pathspecs", "ls-files", "--error-unmatch", "--", filepath.Base(file))
	git.Dir = filepath.Dir(file)
	return git.Run() == nil
}
