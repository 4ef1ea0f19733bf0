package kube

import (
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/validation"

	"github.com/pawl/pawl/events"
)

const (
	// HostKeysName is the ConfigMap in kube-system that has the record of host keys.
	HostKeysName = "pawl-host-keys"
	// HostKeysFile is each control plane's copy of it, for when the API is down.
	HostKeysFile = "/var/lib/pawl/host-keys"
)

// HostKeys is the cluster's record of its hosts' SSH keys. For each [hostKeyID] it has
// the node's name and then its fingerprints, with spaces between.
type HostKeys map[string]string

var notInKey = regexp.MustCompile(`[^a-z0-9.-]`)

// hostKeyID returns a host's SSH address and port in the form of a ConfigMap key. A pool's
// server is identified by its id instead, since a cloud reuses addresses.
func hostKeyID(t events.Target) string {
	id := fmt.Sprintf("%s_%d", t.Host.Address, cmp.Or(t.Host.SSH.Port, 22))
	if t.Server != "" {
		id = "server_" + t.Server
	}
	id = notInKey.ReplaceAllString(strings.ToLower(id), "_")
	return id[:min(len(id), validation.DNS1123SubdomainMaxLength)]
}

// Add records the keys of a node, whose name must be settled.
func (k HostKeys) Add(t events.Target, fingerprints ...string) {
	k[hostKeyID(t)] = t.Host.Name + " " + strings.Join(fingerprints, " ")
}

// Fingerprints returns those on record for a host, if any.
func (k HostKeys) Fingerprints(t events.Target) []string {
	_, fingerprints, _ := strings.Cut(k[hostKeyID(t)], " ")
	return strings.Fields(fingerprints)
}

// Copy is the record as [HostKeysFile] has it. The CA comes first, so that a copy
// which an earlier cluster left behind counts for nothing.
func (k HostKeys) Copy(ca string) []byte {
	text := []byte(ca + "\n")
	for _, id := range slices.Sorted(maps.Keys(k)) {
		text = fmt.Appendf(text, "%s %s\n", id, k[id])
	}
	return text
}

// ParseHostKeys reads a [HostKeys.Copy]. It is empty unless that is of the cluster with this CA.
func ParseHostKeys(text []byte, ca string) HostKeys {
	keys := HostKeys{}
	if lines, ours := strings.CutPrefix(string(text), ca+"\n"); ours {
		for line := range strings.Lines(lines) {
			id, entry, _ := strings.Cut(strings.TrimSuffix(line, "\n"), " ")
			keys[id] = entry
		}
	}
	return keys
}

// HostKeys reads the record, which is empty if there is none.
func (c *Client) HostKeys(ctx context.Context) (HostKeys, error) {
	stored, err := c.CoreV1().ConfigMaps(metav1.NamespaceSystem).Get(ctx, HostKeysName, metav1.GetOptions{})
	if apierrors.IsNotFound(err) {
		return HostKeys{}, nil
	}
	if err != nil {
		return nil, fmt.Errorf("reading ConfigMap %s: %w", HostKeysName, err)
	}
	return stored.Data, nil
}

// AddHostKeys adds to the record. It patches, since hosts join side by side.
func (c *Client) AddHostKeys(ctx context.Context, keys HostKeys) error {
	data := map[string]*string{}
	for id, entry := range keys {
		data[id] = &entry
	}
	err := c.patchHostKeys(ctx, data)
	if !apierrors.IsNotFound(err) {
		return err
	}
	first := &corev1.ConfigMap{ObjectMeta: metav1.ObjectMeta{Name: HostKeysName}, Data: keys}
	_, err = c.CoreV1().ConfigMaps(metav1.NamespaceSystem).Create(ctx, first, metav1.CreateOptions{FieldManager: FieldManager})
	if apierrors.IsAlreadyExists(err) {
		return c.patchHostKeys(ctx, data)
	}
	return err
}

// ForgetHostKeys takes a node out of the record, so that another machine may have its address.
func (c *Client) ForgetHostKeys(ctx context.Context, node string) error {
	keys, err := c.HostKeys(ctx)
	data := map[string]*string{}
	for id, entry := range keys {
		if strings.HasPrefix(entry, node+" ") {
			data[id] = nil
		}
	}
	if len(data) == 0 {
		return err
	}
	return c.patchHostKeys(ctx, data)
}

func (c *Client) patchHostKeys(ctx context.Context, data map[string]*string) error {
	patch, err := json.Marshal(map[string]map[string]*string{"data": data})
	if err != nil {
		return err
	}
	_, err = c.CoreV1().ConfigMaps(metav1.NamespaceSystem).Patch(ctx, HostKeysName, types.MergePatchType, patch, metav1.PatchOptions{FieldManager: FieldManager})
	return err
}
