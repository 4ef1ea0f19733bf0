package systemd

import (
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"

	"github.com/coreos/go-systemd/v22/unit"

	"github.com/pawl/pawl/integration/internal/standin/kernel"
)

// A manager knows a host's service and swap units.
type manager struct {
	reaper *reaper
	booted chan struct{}

	mu          sync.Mutex
	definitions map[string]definition
	services    map[string]*service
}

func newManager() *manager {
	return &manager{
		reaper:      newReaper(),
		booted:      make(chan struct{}),
		definitions: map[string]definition{},
		services:    map[string]*service{},
	}
}

// definition reads a unit's files once: later edits need a daemon-reload.
func (m *manager) definition(name string) definition {
	m.mu.Lock()
	defer m.mu.Unlock()
	d, ok := m.definitions[name]
	if !ok || d.loadState == notFound {
		d = loadDefinition(name)
		m.definitions[name] = d
	}
	return d
}

func (m *manager) reload() error {
	m.mu.Lock()
	defer m.mu.Unlock()
	err := generateSwapUnits()
	for name := range m.definitions {
		m.definitions[name] = loadDefinition(name)
	}
	return err
}

// generateSwapUnits does the work of systemd-fstab-generator(8).
func generateSwapUnits() error {
	if err := os.RemoveAll(generatorDir); err != nil {
		return err
	}
	for _, area := range kernel.FstabSwaps() {
		name := swapUnit(area)
		file := filepath.Join(generatorDir, name)
		if err := link(file, filepath.Join(generatorDir, "swap.target.requires", name)); err != nil {
			return err
		}
		if err := os.WriteFile(file, []byte("[Swap]\nWhat="+area+"\n"), 0o644); err != nil {
			return err
		}
	}
	return nil
}

func swapUnit(area string) string { return unit.UnitNamePathEscape(area) + ".swap" }

func isSwap(name string) bool { return strings.HasSuffix(name, ".swap") }

// swapArea returns the area that a swap unit has in use, if it has one.
func (m *manager) swapArea(name string) (string, bool) {
	d := m.definition(name)
	areas := kernel.Swaps()
	i := slices.IndexFunc(areas, func(area string) bool {
		return area == d.value("Swap.What") || swapUnit(area) == name
	})
	if i < 0 {
		return "", false
	}
	return areas[i], true
}

func (m *manager) service(name string) *service {
	m.mu.Lock()
	defer m.mu.Unlock()
	s, ok := m.services[name]
	if !ok {
		s = &service{name: name, reaper: m.reaper, state: inactive, define: func() definition { return m.definition(name) }}
		m.services[name] = s
	}
	return s
}

func (m *manager) status(name string) (state string, mainPID int) {
	if !isSwap(name) {
		return m.service(name).status()
	}
	if _, on := m.swapArea(name); on {
		return active, 0
	}
	return inactive, 0
}

func (m *manager) start(name string) error {
	d := m.definition(name)
	switch {
	case d.loadState != loaded:
		return fmt.Errorf("unit %s is %s", name, d.loadState)
	case isSwap(name):
		return kernel.Swapon([]string{d.value("Swap.What")})
	}
	return m.service(name).start()
}

func (m *manager) stop(name string) error {
	if state, _ := m.status(name); state == inactive && m.definition(name).loadState == notFound {
		return fmt.Errorf("unit %s is not loaded", name)
	}
	if !isSwap(name) {
		m.service(name).stop()
	} else if area, on := m.swapArea(name); on {
		return kernel.Swapoff([]string{area})
	}
	return nil
}

func (m *manager) restart(name string) error {
	if err := m.stop(name); err != nil {
		return err
	}
	return m.start(name)
}
