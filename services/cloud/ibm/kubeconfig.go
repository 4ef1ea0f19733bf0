package ibm

import (
	"archive/zip"
	"bytes"
	"context"
	"errors"
	"io"
	"net/http"
	"path"

	"k8s.io/client-go/tools/clientcmd"

	"github.com/pawl/pawl/services/internal/kube"
)

const maxKubeconfigFile = 1 << 20

// A kubeconfig holds the administrator's credentials for the cluster with that id. It must
// never reach a disk or a message.
type kubeconfig struct {
	cluster string
	text    []byte
}

func (c cluster) fetchKubeconfig(ctx context.Context) (kubeconfig, error) {
	archive, err := c.call(ctx, http.MethodPost, "/v2/applyRBACAndGetKubeconfig", struct {
		Cluster  string `json:"cluster"`
		Format   string `json:"format"`
		Admin    bool   `json:"admin"`
		Endpoint string `json:"endpointType,omitempty"`
	}{c.ID, "zip", true, c.section.EndpointType})
	if err != nil {
		return kubeconfig{}, err
	}
	text, err := unpackKubeconfig(archive)
	if err != nil {
		return kubeconfig{}, transient("the kubeconfig from IBM Cloud cannot be used: %v", err)
	}
	return kubeconfig{c.ID, text}, nil
}

// unpackKubeconfig embeds the certificates that a kubeconfig names. Its paths
// are looked for in the archive, and never on this machine.
func unpackKubeconfig(archive []byte) ([]byte, error) {
	files, err := unzip(archive)
	if err != nil {
		return nil, err
	}
	for name, text := range files {
		if ext := path.Ext(name); ext != ".yaml" && ext != ".yml" {
			continue
		}
		config, err := clientcmd.Load(text)
		if err != nil || config.CurrentContext == "" {
			continue
		}
		embed := func(name *string, data *[]byte) {
			if *name != "" {
				*name, *data = "", files[path.Base(*name)]
			}
		}
		for _, cluster := range config.Clusters {
			embed(&cluster.CertificateAuthority, &cluster.CertificateAuthorityData)
		}
		for _, user := range config.AuthInfos {
			embed(&user.ClientCertificate, &user.ClientCertificateData)
			embed(&user.ClientKey, &user.ClientKeyData)
		}
		whole, err := clientcmd.Write(*config)
		if err != nil || kube.Endpoint(whole) == "" {
			return nil, errors.New("it lacks the CA or the administrator's certificate")
		}
		return whole, nil
	}
	return nil, errors.New("the archive has none")
}

// unzip returns an archive's files by their base names.
func unzip(archive []byte) (map[string][]byte, error) {
	reader, err := zip.NewReader(bytes.NewReader(archive), int64(len(archive)))
	if err != nil {
		return nil, err
	}
	files := map[string][]byte{}
	for _, entry := range reader.File {
		file, err := entry.Open()
		if err != nil {
			return nil, err
		}
		files[path.Base(entry.Name)], err = io.ReadAll(io.LimitReader(file, maxKubeconfigFile))
		if err := errors.Join(err, file.Close()); err != nil {
			return nil, err
		}
	}
	return files, nil
}
