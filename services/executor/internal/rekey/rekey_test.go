package rekey

import (
	"bytes"
	"crypto/ecdsa"
	"crypto/elliptic"
	"crypto/tls"
	"crypto/x509"
	"crypto/x509/pkix"
	"encoding/base64"
	"encoding/pem"
	"fmt"
	"maps"
	"os"
	"slices"
	"strings"
	"testing"
	"time"

	"k8s.io/client-go/tools/clientcmd"
	"k8s.io/client-go/tools/clientcmd/api"

	"github.com/pawl/pawl/events"
	"github.com/pawl/pawl/services/internal/kube"
	"github.com/pawl/pawl/services/internal/pki"
	"github.com/pawl/pawl/services/internal/remote"
)

const encryption = "/etc/kubernetes/keys.yaml"

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

// issue returns a certificate from a CA, or a new CA if that is zero.
func issue(from authority, name string) (certificate, key []byte) {
	signer, key, _ := keyLike(&ecdsa.PublicKey{Curve: elliptic.P256()})
	template := &x509.Certificate{Subject: pkix.Name{CommonName: name}, NotBefore: time.Now(), NotAfter: time.Now().Add(time.Hour), DNSNames: []string{"api"}}
	if name == pki.KubeletServing {
		template.Subject = hostOf(nil).subject()
	}
	if from.cert == nil {
		template.IsCA, template.BasicConstraintsValid, from = true, true, authority{template, signer}
	}
	return must(from.sign(template, signer.Public())), key
}

func give(files remote.Files, file string, from authority, ca []byte) {
	certificate, key := issue(from, file)
	switch {
	case strings.HasSuffix(file, ".conf"):
		files[file] = must(clientcmd.Write(api.Config{
			Clusters:  map[string]*api.Cluster{"c": {CertificateAuthorityData: ca}},
			AuthInfos: map[string]*api.AuthInfo{"u": {ClientCertificateData: certificate, ClientKeyData: key}},
		}))
	case keyFile(file) == file:
		files[file] = append(certificate, key...)
	default:
		files[file], files[keyFile(file)] = certificate, key
	}
}

// cluster returns the files of a control plane and of a worker, as kubeadm leaves them.
func cluster() (plane, worker remote.Files) {
	plane, worker = remote.Files{}, remote.Files{}
	for _, file := range pki.Authorities() {
		give(plane, file, authority{}, nil)
		for _, leaf := range pki.Leaves(file) {
			give(plane, leaf, must(authorityIn(plane, file)), plane[kube.CACert])
		}
	}
	worker[kube.CACert] = plane[kube.CACert]
	for _, file := range kubeletFiles {
		give(worker, file, must(authorityIn(plane, kube.CACert)), plane[kube.CACert])
	}
	key, text, _ := keyLike(&ecdsa.PublicKey{Curve: elliptic.P256()})
	plane[pki.ServiceAccountKey] = text
	plane[pki.ServiceAccountKeys] = pem.EncodeToMemory(&pem.Block{Type: "PUBLIC KEY", Bytes: must(x509.MarshalPKIXPublicKey(key.Public()))})
	plane[kube.PodFile(events.PartControllerManager)] = []byte("spec: {containers: [{command: [m, --cluster-signing-cert-file=" + kube.CACert + "]}]}")
	plane[kube.PodFile(events.PartAPIServer)] = []byte("spec: {containers: [{command: [a, --encryption-provider-config=" + encryption + "]}]}")
	plane[encryption] = []byte(`{kind: EncryptionConfiguration, resources: [{resources: [secrets], providers: [{aescbc: {keys: [{name: old, secret: b2xk}]}}, {identity: {}}]}]}`)
	return plane, worker
}

func hostOf(files remote.Files) *Host {
	return &Host{Name: "w1", Files: maps.Clone(files), Lifetime: 2 * time.Hour, CALifetime: 3 * time.Hour, Now: time.Now()}
}

// after returns a host's files once the first few of its changes are made.
func after(files remote.Files, h *Host, writes int) remote.Files {
	files = maps.Clone(files)
	for _, path := range h.Delete {
		delete(files, path)
	}
	for _, path := range slices.Sorted(maps.Keys(h.Write))[:min(writes, len(h.Write))] {
		files[path] = h.Write[path]
	}
	return files
}

// ring is what a probe would make of the files.
func ring(files remote.Files, keys events.Keys) events.Keyring {
	switch keys {
	case events.KeysServiceAccount:
		return pki.ServiceAccountRing(files[pki.ServiceAccountKeys], kube.Program{})
	case events.KeysEncryption:
		return kube.EncryptionRing(files[encryption])
	}
	var out strings.Builder
	encoded := base64.StdEncoding.EncodeToString
	for path, text := range files {
		for _, c := range pki.Certificates(text) {
			fmt.Fprintln(&out, "certificate", path, encoded(c.Raw))
		}
		if files[keyFile(path)] != nil {
			fmt.Fprintln(&out, "signer", path)
		}
		if strings.HasSuffix(path, ".conf") {
			config := must(clientcmd.Load(text))
			fmt.Fprintln(&out, "trusts", path, encoded(config.Clusters["c"].CertificateAuthorityData))
			fmt.Fprintln(&out, "embedded", path, encoded(config.AuthInfos["u"].ClientCertificateData))
		}
	}
	if files[keyFile(kube.CACert)] == nil { // a worker is not asked about its CA
		return pki.Parse(strings.ReplaceAll(out.String(), "certificate "+kube.CACert, "")).Keyring(files[kube.CACert], kube.Program{})
	}
	return pki.Parse(out.String()).Keyring(files[kube.CACert], kube.Program{})
}

func take(files remote.Files, r events.Rotation, next Next) *Host {
	h := hostOf(files)
	if r.Pass == events.PassDrop {
		next.Files = nil
	}
	if err := h.Pass(r, next); err != nil {
		panic(err)
	}
	return h
}

func TestAPassCanBeCutAfterAnyFile(t *testing.T) {
	for _, keys := range events.AllKeys {
		files, _ := cluster()
		identity := kube.CAHash(files[kube.CACert])
		for range 2 {
			next := must(DecodeNext(must(hostOf(files).Make(keys)).Encode()))
			for _, pass := range events.Passes {
				r, before := events.Rotation{Keys: keys, Key: next.ID, Pass: pass}, files
				whole := take(before, r, next)
				for writes := range len(whole.Write) + 1 {
					cut := after(before, whole, writes)
					files = after(cut, take(cut, r, next), len(cut))
					if got := ring(files, keys); got.Reached(next.ID) != pass || got.Unfit != "" || kube.CAHash(files[kube.CACert]) != identity {
						t.Fatalf("%+v, cut after %d files, leaves %+v", r, writes, got)
					}
					for file := range files {
						if _, err := tls.X509KeyPair(files[file], files[keyFile(file)]); err != nil && strings.HasSuffix(file, ".crt") && !strings.Contains(file, "pawl-") {
							t.Fatalf("%+v, cut after %d files: %s: %v", r, writes, file, err)
						}
					}
				}
				if keys == events.KeysCA {
					checkControlPlane(t, pass, before, files)
				}
			}
		}
	}
}

func checkControlPlane(t *testing.T, pass events.Pass, before, files remote.Files) {
	t.Helper()
	signer := kube.ReadPod(files[kube.PodFile(events.PartControllerManager)]).Args.Get("cluster-signing-cert-file")
	if _, err := tls.X509KeyPair(files[signer], files[keyFile(kube.CACert)]); err != nil || len(pki.Certificates(files[signer])) != 1 {
		t.Errorf("after %s the controller manager cannot sign with %s: %v", pass, signer, err)
	}
	if pass != events.PassIssue {
		return
	}
	served := pki.Certificates(files[apiCertificate])
	onlyOld := x509.VerifyOptions{DNSName: "api", Roots: x509.NewCertPool(), Intermediates: x509.NewCertPool()}
	onlyOld.Roots.AddCert(pki.Certificates(before[kube.CACert])[0])
	onlyOld.Intermediates.AppendCertsFromPEM(files[apiCertificate])
	if _, err := served[0].Verify(onlyOld); err != nil {
		t.Errorf("a client that trusts only the old CA: %v", err)
	}
	if bytes.Equal(before[keyFile(apiCertificate)], files[keyFile(apiCertificate)]) {
		t.Error("the API server keeps its old key")
	}
}

func TestAWorkerFollowsUnderItsOwnName(t *testing.T) {
	plane, away := cluster()
	worker, next := away, must(hostOf(plane).Make(events.KeysCA))
	follow := func(files remote.Files) remote.Files {
		h := hostOf(files)
		if err := h.Follow(plane); err != nil {
			t.Fatal(err)
		}
		return after(files, h, len(files))
	}
	for _, pass := range events.Passes {
		plane = after(plane, take(plane, events.Rotation{Keys: events.KeysCA, Key: next.ID, Pass: pass}, next), len(plane))
		if worker = follow(worker); ring(worker, events.KeysCA).Reached(next.ID) != pass || worker[pki.KubeletServing] == nil {
			t.Fatalf("after %s the worker has %+v", pass, ring(worker, events.KeysCA))
		}
	}

	// One that has missed it all gets nothing signed on the word of a CA that may have leaked.
	if !ring(away, events.KeysCA).CutOffFrom(ring(plane, events.KeysCA)) {
		t.Error("a worker that missed the rotation is not cut off")
	}
	away[kube.AdminConf] = plane[kube.PodFile(events.PartAPIServer)]
	back := follow(away)
	delete(back, kube.AdminConf)
	if got := pki.Certificates(back[pki.KubeletClient])[0].Subject.String(); got != "CN=system:node:w1,O=system:nodes" {
		t.Errorf("its kubelet is %s", got)
	}
	if back[pki.KubeletServing] != nil || ring(back, events.KeysCA).Reached(next.ID) != events.PassDrop {
		t.Errorf("it has %+v, and the files %v", ring(back, events.KeysCA), slices.Sorted(maps.Keys(back)))
	}
}

func TestAWorkerGetsNoOtherNameByItsServingCertificate(t *testing.T) {
	plane, worker := cluster()
	for name, planted := range map[string][]byte{
		"one that it has seen": plane[apiCertificate],
		"one that has leaked":  slices.Concat(plane[apiCertificate], plane[keyFile(apiCertificate)]),
	} {
		worker[pki.KubeletServing] = planted
		h := hostOf(worker)
		if err := h.Follow(plane); err != nil || h.Write[pki.KubeletServing] != nil || !slices.Contains(h.Delete, pki.KubeletServing) {
			t.Errorf("%s is kept, or signed again: %v", name, err)
		}
	}
}

func TestKeysThatPawlCannotRotate(t *testing.T) {
	stranger, _ := issue(authority{}, "stranger")
	replace := func(old, text string) func(remote.Files) {
		return func(f remote.Files) { f[encryption] = bytes.Replace(f[encryption], []byte(old), []byte(text), 1) }
	}
	for why, c := range map[string]struct {
		keys events.Keys
		edit func(remote.Files)
	}{
		"not the cluster's own": {events.KeysCA, func(f remote.Files) { f[kube.CACert] = append(f[kube.CACert], stranger...) }},
		"has no key beside it":  {events.KeysCA, func(f remote.Files) { delete(f, "/etc/kubernetes/pki/etcd/ca.key") }},
		"a KMS plugin":          {events.KeysEncryption, replace("identity: {}", "kms: {name: vault}")},
		"other resources":       {events.KeysEncryption, replace("[secrets]", "[secrets, configmaps]")},
		"does not encrypt":      {events.KeysEncryption, replace("providers: [", "providers: [{identity: {}}, ")},
	} {
		files, _ := cluster()
		if c.edit(files); !strings.Contains(ring(files, c.keys).Unfit, why) {
			t.Errorf("want %q, got %+v", why, ring(files, c.keys))
		}
	}
}

// A rotation can last for days, so a later release must finish one that this has begun.
func TestAStoredNextKeyOpens(t *testing.T) {
	files, _ := cluster()
	next := must(DecodeNext(must(os.ReadFile("testdata/format1-next-encryption-key"))))
	h := take(files, events.Rotation{Keys: events.KeysEncryption, Pass: events.PassTrust}, next)
	if want := "name: pawl-0123456789ab\n        secret: bm90IGEga2V5"; !strings.Contains(string(h.Write[encryption]), want) {
		t.Errorf("no %q in:\n%s", want, h.Write[encryption])
	}
}
