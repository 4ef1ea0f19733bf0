package manifest

import (
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"

	"github.com/pawl/pawl/cmd/pawl/internal/pack"
	"github.com/pawl/pawl/events/desired"
)

// A Manifest is valid, and ready to be sent to a controller.
type Manifest struct {
	*desired.Cluster
	Warnings []string
	// Text is what is sent. It is JSON, since the file may be in an encoding that an
	// event cannot carry. It names add-ons by digest alone, since their values may be secret.
	Text string
	// KubeconfigFile is where scripts expect the administrator's kubeconfig.
	KubeconfigFile string

	packOptions pack.Options
	// bundles are the files that the digests name, once the add-ons are packed.
	bundles [][]byte
	packed  bool
}

// Load reads and validates the manifest, the same way for every command. It reads
// no add-on. With served, it warns of secrets that will not reach the services.
func (l *Loader) Load(ctx context.Context, served bool) (*Manifest, error) {
	result, err := l.Read(ctx)
	if err != nil {
		return nil, err
	}
	if err := result.Err(); err != nil {
		return nil, l.invalid(err)
	}
	m := &Manifest{
		Cluster:        result.Cluster,
		KubeconfigFile: cmp.Or(result.DottedName, result.Cluster.Name) + "-kubeconfig",
		Warnings:       append(result.Warnings.Lines(), result.Cluster.Warnings()...),
		packOptions:    pack.Options{Dir: l.dir(), Getenv: l.Getenv},
	}
	if cache, err := os.UserCacheDir(); err == nil {
		m.packOptions.CacheDir = filepath.Join(cache, "pawl", "charts")
	}
	for _, s := range result.Secrets {
		if served && s.ForServices {
			m.Warnings = append(m.Warnings, fmt.Sprintf("%s: is not sent over NATS: the executor needs it as the file %s among the secrets of %s", s.From, s.Name, m.Name))
		}
	}
	return m, m.setText(pack.Unread(m.Cluster, nil))
}

func (m *Manifest) setText(value any) error {
	text, err := json.Marshal(value)
	m.Text = string(text)
	return err
}

// SetField changes one top-level key of the text that is sent, and leaves the Cluster as it is.
func (m *Manifest) SetField(key string, value any) error {
	var doc map[string]json.RawMessage
	if err := json.Unmarshal([]byte(m.Text), &doc); err != nil {
		return err
	}
	field, err := json.Marshal(value)
	if err != nil {
		return err
	}
	doc[key] = field
	return m.setText(doc)
}
