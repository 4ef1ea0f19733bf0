package helmrelease

import (
	"testing"

	chart "helm.sh/helm/v4/pkg/chart/v2"
	"helm.sh/helm/v4/pkg/release/common"
	release "helm.sh/helm/v4/pkg/release/v1"
	"helm.sh/helm/v4/pkg/storage"
	"helm.sh/helm/v4/pkg/storage/driver"
	"k8s.io/client-go/kubernetes/fake"

	"github.com/pawl/pawl/events"
	"github.com/pawl/pawl/events/bundle"
	"github.com/pawl/pawl/services/internal/kube"
)

func TestAReleaseIsForeignUnlessPawlMadeItsLatestRevision(t *testing.T) {
	values := map[string]any{"replicas": 2}
	pawls := map[string]string{Label: bundle.Fingerprint("web", "1.0.0", values)}
	recorded := kube.Inventory{"renamed": {Orphans: []kube.Ref{Ref("shop", "web")}}}
	for name, tt := range map[string]struct {
		labels  map[string]string
		values  map[string]any
		inv     kube.Inventory
		status  common.Status
		foreign bool
	}{
		"installed by hand":          {nil, values, nil, common.StatusDeployed, true},
		"being installed by hand":    {nil, values, nil, common.StatusPendingInstall, true},
		"uninstalled":                {nil, values, nil, common.StatusUninstalled, false},
		"pawl's, with no record":     {pawls, values, nil, common.StatusDeployed, false},
		"pawl's, with no label":      {nil, values, recorded, common.StatusDeployed, false},
		"pawl's, upgraded by others": {pawls, map[string]any{"replicas": 5}, recorded, common.StatusDeployed, true},
	} {
		store := storage.Init(driver.NewSecrets(fake.NewClientset().CoreV1().Secrets("shop")))
		err := store.Create(&release.Release{
			Name: "web", Version: 1, Labels: tt.labels, Config: tt.values, Info: &release.Info{Status: tt.status},
			Chart: &chart.Chart{Metadata: &chart.Metadata{Name: "web", Version: "1.0.0"}},
		})
		if err != nil {
			t.Fatal(err)
		}
		found, foreign, err := Foreign(store, tt.inv, events.WantedRelease{Namespace: "shop", Name: "web"})
		if err != nil || foreign != tt.foreign || foreign && found.Fingerprint != bundle.Fingerprint("web", "1.0.0", tt.values) {
			t.Errorf("%s: got %+v, %v, %v", name, found, foreign, err)
		}
	}
}
