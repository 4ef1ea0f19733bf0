package kubeone

import (
	"crypto/sha256"
	"fmt"
	"strings"

	"k8s.io/apimachinery/pkg/api/validate/content"
)

// ClusterName returns pawl's name for a cluster that KubeOne names with a DNS subdomain. Any other text stays as it is.
func ClusterName(theirs string) string {
	if !strings.Contains(theirs, ".") || len(content.IsDNS1123Subdomain(strings.ToLower(theirs))) > 0 {
		return theirs
	}
	name := strings.ReplaceAll(theirs, ".", "-")
	if len(name) <= content.DNS1123LabelMaxLength {
		return name
	}
	// The hash keeps apart names that differ only in what is cut off.
	suffix := fmt.Sprintf("-%.4x", sha256.Sum256([]byte(strings.ToLower(theirs))))
	return name[:content.DNS1123LabelMaxLength-len(suffix)] + suffix
}

// rename gives the result pawl's form of the input's name.
func (c *converter) rename() {
	c.out.Name = ClusterName(c.in.Name)
	if c.out.Name != c.in.Name {
		c.warn("name", "is read with dashes for its dots, as %s, since pawl's names have none. A running cluster keeps kubeadm's own name, and the kubeconfig's file keeps the dots", c.out.Name)
	}
}
