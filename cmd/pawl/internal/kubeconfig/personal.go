package kubeconfig

import (
	"crypto/x509/pkix"
	"encoding/base64"

	"k8s.io/client-go/tools/clientcmd"
	"k8s.io/client-go/tools/clientcmd/api"
	"k8s.io/client-go/util/cert"
	"k8s.io/client-go/util/keyutil"

	"github.com/pawl/pawl/events"
	"github.com/pawl/pawl/events/desired"
)

// NewRequest makes a key, which stays on this machine, and a request for a user's certificate. Both are PEM.
func NewRequest(user desired.User) (request string, key []byte, err error) {
	if key, err = keyutil.MakeEllipticPrivateKeyPEM(); err != nil {
		return "", nil, err
	}
	private, err := keyutil.ParsePrivateKeyPEM(key)
	if err != nil {
		return "", nil, err
	}
	text, err := cert.MakeCSR(private, &pkix.Name{CommonName: user.Name, Organization: user.Groups}, nil, nil)
	return string(text), key, err
}

// ForUser returns a kubeconfig with a personal certificate.
func ForUser(cluster, user string, access events.Access, key []byte) ([]byte, error) {
	return write(cluster, user, access, &api.AuthInfo{ClientCertificateData: []byte(access.Certificate), ClientKeyData: key})
}

// ForOIDC returns one that has kubectl's oidc-login plugin fetch a token.
func ForOIDC(cluster string, access events.Access) ([]byte, error) {
	o := access.OIDC
	args := []string{"oidc-login", "get-token", "--oidc-issuer-url=" + o.IssuerURL, "--oidc-client-id=" + o.ClientID}
	// Most providers put these claims in a token only for the scope of the same name.
	for _, claim := range []string{o.UsernameClaim, o.GroupsClaim} {
		if claim == "email" || claim == "groups" {
			args = append(args, "--oidc-extra-scope="+claim)
		}
	}
	if o.CA != "" {
		args = append(args, "--certificate-authority-data="+base64.StdEncoding.EncodeToString([]byte(o.CA)))
	}
	return write(cluster, "oidc", access, &api.AuthInfo{Exec: &api.ExecConfig{
		APIVersion: "client.authentication.k8s.io/v1", Command: "kubectl", Args: args, InteractiveMode: api.IfAvailableExecInteractiveMode,
	}})
}

func write(cluster, user string, access events.Access, login *api.AuthInfo) ([]byte, error) {
	name := user + "@" + cluster
	return clientcmd.Write(api.Config{
		Clusters:       map[string]*api.Cluster{cluster: {Server: access.Server, CertificateAuthorityData: []byte(access.CA)}},
		AuthInfos:      map[string]*api.AuthInfo{name: login},
		Contexts:       map[string]*api.Context{name: {Cluster: cluster, AuthInfo: name}},
		CurrentContext: name,
	})
}
