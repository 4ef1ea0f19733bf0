package openstack

import (
	"cmp"
	"crypto/tls"
	"crypto/x509"
	"errors"
	"fmt"
	"net/url"
	"strings"

	"github.com/gophercloud/gophercloud/v2"
)

// An account is an entry of clouds.yaml, or the variables that stand for one.
type account struct {
	Auth         auth   `yaml:"auth"`
	Region       string `yaml:"region_name"`
	Interface    string `yaml:"interface"`
	EndpointType string `yaml:"endpoint_type"`
	Verify       *bool  `yaml:"verify"`
	// These name files until they are loaded, and then hold their text.
	CA   string `yaml:"cacert"`
	Cert string `yaml:"cert"`
	Key  string `yaml:"key"`

	// source tells an operator where it was read.
	source string
}

type auth struct {
	URL              string `yaml:"auth_url"`
	UserID           string `yaml:"user_id"`
	User             string `yaml:"username"`
	Password         string `yaml:"password"`
	CredentialID     string `yaml:"application_credential_id"`
	Credential       string `yaml:"application_credential_name"`
	CredentialSecret string `yaml:"application_credential_secret"`
	ProjectID        string `yaml:"project_id"`
	Project          string `yaml:"project_name"`
	UserDomainID     string `yaml:"user_domain_id"`
	UserDomain       string `yaml:"user_domain_name"`
	ProjectDomainID  string `yaml:"project_domain_id"`
	ProjectDomain    string `yaml:"project_domain_name"`
	DomainID         string `yaml:"domain_id"`
	Domain           string `yaml:"domain_name"`
}

// normalize keeps either the id or the name of each setting. The files that clouds hand out
// have both, and the SDK refuses to be given both.
func (a auth) normalize() auth {
	s := auth{URL: a.URL}
	if a.CredentialSecret != "" {
		s.CredentialSecret = a.CredentialSecret
		s.CredentialID, s.Credential = preferID(a.CredentialID, a.Credential)
		if s.CredentialID != "" {
			return s
		}
	}
	domain := func(id, name string) (string, string) {
		if id == "" && name == "" {
			id, name = a.DomainID, a.Domain
		}
		if id == "" && name == "" {
			id = "default"
		}
		return preferID(id, name)
	}
	s.UserID, s.User = preferID(a.UserID, a.User)
	if s.User != "" {
		s.UserDomainID, s.UserDomain = domain(a.UserDomainID, a.UserDomain)
	}
	if a.CredentialSecret != "" {
		return s // an application credential implies its project
	}
	s.Password = a.Password
	s.ProjectID, s.Project = preferID(a.ProjectID, a.Project)
	if s.Project != "" {
		if a.ProjectDomainID+a.ProjectDomain+a.DomainID+a.Domain == "" {
			a.ProjectDomainID, a.ProjectDomain = a.UserDomainID, a.UserDomain
		}
		s.ProjectDomainID, s.ProjectDomain = domain(a.ProjectDomainID, a.ProjectDomain)
	}
	return s
}

func preferID(id, name string) (string, string) {
	if id != "" {
		return id, ""
	}
	return "", name
}

// missingField names the first thing that a normalized auth needs for a login and
// lacks, or returns "".
func (a auth) missingField() string {
	switch {
	case !isAuthURL(a.URL):
		return "the URL of Keystone (auth_url, OS_AUTH_URL)"
	case a.Password == "" && a.CredentialSecret == "":
		return "a secret (password, OS_PASSWORD; or application_credential_secret, OS_APPLICATION_CREDENTIAL_SECRET)"
	case a.CredentialSecret != "" && a.CredentialID+a.Credential == "":
		return "the application credential's id (application_credential_id, OS_APPLICATION_CREDENTIAL_ID)"
	case a.CredentialID == "" && a.UserID+a.User == "":
		return "a user (username, OS_USERNAME)"
	case a.Password != "" && a.ProjectID+a.Project == "":
		return "a project (project_name, OS_PROJECT_NAME)"
	}
	return ""
}

// isAuthURL reports whether text is an HTTP or HTTPS URL with a host and no login.
func isAuthURL(text string) bool {
	u, err := url.Parse(text)
	if err != nil {
		return false
	}
	isHTTP := u.Scheme == "https" || u.Scheme == "http"
	return isHTTP && u.Host != "" && u.User == nil
}

func (a auth) options() *gophercloud.AuthOptions {
	return &gophercloud.AuthOptions{
		UserID: a.UserID, Username: a.User, Password: a.Password, DomainID: a.UserDomainID, DomainName: a.UserDomain,
		ApplicationCredentialID: a.CredentialID, ApplicationCredentialName: a.Credential, ApplicationCredentialSecret: a.CredentialSecret,
		Scope:       &gophercloud.AuthScope{ProjectID: a.ProjectID, ProjectName: a.Project, DomainID: a.ProjectDomainID, DomainName: a.ProjectDomain},
		AllowReauth: true,
	}
}

func (a account) availability() gophercloud.Availability {
	return gophercloud.Availability(strings.TrimSuffix(cmp.Or(a.Interface, a.EndpointType, "public"), "URL"))
}

func (a account) insecure() bool { return a.Verify != nil && !*a.Verify }

func (a account) tlsConfig() (*tls.Config, error) {
	config := &tls.Config{InsecureSkipVerify: a.insecure()}
	if a.CA != "" {
		config.RootCAs = x509.NewCertPool()
		if !config.RootCAs.AppendCertsFromPEM([]byte(a.CA)) {
			return nil, errors.New("the CA file holds no certificate")
		}
	}
	if a.Cert != "" {
		pair, err := tls.X509KeyPair([]byte(a.Cert), []byte(cmp.Or(a.Key, a.Cert)))
		if err != nil {
			return nil, fmt.Errorf("the client certificate: %w", err)
		}
		config.Certificates = []tls.Certificate{pair}
	}
	return config, nil
}
