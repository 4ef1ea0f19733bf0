package lab

import (
	"bytes"
	"context"
	_ "embed"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"maps"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"

	"github.com/containerd/errdefs"
	"github.com/moby/moby/api/types/jsonstream"
	"github.com/moby/moby/client"
)

var (
	//go:embed image/ensure.sh
	ensureScript []byte
	//go:embed image/fetch.sh
	fetchScript []byte
	//go:embed image/install.sh
	installScript []byte
	//go:embed image/boot.sh
	bootScript []byte
)

// image returns the one image that every machine runs. It is built in three
// layers, the least changeable first: Debian, the releases, and the stand-ins.
func (b *builder) image(ctx context.Context, suite string, versions []string) (string, error) {
	versions = slices.Compact(slices.Sorted(slices.Values(versions)))
	name := suite + "-" + strings.Join(versions, "-")
	return once("image "+name, func() (string, error) {
		image, err := b.debianImage(ctx, suite)
		if err != nil {
			return "", err
		}
		if image, err = b.releasesImage(ctx, "pawl-lab/kubernetes-"+name, image, versions); err != nil {
			return "", err
		}
		return b.standinsImage(ctx, "pawl-lab/machine-"+name, image, versions)
	})
}

func (b *builder) debianImage(ctx context.Context, suite string) (string, error) {
	const dockerfile = "FROM scratch\nADD rootfs.tar /\nCOPY debs /debs\nRUN bash /debs/install.sh\n"
	return b.layer(ctx, "pawl-lab/debian-"+suite, slices.Concat([]byte(dockerfile), fetchScript, installScript), func() (bundle, error) {
		dir, err := b.cached(suite+"-"+digest(fetchScript), "fetching Debian "+suite, func(dir string) error { return fetchDebian(ctx, suite, dir) })
		if err != nil {
			return nil, err
		}
		files := bundle{
			"Dockerfile":      {data: []byte(dockerfile)},
			"rootfs.tar":      {source: filepath.Join(dir, "rootfs.tar"), mode: 0o644},
			"debs/install.sh": {data: installScript, mode: 0o644},
		}
		debs, err := os.ReadDir(filepath.Join(dir, "debs"))
		for _, deb := range debs {
			files["debs/"+deb.Name()] = entry{source: filepath.Join(dir, "debs", deb.Name()), mode: 0o644}
		}
		return files, err
	})
}

func fetchDebian(ctx context.Context, suite, dir string) error {
	ensure := filepath.Join(dir, "ensure.sh")
	err := errors.Join(os.WriteFile(ensure, ensureScript, 0o644), os.WriteFile(filepath.Join(dir, "fetch.sh"), fetchScript, 0o644))
	if err != nil {
		return err
	}
	return run(exec.CommandContext(ctx, "bash", ensure, dir, suite))
}

func (b *builder) releasesImage(ctx context.Context, repository, parent string, versions []string) (string, error) {
	inputs := append([]byte(parent), configCheckerSource...)
	for _, version := range versions {
		inputs = fmt.Append(inputs, " ", version, " ", etcdVersions[version])
	}
	return b.layer(ctx, repository, inputs, func() (bundle, error) {
		files := bundle{}
		for _, version := range versions {
			release, err := b.release(ctx, version)
			if err != nil {
				return nil, err
			}
			maps.Copy(files, release)
		}
		return files.onTopOf(parent), nil
	})
}

func (b *builder) standinsImage(ctx context.Context, repository, parent string, versions []string) (string, error) {
	files, err := b.runtimeRelease(ctx)
	if err != nil {
		return "", err
	}
	files["opt/lab/bin/boot.sh"] = entry{data: bootScript, mode: 0o755}
	for name, pkg := range map[string]string{"standin": "", "containerd": "/containerd"} {
		file, err := b.program(ctx, "./integration/cmd/standin"+pkg, name, "")
		if err != nil {
			return "", err
		}
		files["opt/lab/bin/"+name] = executable(file)
	}
	for _, version := range versions {
		kubelet, err := b.kubelet(ctx, version)
		if err != nil {
			return "", err
		}
		maps.Copy(files, kubelet)
	}
	files = files.onTopOf(parent)
	var inputs bytes.Buffer
	if err := files.writeTo(&inputs); err != nil {
		return "", err
	}
	return b.layer(ctx, repository, inputs.Bytes(), func() (bundle, error) { return files, nil })
}

// onTopOf returns the build context that adds the files to an image.
func (b bundle) onTopOf(parent string) bundle {
	files := bundle{"Dockerfile": {data: []byte("FROM " + parent + "\nCOPY root /\n")}}
	for name, e := range b {
		files["root/"+name] = e
	}
	return files
}

// layer returns the image that is tagged for these inputs, and builds it from
// buildContext if Docker has none.
func (b *builder) layer(ctx context.Context, repository string, inputs []byte, buildContext func() (bundle, error)) (string, error) {
	image := repository + ":" + digest(inputs)
	if _, err := b.docker.ImageInspect(ctx, image); !errdefs.IsNotFound(err) {
		return image, err
	}
	files, err := buildContext()
	if err != nil {
		return "", err
	}
	defer b.announce("building image " + repository)()
	b.removeImages(ctx, repository)
	content := files.tar()
	defer func() { _ = content.Close() }()
	res, err := b.docker.ImageBuild(ctx, content, client.ImageBuildOptions{
		Tags: []string{image}, NetworkMode: "none", Remove: true, ForceRemove: true,
	})
	if err == nil {
		defer func() { _ = res.Body.Close() }()
		err = buildOutcome(res.Body)
	}
	if err != nil {
		return "", fmt.Errorf("build image %s: %w", image, err)
	}
	return image, nil
}

// removeImages drops outdated images, as far as nothing still uses them.
func (b *builder) removeImages(ctx context.Context, repository string) {
	images, _ := b.docker.ImageList(ctx, client.ImageListOptions{Filters: make(client.Filters).Add("reference", repository)})
	for _, image := range images.Items {
		for _, tag := range image.RepoTags {
			_, _ = b.docker.ImageRemove(ctx, tag, client.ImageRemoveOptions{PruneChildren: true})
		}
	}
}

// buildOutcome reads a build to its end. A failure comes with the build's output.
func buildOutcome(messages io.Reader) error {
	var output strings.Builder
	for decoder := json.NewDecoder(messages); ; {
		var message jsonstream.Message
		switch err := decoder.Decode(&message); {
		case errors.Is(err, io.EOF):
			return nil
		case err != nil:
			return err
		case message.Error != nil:
			return fmt.Errorf("%w\n%s", message.Error, &output)
		}
		output.WriteString(message.Stream)
	}
}
