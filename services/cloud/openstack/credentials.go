package openstack

import (
	"cmp"
	"errors"
	"fmt"
	"io/fs"
	"path/filepath"
	"regexp"
	"strconv"
	"strings"

	"go.yaml.in/yaml/v4"

	"github.com/pawl/pawl/events/desired"
	"github.com/pawl/pawl/services/cloud/internal/fleet"
	"github.com/pawl/pawl/services/cloud/internal/service"
)

// readAccount does not use the SDK's readers, which look at the process's own
// environment and at any path that a file names.
func readAccount(secrets service.Secrets, settings desired.Cloud) (fleet.Account, error) {
	r := &reader{Secrets: secrets}
	var a account
	if name := cmp.Or(settings.OpenStack.Cloud, r.get("OS_CLOUD")); name != "" {
		a = r.fromFiles(name)
	} else {
		a = r.fromVariables()
	}
	a.Auth = a.Auth.normalize()
	a.Region = cmp.Or(r.get("OS_REGION_NAME"), a.Region)
	a.Interface = cmp.Or(r.get("OS_INTERFACE"), a.Interface)
	a.CA = r.load(cmp.Or(r.get("OS_CACERT"), a.CA))
	a.Cert = r.load(cmp.Or(r.get("OS_CERT"), a.Cert))
	a.Key = r.load(cmp.Or(r.get("OS_KEY"), a.Key))

	if r.err != nil {
		return nil, fleet.Permanent("correct it, and apply again", "reading the OpenStack credentials: %v", r.err)
	}
	if missing := a.Auth.missingField(); missing != "" {
		fix := "add it, or choose an entry of clouds.yaml with cloud.openstack.cloud or " + secrets.Where("OS_CLOUD")
		return nil, fleet.Permanent(fix, "the OpenStack credentials in %s lack %s", a.source, missing)
	}
	return a, nil
}

// A reader keeps the first error that it meets.
type reader struct {
	service.Secrets
	err error
}

func (r *reader) fail(err error) { r.err = cmp.Or(r.err, err) }

func (r *reader) get(variable string) string {
	value, err := r.Value(variable)
	r.fail(err)
	return value
}

func (r *reader) load(name string) string {
	if name == "" {
		return ""
	}
	text, err := r.Text(r.Expand(name))
	r.fail(err)
	return text
}

func (r *reader) fromVariables() account {
	a := account{source: r.Where("OS_PASSWORD") + " and the other OS_ settings", EndpointType: r.get("OS_ENDPOINT_TYPE"), Auth: auth{
		URL:              r.get("OS_AUTH_URL"),
		UserID:           r.get("OS_USER_ID"),
		User:             r.get("OS_USERNAME"),
		Password:         r.get("OS_PASSWORD"),
		CredentialID:     r.get("OS_APPLICATION_CREDENTIAL_ID"),
		Credential:       r.get("OS_APPLICATION_CREDENTIAL_NAME"),
		CredentialSecret: r.get("OS_APPLICATION_CREDENTIAL_SECRET"),
		ProjectID:        cmp.Or(r.get("OS_PROJECT_ID"), r.get("OS_TENANT_ID")),
		Project:          cmp.Or(r.get("OS_PROJECT_NAME"), r.get("OS_TENANT_NAME")),
		UserDomainID:     r.get("OS_USER_DOMAIN_ID"),
		UserDomain:       r.get("OS_USER_DOMAIN_NAME"),
		ProjectDomainID:  r.get("OS_PROJECT_DOMAIN_ID"),
		ProjectDomain:    r.get("OS_PROJECT_DOMAIN_NAME"),
		DomainID:         r.get("OS_DOMAIN_ID"),
		Domain:           r.get("OS_DOMAIN_NAME"),
	}}
	if a.Auth.CredentialSecret != "" {
		a.source = r.Where("OS_APPLICATION_CREDENTIAL_SECRET") + " and the other OS_ settings"
	}
	if insecure, _ := strconv.ParseBool(r.get("OS_INSECURE")); insecure {
		a.Verify = new(false)
	}
	return a
}

// fromFiles lays secure.yaml's entry over that of clouds.yaml.
func (r *reader) fromFiles(name string) (a account) {
	places := r.searchPaths("clouds.yaml", "OS_CLIENT_CONFIG_FILE")
	path, found := r.overlay(&a, name, places)
	if path == "" {
		r.fail(fmt.Errorf("there is no %s", strings.Join(places, " or ")))
	} else if !found {
		r.fail(fmt.Errorf("%s has no cloud %q", path, name))
	}
	places = r.searchPaths("secure.yaml", "OS_CLIENT_SECURE_FILE")
	if len(places) > 1 {
		places = append([]string{filepath.Join(filepath.Dir(path), "secure.yaml")}, places...)
	}
	r.overlay(&a, name, places)
	a.source = fmt.Sprintf("the entry %s of %s", name, path)
	return a
}

// searchPaths lists where a file may be, unless a variable says where it is.
func (r *reader) searchPaths(file, variable string) []string {
	if path := r.get(variable); path != "" || r.Dir != "" {
		return []string{cmp.Or(path, file)}
	}
	places := []string{file}
	if config := r.get("XDG_CONFIG_HOME"); config != "" {
		places = append(places, filepath.Join(config, "openstack", file))
	}
	if r.Home != "" {
		places = append(places, filepath.Join(r.Home, ".config", "openstack", file))
	}
	return append(places, filepath.Join("/etc/openstack", file))
}

var linePattern = regexp.MustCompile(`line \d+`)

// overlay reads an entry of the first of the files that exists.
func (r *reader) overlay(a *account, name string, paths []string) (path string, found bool) {
	for _, path := range paths {
		text, err := r.Text(path)
		if errors.Is(err, fs.ErrNotExist) {
			continue
		}
		r.fail(err)
		var file struct {
			Clouds map[string]yaml.Node `yaml:"clouds"`
		}
		err = yaml.Unmarshal([]byte(text), &file)
		entry, found := file.Clouds[name]
		if err == nil && found {
			err = entry.Decode(a)
		}
		if err != nil {
			// The parser's error is not passed on, since it may quote a password.
			r.fail(fmt.Errorf("%s is not valid at %s", path, cmp.Or(linePattern.FindString(err.Error()), "some line")))
		}
		return path, found
	}
	return "", false
}
