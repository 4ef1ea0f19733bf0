//go:build lab

package stories

import (
	"path"
	"strings"
	"testing"

	"github.com/pawl/pawl/integration/internal/lab"
)

const (
	// The resource comes before its definition and its namespace.
	widgets = `
apiVersion: example.com/v1
kind: Widget
metadata: {name: first, namespace: shop}
spec: {colour: "{{ .Params.colour }}", pods: "{{ .Config.ClusterNetwork.PodSubnet }}"}
---
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata: {name: widgets.example.com}
spec:
  group: example.com
  scope: Namespaced
  names: {kind: Widget, plural: widgets}
  versions:
    - {name: v1, served: true, storage: true, schema: {openAPIV3Schema: {type: object, x-kubernetes-preserve-unknown-fields: true}}}
---
{apiVersion: v1, kind: Namespace, metadata: {name: shop}}
`
	// The pods of this chart wait for a node with the label that its values give.
	webDeployment = `
apiVersion: apps/v1
kind: Deployment
metadata: {name: web}
spec:
  replicas: {{ .Values.replicas }}
  selector: {matchLabels: {app: web}}
  template:
    metadata: {labels: {app: web}}
    spec:
      nodeSelector: {{ toJson .Values.nodes }}
      tolerations: [{operator: Exists}]
      containers: [{name: web, image: "web:{{ .Chart.Version }}"}]
`
	// One hook is of a kind that the release itself defines.
	webHooks = `
apiVersion: batch/v1
kind: Job
metadata: {name: migrate, annotations: {helm.sh/hook: post-install}}
spec:
  template:
    spec: {restartPolicy: Never, tolerations: [{operator: Exists}], containers: [{name: migrate, image: migrate}]}
---
{apiVersion: example.com/v1, kind: Site, metadata: {name: web, annotations: {helm.sh/hook: post-install}}}
---
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata: {name: sites.example.com}
spec:
  group: example.com
  scope: Namespaced
  names: {kind: Site, plural: sites}
  versions: [{name: v1, served: true, storage: true, schema: {openAPIV3Schema: {type: object}}}]
`
	addonSecret = "never-to-be-logged"
)

func configMaps(names ...string) string {
	var text strings.Builder
	for _, name := range names {
		text.WriteString("---\n{apiVersion: v1, kind: ConfigMap, metadata: {name: " + name + ", namespace: shop}}\n")
	}
	return text.String()
}

func (s story) putFiles(host string, files map[string]string) {
	s.Helper()
	for name, text := range files {
		s.on(host, "mkdir -p %s", path.Dir(name))
		s.put(host, name, text)
	}
}

func TestAddons(t *testing.T) {
	s := begin(t, lab.Options{Planes: 1})
	for _, part := range []struct {
		name string
		tell func(story)
	}{{"Folder", story.addonFolder}, {"Helm", story.addonRelease}, {"OthersObjects", story.othersObjects}, {"OthersRelease", story.othersRelease}} {
		t.Run(part.name, func(t *testing.T) {
			s := story{t, s.Lab}
			s.manifest("cp1")
			part.tell(s)
			s.pawl(0, "plan --check")
			if log := s.sh("pawl audit -o json; cat *.log"); strings.Contains(log, addonSecret) {
				t.Error("a secret is in the log or the output")
			}
		})
	}
}

func (s story) addonFolder() {
	const (
		widget = kubectl + "-n shop get widget first -o jsonpath='{.spec.colour} {.spec.pods}'"
		left   = "echo $(" + kubectl + "-n shop get configmaps -o name | grep -v kube-root | cut -d/ -f2)"
	)
	s.putFiles(lab.Operator, map[string]string{
		"shop/widgets.yaml": widgets,
		"shop/more.yaml":    configMaps("dropped", "moved", "remade"),
		"shop/secret.yaml":  `{apiVersion: v1, kind: Secret, metadata: {name: key, namespace: shop}, stringData: {key: "{{ .Params.key }}"}}`,
		"later/a.yaml":      configMaps("later"),
	})
	s.add("addons:\n  - {name: shop, path: shop, params: {colour: red, key: " + addonSecret + "}}\n  - {name: later, path: later}")
	s.says(s.pawl(0, "plan"), "install add-on shop", "install add-on later")
	s.pawl(0, "apply -y")
	s.equal("the widget", s.sh("%s", widget), "red 10.244.0.0/16")
	s.says(s.pawl(0, "audit"), "install add-on shop")
	s.pawl(0, "plan --check --state empty")

	s.Log("an add-on that fails stops the next")
	s.edit("colour: red", "colour: blue")
	s.putFiles(lab.Operator, map[string]string{
		"shop/more.yaml": "{apiVersion: v1, kind: Secret, metadata: {name: typo, namespace: shop}, stringData: [" + addonSecret + "]}",
		"later/a.yaml":   configMaps("later", "moved"),
	})
	s.says(s.pawl(1, "apply -y"), "Secret shop/typo could not be applied")
	s.ran("apply-addon")
	s.says(s.pawl(0, "status"), `Add-ons: later, shop \(unfinished\)`)

	s.Log("what it drops is reported, and kept")
	s.sh("rm shop/more.yaml")
	s.says(s.pawl(0, "apply -y"), "finish add-on shop", "update add-on later")
	s.equal("the widget", s.sh("%s", widget), "blue 10.244.0.0/16")
	s.says(s.pawl(0, "plan"), "addon/shop: 2 objects")
	s.equal("ConfigMaps", s.sh("%s", left), "dropped later moved remade")

	s.Log("consent deletes only what is still pawl's, and no other add-on's")
	s.sh("%[1]s delete configmap remade; %[1]s create configmap remade", kubectl+"-n shop")
	s.pawl(0, "apply -y --prune addon/shop")
	s.ran("prune-addon")
	s.equal("ConfigMaps", s.sh("%s", left), "later moved remade")

	s.manifest("cp1")
	s.says(s.pawl(0, "apply -y --prune addon/shop"), "addon/later: in the cluster but not in the manifest")
	s.equal("definitions and Secrets", s.sh(kubectl+"-n shop get crds,secrets -o name"), "")
	s.equal("ConfigMaps", s.sh("%s", left), "later moved remade")
	s.pawl(0, "apply -y --prune addon/later")
	s.equal("ConfigMaps", s.sh("%s", left), "remade")
}

func (s story) addonRelease() {
	const (
		revisions = "echo $(" + kubectl + "-n web get secrets -l owner=helm -o jsonpath='{.items[*].metadata.labels.status}')"
		running   = kubectl + "-n web get deployment web -o jsonpath='{.status.readyReplicas} {.spec.template.spec.containers[0].image}'"
	)
	s.putFiles(lab.LB, map[string]string{
		"web/values.yaml":           "{replicas: 1, nodes: {}}",
		"web/templates/web.yaml":    webDeployment,
		"web/templates/hooks.yaml":  webHooks,
		"web/templates/secret.yaml": `{apiVersion: v1, kind: Secret, metadata: {name: key}, stringData: {key: "{{ .Values.key }}"}}`,
		"/opt/lab/mirror/charts/index.yaml": "{apiVersion: v1, entries: {web: " +
			"[{version: 2.0.0, urls: [web-2.0.0.tgz]}, {version: 1.0.0, urls: [web-1.0.0.tgz]}]}}",
	})
	s.on(lab.LB, `for v in 1.0.0 2.0.0; do
		echo "{apiVersion: v2, name: web, version: $v}" >web/Chart.yaml; tar czf /opt/lab/mirror/charts/web-$v.tgz web
	done`)
	s.put(lab.Operator, "web.yaml", "key: "+addonSecret)
	s.add("addons:\n  - {name: web, helm: {repo: '" + lab.Mirror + "/charts', chart: web, version: 1.0.0, namespace: web, " +
		"valuesFiles: [web.yaml], values: {replicas: 1, nodes: {a: b}}}}")
	interrupt := func(label, pending string) {
		s.Helper()
		apply := s.launch("apply", "apply -y")
		apply.prints("waiting for Deployment web/web")
		apply.kill()
		s.says(s.sh("%s", revisions), pending+"$")
		s.sh(kubectl+"label node cp1 %s", label)
		s.says(s.pawl(0, "apply -y"), "finish Helm release web")
	}

	s.says(s.pawl(0, "plan"), "install Helm release web")
	interrupt("a=b", "pending-install")
	s.equal("revisions", s.sh("%s", revisions), "failed deployed")
	s.equal("the hook", s.sh(kubectl+"-n web get job migrate -o jsonpath={.status.succeeded}"), "1")

	s.edit("replicas: 1", "replicas: 2")
	s.says(s.pawl(0, "apply -y"), "update Helm release web")
	s.equal("pods", s.sh("%s", running), "2 web:1.0.0")

	s.edit("version: 1.0.0", "version: 2.0.0")
	s.edit("{a: b}", "{c: d}")
	interrupt("c=d", "pending-upgrade")
	s.equal("revisions", s.sh("%s", revisions), "failed superseded superseded failed deployed")
	s.equal("pods", s.sh("%s", running), "2 web:2.0.0")
	s.says(s.pawl(0, "audit"), "install Helm release web", "update Helm release web", "finish Helm release web")

	s.Log("a release that pawl has no record of is adopted")
	pods := s.sh(kubectl + "-n web get pods -l app=web -o name")
	s.sh(kubectl + "-n kube-system delete configmap pawl-addons")
	s.pawl(0, "apply -y")
	s.equal("revisions", s.sh("%s", revisions), "failed superseded superseded failed deployed")
	s.says(pods, strings.Fields(s.sh(kubectl+"-n web get pods -l app=web -o name"))...)

	s.manifest("cp1")
	s.pawl(0, "apply -y --prune addon/web")
	s.equal("what is left", s.sh(kubectl+"-n web get crds,deployments,secrets -o name"), "")
}
