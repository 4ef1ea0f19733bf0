//go:build lab

package stories

import (
	"encoding/json"
	"strings"
	"testing"
	"time"

	"github.com/pawl/pawl/events"
	"github.com/pawl/pawl/integration/internal/lab"
)

// shorten is a program for a host: shorten END FILE... signs the certificates
// in those files again, for the same keys, with another end.
const shorten = `#!/bin/bash
set -euo pipefail
end=$1; shift
work=$(mktemp -d); cd "$work"; : >index
printf '%s\n' '[ca]' default_ca=lab '[lab]' database=index new_certs_dir=. serial=serial rand_serial=yes default_md=sha256 \
	unique_subject=no copy_extensions=copy policy=names '[names]' organizationName=optional commonName=supplied >config
embedded() { sed -n "s/^ *client-$1-data: //p" "$file" | base64 -d; }
for file; do
	case $file in *etcd*) ca=/etc/kubernetes/pki/etcd/ca ;; *) ca=/etc/kubernetes/pki/ca ;; esac
	case $file in
	*.conf) embedded certificate >old; embedded key >key ;;
	*.pem) cp "$file" old; openssl pkey -in "$file" >key ;;
	*) cp "$file" old; cp "${file%.crt}.key" key ;;
	esac
	openssl x509 -x509toreq -copy_extensions copyall -in old -key key -out request
	openssl ca -batch -notext -config config -cert $ca.crt -keyfile $ca.key -startdate 200101000000Z -enddate "$end" -in request -out new
	case $file in
	*.conf) sed -i "s|\(client-certificate-data: \).*|\1$(base64 -w0 new)|" "$file" ;;
	*.pem) cat new key >"$file" ;;
	*) cat new >"$file" ;;
	esac
done
`

func (s story) shorten(host string, end time.Time, files string) {
	s.Helper()
	s.put(host, "shorten", shorten)
	s.on(host, "./shorten %s %s", end.UTC().Format("060102150405Z"), files)
}

// expiries returns what pawl certs shows, by "NODE NAME".
func (s story) expiries() map[string]events.Certificate {
	s.Helper()
	var report struct {
		Nodes []struct {
			Node         string
			Certificates []events.Certificate
		}
	}
	s.must(json.Unmarshal([]byte(s.sh("pawl certs -o json 2>/dev/null")), &report))
	all := map[string]events.Certificate{}
	for _, n := range report.Nodes {
		for _, c := range n.Certificates {
			all[n.Node+" "+c.Name] = c
		}
	}
	return all
}

// lastMonths requires that no certificate ends within the next eleven months.
func (s story) lastMonths() {
	s.Helper()
	all := s.expiries()
	// Fourteen on each control plane, the first one's super-admin.conf, and the worker's.
	if len(all) != 3*14+2 {
		s.Fatalf("pawl certs shows %d certificates: %v", len(all), all)
	}
	for name, c := range all {
		if c.Expires.Before(time.Now().AddDate(0, 11, 0)) {
			s.Fatalf("%s ends at %v", name, c.Expires)
		}
	}
}

func TestCertificates(t *testing.T) {
	const (
		pki   = "/etc/kubernetes/pki/"
		names = "for c in apiserver etcd/server etcd/peer; do openssl x509 -noout -subject -ext subjectAltName -in " + pki + "$c.crt | tr , '\\n' | tr -d ' ' | sort; done"
		// cut leaves two files as a power cut in mid-write would, once.
		cut = "#!/bin/bash\nif [[ $3 == apiserver ]]; then rm $0; : >" + pki + "apiserver.crt >/etc/kubernetes/admin.conf; kill -KILL $$; fi\nexec /usr/local/bin/kubeadm \"$@\"\n"
	)
	planes := []string{"cp1", "cp2", "cp3"}
	s := begin(t, lab.Options{Planes: 3, Workers: 1})
	s.manifest(s.Hosts()...)
	s.edit("port: 6443", "port: 6443, alternativeNames: [api.example.com]")
	s.pawl(0, "apply -y")
	s.sh(kubectl + "create configmap before")
	identity, named := s.identity("cp1"), s.on("cp2", "%s", names)
	s.says(named, `DNS:api\.example\.com`)
	s.lastMonths()
	s.says(s.pawl(0, "certs"), `cp1 +ca .* no\n`, `cp1 +kubelet.conf .* no\n`, `cp3 +etcd-peer .* yes\n`, `w1 +kubelet.conf .* no`)

	// One nears its end. Apply renews that node's, through a cut, and leaves etcd running.
	soon := time.Now().AddDate(0, 0, 10).UTC()
	s.shorten("cp2", soon, pki+"apiserver.crt")
	s.says(s.pawl(0, "status"), `cp2 .* healthy .* `+soon.Format(time.DateOnly), `warning: .*cp2.*`)
	s.says(s.pawl(5, "plan --check"), `cp2 +renew-certificates`)
	elsewhere := s.pids("cp3", "kube-")
	spared, restarted := s.pids("cp2", "etcd|kubelet|containerd"), s.pids("cp2", "kube-")
	s.put("cp2", "/usr/local/sbin/kubeadm", cut)
	s.pawl(0, "apply -y")
	s.ran("cp2 renew-certificates", "cp2 renew-certificates", "cp2 confirm")
	s.equal("cp3's control plane", s.pids("cp3", "kube-"), elsewhere)
	s.equal("cp2's other programs", s.pids("cp2", "etcd|kubelet|containerd"), spared)
	for process := range strings.Lines(restarted) {
		s.on("cp2", "test ! -d /proc/%s", strings.Fields(process)[0])
	}
	s.equal("the names on cp2's certificates", s.on("cp2", "%s", names), named)
	s.lastMonths()
	s.pawl(0, "plan --check")

	// On demand, with the API in use.
	stop := s.keepWriting()
	s.pawl(0, "certs renew -y cp3")
	s.wroteThroughout(stop())
	s.ran("cp3 renew-certificates", "cp3 confirm")

	// They expire everywhere. Open connections outlive that, so the power goes too.
	end := time.Now().Add(5 * time.Second)
	for _, host := range planes {
		s.shorten(host, end, pki+"apiserver*.crt "+etcdPKI+"{server,peer,healthcheck-client}.crt /etc/kubernetes/{admin,controller-manager,scheduler}.conf")
	}
	s.shorten("cp2", end, "/var/lib/kubelet/pki/kubelet-client-current.pem")
	s.until("cp1", "! openssl x509 -checkend 0 -in "+pki+"apiserver.crt")
	for _, host := range planes {
		s.must(s.Off(t.Context(), host))
	}
	for _, host := range planes {
		s.must(s.On(t.Context(), host))
	}
	s.sh("! " + kubectl + "--request-timeout 5s get nodes; rm -r lab-kubeconfig .pawl")
	s.says(s.pawl(0, "status"), `cp1: etcd: the certificates etcd-healthcheck-client, etcd-peer, etcd-server have expired`)
	s.says(s.pawl(0, "certs"), `cp1 +admin.conf .* expired +yes`, `cp2 +kubelet.conf .* expired +yes`, `cp3 +apiserver .* expired +yes`)

	s.pawl(0, "certs renew -y")
	s.equal("steps", s.among(`renew`), "cp1 renew-certificates, cp2 renew-certificates, cp3 renew-certificates")
	s.sh(kubectl + "get configmap before && " + kubectl + "create configmap after")
	s.until(lab.Operator, "! "+kubectl+"get nodes | grep NotReady")
	s.healthy(s.Hosts()...)
	s.equal("the cluster's identity", s.identity("cp1"), identity)
	s.equal("the names on cp2's certificates", s.on("cp2", "%s", names), named)
	s.lastMonths()
	s.on("cp2", "kubectl --kubeconfig /etc/kubernetes/kubelet.conf auth whoami | grep system:node:cp2")
	s.sh("! pawl audit -o json | grep -E 'PRIVATE KEY|LS0tLS1CRUdJTi'")
	s.pawl(0, "plan --check")
}
