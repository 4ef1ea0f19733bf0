package probe

import (
	"cmp"
	"context"
	"crypto/sha256"
	"fmt"
	"slices"
	"strings"

	cryptossh "golang.org/x/crypto/ssh"
	"k8s.io/client-go/tools/clientcmd"

	"github.com/pawl/pawl/events"
	"github.com/pawl/pawl/services/internal/kube"
	"github.com/pawl/pawl/services/internal/remote"
	"github.com/pawl/pawl/services/internal/ssh"
)

// clusterName reads the host's mark, "NAME CA". The mark does not apply to a cluster
// with another CA, which somebody may have built there since. An init writes the
// mark before it has a CA.
func (in *inspection) clusterName() events.ClusterName {
	found := events.ClusterName{Installed: in.get("installed") != ""}
	name, ca, _ := strings.Cut(in.get("cluster"), " ")
	markedBeforeCA := ca == "" && in.mark().Stage != ""
	if held := in.ca(); held == "" || held == ca || markedBeforeCA {
		found.Marked = name
	}
	// kubeadm names the cluster of every kubeconfig that it writes.
	if file, err := clientcmd.Load(in.files[kube.AdminConf]); err == nil && file.Contexts[file.CurrentContext] != nil {
		found.Kubeadm = remote.Value(strings.ToLower(file.Contexts[file.CurrentContext].Cluster))
	}
	return found
}

func (in *inspection) remains() events.Remains {
	has := func(what string) bool { return slices.Contains(in.values["remains"], what) }
	return events.Remains{Snapshots: has("snapshots"), SetAside: has("set-aside"), Logins: has("logins")}
}

// checkName fails if a control plane holds a cluster of another name. A name that is only
// presumed is ignored once the log knows the cluster's CA.
func (r *round) checkName(in *inspection, cluster string) error {
	shown := in.clusterName()
	name := shown.Marked
	if r.ask.CA == "" {
		name = cmp.Or(name, shown.Presumed())
	}
	if name == "" || name == cluster {
		return nil
	}
	return fmt.Errorf("the control planes hold the cluster %s, and the manifest's name is %s: list the hosts of %[2]s; or, if you do mean that cluster, set name: %[1]s", name, cluster)
}

// A keyRecord is the cluster's record of its hosts' SSH keys, as far as a round could read it.
type keyRecord struct {
	keys kube.HostKeys
	// digest is the hash that an up-to-date copy on a control plane has, or empty if the
	// API did not answer.
	digest string
}

// readHostKeys asks the API, or else a control plane for its copy.
func (r *round) readHostKeys(ctx context.Context) keyRecord {
	ctx, cancel := context.WithTimeout(ctx, inspectTimeout)
	defer cancel()
	if api := r.api(); api.err == nil {
		if keys, err := api.client.HostKeys(ctx); err == nil {
			return keyRecord{keys, fmt.Sprintf("%x", sha256.Sum256(keys.Copy(api.ca)))}
		}
	}
	keys, _ := firstSuccess(r, r.inTurn, func(pl *plane) (kube.HostKeys, error) { // with no copy, no key is on record
		in, err := r.inspectMember(pl)
		if err != nil || in.get("host-keys") == "" {
			return nil, errNoCluster
		}
		files, err := remote.Read(ctx, in.host, kube.HostKeysFile)
		return kube.ParseHostKeys(files[kube.HostKeysFile], in.ca()), err
	})
	return keyRecord{keys: keys}
}

// checkKey compares the key that a host showed with the record. As with a key that
// the log has, a pin or known_hosts outranks it.
func (k keyRecord) checkKey(t events.Target, h *ssh.Host) (events.KeyTrust, *events.Fault) {
	key, trusted := h.Key()
	shown, recorded := cryptossh.FingerprintSHA256(key), k.keys.Fingerprints(t)
	switch {
	case slices.Contains(recorded, shown):
		return events.KeyRecorded, nil
	case trusted:
		return events.KeyVouched, nil
	case len(recorded) == 0:
		return "", nil
	case t.NewKey:
		return events.KeyReplaced, nil
	}
	return "", &events.Fault{
		Kind:    events.Permanent,
		Message: fmt.Sprintf("the host key has changed: %s showed %s, but the cluster's record (ConfigMap %s) has %s", t.Host.Address, shown, kube.HostKeysName, remote.Value(recorded[0])),
		Fix: fmt.Sprintf("Someone may be intercepting the connection. If the host was reinstalled, verify its new key and pin it in ssh.hostKey, "+
			"or consent to it with pawl apply --replace %s.", t.Name()),
	}
}

// stale reports whether a control plane's copy differs from what the API has.
func (k keyRecord) stale(in *inspection) bool {
	digest, _, _ := strings.Cut(in.get("host-keys"), " ")
	return in.has(apiManifest) && k.digest != "" && digest != k.digest
}
