package scripted

import (
	"cmp"
	"encoding/json"
	"io"
	"maps"
	"net/http"
	"path"
	"slices"

	jsonpatch "gopkg.in/evanphx/json-patch.v4"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/client-go/kubernetes/scheme"
)

// A Collection is the objects at one path of the API, as JSON by name.
type Collection struct {
	cluster *Cluster
	objects map[string]json.RawMessage
	// Admit, if set before use, is a webhook. Its error refuses a write.
	Admit func(object []byte) error
}

// Collection has the API keep objects at a path, starting with some in JSON.
func (c *Cluster) Collection(path string, objects ...string) *Collection {
	c.mu.Lock()
	defer c.mu.Unlock()
	kept := &Collection{cluster: c, objects: map[string]json.RawMessage{}}
	for _, object := range objects {
		kept.objects[kept.meta([]byte(object)).Name] = json.RawMessage(object)
	}
	c.collections[path] = kept
	return kept
}

// Get decodes an object.
func (k *Collection) Get(name string, into any) error {
	k.cluster.mu.Lock()
	defer k.cluster.mu.Unlock()
	return json.Unmarshal(k.objects[name], into)
}

func (k *Collection) meta(object []byte) (meta metav1.PartialObjectMetadata) {
	if err := json.Unmarshal(object, &meta); err != nil {
		k.cluster.t.Errorf("%s: %v", object, err)
	}
	return meta
}

// withCollections answers for those, and leaves all other calls to a handler.
func (c *Cluster) withCollections(others http.Handler) http.Handler {
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		c.mu.Lock()
		whole, part := c.collections[r.URL.Path], c.collections[path.Dir(r.URL.Path)]
		c.mu.Unlock()
		if whole == nil && part == nil {
			others.ServeHTTP(w, r)
			return
		}
		c.handler(func(r *http.Request) (any, bool) {
			if whole != nil && r.Method == http.MethodGet {
				return whole.list(r), true
			}
			return cmp.Or(whole, part).answer(r)
		})(w, r)
	})
}

func (k *Collection) list(r *http.Request) any {
	selector, err := labels.Parse(r.URL.Query().Get("labelSelector"))
	if err != nil {
		return apierrors.NewBadRequest(err.Error()).Status()
	}
	list := map[string]any{}
	var items []json.RawMessage
	for _, name := range slices.Sorted(maps.Keys(k.objects)) {
		meta := k.meta(k.objects[name])
		list["apiVersion"], list["kind"] = meta.APIVersion, meta.Kind+"List"
		if selector.Matches(labels.Set(meta.Labels)) {
			items = append(items, k.objects[name])
		}
	}
	list["items"] = items
	return list
}

func (k *Collection) answer(r *http.Request) (any, bool) {
	name := path.Base(r.URL.Path)
	object, err := io.ReadAll(r.Body)
	switch r.Method {
	case http.MethodGet:
		return k.objects[name], k.objects[name] != nil
	case http.MethodPatch:
		object, err = jsonpatch.MergePatch(k.objects[name], object)
	case http.MethodPut: // client-go sends its own types as protobuf
		if typed, _, unknown := scheme.Codecs.UniversalDeserializer().Decode(object, nil, nil); unknown == nil {
			object, err = json.Marshal(typed)
		}
	case http.MethodPost:
		if name = k.meta(object).Name; k.objects[name] != nil {
			return apierrors.NewAlreadyExists(schema.GroupResource{}, name).Status(), true
		}
	}
	if err == nil && k.Admit != nil {
		err = k.Admit(object)
	}
	if err != nil {
		return apierrors.NewBadRequest(err.Error()).Status(), true
	}
	k.objects[name] = object
	return k.objects[name], true
}
