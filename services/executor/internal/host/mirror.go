package host

import (
	"cmp"
	"compress/gzip"
	"context"
	"crypto/sha256"
	"crypto/tls"
	"crypto/x509"
	"encoding/hex"
	"errors"
	"fmt"
	"io"
	"math"
	"net/http"
	"os"
	"path"
	"regexp"
	"strings"
	"sync"
	"time"

	"github.com/pawl/pawl/events"
	"github.com/pawl/pawl/events/desired"
)

const (
	maxBinary       = 512 << 20
	maxChecksums    = 64 << 10
	downloadTimeout = 20 * time.Minute
	// downloadTTL is how long a download is kept for the next host that needs it.
	downloadTTL = 10 * time.Minute
)

var sumPattern = regexp.MustCompile(`^[0-9a-f]{64}\b`)

// A mirror is where downloads come from, as the executor itself reaches it.
type mirror struct{ client *http.Client }

func newMirror(m *desired.Cluster) mirror {
	roots, err := x509.SystemCertPool()
	if err != nil {
		roots = x509.NewCertPool()
	}
	roots.AppendCertsFromPEM([]byte(m.TrustedCAs))
	return mirror{&http.Client{Timeout: downloadTimeout, Transport: &http.Transport{
		Proxy: http.ProxyFromEnvironment, TLSClientConfig: &tls.Config{RootCAs: roots},
		TLSHandshakeTimeout: 15 * time.Second, ResponseHeaderTimeout: time.Minute,
	}}}
}

func (m mirror) get(ctx context.Context, url string, limit int64, into io.Writer) error {
	request, err := http.NewRequestWithContext(ctx, http.MethodGet, url, nil)
	if err != nil {
		return err
	}
	fault := &events.Fault{Kind: events.Transient, Fix: "check the version, and that pawl itself can reach that server, which mirrors.binaries or mirrors.runtime names"}
	response, err := m.client.Do(request)
	if err == nil {
		defer response.Body.Close()
		if response.StatusCode == http.StatusOK {
			_, err = io.Copy(into, io.LimitReader(response.Body, limit))
		} else {
			err = errors.New(response.Status)
			if response.StatusCode < http.StatusInternalServerError {
				fault.Kind = events.Permanent
			}
		}
	}
	if err == nil {
		return nil
	}
	fault.Message = fmt.Sprintf("could not download %s: %v", url, err)
	return fault
}

// checksum returns the SHA-256 that is published for a download. The file may have a line for each of several.
func (m mirror) checksum(ctx context.Context, d desired.Download) (string, error) {
	var published strings.Builder
	if err := m.get(ctx, d.Checksums, maxChecksums, &published); err != nil {
		return "", err
	}
	ownLine := regexp.MustCompile(`(?m)^.*[ */]` + regexp.QuoteMeta(path.Base(d.URL)) + `$`).FindString(published.String())
	if sum := sumPattern.FindString(cmp.Or(ownLine, published.String())); sum != "" {
		return sum, nil
	}
	return "", errWrongSum(d.URL)
}

// download writes a binary compressed, and fails unless it has the checksum.
func (m mirror) download(ctx context.Context, url, sum string, into io.Writer) error {
	hash, packed := sha256.New(), gzip.NewWriter(into)
	if err := m.get(ctx, url, maxBinary, io.MultiWriter(hash, packed)); err != nil {
		return err
	}
	if hex.EncodeToString(hash.Sum(nil)) != sum {
		return errWrongSum(url)
	}
	return packed.Close()
}

func errWrongSum(url string) error {
	return &events.Fault{Kind: events.Permanent, Message: url + " does not have its published SHA-256", Fix: "check the mirror, and any proxy on the way"}
}

// binaries are shared by all clusters, which is safe because a checksum names each.
var binaries downloadCache

// A downloadCache keeps downloads on disk, so that each is fetched once for any number of hosts.
type downloadCache struct{ items sync.Map }

type cacheEntry struct {
	lock chan struct{} // guards the rest
	file *os.File
	// readers counts the file's users. expiry closes the file some time after the last has finished.
	readers int
	expiry  *time.Timer
}

// use calls read with the file for a key. If the cache lacks the file, fill writes it first.
func (d *downloadCache) use(ctx context.Context, key string, fill func(io.Writer) error, read func(io.Reader) error) error {
	found, _ := d.items.LoadOrStore(key, &cacheEntry{lock: make(chan struct{}, 1)})
	entry := found.(*cacheEntry)
	select {
	case entry.lock <- struct{}{}:
	case <-ctx.Done():
		return ctx.Err()
	}
	file, err := entry.open(fill)
	<-entry.lock
	if err != nil {
		return err
	}
	defer entry.release()
	return read(io.NewSectionReader(file, 0, math.MaxInt64))
}

func (entry *cacheEntry) open(fill func(io.Writer) error) (*os.File, error) {
	if entry.file == nil {
		file, err := os.CreateTemp("", "pawl-binary-")
		if err != nil {
			return nil, err
		}
		// The file is unlinked at once, so that it disappears when the process exits.
		_ = os.Remove(file.Name())
		if err := fill(file); err != nil {
			return nil, errors.Join(err, file.Close())
		}
		entry.file = file
	}
	entry.readers++
	return entry.file, nil
}

func (entry *cacheEntry) release() {
	entry.lock <- struct{}{}
	defer func() { <-entry.lock }()
	entry.readers--
	if entry.expiry == nil {
		entry.expiry = time.AfterFunc(downloadTTL, entry.expire)
	}
	entry.expiry.Reset(downloadTTL)
}

func (entry *cacheEntry) expire() {
	entry.lock <- struct{}{}
	defer func() { <-entry.lock }()
	if entry.readers == 0 && entry.file != nil {
		_ = entry.file.Close() // nothing is lost
		entry.file = nil
	}
}
