package scripted

import (
	"encoding/json"
	"io"
	"maps"
	"net/http"
	"slices"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/util/yaml"
	"k8s.io/apimachinery/pkg/version"
	"k8s.io/client-go/kubernetes/scheme"

	"github.com/pawl/pawl/events"
	"github.com/pawl/pawl/events/desired"
	"github.com/pawl/pawl/services/internal/kube"
)

// register makes a host's Node, as its kubelet and kubeadm would.
func (c *Cluster) register(h *Host) {
	node := corev1.Node{
		ObjectMeta: metav1.ObjectMeta{Name: h.Name},
		Status: corev1.NodeStatus{
			Addresses:  []corev1.NodeAddress{{Type: corev1.NodeInternalIP, Address: h.IP}},
			Conditions: []corev1.NodeCondition{{Type: corev1.NodeReady, Status: corev1.ConditionTrue}},
			NodeInfo:   corev1.NodeSystemInfo{KubeletVersion: h.facts["version"]},
		},
	}
	if h.isPlane() {
		node.Spec.Taints = kube.Taints([]desired.Taint{desired.ControlPlaneTaint()})
	}
	role := events.Worker
	if h.isPlane() {
		role = events.ControlPlane
	}
	kube.Reregister(&node, role, nil)
	c.nodes[h.Name] = node
}

// An answer is a call's object, which may be a [metav1.Status] that refuses it.
type answer func(*http.Request) (object any, found bool)

func (c *Cluster) handler(answer answer) http.HandlerFunc {
	return func(w http.ResponseWriter, r *http.Request) {
		c.mu.Lock()
		defer c.mu.Unlock()
		object, found := answer(r)
		if !found {
			http.NotFound(w, r)
			return
		}
		w.Header().Set("Content-Type", "application/json")
		if status, ok := object.(metav1.Status); ok && status.Code != 0 {
			status.APIVersion, status.Kind = "v1", "Status"
			object = status
			w.WriteHeader(int(status.Code))
		}
		_ = json.NewEncoder(w).Encode(object) // the client may have left
	}
}

// apiServer has only the calls that pawl makes.
func (c *Cluster) apiServer() http.Handler {
	const (
		nodes   = "/api/v1/nodes"
		secrets = "/api/v1/namespaces/kube-system/secrets"
		configs = "/api/v1/namespaces/kube-system/configmaps"
	)
	mux := http.NewServeMux()
	route := func(pattern string, answer answer) { mux.HandleFunc(pattern, c.handler(answer)) }
	route("GET /readyz", func(*http.Request) (any, bool) { return "ok", true })
	route("GET /version", func(*http.Request) (any, bool) {
		return version.Info{GitVersion: c.planes()[0].facts["version.kube-apiserver"]}, true
	})
	route("GET "+nodes, func(*http.Request) (any, bool) {
		return corev1.NodeList{Items: slices.Collect(maps.Values(c.nodes))}, true
	})
	route("GET "+nodes+"/{name}", func(r *http.Request) (any, bool) {
		node, found := c.nodes[r.PathValue("name")]
		return node, found
	})
	route("PUT "+nodes+"/{name}", func(r *http.Request) (any, bool) {
		var node corev1.Node
		c.decode(r, &node)
		c.nodes[node.Name] = node
		return node, true
	})
	route("GET "+secrets, func(*http.Request) (any, bool) {
		return corev1.SecretList{Items: slices.Collect(maps.Values(c.secrets))}, true
	})
	route("GET "+secrets+"/{name}", func(r *http.Request) (any, bool) {
		secret, found := c.secrets[r.PathValue("name")]
		return secret, found
	})
	route("POST "+secrets, func(r *http.Request) (any, bool) {
		var secret corev1.Secret
		c.decode(r, &secret)
		secret.Data = map[string][]byte{}
		for key, value := range secret.StringData {
			secret.Data[key] = []byte(value)
		}
		c.secrets[secret.Name] = secret
		return secret, true
	})
	route("DELETE "+secrets+"/{name}", func(r *http.Request) (any, bool) {
		delete(c.secrets, r.PathValue("name"))
		return metav1.Status{}, true
	})
	route("GET "+configs+"/{name}", func(r *http.Request) (any, bool) {
		config, found := c.configMaps[r.PathValue("name")]
		return config, found
	})
	for _, method := range []string{"PATCH ", "PUT "} {
		route(method+configs+"/{name}", func(r *http.Request) (any, bool) {
			var config corev1.ConfigMap
			c.decode(r, &config)
			c.configMaps[config.Name] = config
			return config, true
		})
	}
	route("PATCH "+configs+"/"+kube.HostKeysName, c.patchHostKeys)
	// No other tool has installed anything.
	for _, list := range []string{
		"/apis/apps/v1/daemonsets", "/apis/apps/v1/deployments", "/apis/apps/v1/statefulsets", "/api/v1/secrets", "/api/v1/persistentvolumes",
		"/apis/batch/v1/cronjobs", "/apis/policy/v1/poddisruptionbudgets",
		"/apis/admissionregistration.k8s.io/v1/validatingwebhookconfigurations", "/apis/admissionregistration.k8s.io/v1/mutatingwebhookconfigurations",
	} {
		route("GET "+list, func(*http.Request) (any, bool) { return metav1.PartialObjectMetadataList{}, true })
	}
	route("GET /apis/cluster.k8s.io/", func(*http.Request) (any, bool) { return nil, false })
	c.routeWorkloads(route)
	c.routeCertificates(route)
	route("GET /apis/apps/v1/namespaces/kube-system/{resource}/{name}", func(r *http.Request) (any, bool) {
		return metav1.PartialObjectMetadata{}, slices.Contains(c.applied, r.URL.Path)
	})
	route("GET /api/v1/namespaces/kube-system/pods", func(*http.Request) (any, bool) {
		ready := corev1.PodStatus{Conditions: []corev1.PodCondition{{Type: corev1.PodReady, Status: corev1.ConditionTrue}}}
		return corev1.PodList{Items: []corev1.Pod{{ObjectMeta: metav1.ObjectMeta{Labels: map[string]string{"app": kube.Flannel}}, Status: ready}}}, true
	})
	route("PATCH /", func(r *http.Request) (any, bool) {
		var applied metav1.PartialObjectMetadata
		body, _ := io.ReadAll(r.Body) // what is cut short does not decode
		if err := yaml.Unmarshal(body, &applied); err != nil {
			c.t.Errorf("%s: %v", r.URL, err)
		}
		if applied.Kind == c.refused {
			return apierrors.NewBadRequest("a webhook refuses " + string(body)).Status(), true
		}
		c.applied = append(c.applied, r.URL.Path)
		return applied, true
	})
	route("/", func(r *http.Request) (any, bool) {
		c.t.Errorf("the API has no model of %s %s", r.Method, r.URL)
		return nil, false
	})
	return c.withCollections(mux)
}

// decode reads JSON or protobuf, whichever client-go chose.
func (c *Cluster) decode(r *http.Request, into runtime.Object) {
	body, err := io.ReadAll(r.Body)
	if err == nil {
		err = runtime.DecodeInto(scheme.Codecs.UniversalDeserializer(), body, into)
	}
	if err != nil {
		c.t.Errorf("%s %s: %v", r.Method, r.URL, err)
	}
}
