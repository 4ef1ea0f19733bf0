package ibm

import (
	"cmp"
	"net/netip"
	"net/url"
	"strings"

	"github.com/pawl/pawl/events"
	"github.com/pawl/pawl/services/cloud/internal/service"
)

// These are the variables of IBM's Terraform provider.
const (
	keyVariable        = "IBMCLOUD_API_KEY"
	shortKeyVariable   = "IC_API_KEY"
	iamVariable        = "IBMCLOUD_IAM_API_ENDPOINT"
	containersVariable = "IBMCLOUD_CS_API_ENDPOINT"
)

// A login is an API key, and the services to which it and its tokens go.
type login struct {
	key string
	// keySource tells an operator where the key came from.
	keySource       string
	iam, containers string
}

func readLogin(secrets service.Secrets) (l login, err error) {
	for _, name := range []string{keyVariable, shortKeyVariable} {
		l.key, err = secrets.Value(name)
		if err != nil {
			return l, err
		}
		if l.key != "" {
			l.keySource = secrets.Where(name)
			break
		}
	}
	if l.key == "" {
		return l, &events.Fault{Kind: events.Permanent, Message: "there is no IBM Cloud API key", Fix: "put one in " + secrets.Where(keyVariable)}
	}
	l.iam, err = endpoint(secrets, iamVariable, "https://iam.cloud.ibm.com")
	if err != nil {
		return l, err
	}
	l.containers, err = endpoint(secrets, containersVariable, "https://containers.cloud.ibm.com/global")
	return l, err
}

// endpoint reads the address of a service, and refuses one that would carry the key over a network in the clear.
func endpoint(secrets service.Secrets, name, usual string) (string, error) {
	value, err := secrets.Value(name)
	if err != nil {
		return "", err
	}
	value = strings.TrimRight(cmp.Or(value, usual), "/")
	if u, err := url.Parse(value); err == nil && u.Host != "" && isSecure(u) {
		return value, nil
	}
	return "", &events.Fault{Kind: events.Permanent, Message: secrets.Where(name) + " is not an https URL", Fix: "correct it, or remove it to use " + usual}
}

// isSecure reports whether requests to u are encrypted, or stay on this machine.
func isSecure(u *url.URL) bool {
	return u.Scheme == "https" || u.Scheme == "http" && isLoopback(u.Hostname())
}

func isLoopback(host string) bool {
	ip, err := netip.ParseAddr(host)
	return host == "localhost" || err == nil && ip.IsLoopback()
}
