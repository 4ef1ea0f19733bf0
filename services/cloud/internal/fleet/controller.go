package fleet

import (
	"cmp"
	"context"
	"crypto/sha256"
	"encoding/hex"
	"encoding/json"

	"github.com/pawl/pawl/events/desired"
	"github.com/pawl/pawl/services/cloud/internal/service"
)

// digestBytes is small because the digest is logged. So many passwords share each value that
// it cannot confirm a guess.
const digestBytes = 2

// Controller implements [service.Installer].
func (p *Provider) Controller(ctx context.Context, secrets service.Secrets, manifest desired.Cluster) ([]json.RawMessage, error) {
	project, err := p.open(secrets, manifest.Cloud)
	if err != nil {
		return nil, err
	}
	objects, err := project.controllerObjects(ctx, manifest)
	return objects, project.Explain(err)
}

func (p *project) controllerObjects(ctx context.Context, manifest desired.Cluster) ([]json.RawMessage, error) {
	manager, err := p.Controller(ctx, manifest)
	if err != nil {
		return nil, err
	}
	manager.Image = cmp.Or(manifest.Cloud.ControllerImage, manager.Image)
	return manager.Objects()
}

// controllerDigest returns a digest of the controller's objects that does not depend on the
// version of Kubernetes.
func (p *project) controllerDigest(ctx context.Context) (string, error) {
	return p.digest.Recent(ctx, func(ctx context.Context) (string, error) {
		objects, err := p.controllerObjects(ctx, desired.Cluster{Name: p.owner.Cluster, Cloud: p.settings})
		sum := sha256.New()
		for _, object := range objects {
			sum.Write(object)
		}
		return hex.EncodeToString(sum.Sum(nil)[:digestBytes]), err
	})
}
