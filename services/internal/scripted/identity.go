package scripted

import (
	"crypto/sha256"
	"encoding/json"
	"fmt"
	"maps"
	"net/http"
	"strings"

	corev1 "k8s.io/api/core/v1"

	"github.com/pawl/pawl/services/internal/kube"
)

// recordIdentity stands for record_identity.sh.
func (h *Host) recordIdentity(vars map[string]string) {
	h.facts["cluster"] = vars["cluster"]
	if digest, _, given := strings.Cut(vars["sections"], "\n"); given {
		h.files[kube.SectionsFile], h.facts["sections"] = []byte(vars["sections"]), digest
	}
	if keys := []byte(vars["keys"]); len(keys) > 0 {
		h.files[kube.HostKeysFile], h.facts["host-keys"] = keys, fmt.Sprintf("%x  -", sha256.Sum256(keys))
	}
}

// patchHostKeys takes a merge patch, in which null deletes a key.
func (c *Cluster) patchHostKeys(r *http.Request) (any, bool) {
	var patch struct{ Data map[string]*string }
	if err := json.NewDecoder(r.Body).Decode(&patch); err != nil {
		c.t.Errorf("%s: %v", r.URL, err)
	}
	data := map[string]string{}
	maps.Copy(data, c.configMaps[kube.HostKeysName].Data)
	for key, value := range patch.Data {
		delete(data, key)
		if value != nil {
			data[key] = *value
		}
	}
	c.configMaps[kube.HostKeysName] = corev1.ConfigMap{Data: data}
	return c.configMaps[kube.HostKeysName], true
}
