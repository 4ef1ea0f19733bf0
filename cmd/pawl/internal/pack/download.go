package pack

import (
	"bytes"
	"cmp"
	"context"
	"crypto/sha256"
	"crypto/tls"
	"errors"
	"fmt"
	"net/http"
	"net/url"
	"os"
	"path/filepath"
	"strings"
	"time"

	"github.com/google/renameio/v2"
	"go.yaml.in/yaml/v3"
	chart "helm.sh/helm/v4/pkg/chart/v2"
	"helm.sh/helm/v4/pkg/chart/v2/loader"
	"helm.sh/helm/v4/pkg/registry"

	"github.com/pawl/pawl/cmd/pawl/internal/source"
	"github.com/pawl/pawl/events/bundle"
	"github.com/pawl/pawl/events/desired"
)

const (
	downloadTimeout = 5 * time.Minute
	maxIndexSize    = 128 << 20
)

var errOffline = errors.New("it would have to be downloaded")

// remoteChart returns a chart from the cache, or else downloads it. Only one with
// a version is kept: a bare URL may serve another chart tomorrow.
func (p packer) remoteChart(ctx context.Context, h desired.Release) (*chart.Chart, error) {
	var cached string
	if p.CacheDir != "" && h.Version != "" {
		cached = filepath.Join(p.CacheDir, fmt.Sprintf("%x.tgz", sha256.Sum256([]byte(h.Repo+" "+h.Chart+" "+h.Version))))
		if c, err := loader.LoadFile(cached); err == nil {
			return c, nil
		}
	}
	if p.Offline {
		return nil, errOffline
	}
	archive, err := p.download(ctx, h)
	if err != nil {
		return nil, err
	}
	c, err := loader.LoadArchive(bytes.NewReader(archive))
	if err != nil {
		return nil, fmt.Errorf("what was downloaded is no chart: %w", err)
	}
	if cached != "" && sameVersion(h.Version, c.Metadata.Version) && os.MkdirAll(p.CacheDir, 0o700) == nil {
		_ = renameio.WriteFile(cached, archive, 0o600) // without it, the next run downloads again
	}
	return c, nil
}

func (p packer) download(ctx context.Context, h desired.Release) ([]byte, error) {
	ctx, cancel := context.WithTimeout(ctx, downloadTimeout)
	defer cancel()
	transport := &http.Transport{
		Proxy:           http.ProxyFromEnvironment,
		TLSClientConfig: &tls.Config{InsecureSkipVerify: h.Insecure},
		// Some servers call a .tgz an encoding, and Go would unzip it.
		DisableCompression: true,
	}
	defer transport.CloseIdleConnections()
	base, err := url.Parse(cmp.Or(h.Repo, h.Chart))
	if err != nil {
		return nil, err
	}
	s := server{base: base, client: &http.Client{Transport: within{ctx, transport}}}
	s.user, s.password, err = p.login(h.Login)
	if err != nil {
		return nil, err
	}
	switch {
	case base.Scheme == registry.OCIScheme && h.Repo != "":
		return s.pull(base.JoinPath(h.Chart), h.Version)
	case base.Scheme == registry.OCIScheme:
		return s.pull(base, h.Version)
	case h.Repo != "":
		return s.find(h.Chart, h.Version)
	default:
		return s.get(base, bundle.MaxSize)
	}
}

// login reads the variable of that name, or else the file.
func (p packer) login(name string) (user, password string, _ error) {
	if name == "" {
		return "", "", nil
	}
	secret := p.Getenv(name)
	if secret == "" {
		text, err := readText(p.locate(name))
		if err != nil {
			return "", "", fmt.Errorf("login: the variable %s is not set, and %w", name, err)
		}
		secret = string(text)
	}
	user, password, ok := strings.Cut(strings.TrimSpace(secret), ":")
	if !ok {
		return "", "", fmt.Errorf("login: %s must hold USER:PASSWORD", name)
	}
	return user, password, nil
}

// within ends requests with a context, which Helm's registry client does not take.
type within struct {
	ctx  context.Context
	next http.RoundTripper
}

func (w within) RoundTrip(r *http.Request) (*http.Response, error) {
	return w.next.RoundTrip(r.WithContext(w.ctx))
}

// A server is a chart repository or a registry.
type server struct {
	base           *url.URL
	client         *http.Client
	user, password string
}

func (s server) pull(at *url.URL, version string) ([]byte, error) {
	client, err := registry.NewClient(registry.ClientOptHTTPClient(s.client), registry.ClientOptBasicAuth(s.user, s.password))
	if err != nil {
		return nil, err
	}
	pulled, err := client.Pull(at.Host + "/" + strings.Trim(at.Path, "/") + ":" + version)
	if err != nil {
		return nil, err
	}
	return pulled.Chart.Data, nil
}

// find downloads the chart that the repository's index lists.
func (s server) find(name, version string) ([]byte, error) {
	at := s.base.JoinPath("index.yaml")
	text, err := s.get(at, maxIndexSize)
	if err != nil {
		return nil, err
	}
	var index struct {
		Entries map[string][]struct {
			Version, Digest string
			URLs            []string
		}
	}
	if yaml.Unmarshal(text, &index) != nil || index.Entries == nil {
		return nil, fmt.Errorf("%s is not the index of a chart repository", at)
	}
	entries := index.Entries[name]
	if len(entries) == 0 {
		return nil, fmt.Errorf("%s has no such chart", s.base)
	}
	for _, entry := range entries {
		if sameVersion(entry.Version, version) && len(entry.URLs) > 0 {
			at, err = at.Parse(entry.URLs[0])
			if err != nil {
				return nil, err
			}
			return s.fetch(at, entry.Version, entry.Digest)
		}
	}
	return nil, fmt.Errorf("%s has no version %s of it; the first that it lists is %s", s.base, version, entries[0].Version)
}

// fetch downloads what an entry of the index points at.
func (s server) fetch(at *url.URL, version, digest string) ([]byte, error) {
	if at.Scheme == registry.OCIScheme {
		if at.Host != s.base.Host {
			s.user, s.password = "", ""
		}
		at.Path, _, _ = strings.Cut(at.Path, ":")
		return s.pull(at, version)
	}
	archive, err := s.get(at, bundle.MaxSize)
	if err == nil && digest != "" && strings.TrimPrefix(digest, "sha256:") != fmt.Sprintf("%x", sha256.Sum256(archive)) {
		return nil, fmt.Errorf("%s does not have the digest that the index gives", at.Redacted())
	}
	return archive, err
}

func (s server) get(at *url.URL, limit int) ([]byte, error) {
	request, err := http.NewRequest(http.MethodGet, at.String(), nil)
	if err != nil {
		return nil, err
	}
	// An index may point anywhere, and the login is for its own server alone.
	if s.user != "" && at.Scheme == s.base.Scheme && at.Host == s.base.Host {
		request.SetBasicAuth(s.user, s.password)
	}
	response, err := s.client.Do(request)
	if err != nil {
		return nil, err
	}
	defer response.Body.Close()
	if response.StatusCode != http.StatusOK {
		return nil, fmt.Errorf("%s answers %s", at.Redacted(), response.Status)
	}
	body, err := source.ReadAll(response.Body, limit)
	if err != nil {
		return nil, fmt.Errorf("%s: %w", at.Redacted(), err)
	}
	return body, nil
}
