package containerd

import (
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"

	"github.com/google/renameio/v2"
)

// records is the folder in which a restarted runtime finds the processes that it left running.
type records string

func (r records) file(id string) string { return filepath.Join(string(r), id+".json") }

// save never shows half a record, on which the next start would fail.
func (r records) save(p *pod) error {
	text, err := json.Marshal(p)
	if err != nil {
		return err
	}
	return renameio.WriteFile(r.file(p.ID), text, 0o600)
}

func (r records) remove(p *pod) error { return os.RemoveAll(r.file(p.ID)) }

func (r records) load() (map[string]*pod, error) {
	if err := os.MkdirAll(string(r), 0o755); err != nil {
		return nil, err
	}
	files, err := filepath.Glob(r.file("*"))
	if err != nil {
		return nil, err
	}
	pods := map[string]*pod{}
	for _, file := range files {
		text, err := os.ReadFile(file)
		if err != nil {
			return nil, err
		}
		var p pod
		if err := json.Unmarshal(text, &p); err != nil {
			return nil, fmt.Errorf("%s: %w", file, err)
		}
		pods[p.ID] = &p
	}
	return pods, nil
}
