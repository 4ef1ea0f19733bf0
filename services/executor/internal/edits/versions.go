package edits

import (
	"fmt"
	"strings"

	"k8s.io/apimachinery/pkg/util/version"
)

// The functions in this file update a container where a new version of kubeadm writes the same
// setting differently.

// forEachContainerPair calls visit for each container that both documents have.
func forEachContainerPair(doc, next any, visit func(c, next object)) {
	for _, c := range containers(doc) {
		for _, other := range containers(next) {
			if c["name"] == other["name"] {
				visit(c, other)
			}
		}
	}
}

// followRenames drops "experimental-" from a flag if kubeadm has dropped it. etcd refuses to
// be given both names.
func followRenames(doc, next any) {
	const old = "--experimental-"
	forEachContainerPair(doc, next, func(c, next object) {
		has := func(c object, name string) bool { return find(c["command"], "name", name) != nil }
		rename := func(word any) any { return strings.Replace(fmt.Sprint(word), old, "--", 1) }
		for _, item := range items(c["command"]) {
			flag, _ := item.(object)
			name, renamed := fmt.Sprint(flag["name"]), fmt.Sprint(rename(flag["name"]))
			if has(next, renamed) && !has(next, name) && !has(c, renamed) {
				flag["name"], flag["words"] = renamed, each(items(flag["words"]), rename)
			}
		}
	})
}

// upgradeImageTags gives the live images kubeadm's tags, but never downgrades one.
func upgradeImageTags(live, next any) {
	release := func(image object) (*version.Version, error) {
		return version.ParseGeneric(strings.TrimPrefix(fmt.Sprint(image["tag"]), ":"))
	}
	forEachContainerPair(live, next, func(c, next object) {
		image, wanted := section(c, "image"), section(next, "image")
		have, unknown := release(image)
		want, err := release(wanted)
		if unknown != nil || err != nil || !want.LessThan(have) {
			image["tag"] = wanted["tag"]
		}
	})
}

// followPortNames gives a probe's port the name that it has from kubeadm 1.34. A host
// may have that kubeadm and pods from an older one, which it can then not reproduce.
func followPortNames(doc, next any) {
	forEachContainerPair(doc, next, func(c, next object) {
		if c["ports"] != nil || len(items(next["ports"])) != 1 {
			return
		}
		c["ports"] = next["ports"]
		port := items(next["ports"])[0]
		for _, probe := range []string{"livenessProbe", "readinessProbe", "startupProbe"} {
			if get, ok := child(c[probe], "httpGet").(object); ok && get["port"] == child(port, "containerPort") {
				get["port"] = child(port, "name")
			}
		}
	})
}
