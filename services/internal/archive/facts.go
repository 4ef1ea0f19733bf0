package archive

import (
	"cmp"
	"crypto/tls"
	"encoding/json"
	"fmt"
	"strings"

	"github.com/pawl/pawl/events"
	"github.com/pawl/pawl/events/desired"
	"github.com/pawl/pawl/services/internal/kube"
	"github.com/pawl/pawl/services/internal/pki"
	"github.com/pawl/pawl/services/internal/remote"
)

const pkiDir = "/etc/kubernetes/pki/"

// Decode reads kubeadm's configuration into a struct.
func (c *Contents) Decode(into any) error {
	raw, err := json.Marshal(c.Configuration)
	if err != nil {
		return err
	}
	return json.Unmarshal(raw, into)
}

// facts describes the cluster, and fails if the contents could not bring it back.
func (c *Contents) facts() (f events.ArchiveFacts, err error) {
	for _, ca := range []string{"ca", "front-proxy-ca", "etcd/ca"} {
		if _, err := tls.X509KeyPair(c.Files[pkiDir+ca+".crt"], c.Files[pkiDir+ca+".key"]); err != nil {
			return f, fmt.Errorf("it lacks %s%s.crt with its key", pkiDir, ca)
		}
	}
	var stored struct {
		kube.Configuration
		Networking struct{ PodSubnet, ServiceSubnet, DNSDomain string }
	}
	err = c.Decode(&stored)
	if err == nil {
		f.Kubernetes, err = desired.ParseVersion(stored.KubernetesVersion)
	}
	if err != nil {
		return f, fmt.Errorf("kubeadm's configuration in it: %w", err)
	}
	needed := []string{pkiDir + "sa.key", pkiDir + "sa.pub"}
	encryption := stored.APIServer.EncryptionFile()
	if encryption != "" {
		needed = append(needed, encryption)
	}
	for _, file := range needed {
		if len(c.Files[file]) == 0 {
			return f, fmt.Errorf("it lacks %s", file)
		}
	}
	f.Keyrings = events.Keyrings{
		events.KeysCA:             pki.BundleRing(c.Files[kube.CACert]),
		events.KeysServiceAccount: pki.ServiceAccountRing(c.Files[pki.ServiceAccountKeys], kube.Program{}),
		events.KeysEncryption:     kube.EncryptionRing(c.Files[encryption]),
	}
	domain := stored.Networking.DNSDomain
	_ = json.Unmarshal(c.Kubelet["clusterDomain"], &domain) // the kubelet's wins, if it has one

	f.Taken, f.Cluster, f.CA = c.Taken, remote.Value(c.Cluster), kube.CAHash(c.Files[kube.CACert])
	f.Endpoint = remote.Value(cmp.Or(kube.Endpoint(c.Files[kube.AdminConf]), stored.ControlPlaneEndpoint))
	f.Pods = remote.Value(cmp.Or(stored.ControllerManager.Args.Get("cluster-cidr"), stored.Networking.PodSubnet))
	f.Services = remote.Value(cmp.Or(stored.APIServer.Args.Get("service-cluster-ip-range"), stored.Networking.ServiceSubnet))
	f.Domain = remote.Value(strings.ToLower(strings.Trim(domain, ".")))
	return f, nil
}
