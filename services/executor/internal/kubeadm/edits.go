package kubeadm

import (
	"context"
	"errors"
	"regexp"
	"slices"
	"strings"

	"github.com/pawl/pawl/events"
	"github.com/pawl/pawl/events/desired"
	"github.com/pawl/pawl/services/executor/internal/step"
	"github.com/pawl/pawl/services/internal/kube"
	"github.com/pawl/pawl/services/internal/remote"
)

// These match what kubeadm itself puts in its static pods. Flags that are often edited match
// only with their default values.
var (
	kubeadmFlags = regexp.MustCompile(`^((advertise-address|allocate-node-cidrs|allow-privileged|(authentication-|authorization-)?kubeconfig|` +
		`client-ca-file|cluster-(cidr|name|signing-(cert|key)-file)|enable-bootstrap-token-auth|etcd-(cafile|certfile|keyfile|servers)|` +
		`kubelet-client-(certificate|key)|leader-elect|proxy-client-(cert|key)-file|requestheader-[a-z-]+|root-ca-file|secure-port|` +
		`service-account-(private-|signing-)?key-file|service-cluster-ip-range|tls-(cert|private-key)-file|use-service-account-credentials)=.*|` +
		`authorization-mode=Node,RBAC|bind-address=127\.0\.0\.1|controllers=\*,bootstrapsigner,tokencleaner|enable-admission-plugins=NodeRestriction|` +
		`kubelet-preferred-address-types=InternalIP,ExternalIP,Hostname|service-account-issuer=https://kubernetes\.default\.svc\..*)$`)
	// etcdFlags match the flags that kubeadm sets, and those that apply to only one member or one start.
	etcdFlags = regexp.MustCompile(`^((name|initial-[a-z-]+|force-new-cluster|(listen|advertise)-(client|peer)-urls|(peer-)?client-cert-auth|` +
		`experimental-(initial-corrupt-check|watch-progress-notify-interval))=.*|[a-z-]+=/.*|snapshot-count=10000|` +
		`feature-gates=InitialCorruptCheck=true|watch-progress-notify-interval=5s|listen-metrics-urls=http://(127\.0\.0\.1|\[::1\]):2381)$`)
	kubeadmVolumes = regexp.MustCompile(`^(ca-certs|k8s-certs|kubeconfig|flexvolume-dir|etcd-certs-\d+|etc-pki.*|(etc|usr-share|usr-local-share)-ca-certificates)$`)
)

// sharedEdits returns the flags and volumes that a static pod has and the stored
// configuration lacks, leaving out any that name the host's own address. A flag
// comes with all its values, since those that are stored replace all others.
func sharedEdits(live, stored kube.Program, ip string) (added kube.Program) {
	ownAddress := regexp.MustCompile(`(^|[^\d.])` + regexp.QuoteMeta(ip) + `($|\D)`)
	shared := func(a kube.Arg) bool { return !ownAddress.MatchString(a.Value) && !kube.Within(a.Value, kube.FilesDir) }
	byHand := func(a kube.Arg) bool {
		return !kubeadmFlags.MatchString(a.Name+"="+a.Value) && !slices.Contains(stored.Args, a)
	}
	for _, arg := range live.Args {
		edited := slices.ContainsFunc(live.Args, func(a kube.Arg) bool {
			return a.Name == arg.Name && shared(a) && byHand(a)
		})
		if edited && shared(arg) {
			added.Args = append(added.Args, arg)
		}
	}
	for _, v := range live.Volumes {
		known := slices.ContainsFunc(stored.Volumes, func(s kube.Volume) bool { return s.Name == v.Name || s.MountPath == v.MountPath })
		if !known && !kubeadmVolumes.MatchString(v.Name) && !strings.HasPrefix(v.Name, kube.VolumePrefix) {
			added.Volumes = append(added.Volumes, v)
		}
	}
	return added
}

// onlyEncryption narrows edits to the one whose loss would make Secrets unreadable.
func onlyEncryption(added kube.Program) (kept kube.Program) {
	if file := added.Args.Get(kube.EncryptionFlag); file != "" {
		kept.Args = kube.Args{{Name: kube.EncryptionFlag, Value: file}}
		if v, ok := added.Mount(file); ok {
			kept.Volumes = []kube.Volume{v}
		}
	}
	return kept
}

// shareEncryption stores an encryption configuration that was given by hand to the
// target's API server, since every other must read the same Secrets.
func shareEncryption(ctx context.Context, w *step.Work, api *kube.Client) error {
	return storeEdits(ctx, w, api, w.Target, onlyEncryption)
}

// shareEdits stores the flags and volumes that were added by hand to a control plane's static
// pods, so that a control plane which joins through it gets them too.
func shareEdits(ctx context.Context, w *step.Work, api *kube.Client) error {
	return storeEdits(ctx, w, api, w.Via, func(added kube.Program) kube.Program { return added })
}

func storeEdits(ctx context.Context, w *step.Work, api *kube.Client, t *events.Target, narrow func(kube.Program) kube.Program) error {
	paths := []string{settingsFile, operationFile}
	for _, part := range podParts {
		paths = append(paths, kube.PodFile(part))
	}
	files, err := w.Read(ctx, t, paths...)
	if err != nil || operationInProgress(files) {
		return err
	}
	return w.Retry(ctx, func(ctx context.Context) error {
		stored, err := api.Configuration(ctx)
		if err != nil {
			return err
		}
		record, err := api.Record(ctx)
		if err != nil {
			return err
		}
		all := handEdits(files, &stored, record, t.Host.PrivateAddress)
		for part, added := range all {
			added = narrow(added)
			added.Args = slices.DeleteFunc(added.Args, func(a kube.Arg) bool { return kube.Want(w.Manifest, part).Args.Has(a.Name) })
			all[part] = added
			if len(added.Args)+len(added.Volumes) == 0 {
				delete(all, part)
			}
		}
		if len(all) == 0 {
			return nil
		}
		w.Say("storing what was written by hand into the static pods of " + t.Name())
		return editStoredConfig(ctx, api, func(cluster desired.Fields) error { return addEdits(cluster, all) })
	})
}

// handEdits returns the manual edits that other control planes can share. On a node that does
// not have the stored settings yet, an extra flag may be one that was removed from the
// manifest, so only encryption is shared from there.
func handEdits(files remote.Files, stored *kube.Configuration, record kube.Record, ip string) map[events.Part]kube.Program {
	all := map[events.Part]kube.Program{}
	for _, part := range podParts {
		added := sharedEdits(kube.ReadPod(files[kube.PodFile(part)]), stored.Program(part), ip)
		if part == events.PartEtcd {
			added = kube.Program{Args: slices.DeleteFunc(added.Args, func(a kube.Arg) bool { return etcdFlags.MatchString(a.Name + "=" + a.Value) })}
		}
		if digest := recordedDigest(files, part); digest != "" && digest != record.Digests[part] {
			added = onlyEncryption(added)
		}
		if len(added.Args)+len(added.Volumes) > 0 {
			all[part] = added
		}
	}
	return all
}

func addEdits(cluster desired.Fields, all map[events.Part]kube.Program) (err error) {
	for part, added := range all {
		err = errors.Join(err, editProgram(cluster, part, func(p *kube.Program) {
			p.Args = slices.DeleteFunc(p.Args, func(a kube.Arg) bool { return added.Args.Has(a.Name) })
			p.Args, p.Volumes = append(p.Args, added.Args...), append(p.Volumes, added.Volumes...)
		}))
	}
	return err
}

// editStoredConfig changes the stored ClusterConfiguration, and nothing that runs.
func editStoredConfig(ctx context.Context, api *kube.Client, change func(cluster desired.Fields) error) error {
	return api.EditConfiguration(ctx, func(cluster desired.Fields) error {
		if err := checkFormat(cluster); err != nil {
			return err
		}
		return change(cluster)
	})
}
