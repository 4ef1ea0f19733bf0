package step

import (
	"cmp"
	"errors"
	"maps"
	"slices"
	"strings"

	"github.com/pawl/pawl/events"
	"github.com/pawl/pawl/events/bundle"
	"github.com/pawl/pawl/events/stream"
	"github.com/pawl/pawl/services/internal/remote"
	"github.com/pawl/pawl/services/internal/secrets"
)

// minHidden is the length below which hiding a text would only garble messages.
const minHidden = 4

// UseSecrets gives the step's manifest the secrets that its settings name, and
// stamps the digests that it will record, so that a probe sees when one changes.
func (w *Work) UseSecrets(store secrets.Store) error {
	named := events.SecretsOf(w.Manifest)
	hidden := w.Manifest.Sensitive()
	m, err := w.Manifest.Expand(func(name string) (string, error) {
		secret, err := store.Require(name)
		hidden = append(hidden, secret)
		return secret, err
	})
	if err != nil {
		return err
	}
	w.Manifest, w.Settings = &m, maps.Clone(w.Settings)
	for part, digest := range w.Settings {
		names := named.Of(part, cmp.Or(w.Target, &events.Target{}).Host.Group)
		if len(names) == 0 {
			continue
		}
		if stamp, known := secrets.Stamp(digest, names, store.Fingerprints(stream.FingerprintRequest{Key: digest, Names: names})); known && digest != "" {
			w.Settings[part] = stamp
		}
	}
	w.Hide(hidden...)
	return nil
}

// Hide keeps texts, and each of their lines, out of all that the step reports from now on.
func (w *Work) Hide(texts ...string) {
	var lines []string
	for _, text := range texts {
		for line := range strings.Lines(text) {
			lines = append(lines, strings.TrimSpace(line))
		}
	}
	lines = slices.DeleteFunc(append(lines, texts...), func(text string) bool { return len(text) < minHidden })
	if len(lines) == 0 {
		return
	}
	say, hider := w.Say, bundle.Hider(lines)
	w.Say = func(message string) { say(hider.Replace(message)) }
	w.hidden = append(w.hidden, lines...)
}

// RedactedResult returns the step's output and error without the texts given to
// [Work.Hide]. The fault's fix is not redacted, since it is pawl's own text and the
// operator must be able to follow it.
func (w *Work) RedactedResult(err error) (output string, _ error) {
	hider := bundle.Hider(w.hidden)
	if err == nil {
		return hider.Replace(w.Output), nil
	}
	// A fault is taken as it is, since cutting a long line short could split a secret.
	fault, known := errors.AsType[*events.Fault](err)
	if known {
		fault = new(*fault)
		fault.Message = err.Error()
	} else {
		fault = remote.Fault(err)
	}
	fault.Message, fault.Output = hider.Replace(fault.Message), hider.Replace(fault.Output)
	return hider.Replace(w.Output), fault
}
