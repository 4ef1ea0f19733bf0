package kubeadm

import (
	"context"
	_ "embed"
	"encoding/json"
	"errors"
	"fmt"
	"sync"
	"time"

	cryptossh "golang.org/x/crypto/ssh"
	"golang.org/x/sync/errgroup"

	"github.com/pawl/pawl/events"
	"github.com/pawl/pawl/services/executor/internal/step"
	"github.com/pawl/pawl/services/internal/kube"
	"github.com/pawl/pawl/services/internal/remote"
	"github.com/pawl/pawl/services/internal/ssh"
)

//go:embed record_identity.sh
var recordIdentityScript string

const (
	recordConcurrency = 100
	recordTimeout     = 30 * time.Second
)

// RecordIdentity stores the hosts' SSH keys in the cluster, marks each host with the
// cluster's name, and leaves a copy of all keys, and of the manifest, on the control planes.
func RecordIdentity(ctx context.Context, w *step.Work) error {
	plane, err := w.OpenPlane(ctx, w.Via, kube.CACert)
	if err != nil {
		return err
	}
	defer plane.API.Close()
	if err := storeHostKeys(ctx, w, plane.API, w.Hosts...); err != nil {
		return err
	}
	keys, err := step.RetryValue(ctx, w, plane.API.HostKeys)
	if err != nil {
		return err
	}
	ca := kube.CAHash(plane.Files[kube.CACert])
	copied, sections := string(keys.Copy(ca)), ""
	if w.Digest != "" {
		text, err := json.Marshal(w.Unexpanded.Applied())
		if err != nil {
			return err
		}
		sections = w.Digest + "\n" + string(text)
	}
	return onHosts(ctx, w, w.Hosts, func(ctx context.Context, t events.Target, h *ssh.Host) error {
		vars := map[string]string{"cluster": w.ClusterMark(ca), "keys": "", "sections": ""}
		if t.Role == events.ControlPlane {
			vars["keys"], vars["sections"] = copied, sections
		}
		_, err := h.Run(ctx, ssh.Script{Name: "record-identity", Body: recordIdentityScript, Vars: vars})
		return err
	})
}

// storeHostKeys records the keys that the hosts present. Each target carries the key that its
// probe accepted, so a host with another key fails to connect.
func storeHostKeys(ctx context.Context, w *step.Work, api *kube.Client, hosts ...events.Target) error {
	var mu sync.Mutex
	keys := kube.HostKeys{}
	err := onHosts(ctx, w, hosts, func(ctx context.Context, t events.Target, h *ssh.Host) error {
		fingerprints, err := fingerprintsOf(ctx, h)
		if err == nil {
			mu.Lock()
			defer mu.Unlock()
			keys.Add(t, fingerprints...)
		}
		return err
	})
	if err != nil {
		return err
	}
	return w.Retry(ctx, func(ctx context.Context) error { return api.AddHostKeys(ctx, keys) })
}

// fingerprintsOf returns the fingerprint of the key that a host presented. If this operator's
// known_hosts asked for an unusual key type, it adds the fingerprints of the keys that other
// operators will be shown.
func fingerprintsOf(ctx context.Context, h *ssh.Host) ([]string, error) {
	shown, _ := h.Key()
	fingerprints := []string{cryptossh.FingerprintSHA256(shown)}
	if shown.Type() == cryptossh.KeyAlgoED25519 {
		return fingerprints, nil
	}
	preferred := []string{"/etc/ssh/ssh_host_ed25519_key.pub", "/etc/ssh/ssh_host_ecdsa_key.pub"}
	files, err := remote.Read(ctx, h, preferred...)
	for _, path := range preferred {
		if key, _, _, _, err := cryptossh.ParseAuthorizedKey(files[path]); err == nil && key.Type() != shown.Type() {
			fingerprints = append(fingerprints, cryptossh.FingerprintSHA256(key))
		}
	}
	return fingerprints, err
}

// onHosts visits hosts side by side. A worker that fails is left for the next run,
// since one sick host must not fail a run whose work is done.
func onHosts(ctx context.Context, w *step.Work, hosts []events.Target, visit func(context.Context, events.Target, *ssh.Host) error) error {
	failures := make([]error, len(hosts))
	var g errgroup.Group
	g.SetLimit(recordConcurrency)
	for i, t := range hosts {
		g.Go(func() error {
			ctx, cancel := context.WithTimeout(ctx, recordTimeout)
			defer cancel()
			h, err := remote.Connect(ctx, w.Pool, t)
			if err == nil {
				err = visit(ctx, t, h)
			}
			if err != nil && t.Role == events.ControlPlane {
				failures[i] = fmt.Errorf("%s: %w", t.Name(), err)
			} else if err != nil {
				w.Say(fmt.Sprintf("%s is left for the next run: %s", t.Name(), remote.Fault(err).Message))
			}
			return nil
		})
	}
	return errors.Join(g.Wait(), errors.Join(failures...))
}
