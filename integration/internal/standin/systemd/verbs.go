package systemd

import (
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strconv"

	"github.com/pawl/pawl/integration/internal/standin/kernel"
)

func (r *response) printf(format string, args ...any) { r.Stdout += fmt.Sprintf(format, args...) }

func (r *response) fail(status ExitStatus, format string, args ...any) {
	r.Stderr += fmt.Sprintf(format+"\n", args...)
	r.Status = status
}

func (m *manager) handle(req request) response {
	var res response
	switch req.Verb {
	case "is-system-running":
		<-m.booted
		res.printf("running\n")
	case "list-units":
		m.listUnits(req.Type, &res)
	case "list-unit-files":
		listUnitFiles(req.Type, &res)
	case "is-active", "is-enabled", "status", "show", "cat":
		for i, name := range req.Units {
			if i > 0 && req.Verb == "show" {
				res.printf("\n")
			}
			m.describe(req, name, &res)
		}
	default:
		m.change(req, &res)
	}
	return res
}

func (m *manager) change(req request, res *response) {
	type step = func(name string) error
	reload := func(string) error { return m.reload() }
	ifNow := func(s step) step {
		if req.Now {
			return s
		}
		return func(string) error { return nil }
	}
	steps, known := map[string][]step{
		"start":         {m.start},
		"stop":          {m.stop},
		"restart":       {m.restart},
		"enable":        {enable, reload, ifNow(m.start)},
		"preset":        {enable, reload}, // How Debian's packages enable their units.
		"disable":       {disable, reload, ifNow(m.stop)},
		"mask":          {mask, reload, ifNow(m.stop)},
		"unmask":        {unmask, reload},
		"daemon-reload": {reload},
		"reset-failed":  nil,
		"reboot":        nil,
	}[req.Verb]
	switch {
	case !known:
		res.fail(1, "Unknown command verb %s.", req.Verb)
		return
	case !req.Root:
		res.fail(1, "Failed to %s: Access denied", req.Verb)
		return
	case req.Verb == "daemon-reload":
		req.Units = []string{"units"}
	case len(req.Units) == 0 && len(steps) > 0:
		res.fail(1, "Too few arguments.")
	}
	for _, name := range req.Units {
		for _, step := range steps {
			if err := step(name); err != nil {
				res.fail(1, "Failed to %s %s: %v", req.Verb, name, err)
				break
			}
		}
	}
}

func (m *manager) describe(req request, name string, res *response) {
	d := m.definition(name)
	state, pid := m.status(name)
	switch req.Verb {
	case "is-active":
		res.printf("%s\n", state)
		if state != active {
			res.Status = 3
		}
	case "is-enabled":
		enabled := fileState(name)
		res.printf("%s\n", enabled)
		if !slices.Contains([]string{"enabled", "static", "generated"}, enabled) {
			res.Status = 1
		}
	case "status":
		res.printf("* %s\n     Loaded: %s\n     Active: %s\n   Main PID: %d\n", name, d.loadState, state, pid)
		if d.loadState == notFound {
			res.fail(4, "Unit %s could not be found.", name)
		} else if state != active {
			res.Status = 3
		}
	case "show":
		properties := map[string]string{
			"Id":            name,
			"LoadState":     d.loadState,
			"ActiveState":   state,
			"MainPID":       strconv.Itoa(pid),
			"UnitFileState": fileState(name),
		}
		for _, key := range req.Properties {
			switch value, ok := properties[key]; {
			case !ok:
				res.fail(1, "The lab's systemctl has no property %s.", key)
			case req.ValueOnly:
				res.printf("%s\n", value)
			default:
				res.printf("%s=%s\n", key, value)
			}
		}
	case "cat":
		if d.loadState == notFound {
			res.fail(1, "No files found for %s.", name)
		}
		for _, file := range d.files {
			text, err := os.ReadFile(file)
			if err != nil {
				res.fail(1, "%v", err)
			}
			res.printf("# %s\n%s\n", file, text)
		}
	}
}

func unitsWithFiles(kind string) []string {
	var names []string
	for _, file := range findFiles("*." + kind) {
		names = append(names, filepath.Base(file))
	}
	return names
}

func listUnitFiles(kind string, res *response) {
	names := unitsWithFiles(kind)
	for _, name := range names {
		res.printf("%s %s -\n", name, fileState(name))
	}
	if len(names) == 0 {
		res.Status = 1 // As systemd's does.
	}
}

func (m *manager) listUnits(kind string, res *response) {
	names := unitsWithFiles(kind)
	if kind == "swap" { // An area turned on by hand has a unit, but no file.
		for _, area := range kernel.Swaps() {
			names = append(names, swapUnit(area))
		}
	}
	slices.Sort(names)
	for _, name := range slices.Compact(names) {
		load, detail := m.definition(name).loadState, "dead"
		state, _ := m.status(name)
		if state == active {
			detail = active
		}
		if load == notFound {
			load = loaded
		}
		res.printf("%s %s %s %s %s\n", name, load, state, detail, name)
	}
}
