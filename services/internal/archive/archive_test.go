package archive

import (
	"archive/tar"
	"bytes"
	"compress/gzip"
	"crypto/ed25519"
	"crypto/sha256"
	"crypto/x509"
	"encoding/json"
	"encoding/pem"
	"errors"
	"fmt"
	"io"
	"math/big"
	"math/rand/v2"
	"os"
	"path/filepath"
	"reflect"
	"slices"
	"strings"
	"testing"
	"time"

	"filippo.io/age"
	"golang.org/x/crypto/ssh"

	"github.com/pawl/pawl/events"
	"github.com/pawl/pawl/events/desired"
	"github.com/pawl/pawl/services/internal/etcddata/etcdtest"
	"github.com/pawl/pawl/services/internal/remote"
	"github.com/pawl/pawl/services/internal/secrets"
)

func check(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

// A bench is an operator in a folder with key.txt, and a cluster to back up.
type bench struct {
	*testing.T
	Store
	env      map[string]string
	to       desired.Backup
	contents Contents
	snapshot []byte
}

func newBench(t *testing.T) *bench {
	t.Chdir(t.TempDir())
	t.Setenv("TMPDIR", t.TempDir())
	identity := must(age.GenerateX25519Identity())
	b := &bench{T: t, env: map[string]string{}, contents: cluster(t), snapshot: etcdtest.Snapshot(t, "a", "b")}
	b.Secrets = secrets.Source{Getenv: func(name string) string { return b.env[name] }}.For("prod")
	b.to = desired.Backup{To: "backups", Recipients: []string{identity.Recipient().String()}}
	b.put("key.txt", []byte(identity.String()))
	t.Cleanup(func() {
		if left, _ := filepath.Glob(filepath.Join(os.TempDir(), "pawl-*")); len(left) > 0 {
			t.Error("etcd's data was left in", left)
		}
	})
	return b
}

// cluster returns the contents of one with keys of its own.
func cluster(t *testing.T) Contents {
	public, private, err := ed25519.GenerateKey(nil)
	check(t, err)
	template := &x509.Certificate{SerialNumber: big.NewInt(1), IsCA: true, BasicConstraintsValid: true}
	c := Contents{
		Cluster: "prod", Taken: time.Date(2026, 3, 1, 12, 0, 0, 0, time.UTC), Settings: events.Settings{events.PartKubelet: "abc"},
		Files: remote.Files{pkiDir + "sa.key": []byte("key"), pkiDir + "sa.pub": []byte("pub"), "/etc/clé secrète.yaml": []byte("keys")},
	}
	for _, ca := range []string{"ca", "front-proxy-ca", "etcd/ca"} {
		c.Files[pkiDir+ca+".crt"] = pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: must(x509.CreateCertificate(nil, template, template, public, private))})
		c.Files[pkiDir+ca+".key"] = pem.EncodeToMemory(&pem.Block{Type: "PRIVATE KEY", Bytes: must(x509.MarshalPKCS8PrivateKey(private))})
	}
	check(t, json.Unmarshal([]byte(`{"kubernetesVersion": "v1.34.3", "controlPlaneEndpoint": "api.example.com:6443",
		"networking": {"podSubnet": "10.244.0.0/16", "serviceSubnet": "10.96.0.0/12", "dnsDomain": "cluster.local"},
		"apiServer": {"extraArgs": [{"name": "encryption-provider-config", "value": "/etc/clé secrète.yaml"}]}}`), &c.Configuration))
	return c
}

// noise does not compress.
func noise(size int) []byte {
	data := make([]byte, size)
	must(rand.NewChaCha8([32]byte{}).Read(data))
	return data
}

func (b *bench) put(file string, data []byte) {
	b.Helper()
	check(b.T, errors.Join(os.MkdirAll(filepath.Dir(file), 0o700), os.WriteFile(file, data, 0o600)))
}

func (b *bench) trySave() (Saved, error) {
	return b.Save(b.Context(), b.to, b.contents, func(w io.Writer) error {
		_, err := w.Write(b.snapshot)
		return err
	})
}

// save takes a backup an hour after the last.
func (b *bench) save() string {
	b.Helper()
	b.contents.Taken = b.contents.Taken.Add(time.Hour)
	saved, err := b.trySave()
	check(b.T, errors.Join(err, saved.Undeleted))
	return saved.Location
}

func (b *bench) open(archive, identity string) error {
	a, err := b.Open(b.Context(), events.Origin{Archive: archive, Identity: identity})
	if err == nil {
		a.Close()
	}
	return err
}

func (b *bench) refused(err error, want string) {
	b.Helper()
	if err == nil || !strings.Contains(err.Error(), want) || remote.Fault(err).Kind != events.Permanent {
		b.Errorf("got %v, want a permanent fault with %q", err, want)
	}
}

func (b *bench) roundTrip() {
	b.Helper()
	a, err := b.Open(b.Context(), events.Origin{Archive: b.save(), Identity: "key.txt"})
	check(b.T, err)
	defer a.Close()
	if !bytes.Equal(must(os.ReadFile(a.Snapshot)), b.snapshot) || !reflect.DeepEqual(a.Files, b.contents.Files) {
		b.Error("the snapshot or the files came back changed")
	}
}

// retains checks retention in the bench's place.
func (b *bench) retains() {
	b.Helper()
	ours, backend := b.contents, must(b.backend(b.to.To))
	b.contents = cluster(b.T)
	namesake := b.save()
	b.contents = ours
	made := []string{b.save(), b.save(), b.save()}
	renamed := strings.Replace(filepath.Base(made[0]), nameEnd, "-keep"+nameEnd, 1)
	b.put("x", []byte("x"))
	_, err := upload(b.Context(), backend, renamed, "x")
	check(b.T, err)
	left := func(archives ...string) {
		b.Helper()
		want := map[string]bool{filepath.Base(namesake): true, renamed: true}
		for _, archive := range archives {
			want[filepath.Base(archive)] = true
		}
		got := map[string]bool{}
		for _, name := range must(backend.list(b.Context(), "")) {
			got[name] = true
		}
		if !reflect.DeepEqual(got, want) {
			b.Errorf("the place has %v, want %v", got, want)
		}
	}

	b.to.Keep = 2
	whole := b.snapshot
	b.snapshot, b.contents.Taken = whole[:len(whole)-1], b.contents.Taken.Add(time.Hour)
	_, err = b.trySave()
	b.refused(err, "checksum")
	left(made...)

	b.snapshot = whole
	latest := b.save()
	left(made[2], latest)
	b.contents.Taken = b.contents.Taken.AddDate(-1, 0, 0)
	left(latest, b.save())
}

func TestFolder(t *testing.T) {
	newBench(t).roundTrip()
	newBench(t).retains()
}

func TestAScheduleSparesTheArchivesFromBeforeUpgrades(t *testing.T) {
	b := newBench(t)
	b.to.Keep, b.contents.Before = 1, must(desired.ParseVersion("1.35.0"))
	want := []string{b.save(), b.save(), b.save(), b.save()}[1:]
	b.contents.Before = desired.Version{}
	b.save()
	want = append(want, b.save())
	if got := must(filepath.Glob(filepath.Join(filepath.Dir(want[0]), "*"))); !reflect.DeepEqual(got, want) {
		t.Errorf("the folder has %v, want %v", got, want)
	}
}

func TestPeek(t *testing.T) {
	b := newBench(t)
	archive := b.save()
	c, err := b.Peek(t.Context(), events.Origin{Archive: archive, Identity: "key.txt"})
	if err != nil || c.SnapshotSize != int64(len(b.snapshot)) || !reflect.DeepEqual(c.Files, b.contents.Files) {
		t.Errorf("got %+v, %v", c, err)
	}
	_, err = b.Peek(t.Context(), events.Origin{Archive: archive, Identity: "elsewhere.txt"})
	b.refused(err, "missing or empty")
}

// The sample was written once, and must stay readable.
func TestFormat1(t *testing.T) {
	store := Store{Secrets: secrets.Source{}.For("prod")}
	a, err := store.Open(t.Context(), events.Origin{Archive: "testdata/format1.tar.gz.age", Identity: "testdata/format1-key.txt"})
	check(t, err)
	defer a.Close()
	want := events.ArchiveFacts{
		Digest: fmt.Sprintf("%x", sha256.Sum256(must(os.ReadFile("testdata/format1.tar.gz.age")))),
		Taken:  time.Date(2026, 3, 1, 13, 0, 0, 0, time.UTC), Cluster: "prod", CA: "aa320b3cf8cb575170387f3c88c98b35045f59842d796b53b690109b74754f41",
		Kubernetes: must(desired.ParseVersion("1.34.3")), Revision: 3,
		Endpoint: "api.example.com:6443", Pods: "10.244.0.0/16", Services: "10.96.0.0/12", Domain: "cluster.local",
	}
	if got := a.Facts.Keyrings[events.KeysCA].Uses; !slices.Equal(got, []string{want.CA[:12]}) {
		t.Errorf("its CA is %q", got)
	}
	if a.Facts.Keyrings = nil; !reflect.DeepEqual(a.Facts, want) || a.Settings[events.PartKubelet] != "abc" {
		t.Errorf("got  %+v, %v\nwant %+v", a.Facts, a.Settings, want)
	}
}

func TestEveryCutAndFlipIsRefused(t *testing.T) {
	b := newBench(t)
	b.contents.Files["/noise"] = noise(150 << 10) // three of age's chunks
	whole := must(os.ReadFile(b.save()))
	const chunk = 64<<10 + 16
	body := bytes.Index(whole, []byte("\n--- ")) + len("\n--- ") + 43 + 1 + 16
	for _, size := range []int{0, 10, 60, body - 1, body, body + chunk, body + 2*chunk, len(whole) / 2, len(whole) - 16, len(whole) - 1} {
		b.put("cut", whole[:size])
		b.refused(b.open("cut", "key.txt"), "cut off or damaged")
	}
	for _, at := range []int{body - 20, body + 1, len(whole) - 1} {
		flipped := bytes.Clone(whole)
		flipped[at] ^= 1
		b.put("flipped", flipped)
		b.refused(b.open("flipped", "key.txt"), "cut off or damaged")
	}
	b.put("longer", append(whole, '\n'))
	b.refused(b.open("longer", "key.txt"), "cut off or damaged")
}

func TestOtherFilesAreRefused(t *testing.T) {
	b := newBench(t)
	b.put("plain", b.snapshot)
	b.refused(b.open("plain", "key.txt"), "not encrypted with age")
	b.refused(b.open("missing", "key.txt"), "no such file")
	b.refused(b.open(filepath.Dir(b.save()), "key.txt"), "not a file")

	for want, entries := range map[string][]string{
		"needs a newer pawl":         {headerName, `{"format": 2, "taken": {}}`},
		"not one of pawl's archives": {headerName, `{"format": 1}`, "files/../x", "", snapshotName, ""},
		"not one of pawl's":          {"notes.txt", "hello"},
		"lacks " + pkiDir + "ca.crt": {headerName, `{"format": 1}`, snapshotName, string(b.snapshot)},
	} {
		var file bytes.Buffer
		encrypted := must(age.Encrypt(&file, must(parseRecipients(b.to.Recipients))...))
		zipped := gzip.NewWriter(encrypted)
		w := tar.NewWriter(zipped)
		for ; len(entries) > 0; entries = entries[2:] {
			check(t, w.WriteHeader(&tar.Header{Name: entries[0], Size: int64(len(entries[1]))}))
			must(io.WriteString(w, entries[1]))
		}
		check(t, errors.Join(w.Close(), zipped.Close(), encrypted.Close()))
		b.put("other", file.Bytes())
		b.refused(b.open("other", "key.txt"), want)
	}
}

func TestABackupThatCouldNotBeRestoredIsNotTaken(t *testing.T) {
	for _, file := range []string{pkiDir + "ca.key", pkiDir + "sa.key", "/etc/clé secrète.yaml"} {
		b := newBench(t)
		delete(b.contents.Files, file)
		_, err := b.trySave()
		b.refused(err, "it lacks "+strings.TrimSuffix(file, "key"))
	}
}

func TestIdentities(t *testing.T) {
	b := newBench(t)
	public, private, err := ed25519.GenerateKey(nil)
	check(t, err)
	sshKey := string(pem.EncodeToMemory(must(ssh.MarshalPrivateKey(private, ""))))
	b.to.Recipients = append(b.to.Recipients, strings.TrimSpace(string(ssh.MarshalAuthorizedKey(must(ssh.NewPublicKey(public)))))+" ada@example.com")
	archive, key, other := b.save(), string(must(os.ReadFile("key.txt"))), must(age.GenerateX25519Identity()).String()

	for _, text := range []string{
		"\ufeff# created: today\r\n  " + key + " \r\n\r\n", other + "\n" + key, sshKey, strings.ReplaceAll(sshKey, "\n", " \r\n"),
	} {
		b.put("identity", []byte(text))
		check(t, b.open(archive, "identity"))
	}
	for text, want := range map[string]string{
		other:                  "wrong key",
		"":                     "missing or empty",
		"# public key":         "only comments",
		b.to.Recipients[0]:     "is a public key",
		b.to.Recipients[1]:     "is a public key",
		"#\n" + key[:60]:       "line 2 is not a whole",
		"AGE-PLUGIN-YUBIKEY-1": "plugin",
		string(pem.EncodeToMemory(must(ssh.MarshalPrivateKeyWithPassphrase(private, "", []byte("x"))))): "passphrase",
	} {
		b.put("identity", []byte(text))
		err := b.open(archive, "identity")
		if b.refused(err, want); strings.Contains(fmt.Sprint(err), key[20:40]) {
			t.Error("the error quotes the key:", err)
		}
	}
}

func TestAServiceKeepsToTheClustersFolder(t *testing.T) {
	b := newBench(t)
	outside := b.save()
	b.put("secrets/prod/key.txt", must(os.ReadFile("key.txt")))
	b.Secrets = secrets.Source{Dir: "secrets"}.For("prod")
	_, err := b.trySave()
	b.refused(err, "no folder for backups")

	b.Dir = "served"
	for _, b.to.To = range []string{".", "daily/"} {
		b.roundTrip()
	}
	if found := must(filepath.Glob("served/prod/daily/prod-*")); len(found) != 1 || must(os.Stat(found[0])).Mode() != 0o640 {
		t.Errorf("the cluster's folder has %v, want one archive that the probe's group can read", found)
	}
	for _, b.to.To = range []string{"../staging", filepath.Dir(outside)} {
		_, err = b.trySave()
		b.refused(err, "outside the cluster's own folder")
	}
	for _, archive := range []string{outside, "../../backups/" + filepath.Base(outside)} {
		b.refused(b.open(archive, "key.txt"), "outside the cluster's own folder")
	}
}
