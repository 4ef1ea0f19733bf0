package host

import (
	"context"
	"regexp"

	"github.com/pawl/pawl/events"
	"github.com/pawl/pawl/events/desired"
	"github.com/pawl/pawl/services/executor/internal/step"
	"github.com/pawl/pawl/services/internal/kube"
)

// EtcdImages returns the image of a control plane's member, and that of the step's patch release.
func EtcdImages(ctx context.Context, w *step.Work) (old, next string, _ error) {
	file := kube.PodFile(events.PartEtcd)
	files, err := w.Read(ctx, w.Target, file)
	if err != nil {
		return "", "", err
	}
	old = kube.ReadPod(files[file]).Image
	next, ok := retag(old, w.Etcd)
	if !ok {
		return "", "", &events.Fault{
			Kind:    events.Permanent,
			Message: "the tag of etcd's image names no release of the same minor version as " + w.Etcd.String(),
			Fix:     "put an image of that release in " + file + " by hand",
		}
	}
	return old, next, nil
}

// etcdImage matches Kubernetes' tags, such as 3.6.8-0, and etcd's own, such as v3.6.8.
var etcdImage = regexp.MustCompile(`^([^@]+:v?)(\d+\.\d+\.\d+)(-\d+)?(@.*)?$`)

// retag returns the image of another patch release, from the same repository and tagged in the same way.
func retag(image string, to desired.Version) (string, bool) {
	parts := etcdImage.FindStringSubmatch(image)
	if parts == nil {
		return "", false
	}
	from, err := desired.ParseVersion(parts[2])
	image = parts[1] + to.String()
	if parts[3] != "" {
		image += "-0"
	}
	return image, err == nil && from.Minor == to.Minor
}
