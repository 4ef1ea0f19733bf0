package kubeadm

import (
	"context"
	_ "embed"
	"fmt"
	"maps"
	"slices"
	"strings"

	"k8s.io/client-go/tools/clientcmd"
	clientcmdapi "k8s.io/client-go/tools/clientcmd/api"

	"github.com/pawl/pawl/events"
	"github.com/pawl/pawl/services/executor/internal/host"
	"github.com/pawl/pawl/services/executor/internal/step"
	"github.com/pawl/pawl/services/internal/kube"
	"github.com/pawl/pawl/services/internal/remote"
)

//go:embed join.sh
var joinScript string

// sharedKeys are the same on every control plane. They go from host to host
// over SSH, so that no copy is ever stored in the API.
var sharedKeys = []string{
	"/etc/kubernetes/pki/ca.crt", "/etc/kubernetes/pki/ca.key",
	"/etc/kubernetes/pki/sa.pub", "/etc/kubernetes/pki/sa.key",
	"/etc/kubernetes/pki/front-proxy-ca.crt", "/etc/kubernetes/pki/front-proxy-ca.key",
	"/etc/kubernetes/pki/etcd/ca.crt", "/etc/kubernetes/pki/etcd/ca.key",
}

const discoveryFile = "discovery.conf"

// Join joins a host with a token made for it, which is deleted afterwards.
func Join(ctx context.Context, w *step.Work) error {
	if err := resolveSecondAddress(ctx, w); err != nil {
		return err
	}
	config := joinConfiguration{TypeMeta: kind("JoinConfiguration"), NodeRegistration: registration(w)}
	config.Discovery.File.KubeConfigPath = step.FilesDir + "/" + discoveryFile
	var keys []string
	if w.Target.Role == events.ControlPlane {
		config.ControlPlane, keys = &joinControlPlane{apiEndpoint{w.Target.Host.PrivateAddress}}, append(rotationFiles(), sharedKeys...)
	}
	plane, err := w.OpenPlane(ctx, w.Via, append([]string{kube.CACert}, keys...)...)
	if err != nil {
		return err
	}
	defer plane.API.Close()

	files, err := staticPods(ctx, w)
	if err != nil {
		return err
	}
	for _, path := range keys {
		if len(plane.Files[path]) > 0 {
			files[strings.TrimPrefix(path, "/etc/kubernetes/")] = plane.Files[path]
		} else if slices.Contains(sharedKeys, path) {
			return fmt.Errorf("%s has no %s, which a new control plane needs", w.Via.Name(), path)
		}
	}
	if config.ControlPlane != nil {
		named, err := planeFiles(ctx, w, plane)
		if err != nil {
			return err
		}
		addHostFiles(files, named)
		config.Patches, err = planePatches(ctx, w, files, plane.Files)
		if err != nil {
			return err
		}
	}
	host.AddSetup(w, files)
	files[configFile], err = documents(config)
	if err != nil {
		return err
	}

	modes, err := modesToInherit(ctx, plane.Host)
	if err != nil {
		return err
	}

	if err := storeHostKeys(ctx, w, plane.API, *w.Target); err != nil {
		return err
	}
	defer revoke(ctx, plane.API, w.Target.ID)
	err = w.Retry(ctx, func(ctx context.Context) error {
		token, err := plane.API.CreateToken(ctx, w.Target.ID)
		if err == nil {
			files[discoveryFile], err = discoveryConfig(w.Manifest.Endpoint.Address(), plane.Files[kube.CACert], token)
		}
		return err
	})
	if err != nil {
		return err
	}
	return w.Run(ctx, step.Job{Script: library + joinScript, Files: files, Vars: map[string]string{
		"digest": w.Digest, "lineage": lineage(w), "modes": modes, "cluster": w.ClusterMark(kube.CAHash(plane.Files[kube.CACert])),
	}})
}

// planeFiles returns the files that a new control plane's pods need, whoever configured them.
func planeFiles(ctx context.Context, w *step.Work, via *step.Plane) (remote.Files, error) {
	if err := shareEdits(ctx, w, via.API); err != nil {
		return nil, err
	}
	files, err := filesToInherit(ctx, w, via)
	if err == nil {
		maps.Copy(files, wantedFiles(w.Manifest))
	}
	for _, own := range events.FilesOf(w.Manifest, w.Target.Host, w.Target.Role) {
		delete(files, own.Path)
	}
	return files, err
}

// discoveryConfig gives the host the CA outright. Discovery by token would wait
// for the controller manager to sign for it, and needs anonymous access.
func discoveryConfig(endpoint string, ca []byte, token string) ([]byte, error) {
	return clientcmd.Write(clientcmdapi.Config{
		Clusters:       map[string]*clientcmdapi.Cluster{"kubernetes": {Server: "https://" + endpoint, CertificateAuthorityData: ca}},
		AuthInfos:      map[string]*clientcmdapi.AuthInfo{"join": {Token: token}},
		Contexts:       map[string]*clientcmdapi.Context{"join": {Cluster: "kubernetes", AuthInfo: "join"}},
		CurrentContext: "join",
	})
}
