package gitignore

import (
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
)

func TestGitStagesNothingThatWasAdded(t *testing.T) {
	for name, tt := range map[string]struct {
		before, file string
		unchanged    bool
	}{
		"no file yet":          {"", "prod-kubeconfig", false},
		"no last line break":   {"*.log", "prod-kubeconfig", false},
		"already covered":      {"*-kubeconfig\r\n", "prod-kubeconfig", true},
		"covered, then not":    {"*-kubeconfig\n!prod-*\n", "prod-kubeconfig", false},
		"only as a folder":     {"prod-kubeconfig/\n", "prod-kubeconfig", false},
		"a name like a glob":   {"", "[prod] config* ", false},
		"a name like a remark": {"#prod\n", "#prod", false},
	} {
		t.Run(name, func(t *testing.T) {
			dir := t.TempDir()
			t.Setenv("HOME", dir)
			check(t, os.WriteFile(filepath.Join(dir, tt.file), nil, 0o600))
			check(t, os.WriteFile(filepath.Join(dir, "pawl.yaml"), nil, 0o600))
			if tt.before != "" {
				check(t, os.WriteFile(filepath.Join(dir, fileName), []byte(tt.before), 0o600))
			}
			check(t, Add(dir, tt.file))
			once := read(t, dir)
			check(t, Add(dir, tt.file))
			if twice := read(t, dir); twice != once || !strings.HasPrefix(once, tt.before) || (once == tt.before) != tt.unchanged {
				t.Errorf("the file went from %q to %q, and then to %q", tt.before, once, twice)
			}
			git(t, dir, "init")
			if staged := git(t, dir, "add", "-A", "-n"); staged != "add '.gitignore'\nadd 'pawl.yaml'\n" {
				t.Errorf("git would stage:\n%s", staged)
			}
		})
	}
}

func TestWhatGitCanReach(t *testing.T) {
	working, repository, elsewhere := t.TempDir(), t.TempDir(), t.TempDir()
	t.Setenv("HOME", elsewhere)
	t.Chdir(working)
	git(t, repository, "init")
	for dir, want := range map[string]bool{".": true, "out": true, filepath.Join(repository, "out"): true, elsewhere: false} {
		if InReach(dir) != want {
			t.Errorf("%s is in reach: %t", dir, !want)
		}
	}
	file := filepath.Join(repository, "config")
	check(t, os.WriteFile(file, nil, 0o600))
	before := Tracked(t.Context(), file)
	git(t, repository, "add", "config")
	if after := Tracked(t.Context(), file); before || !after {
		t.Errorf("tracked before git add: %t, and after: %t", before, after)
	}
}

func git(t *testing.T, dir string, args ...string) string {
	t.Helper()
	out, err := exec.CommandContext(t.Context(), "git", append([]string{"-C", dir}, args...)...).Output()
	check(t, err)
	return string(out)
}

func read(t *testing.T, dir string) string {
	t.Helper()
	text, err := os.ReadFile(filepath.Join(dir, fileName))
	check(t, err)
	return string(text)
}

func check(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}
