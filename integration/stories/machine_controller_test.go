//go:build lab

package stories

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/pawl/pawl/integration/internal/lab"
)

const (
	system = admin + "-n kube-system "

	// The lab runs no pod, so the Service leads to the stand-in on lb.
	machineWebhook = `apiVersion: v1
kind: Service
metadata: {name: machine-controller-webhook}
spec: {type: ExternalName, externalName: "%s"}
---
apiVersion: apps/v1
kind: Deployment
metadata: {name: machine-controller, labels: {kubeone.io/addon: machinecontroller}}
spec:
  replicas: 0
  selector: {matchLabels: {app: machine-controller}}
  template: {metadata: {labels: {app: machine-controller}}, spec: {containers: [{name: controller, image: machine-controller}]}}
---
apiVersion: admissionregistration.k8s.io/v1
kind: MutatingWebhookConfiguration
metadata: {name: machines, labels: {kubeone.io/addon: machinecontroller}}
webhooks:
- name: machinedeployments.machine-controller.kubermatic.io
  failurePolicy: Fail
  sideEffects: None
  admissionReviewVersions: [v1]
  rules: [{apiGroups: [cluster.k8s.io], apiVersions: [v1alpha1], operations: [CREATE, UPDATE], resources: [machinedeployments]}]
  clientConfig: {caBundle: %s, service: {namespace: kube-system, name: machine-controller-webhook, port: 9876}}
`
	schemalessCRD = `apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata: {name: %[1]s.cluster.k8s.io, annotations: {api-approved.kubernetes.io: unapproved}}
spec:
  group: cluster.k8s.io
  scope: Namespaced
  names: {plural: %[1]s, kind: %[2]s}
  versions:
  - {name: v1alpha1, served: true, storage: true, subresources: {%[3]s}, schema: {openAPIV3Schema: {type: object, x-kubernetes-preserve-unknown-fields: true}}}
`
	oldDeployment = `apiVersion: cluster.k8s.io/v1alpha1
kind: MachineDeployment
metadata: {name: %[1]s}
spec:
  replicas: 2
  selector: {matchLabels: {workerset: %[1]s}}
  template: {metadata: {labels: {workerset: %[1]s}}, spec: {versions: {kubelet: %[2]s}}}
`
	oldKubelet     = "1.32.9"
	dynamicWorkers = `apiVersion: kubeone.k8c.io/v1beta2
kind: KubeOneCluster
name: lab
versions: {kubernetes: ` + handMadeVersion + `}
cloudProvider: {vmwareCloudDirector: {}}
apiEndpoint: {host: %s}
clusterNetwork: {podSubnet: 10.200.0.0/16, serviceDomainName: lab.internal}
controlPlane: {hosts: [{publicAddress: %s, hostname: cp1, sshUsername: ops, sshPrivateKeyFile: ~/.ssh/id_ed25519}]}
staticWorkers: {hosts: [{publicAddress: %s, hostname: w1, sshUsername: ops, sshPrivateKeyFile: ~/.ssh/id_ed25519}]}
dynamicWorkers:
- {name: a, replicas: 9, providerSpec: {operatingSystem: ubuntu, cloudProviderSpec: {}}}
- {name: c, replicas: 1, providerSpec: {operatingSystem: ubuntu, cloudProviderSpec: {password: swordfish-51be20}}}
`
)

// certifyAsKubeOne gives a Service a certificate that lasts some days. With none, it has ended within a second.
func (s story) certifyAsKubeOne(service, secret, cert, key string, days int) {
	s.Helper()
	s.on("cp1", `set -e; host=%[1]s.kube-system.svc
		openssl req -new -newkey rsa:2048 -nodes -keyout %[4]s -subj /CN=$host |
			openssl x509 -req -CA /etc/kubernetes/pki/ca.crt -CAkey /etc/kubernetes/pki/ca.key -set_serial 2 -days %[5]d -extfile <(echo subjectAltName=DNS:$host) -out %[3]s
		%[6]s create secret generic %[2]s --from-file %[3]s --from-file %[4]s --from-file /etc/kubernetes/pki/ca.crt
		%[6]s label secret %[2]s kubeone.io/addon=some`, service, secret, cert, key, days, system)
}

// defineMachines takes KubeOne's own CRDs if it is told where they are. The lab's have no schema.
func (s story) defineMachines() {
	s.Helper()
	for file, kind := range map[string]string{"crd-machine-deployment.yaml": "MachineDeployment", "crd-machine.yaml": "Machine"} {
		if folder := os.Getenv("PAWL_LAB_MACHINE_CRDS"); folder != "" {
			s.must(s.CopyIn(s.Context(), "cp1", filepath.Join(folder, file), "."))
		} else {
			subresources := map[string]string{"MachineDeployment": "status: {}"}[kind]
			s.put("cp1", file, fmt.Sprintf(schemalessCRD, strings.ToLower(kind)+"s", kind, subresources))
		}
		s.on("cp1", "%[1]s apply -f %[2]s", admin, file)
		s.until("cp1", admin+"wait --for condition=Established -f "+file)
	}
}

// runMachineController gives the cluster two MachineDeployments, and a webhook whose certificate has ended.
func (s story) runMachineController() {
	s.Helper()
	s.defineMachines()
	for _, name := range []string{"a", "b"} {
		s.put("cp1", "deployment.yaml", fmt.Sprintf(oldDeployment, name, oldKubelet))
		s.until("cp1", system+"apply -f deployment.yaml")
	}
	s.certifyAsKubeOne("machine-controller-webhook", "machinecontroller-webhook-serving-cert", "cert.pem", "key.pem", 0)
	s.certifyAsKubeOne("operating-system-manager-webhook", "operating-system-manager-webhook-serving-cert", "tls.crt", "tls.key", 10)
	s.put("cp1", "webhook.yaml", fmt.Sprintf(machineWebhook, s.Address(lab.LB), s.on("cp1", "base64 -w0 /etc/kubernetes/pki/ca.crt")))
	s.on("cp1", system+"apply -f webhook.yaml")

	s.must(s.Install(s.Context(), lab.LB, "machine-controller"))
	s.put(lab.LB, "/root/admin.conf", s.on("cp1", "cat /etc/kubernetes/admin.conf"))
	s.put(lab.LB, "/etc/systemd/system/machine-controller.service", "[Service]\nExecStart=/usr/local/bin/machine-controller /root/admin.conf\n")
	s.on(lab.LB, "systemctl daemon-reload && systemctl start machine-controller")
	s.until("cp1", system+"wait --for jsonpath={.status.availableReplicas}=2 machinedeployments --all --timeout=1s")
}

func TestMachineController(t *testing.T) {
	s := begin(t, lab.Options{Planes: 1, Workers: 1, Versions: []string{handMadeVersion, adoptedVersion}})
	s.buildByHand("lab")
	s.leaveAsKubeOne()
	s.runMachineController()
	s.put(lab.Operator, "kubeone.yaml", fmt.Sprintf(dynamicWorkers, s.Address(lab.LB), s.Address("cp1"), s.Address("w1")))
	const (
		flags       = " -m kubeone.yaml --mirror-binaries " + lab.Mirror + " --ignore-preflight-errors " + lab.IgnoredPreflightErrors
		both        = " --create-machine-deployments --upgrade-machine-deployments"
		breakFirst  = system + "label machinedeployment a lab/broken=" + handMadeVersion
		deployments = system + "get machinedeployments -o 'jsonpath={range .items[*]}{.metadata.name}={.spec.replicas}@{.spec..kubelet} {end}' | xargs"
		kubelets    = admin + "get nodes -l machine-controller/owned-by -o 'jsonpath={.items[*].status.nodeInfo.kubeletVersion}' | xargs -n1 | sort | uniq -c | xargs"
		// This holds if a certificate has long to live, and is from the CA that signs now.
		sound = system + `get secret %s -o 'jsonpath={.data.%s}' | base64 -d >leaf.pem &&
			openssl x509 -in leaf.pem -checkend 25920000 && openssl verify -purpose sslserver -CAfile <(openssl x509 -in /etc/kubernetes/pki/ca.crt) leaf.pem`
	)
	certificatesAreSound := func() {
		s.Helper()
		s.on("cp1", sound, "machinecontroller-webhook-serving-cert", `cert\.pem`)
		s.on("cp1", sound, "operating-system-manager-webhook-serving-cert", `tls\.crt`)
	}

	// The webhook fails closed. Without the flags, apply cures that and buys nothing.
	s.until("cp1", "{ "+breakFirst+" --dry-run=server 2>&1 || true; } | grep 'certificate has expired'")
	s.says(s.pawl(0, "certs"+flags), `machinecontroller-webhook-serving-cert +\S+ +expired`)
	served := s.on("cp1", "sha256sum /etc/kubernetes/pki/apiserver.*")
	s.says(s.pawl(0, "apply -y"+flags), `c: MachineDeployments that the cluster lacks`, `a \(1\.32\.9\), b \(1\.32\.9\): MachineDeployments behind`)
	s.equal("steps", s.among("service|machine"), "renew-service-certificates")
	s.equal("the API server's own certificate", s.on("cp1", "sha256sum /etc/kubernetes/pki/apiserver.*"), served)
	certificatesAreSound()

	// The first's new Node stays NotReady, so the second is left as it is, even with the log lost.
	s.on("cp1", breakFirst)
	for range 2 {
		s.says(s.pawl(3, "apply -y --upgrade-machine-deployments --timeout 15s"+flags), `MachineDeployment a: 0 of 2 Nodes are Ready`, `not Ready: a-`)
		s.equal("the MachineDeployments", s.on("cp1", deployments), "a=2@"+handMadeVersion+" b=2@"+oldKubelet)
		s.sh("rm -r .pawl")
	}

	s.on("cp1", system+"label machinedeployment a lab/broken-")
	s.pawl(0, "apply -y"+both+flags)
	s.equal("steps", s.among("machine"), "create-machine-deployment, upgrade-machine-deployment")
	s.equal("the MachineDeployments", s.on("cp1", deployments), fmt.Sprintf("a=2@%[1]s b=2@%[1]s c=1@%[1]s", handMadeVersion))
	s.equal("their kubelets", s.on("cp1", kubelets), "5 v"+handMadeVersion)
	s.says(s.on("cp1", system+"get machinedeployment c -o yaml"), `password: swordfish-51be20`)
	s.sh("! grep -r swordfish-51be20 .pawl pawl.log")
	s.pawl(0, "plan --check"+both+flags)

	// A rotation takes the certificates and the webhook's CAs along.
	s.pawl(0, "rotate ca -y --until issue --waive unlisted-nodes:cluster --reason hostless"+flags)
	certificatesAreSound()
	s.on("cp1", admin+"get mutatingwebhookconfiguration machines -o 'jsonpath={..caBundle}' | base64 -d | cmp - /etc/kubernetes/pki/ca.crt")
}
