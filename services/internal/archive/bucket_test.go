package archive

import (
	"net/http"
	"net/http/httptest"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/johannesboyne/gofakes3"
	"github.com/johannesboyne/gofakes3/backend/s3mem"

	"github.com/pawl/pawl/events"
	"github.com/pawl/pawl/services/internal/remote"
)

// withBucket points a bench at an S3 server of its own. Requests that meddle takes do not reach it.
func withBucket(t *testing.T, meddle func(http.ResponseWriter, *http.Request) bool) *bench {
	b, backend := newBench(t), s3mem.New()
	check(t, backend.CreateBucket("backups"))
	s3 := gofakes3.New(backend).Server()
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if !strings.Contains(r.Header.Get("Authorization"), "Credential=ada/") {
			t.Errorf("%s %s is not signed with the cluster's login", r.Method, r.URL)
		}
		if meddle == nil || !meddle(w, r) {
			s3.ServeHTTP(w, r)
		}
	}))
	t.Cleanup(server.Close)
	b.env = map[string]string{"AWS_ENDPOINT_URL": server.URL, "AWS_ACCESS_KEY_ID": "ada", "AWS_SECRET_ACCESS_KEY": "secret"}
	b.to.To = "s3://backups/clusters/prod/"
	return b
}

func TestBucket(t *testing.T) {
	withBucket(t, nil).retains()
	b := withBucket(t, nil)
	for _, b.to.To = range []string{"s3://backups", "s3://backups/a/b"} {
		b.roundTrip()
	}
	b.refused(b.open("s3://backups/none", "key.txt"), "does not exist")
	b.refused(b.open("s3://backups", "key.txt"), "a folder or a bucket")
	b.to.To = "s3://misspelt"
	_, err := b.trySave()
	b.refused(err, "bucket does not exist")
}

func TestALargeArchiveGoesInParts(t *testing.T) {
	var parts atomic.Int32
	b := withBucket(t, func(_ http.ResponseWriter, r *http.Request) bool {
		if r.URL.Query().Has("partNumber") {
			parts.Add(1)
		}
		return false
	})
	b.contents.Files["/noise"] = noise(17 << 20)
	if b.roundTrip(); parts.Load() < 2 {
		t.Errorf("it went in %d parts", parts.Load())
	}
}

func TestABackupStandsIfOlderOnesCannotBeDeleted(t *testing.T) {
	b := withBucket(t, func(w http.ResponseWriter, r *http.Request) bool {
		if r.Method == http.MethodDelete {
			w.WriteHeader(http.StatusForbidden)
		}
		return r.Method == http.MethodDelete
	})
	b.save()
	b.to.Keep, b.contents.Taken = 1, b.contents.Taken.AddDate(0, 0, 1)
	saved, err := b.trySave()
	check(t, err)
	b.refused(saved.Undeleted, "Access Denied")
	check(t, b.open(saved.Location, "key.txt"))
}

func TestADroppedDownloadIsNotADamagedArchive(t *testing.T) {
	b := withBucket(t, func(w http.ResponseWriter, r *http.Request) bool {
		if !strings.HasSuffix(r.URL.Path, "/dropped") {
			return false
		}
		w.Header().Set("Content-Length", "1000")
		w.Header().Set("Last-Modified", "Sun, 01 Mar 2026 12:00:00 GMT")
		must(w.Write([]byte(ageMagic)))
		return true
	})
	if err := b.open("s3://backups/dropped", "key.txt"); err == nil || remote.Fault(err).Kind != events.Transient {
		t.Errorf("got %v, want a transient fault", err)
	}
}

func TestAServerThatIsDownIsWorthAnotherTry(t *testing.T) {
	b := withBucket(t, func(w http.ResponseWriter, _ *http.Request) bool {
		w.WriteHeader(http.StatusServiceUnavailable)
		return true
	})
	_, saving := b.trySave()
	for _, err := range []error{saving, b.open("s3://backups/any", "key.txt")} {
		if err == nil || remote.Fault(err).Kind != events.Transient {
			t.Errorf("got %v, want a transient fault", err)
		}
	}
}

func TestAServerThatHangsUpIsWorthAnotherTry(t *testing.T) {
	b := withBucket(t, func(http.ResponseWriter, *http.Request) bool { panic(http.ErrAbortHandler) })
	if err := b.open("s3://backups/any", "key.txt"); err == nil || remote.Fault(err).Kind != events.Transient {
		t.Errorf("got %v, want a transient fault", err)
	}
}

// These only make the client, and send nothing.
func TestNothingAboutS3IsGuessed(t *testing.T) {
	for _, c := range []struct{ name, value, want string }{
		{"AWS_SECRET_ACCESS_KEY", "", "no login"},
		{"AWS_ENDPOINT_URL", "", "no S3 server is named"},
		{"AWS_ENDPOINT_URL", "127.0.0.1:9000", "not a server's URL"},
		{"AWS_ENDPOINT_URL", "http://127.0.0.1:9000/backups", "not a server's URL"},
	} {
		b := withBucket(t, nil)
		b.env[c.name] = c.value
		_, err := b.backend(b.to.To)
		b.refused(err, c.want)
	}
}
