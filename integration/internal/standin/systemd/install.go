package systemd

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
)

// enablingLinks lists the links under dir that make targets start units.
func enablingLinks(dir string) []string {
	wants, _ := filepath.Glob(dir + "/*.wants/*") // The patterns are well formed.
	requires, _ := filepath.Glob(dir + "/*.requires/*")
	return append(wants, requires...)
}

func linksTo(name string) []string {
	return slices.DeleteFunc(enablingLinks(adminDir), func(file string) bool { return filepath.Base(file) != name })
}

// fileState is what is-enabled prints.
func fileState(name string) string {
	d := loadDefinition(name)
	switch {
	case d.loadState == notFound, d.loadState == masked:
		return d.loadState
	case filepath.Dir(d.files[0]) == generatorDir:
		return "generated"
	case len(linksTo(name)) > 0:
		return "enabled"
	case d.value("Install.WantedBy") == "" && d.value("Install.RequiredBy") == "":
		return "static"
	}
	return "disabled"
}

func enable(name string) error {
	d := loadDefinition(name)
	if d.loadState == notFound || d.loadState == masked {
		return fmt.Errorf("unit file %s is %s", name, d.loadState)
	}
	var errs []error
	for key, suffix := range map[string]string{"Install.WantedBy": ".wants", "Install.RequiredBy": ".requires"} {
		for _, target := range d.list(key) {
			errs = append(errs, link(d.files[0], filepath.Join(adminDir, target+suffix, name)))
		}
	}
	return errors.Join(errs...)
}

func disable(name string) error {
	if fileState(name) == notFound {
		return fmt.Errorf("unit file %s does not exist", name)
	}
	var errs []error
	for _, file := range linksTo(name) {
		errs = append(errs, os.Remove(file))
	}
	return errors.Join(errs...)
}

// mask fails, as systemd's does, for a unit whose own file is under /etc.
func mask(name string) error { return link(os.DevNull, filepath.Join(adminDir, name)) }

func unmask(name string) error {
	if fileState(name) != masked {
		return nil
	}
	return os.Remove(filepath.Join(adminDir, name))
}

// link makes a symbolic link, or keeps one that is there.
func link(target, name string) error {
	if err := os.MkdirAll(filepath.Dir(name), 0o755); err != nil {
		return err
	}
	err := os.Symlink(target, name)
	if errors.Is(err, fs.ErrExist) {
		if _, err := os.Readlink(name); err != nil {
			return fmt.Errorf("file %s already exists", name)
		}
		return nil
	}
	return err
}
