package kubeone

import (
	"fmt"
	"strings"

	"github.com/pawl/pawl/events/desired"
)

// admissionFolder and the names in it are KubeOne's, so that its control planes already have what pawl wants.
const admissionFolder = "/etc/kubernetes/admission"

// admission converts the plugins that have a file of their own.
func (c *converter) admission() {
	ship := func(name string, content desired.Text) string {
		file := desired.File{Path: admissionFolder + "/" + name + ".yaml", Content: content, Restarts: "kube-apiserver"}
		c.out.Files = append(c.out.Files, file)
		return file.Path
	}
	var plugins string
	for _, p := range []struct {
		key, name string
		admissionPlugin
	}{{"podNodeSelector", "PodNodeSelector", c.in.Features.PodNodeSelector}, {"eventRateLimit", "EventRateLimit", c.in.Features.EventRateLimit}} {
		if p.Enable {
			c.admit(p.name)
			path := ship(strings.ToLower(p.name), c.inline(p.Config.ConfigFilePath, "features."+p.key+".config.configFilePath")+"\n")
			plugins += fmt.Sprintf("- configuration: null\n  name: %s\n  path: %s\n", p.name, path)
		}
	}
	if plugins == "" {
		return
	}
	api := &c.out.APIServer
	setFlag(&api.ExtraArgs, "admission-control-config-file", ship("admission-config", desired.Text("apiVersion: apiserver.config.k8s.io/v1\nkind: AdmissionConfiguration\nplugins:\n"+plugins)))
	api.ExtraVolumes = append(api.ExtraVolumes, desired.Volume{Name: "admission", HostPath: admissionFolder, ReadOnly: true, PathType: "DirectoryOrCreate"})
}
