package machinecontroller

import (
	"errors"
	"reflect"
	"strings"
	"testing"

	"sigs.k8s.io/yaml"

	"github.com/pawl/pawl/events"
	"github.com/pawl/pawl/events/desired"
	"github.com/pawl/pawl/services/executor/internal/step"
	"github.com/pawl/pawl/services/internal/scripted"
	"github.com/pawl/pawl/services/internal/ssh"
)

const manifest = `name: prod
kubernetes: 1.34.3
controlPlane: [{address: 203.0.113.11}]
machineDeployments:
- name: pool
  replicas: 2
  labels: {tier: web}
  taints: ["dedicated=web:NoSchedule"]
  annotations: {a: set}
  machineAnnotations: {a: machine}
  nodeAnnotations: {a: node}
  providerSpec: {cloudProvider: fake, operatingSystem: ubuntu, cloudProviderSpec: {token: "${secret:TOKEN}", key: inline-7f3a9c}}
- name: fixed
  replicas: 1
  providerSpec: {cloudProvider: fake, operatingSystem: ubuntu, cloudProviderSpec: {}, network: {cidr: 192.0.2.7/24}}
`

func check(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// workOn returns a step on the MachineDeployment pool, in a cluster that has some.
func workOn(t *testing.T, objects ...string) (*scripted.Collection, *step.Work) {
	t.Helper()
	t.Parallel()
	c := scripted.New(t)
	m, err := desired.Parse([]byte(manifest))
	check(t, err)
	w := &step.Work{
		Manifest: m, Owner: step.Owner{Store: "s1", Run: "r1"}, Pool: ssh.NewPool(ssh.Options{Home: t.TempDir()}),
		Say: func(news string) { t.Log(news) }, Secret: func(string) (string, error) { return "swordfish", nil },
	}
	t.Cleanup(func() { w.Pool.Close() })
	w.Via, w.MachineDeployment, w.Version = c.AddNode("cp1", events.ControlPlane, w.Owner.Token()).Target(events.ControlPlane), "pool", m.Kubernetes
	return c.Collection("/apis/cluster.k8s.io/v1alpha1/namespaces/kube-system/machinedeployments", objects...), w
}

func existing(kubelet, more string) string {
	return `{"apiVersion": "cluster.k8s.io/v1alpha1", "kind": "MachineDeployment", "metadata": {"name": "pool", "resourceVersion": "7"},
		"spec": {"replicas": 5, ` + more + `"template": {"spec": {"providerSpec": {"value": {"key": "inline-7f3a9c"}}, "versions": {"kubelet": "` + kubelet + `"}}}}}`
}

func wantObject(t *testing.T, kept *scripted.Collection, text string) {
	t.Helper()
	var got, want any
	check(t, errors.Join(kept.Get("pool", &got), yaml.Unmarshal([]byte(text), &want)))
	if !reflect.DeepEqual(got, want) {
		t.Errorf("got  %v\nwant %v", got, want)
	}
}

func TestCreateMakesTheManifestsMachineDeployment(t *testing.T) {
	kept, w := workOn(t)
	check(t, Create(t.Context(), w))
	wantObject(t, kept, `
apiVersion: cluster.k8s.io/v1alpha1
kind: MachineDeployment
metadata: {name: pool, namespace: kube-system, annotations: {a: set}}
spec:
  replicas: 2
  minReadySeconds: 0
  selector: {matchLabels: {workerset: pool}}
  strategy: {type: RollingUpdate, rollingUpdate: {maxSurge: 1, maxUnavailable: 0}}
  template:
    metadata: {namespace: kube-system, labels: {tier: web, workerset: pool}, annotations: {a: machine}}
    spec:
      metadata: {labels: {tier: web, workerset: pool}, annotations: {a: node}}
      taints: [{key: dedicated, value: web, effect: NoSchedule}]
      versions: {kubelet: 1.34.3}
      providerSpec: {value: {cloudProvider: fake, operatingSystem: ubuntu, cloudProviderSpec: {token: swordfish, key: inline-7f3a9c}}}`)
}

func TestAServerWithAFixedAddressGoesBeforeItsSuccessorComes(t *testing.T) {
	kept, w := workOn(t)
	w.MachineDeployment = "fixed"
	check(t, Create(t.Context(), w))
	var got struct {
		Spec struct {
			Strategy struct{ RollingUpdate map[string]int }
		}
	}
	check(t, kept.Get("fixed", &got))
	if pace := got.Spec.Strategy.RollingUpdate; pace["maxSurge"] != 0 || pace["maxUnavailable"] != 1 {
		t.Errorf("got %v", pace)
	}
}

func TestOnlyAnOldKubeletVersionIsEverChanged(t *testing.T) {
	const paused = `"paused": true, `
	for name, c := range map[string]struct {
		do            step.Func
		before, after string
	}{
		"create":  {Create, existing("1.33.4", ""), existing("1.33.4", "")},
		"upgrade": {Upgrade, existing("v1.33.4", ""), existing("1.34.3", "")},
		"newer":   {Upgrade, existing("1.34.9", ""), existing("1.34.9", "")},
		"paused":  {Upgrade, existing("1.33.4", paused), existing("1.33.4", paused)},
	} {
		t.Run(name, func(t *testing.T) {
			kept, w := workOn(t, c.before)
			check(t, c.do(t.Context(), w))
			wantObject(t, kept, strings.ReplaceAll(c.after, "\t", ""))
		})
	}
}

func TestAWebhooksRefusalIsFinalAndQuotesNoSecret(t *testing.T) {
	for name, c := range map[string]struct {
		do      step.Func
		objects []string
	}{"create": {Create, nil}, "upgrade": {Upgrade, []string{existing("1.33.4", "")}}} {
		t.Run(name, func(t *testing.T) {
			kept, w := workOn(t, c.objects...)
			kept.Admit = func(object []byte) error { return errors.New("cannot use " + string(object)) }
			_, err := w.RedactedResult(c.do(t.Context(), w))
			fault, _ := errors.AsType[*events.Fault](err)
			if fault == nil || fault.Retriable() || !strings.Contains(fault.Message, "cannot use") || strings.Contains(fault.Message, "swordfish") || strings.Contains(fault.Message, "7f3a9c") {
				t.Errorf("got %+v", fault)
			}
		})
	}
}
