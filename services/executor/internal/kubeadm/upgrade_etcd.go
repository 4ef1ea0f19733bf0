package kubeadm

import (
	"context"
	_ "embed"
	"regexp"

	"github.com/pawl/pawl/events"
	"github.com/pawl/pawl/events/desired"
	"github.com/pawl/pawl/services/executor/internal/host"
	"github.com/pawl/pawl/services/executor/internal/step"
	"github.com/pawl/pawl/services/internal/kube"
)

//go:embed upgrade_etcd.sh
var upgradeEtcdScript string

// UpgradeEtcd moves a control plane's member to a later patch release, and changes nothing else of its static pod.
func UpgradeEtcd(ctx context.Context, w *step.Work) error {
	file := kube.PodFile(events.PartEtcd)
	files, err := w.Read(ctx, w.Target, file)
	if err != nil {
		return err
	}
	old := kube.ReadPod(files[file]).Image
	image, ok := retag(old, w.Etcd)
	if !ok {
		return &events.Fault{
			Kind:    events.Permanent,
			Message: "the tag of etcd's image names no release of the same minor version as " + w.Etcd.String(),
			Fix:     "put an image of that release in " + file + " by hand",
		}
	}
	job := step.Job{Script: host.RuntimeLibrary + library + undoLibrary + swapLibrary + upgradeEtcdScript, Vars: swapVars(w)}
	job.Vars["old_image"], job.Vars["new_image"], job.Vars["version"] = old, image, w.Etcd.String()
	return w.Run(ctx, job)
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
