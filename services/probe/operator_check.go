package probe

import (
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"path"
	"slices"
	"strings"
	"sync"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/client-go/util/jsonpath"

	"github.com/pawl/pawl/events"
	"github.com/pawl/pawl/events/desired"
	"github.com/pawl/pawl/services/internal/kube"
)

// operatorChecks makes them all at once, so that slow ones do not add up.
func operatorChecks(ctx context.Context, api *kube.Client, checks []desired.Check) map[string]events.Check {
	var (
		mu      sync.Mutex
		wg      sync.WaitGroup
		results = map[string]events.Check{}
	)
	for _, c := range checks {
		wg.Go(func() {
			result := check(withCheckTimeout(ctx, func(ctx context.Context) error { return operatorCheck(ctx, api, c) }))
			mu.Lock()
			defer mu.Unlock()
			results[c.Name] = result
		})
	}
	wg.Wait()
	return results
}

// operatorCheck makes one of the manifest's checks.
func operatorCheck(ctx context.Context, api *kube.Client, c desired.Check) error {
	resource, err := resourceOf(ctx, api, c.Object)
	if err != nil {
		return err
	}
	object, err := api.Dynamic.Resource(resource).Namespace(c.Object.Namespace).Get(ctx, c.Object.Name, metav1.GetOptions{})
	if err != nil {
		return err
	}
	what, expression, want := c.Path, c.Path, c.Equals
	if c.Condition != "" {
		what, expression, want = "condition "+c.Condition, fmt.Sprintf("{.status.conditions[?(@.type==%q)].status}", c.Condition), "True"
	}
	query := jsonpath.New(c.Name).AllowMissingKeys(true)
	if err := query.Parse(expression); err != nil {
		return err
	}
	var got strings.Builder
	if err := query.Execute(&got, object.Object); err != nil {
		return err
	}
	if got.String() != want {
		return fmt.Errorf("%s of %s %s is %s, and must be %s", what, c.Object.Kind, c.Object.Name, quote(got.String(), "other text"), quote(want, "what the check equals"))
	}
	return nil
}

// quote returns what a check wants or sees, unless that may be a secret.
func quote(text, instead string) string {
	if !desired.Quotable(text) {
		return instead
	}
	return cmp.Or(text, "not set")
}

// resourceOf asks the API about one group only, so that another's broken server fails no check.
func resourceOf(ctx context.Context, api *kube.Client, o desired.Object) (schema.GroupVersionResource, error) {
	group, err := schema.ParseGroupVersion(o.APIVersion)
	if err != nil {
		return schema.GroupVersionResource{}, err
	}
	root := "/apis"
	if group.Group == "" {
		root = "/api"
	}
	var served metav1.APIResourceList
	body, err := api.Discovery().RESTClient().Get().AbsPath(path.Join(root, o.APIVersion)).DoRaw(ctx)
	if err == nil {
		err = json.Unmarshal(body, &served)
	}
	if err != nil {
		return schema.GroupVersionResource{}, fmt.Errorf("looking up %s: %w", o.APIVersion, err)
	}
	i := slices.IndexFunc(served.APIResources, func(r metav1.APIResource) bool {
		return strings.EqualFold(r.Kind, o.Kind) && !strings.Contains(r.Name, "/")
	})
	if i < 0 {
		return schema.GroupVersionResource{}, fmt.Errorf("%s has no kind %s", o.APIVersion, o.Kind)
	}
	return group.WithResource(served.APIResources[i].Name), nil
}
