package host

import (
	"compress/gzip"
	"crypto/sha256"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"strings"
	"sync/atomic"
	"testing"

	"golang.org/x/sync/errgroup"

	"github.com/pawl/pawl/events/desired"
)

func TestManyHostsCostOneDownloadThatIsChecked(t *testing.T) {
	const binary = "a kubelet"
	var downloads atomic.Int32
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		switch {
		case strings.HasSuffix(r.URL.Path, ".sha256"):
			fmt.Fprintf(w, "-----BEGIN PGP SIGNED MESSAGE-----\n\n%064d  kubelet.asc\n%x  kubelet\n", 0, sha256.Sum256([]byte(binary)))
		case downloads.Add(1) == 1:
			fmt.Fprint(w, "a proxy's login page")
		default:
			fmt.Fprint(w, binary)
		}
	}))
	defer server.Close()
	source, url := newMirror(&desired.Cluster{}), server.URL+"/kubelet"
	sum, err := source.checksum(t.Context(), desired.Download{URL: url, Checksums: url + ".sha256"})
	if err != nil {
		t.Fatal(err)
	}

	var d downloadCache
	host := func() error {
		return d.use(t.Context(), sum, func(file io.Writer) error { return source.download(t.Context(), url, sum, file) }, func(packed io.Reader) error {
			unpacked, err := gzip.NewReader(packed)
			if err != nil {
				return err
			}
			got, err := io.ReadAll(unpacked)
			if string(got) != binary {
				t.Errorf("a host got %q", got)
			}
			return err
		})
	}
	if err := host(); err == nil || !strings.Contains(err.Error(), "published SHA-256") {
		t.Fatalf("a wrong download gave %v", err)
	}
	var hosts errgroup.Group
	for range 20 {
		hosts.Go(host)
	}
	if err := hosts.Wait(); err != nil || downloads.Load() != 2 {
		t.Errorf("%d downloads, the wrong one among them, and the error %v", downloads.Load(), err)
	}
}
