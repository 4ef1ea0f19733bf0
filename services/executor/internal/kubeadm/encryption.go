package kubeadm

import (
	"context"
	"crypto/rand"
	"crypto/sha256"
	"encoding/base64"
	"encoding/json"
	"errors"
	"fmt"
	"slices"

	corev1 "k8s.io/api/core/v1"
	"sigs.k8s.io/yaml"

	"github.com/pawl/pawl/events"
	"github.com/pawl/pawl/events/desired"
	"github.com/pawl/pawl/services/executor/internal/step"
	"github.com/pawl/pawl/services/internal/kube"
	"github.com/pawl/pawl/services/internal/remote"
)

const (
	encryptionDir    = kube.FilesDir + "/encryption"
	encryptionVolume = kube.VolumePrefix + "encryption"
)

// keyFile is the EncryptionConfiguration of a stage. Each has its own, so that
// moving on restarts the API server, and rolling back needs only its manifest.
func keyFile(stage events.Encryption) string { return encryptionDir + "/" + string(stage) + ".yaml" }

// encrypt has the API server use a stage's file.
func encrypt(cluster desired.Fields, stage events.Encryption) error {
	return editProgram(cluster, events.PartAPIServer, func(p *kube.Program) {
		p.Args = append(slices.DeleteFunc(p.Args, func(a kube.Arg) bool { return a.Name == kube.EncryptionFlag }),
			kube.Arg{Name: kube.EncryptionFlag, Value: keyFile(stage)})
		if _, mounted := p.Mount(encryptionDir); !mounted {
			p.Volumes = append(p.Volumes, kube.Volume{
				Name: encryptionVolume, HostPath: encryptionDir, MountPath: encryptionDir, ReadOnly: true, PathType: corev1.HostPathDirectory,
			})
		}
	})
}

// newKeys returns the manifest's EncryptionConfiguration, or one with a fresh key.
func newKeys(w *step.Work) ([]byte, error) {
	if e := w.Manifest.Encryption; e != nil && e.Configuration != "" {
		text, err := w.Secret(e.Configuration)
		return []byte(text + "\n"), err
	}
	key := make([]byte, 32)
	if _, err := rand.Read(key); err != nil {
		return nil, err
	}
	return fmt.Appendf(nil, `apiVersion: apiserver.config.k8s.io/v1
kind: EncryptionConfiguration
resources:
  - resources: [secrets]
    providers:
      - secretbox: {keys: [{name: pawl, secret: %q}]}
      - identity: {}
`, base64.StdEncoding.EncodeToString(key)), nil
}

var errKeys = &events.Fault{
	Kind:    events.Permanent,
	Message: "encryption.configuration does not hold an EncryptionConfiguration that encrypts Secrets",
	Fix:     "give secrets a provider other than identity first",
}

// keyFiles returns the files of both stages. Each can read what is not yet
// encrypted, and the first still writes in the clear. No error quotes the keys.
func keyFiles(keys []byte) (remote.Files, error) {
	if kube.EncryptionOf(keys) != events.Encrypting {
		return nil, errKeys
	}
	isIdentity := func(provider desired.Fields) bool { return provider["identity"] != nil }
	files := remote.Files{}
	for _, stage := range []events.Encryption{events.Decrypting, events.Encrypting} {
		var doc desired.Fields
		var inner error
		if yaml.Unmarshal(keys, &doc) != nil {
			return nil, errKeys
		}
		outer := edit(doc, func(resources *[]desired.Fields) {
			for _, resource := range *resources {
				inner = errors.Join(inner, edit(resource, func(providers *[]desired.Fields) {
					identity := desired.Fields{"identity": json.RawMessage("{}")}
					if stage == events.Decrypting {
						*providers = slices.Insert(slices.DeleteFunc(*providers, isIdentity), 0, identity)
					} else if !slices.ContainsFunc(*providers, isIdentity) {
						*providers = append(*providers, identity)
					}
				}, "providers"))
			}
		}, "resources")
		text, err := yaml.Marshal(doc)
		if errors.Join(outer, inner, err) != nil {
			return nil, errKeys
		}
		files[keyFile(stage)] = text
	}
	return files, nil
}

func fingerprint(files remote.Files) string {
	return fmt.Sprintf("%x", sha256.Sum256(files[keyFile(events.Encrypting)]))
}

// shareKeys gives the target the cluster's keys, which are made if there are none.
//
// The keys are first written to a host, then their fingerprint is recorded, and only
// then are they used. So wherever this is interrupted, the recorded keys exist and
// no others are in use.
func shareKeys(ctx context.Context, w *step.Work, api *kube.Client) error {
	stored, err := step.RetryValue(ctx, w, api.Configuration)
	if err != nil {
		return err
	}
	if file := stored.APIServer.Args.Get(kube.EncryptionFlag); file != "" && !kube.Within(file, encryptionDir) {
		return &events.Fault{
			Kind:    events.Permanent,
			Message: fmt.Sprintf("the cluster has its own %s, which pawl never changes, and %s does not encrypt Secrets with it", file, w.Target.Name()),
			Fix:     "switch it on there by hand, or take encryption out of the manifest",
		}
	}
	record, err := step.RetryValue(ctx, w, api.Record)
	if err != nil {
		return err
	}
	files, err := findKeys(ctx, w, record.EncryptionKey, stored.APIServer.Args.Has(kube.EncryptionFlag))
	if err != nil {
		return err
	}
	job := step.Job{Script: library + "place_files", Files: map[string][]byte{}}
	addHostFiles(job.Files, files)
	if err := w.Substep("second").Run(ctx, job); err != nil {
		return err
	}
	return w.Retry(ctx, func(ctx context.Context) error {
		if err := api.EditRecord(ctx, func(r *kube.Record) { r.EncryptionKey = fingerprint(files) }); err != nil || w.Encryption != events.Encrypting {
			return err
		}
		// Every API server can now read what any writes, so joins and upgrades may encrypt too.
		return editStoredConfig(ctx, api, func(cluster desired.Fields) error { return encrypt(cluster, events.Encrypting) })
	})
}

// findKeys returns the key files with the recorded fingerprint. If none is recorded, any key
// files will do, because only an init makes keys that are in use, and every join copies them.
func findKeys(ctx context.Context, w *step.Work, recorded string, inUse bool) (remote.Files, error) {
	var failed error
	for _, t := range append([]events.Target{*w.Via, *w.Target}, w.Hosts...) {
		files, err := w.Read(ctx, &t, keyFile(events.Decrypting), keyFile(events.Encrypting))
		failed = errors.Join(failed, err)
		if len(files) == 2 && (recorded == "" || recorded == fingerprint(files)) {
			return files, nil
		}
	}
	switch {
	case failed != nil:
		return nil, failed
	case recorded != "" || inUse:
		return nil, &events.Fault{
			Kind:    events.Permanent,
			Message: "the cluster has an encryption key, and no control plane that was asked holds it",
			Fix:     "copy " + encryptionDir + " to " + w.Target.Name() + " from one that does, or from your backup",
		}
	}
	keys, err := newKeys(w)
	if err != nil {
		return nil, err
	}
	return keyFiles(keys)
}
