//go:build lab

package stories

import (
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/pawl/pawl/integration/internal/lab"
)

// everyCA prints, for each certificate and kubeconfig of a host, the names of the CAs in it or behind it.
const everyCA = `cd /etc/kubernetes
names() { openssl crl2pkcs7 -nocrl -certfile /dev/stdin | openssl pkcs7 -print_certs -noout | sed -n 's/^issuer=//p'; }
for file in $(find pki /var/lib/kubelet/pki -name '*.crt' ! -name kubelet.crt -o -name '*-current.pem'); do names <$file; done
for file in *.conf; do sed -n 's/.*certificate\(-authority\)\?-data: //p' $file | while read -r data; do base64 -d <<<$data | names; done; done`

// onlyRotatedCAs requires that the hosts, and the API's own copies, know the CAs of one rotation and no other.
func (s story) onlyRotatedCAs(hosts ...string) {
	s.Helper()
	ids := map[string]bool{}
	for _, host := range hosts {
		for issuer := range strings.Lines(s.on(host, "%s", everyCA)) {
			_, id, _ := strings.Cut(issuer, "OU = ")
			id, _, _ = strings.Cut(id, ",")
			ids[id] = true
		}
		s.on(host, "! ls /etc/kubernetes/pki/pawl-* && ! grep -rs pawl-signer /etc/kubernetes/manifests")
	}
	if len(ids) != 1 || ids[""] {
		s.Fatalf("the hosts know the CAs %v", ids)
	}
	ca := s.on(hosts[0], "cat /etc/kubernetes/pki/ca.crt")
	s.equal("the CA that pods get", s.sh(kubectl+`get configmap kube-root-ca.crt -o 'jsonpath={.data.ca\.crt}'`), ca)
	s.equal("the CA of aggregated APIs", s.sh(kubectl+"-n kube-system get configmap extension-apiserver-authentication -o 'jsonpath={.data.client-ca-file}'"), ca)
	s.equal("the CA in cluster-info", s.sh(kubectl+"-n kube-public get configmap cluster-info -o 'jsonpath={.data.kubeconfig}' | sed -n 's/.*authority-data: //p' | base64 -d"), ca)
}

// refused requires that the API takes no login from a kubeconfig, whichever CA that trusts.
func (s story) refused(kubeconfig string) {
	s.Helper()
	s.says(s.sh(`sed 's/certificate-authority-data:.*/insecure-skip-tls-verify: true/' %s >trusting; ! kubectl --kubeconfig trusting get nodes 2>&1`, kubeconfig), `must be logged in`)
}

// tokenStatus is the API's answer to a service account's token.
func (s story) tokenStatus(file string) string {
	s.Helper()
	return s.sh(`curl -sk -o /dev/null -w '%%{http_code}' -H "Authorization: Bearer $(<%s)" https://%s/api`, file, lab.Endpoint)
}

func TestRotate(t *testing.T) {
	s := begin(t, lab.Options{Planes: 3, Workers: 2})
	s.manifest(s.Hosts()...)
	s.add("kubelet: {serverTLSBootstrap: true}")
	s.pawl(0, "apply -y")
	s.deploy("web", 1, 0)
	s.sh(kubectl + "create secret generic password --from-literal word=swordfish")
	s.sh(kubectl + "create rolebinding look --clusterrole view --group readers")
	s.sh(kubectl + "create rolebinding write --clusterrole edit --serviceaccount default:default")
	s.sh(kubectl + "create token default --duration 3h >writer.token; cp lab-kubeconfig first-kubeconfig")
	s.write("before")
	restore := s.restoreCommand(s.pawl(0, "backup --to backups --recipient "+s.ageKey("key.txt"))) + " -y"
	s.write("after")
	identity := s.sh("pawl status -o json | grep '\"ca\":'")

	// The first pass leaves a cluster that can wait for days.
	stop := s.keepWriting()
	s.says(s.pawl(0, "rotate ca -y --until trust"), `The old key is still accepted`)
	s.sh("sed -n 's/.* certificate-authority-data: //p' lab-kubeconfig | base64 -d >both; mv both certificate-authority.pem")
	s.equal("CAs that the new kubeconfig trusts", s.sh("grep -c BEGIN certificate-authority.pem"), "2")
	s.says(s.pawl(0, "status"), `is healthy`, `A rotation of the ca to \w{12} is in progress. Next is its issue pass`)
	s.pawl(0, "plan --check")
	s.sh(kubectl + "run later --image later")

	s.says(s.pawl(3, "rotate ca -y"), `pods from before the first pass may trust only the old CA: default/web-.*kube-system/coredns-`, `--restart-pods`)
	s.sh("kubectl --kubeconfig first-kubeconfig get nodes") // as those pods would
	later := s.sh(kubectl + "get pod later -o 'jsonpath={.metadata.uid}'")
	s.says(s.pawl(0, "rotate ca -y --restart-pods"), `restarting default/web-`, `no longer accepted`)
	s.equal("a pod from after the first pass", s.sh(kubectl+"get pod later -o 'jsonpath={.metadata.uid}'"), later)
	stop()
	s.refused("first-kubeconfig")
	s.healthy(s.Hosts()...)
	s.onlyRotatedCAs(s.Hosts()...)
	s.equal("the cluster's identity", s.sh("pawl status --state empty -o json | grep '\"ca\":'"), identity)

	s.sh("pawl kubeconfig --user alice --group readers --ttl 10m >alice")
	ends := time.Now().Add(10 * time.Minute)
	s.equal("what alice may do", s.sh("for verb in 'list pods' 'delete pods' 'list secrets' 'list nodes'; do kubectl --kubeconfig alice auth can-i $verb 2>/dev/null; done | xargs"), "yes no no no")
	s.says(s.sh("pawl audit"), `a credential for alice, in groups \["readers"\], until .*, was given to \w+@`, `the administrator's credential for kubernetes-admin`)
	s.says(s.pawl(2, "kubeconfig --user alice --group system:masters"), `system:masters is refused`)

	// Two things hold the old service account key back that pawl does not restart.
	s.sh(`echo '{"apiVersion": "v1", "kind": "Secret", "type": "kubernetes.io/service-account-token",
		"metadata": {"name": "lasting", "annotations": {"kubernetes.io/service-account.name": "default"}}}' | ` + kubectl + "create -f -")
	s.says(s.pawl(3, "rotate service-account-key -y --restart-pods"), `pawl restarts none that is bare.*: default/later`, `in these Secrets: default/lasting`)
	s.equal("the old token, before its key is dropped", s.tokenStatus("writer.token"), "200")
	s.sh(kubectl + "create token default >new.token")
	s.pawl(0, "rotate service-account-key -y --waive old-keys:cluster --reason unused")
	s.equal("the old and the new token", s.tokenStatus("writer.token")+" "+s.tokenStatus("new.token"), "401 200")

	const oldKey = "k8s:enc:secretbox:v1:pawl:"
	s.on("cp2", "grep -qaF %s /var/lib/etcd/member/snap/db", oldKey)
	s.pawl(0, "apply -y --rotate-encryption-key")
	s.equal("the Secrets", s.sh(kubectl+"get secrets -A -o name | xargs"), "secret/lasting secret/password")
	s.equal("the password", s.sh(kubectl+"get secret password -o 'jsonpath={.data.word}' | base64 -d"), "swordfish")
	for _, host := range []string{"cp1", "cp2", "cp3"} {
		s.on(host, "grep -qaF k8s:enc:secretbox:v1:pawl- /var/lib/etcd/member/snap/db && ! grep -qaF %s /var/lib/etcd/member/snap/db", oldKey)
		s.on(host, "! grep -r 'name: pawl$' /etc/kubernetes/pawl/encryption")
	}
	s.pawl(0, "plan --check")
	s.sh("! pawl audit -o json | grep -E 'PRIVATE KEY|LS0tLS1CRUdJTi'")

	s.until(lab.Operator, "(($(date +%s) > "+s.sh("date -d '%s' +%%s", ends.Format(time.RFC3339))+"))")
	s.refused("alice")

	s.says(s.pawl(2, restore), `keys that the cluster has replaced.*: ca \w{12}, service-account-key \w{12}, encryption-key pawl\n`, `--old-keys ca,service-account-key,encryption-key`)
	s.pawl(2, restore+" --old-keys ca")
	s.pawl(0, restore+" --old-keys ca,service-account-key,encryption-key")
	s.equal("the workers' steps", strings.Join(slices.Sorted(strings.SplitSeq(s.among(`w. (rekey|join)`), ", ")), ", "), "w1 rekey, w2 rekey")
	s.healthy(s.Hosts()...)
	s.equal("what was restored", s.configMaps(), "before")
	s.equal("the password", s.sh(kubectl+"get secret password -o 'jsonpath={.data.word}' | base64 -d"), "swordfish")
	s.pawl(0, "plan --check")
}

func TestRotationKilled(t *testing.T) {
	const rotate = "rotate ca -y --restart-pods --timeout 90s"
	s := begin(t, lab.Options{Planes: 3, Workers: 2})
	s.manifest(s.Hosts()...)
	s.pawl(0, "apply -y")
	s.sh("cp lab-kubeconfig first-kubeconfig")
	s.write("before")

	// In the first pass a job dies with pawl, and leaves its control plane stopped.
	job := s.launch("rotate", rotate)
	job.prints(`cp2 .*rekey started`)
	s.until("cp2", "grep 'rekey begun' /var/lib/pawl/operation && ! pgrep -x kube-apiserver")
	s.on("cp2", "pkill -KILL -f '^bash -s$'; grep -q 'rekey begun ca:trust' /var/lib/pawl/operation")
	job.kill()

	job = s.launch("rotate", rotate)
	s.until("cp2", "grep 'rekey .* ca:issue' /var/lib/pawl/operation")
	job.kill()
	s.sh("rm -r .pawl")
	s.pawl(0, rotate+" --until issue")

	// Life goes on between passes.
	s.pawl(0, "apply -y --replace cp3")
	s.pawl(0, "certs renew -y cp1")
	s.sh("for host in %s %s; do kubectl --kubeconfig first-kubeconfig --server https://$host:6443 get nodes; done", s.Address("cp1"), s.Address("cp3"))

	s.must(s.Off(t.Context(), "w2"))
	s.says(s.pawl(3, "rotate ca -y --restart-pods --timeout 10s"), `w2: ssh`)
	s.spared("rekey")
	s.sh("kubectl --kubeconfig first-kubeconfig get nodes")
	s.must(s.On(t.Context(), "w2"))

	job = s.launch("rotate", rotate)
	s.until("cp2", "grep 'rekey .* ca:drop' /var/lib/pawl/operation")
	job.kill()
	s.pawl(0, rotate)
	s.refused("first-kubeconfig")
	s.healthy(s.Hosts()...)
	s.onlyRotatedCAs(s.Hosts()...)
	s.equal("what was written before", s.configMaps(), "before")

	// A worker that misses a whole rotation is still this cluster's.
	s.must(s.Off(t.Context(), "w2"))
	s.pawl(0, "rotate ca -y --restart-pods --waive ssh:w2 --reason away")
	s.must(s.On(t.Context(), "w2"))
	s.sh("rm -r .pawl")
	s.pawl(0, "apply -y")
	s.equal("steps", s.among(`rekey|join`), "w2 rekey")
	s.healthy(s.Hosts()...)
	s.onlyRotatedCAs(s.Hosts()...)
}

// For most of a minute the scheduler takes a dead Node to be well, and it prefers one that has no pods.
func TestRestartedPodsAvoidADeadWorker(t *testing.T) {
	s := begin(t, lab.Options{Planes: 1, Workers: 2})
	s.manifest(s.Hosts()...)
	s.add("rollout: {drainTimeout: 2m}")
	s.pawl(0, "apply -y")
	s.sh(kubectl + "drain w2 --ignore-daemonsets")
	s.sh(kubectl + "create deployment web --image web --replicas 3 && " + kubectl + "rollout status deployment web --timeout=2m")
	s.pawl(0, "rotate service-account-key -y --until issue")
	s.sh(kubectl + "uncordon w2")

	s.must(s.Off(t.Context(), "w2"))
	s.says(s.pawl(0, "rotate service-account-key -y --restart-pods --waive ssh:w2 --reason away"), `restarting default/web-`, `no longer accepted`)
	s.equal("where the pods are", s.sh(kubectl+"get pods -o 'jsonpath={.items[*].spec.nodeName}'"), "w1 w1 w1")
}
