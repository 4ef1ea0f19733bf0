package containerd

import (
	"context"
	"errors"
	"net/url"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/status"
	"k8s.io/apimachinery/pkg/util/version"
	cri "k8s.io/cri-api/pkg/apis/runtime/v1"
)

const (
	// pulledDir has an empty file for each image pulled.
	pulledDir = "/var/lib/containerd/images"

	// programsDir holds the real programs of an image, in NAME/TAG.
	programsDir = "/opt/lab/images"

	// Stories cause faults by listing parts of image names in these files.
	unpullableFile = "/etc/lab/unpullable-images" // The pull fails.
	vanishedFile   = "/etc/lab/vanished-images"   // It is pulled, but no container can use it.

	// pullTimeFile has how long each pull takes, such as 3s.
	pullTimeFile = "/etc/lab/pull-time"
)

type imageService struct {
	cri.UnimplementedImageServiceServer
}

func (imageService) ImageFsInfo(context.Context, *cri.ImageFsInfoRequest) (*cri.ImageFsInfoResponse, error) {
	return &cri.ImageFsInfoResponse{}, nil
}

func (imageService) ImageStatus(_ context.Context, req *cri.ImageStatusRequest) (*cri.ImageStatusResponse, error) {
	image := req.GetImage().GetImage()
	if !isPulled(image) {
		return &cri.ImageStatusResponse{}, nil
	}
	return &cri.ImageStatusResponse{Image: &cri.Image{Id: image, RepoTags: []string{image}, Size: 1}}, nil
}

func (imageService) PullImage(_ context.Context, req *cri.PullImageRequest) (*cri.PullImageResponse, error) {
	image := req.GetImage().GetImage()
	if _, ok := programsOf(image); !ok || listed(unpullableFile, image) {
		return nil, status.Errorf(codes.NotFound, "failed to pull and unpack image %q: not found", image)
	}
	text, _ := os.ReadFile(pullTimeFile) // No file, no delay.
	if takes, err := time.ParseDuration(strings.TrimSpace(string(text))); err == nil {
		time.Sleep(takes) // The pull goes on even if its caller does not wait.
	}
	if err := os.MkdirAll(pulledDir, 0o755); err != nil {
		return nil, err
	}
	return &cri.PullImageResponse{ImageRef: image}, os.WriteFile(pulledFile(image), nil, 0o644)
}

func pulledFile(image string) string { return filepath.Join(pulledDir, url.PathEscape(image)) }

func isPulled(image string) bool { return exists(pulledFile(image)) }

// programsOf finds the folder of an image's programs. Most images have none. It reports
// false for a release of a real program that this lab was not built with.
func programsOf(image string) (dir string, ok bool) {
	name, tag, _ := strings.Cut(path.Base(image), ":")
	if !exists(filepath.Join(programsDir, name)) {
		return "", true
	}
	if name == "etcd" {
		tag = nearestEtcd(tag)
	}
	dir = filepath.Join(programsDir, name, tag)
	return dir, exists(dir)
}

// nearestEtcd returns the oldest that the lab has of a tag's minor version and is no older than the tag, or else the tag.
func nearestEtcd(tag string) string {
	wanted, err := version.ParseGeneric(tag)
	if err != nil {
		return tag
	}
	for patch := range uint(maxEtcdPatch) {
		if next := wanted.WithPatch(wanted.Patch() + patch).String(); exists(filepath.Join(programsDir, "etcd", next)) {
			return next
		}
	}
	return tag
}

const maxEtcdPatch = 50

// commandIn returns what runs a command in an image. One with no real program only idles.
func commandIn(image string, args []string) ([]string, error) {
	if !isPulled(image) || listed(vanishedFile, image) {
		return nil, status.Errorf(codes.NotFound, "image %q: not found", image)
	}
	dir, _ := programsOf(image)
	switch {
	case dir == "":
		return []string{"/bin/sleep", "infinity"}, nil
	case len(args) == 0:
		return nil, errors.New("no command specified")
	}
	return append([]string{filepath.Join(dir, path.Base(args[0]))}, args[1:]...), nil
}

func listed(file, image string) bool {
	text, _ := os.ReadFile(file) // No file, no fault.
	return slices.ContainsFunc(strings.Fields(string(text)), func(part string) bool { return strings.Contains(image, part) })
}

func exists(file string) bool {
	_, err := os.Stat(file)
	return err == nil
}
