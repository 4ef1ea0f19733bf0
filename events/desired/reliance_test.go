package desired_test

import (
	"strings"
	"testing"
)

func TestWhatWouldBreakTheClusterIsRefusedWithTheAlternative(t *testing.T) {
	for section, alternative := range map[string]string{
		"apiServer: {extraArgs: {anonymous-auth: 'false'}}":                        "authentication-config",
		"apiServer: {extraArgs: {--anonymous-auth: '0'}}":                          "authentication-config",
		"apiServer: {extraArgs: {authorization-mode: RBAC}}":                       "Node,RBAC,Webhook",
		"apiServer: {extraArgs: {enable-bootstrap-token-auth: False}}":             "leave it out",
		"apiServer: {extraArgs: {disable-admission-plugins: 'A, ServiceAccount'}}": "automountServiceAccountToken",
		"apiServer: {extraArgs: {runtime-config: 'api/all=false,api/v1=true'}}":    "turn off only others",
		"apiServer: {extraArgs: {tls-cert-file: /etc/ssl/api.crt}}":                "tls-sni-cert-key",
		"scheduler: {extraArgs: {authorization-always-allow-paths: /metrics}}":     "add yours to them",
		"scheduler: {extraArgs: {help: 'true'}}":                                   "leave it out",
		"controllerManager: {extraArgs: {controllers: tokencleaner}}":              "start with *",
		"controllerManager: {extraArgs: {controllers: '*,-node-ipam-controller'}}": "network.cni to external",
		"controllerManager: {extraArgs: {allocate-node-cidrs: 'false'}}":           "network.cni to external",
		"etcd: {extraArgs: {listen-metrics-urls: 'https://0.0.0.0:2381'}}":         "http://127.0.0.1:2381 first",
		"kubelet: {healthzPort: 0}":                                                "leave it out",
		"kubelet: {staticPodPath: ''}":                                             "staticPods",
		"kubelet: {registerNode: false}":                                           "taints",
		"kubelet: {clusterDomain: corp.local}":                                     "network.domain",
	} {
		if got := problems(t, []byte(minimal+section)); len(got) != 1 || !strings.Contains(got[0].Message, alternative) {
			t.Errorf("%s: got %v, want one problem with %q", section, got, alternative)
		}
	}
}

func TestHardeningThatBreaksNothingIsAccepted(t *testing.T) {
	parse(t, minimal+`network: {cni: external}
apiServer:
  extraArgs: {anonymous-auth: 'true', authorization-mode: 'Node,RBAC,Webhook', profiling: 'false', runtime-config: 'api/all=false,api/ga=true'}
controllerManager:
  extraArgs: {controllers: '*,-nodeipam,-bootstrapsigner', allocate-node-cidrs: 'false'}
scheduler:
  extraArgs: {authorization-always-allow-paths: '/healthz,/readyz,/livez,/metrics'}
etcd:
  extraArgs: {listen-metrics-urls: 'http://0.0.0.0:2381'}
kubelet: {healthzPort: 10248, staticPodPath: /etc/kubernetes/manifests/, protectKernelDefaults: true, readOnlyPort: 0, clusterDomain: cluster.local}
`)
}
