package kubeone

import (
	"strings"

	"github.com/spf13/cobra"

	"github.com/pawl/pawl/cmd/pawl/internal/exit"
)

const noEqual = "pawl has no equal. "

// legacyCommands are KubeOne's that pawl has under another name, or not at all. Each comes after its parent.
// None is run as its equal, since a script would misread what that prints.
var legacyCommands = []struct{ path, instead string }{
	{"addons", "use pawl plan, which names the add-ons that KubeOne installed, and pawl render, which prints the manifest's"},
	{"config", "use pawl init for a new manifest, pawl convert for the merged one, and pawl artifacts for the images"},
	{"config print", "use pawl init for a manifest to start from, or pawl schema for every field"},
	{"config dump", "use pawl convert, which prints the manifest with Terraform's output merged in"},
	{"config migrate", "use pawl convert. pawl also reads v1beta1 and v1beta2 as they are"},
	{"config images", "use pawl artifacts"},
	{"config machinedeployments", "use pawl convert, which prints them as machineDeployments, and pawl apply --create-machine-deployments, which creates them"},
	{"document", noEqual + "See pawl --help, and docs/commands.md"},
	{"etcd", "use pawl status for etcd's members, pawl backup for a snapshot, and pawl apply to make room in it"},
	{"etcd members", "use pawl status"},
	{"etcd snapshot", "use pawl backup, which also saves the cluster's keys"},
	{"etcd defragment", "use pawl apply, which defragments an etcd that is full: see docs/etcd-maintenance.md"},
	{"etcd disarm", "use pawl apply, which makes room in etcd and then disarms NOSPACE: see docs/etcd-maintenance.md"},
	{"kubeconfig generate", "use pawl kubeconfig --user NAME --group GROUP --ttl DURATION"},
	{"local", noEqual + "It reaches every host over SSH: list this one with pawl init --control-plane ADDRESS"},
	{"migrate", noEqual + "Migrate with KubeOne, before pawl adopts the cluster"},
	{"mirror-images", noEqual + "pawl artifacts lists the images, for a tool such as crane or skopeo to copy"},
	{"proxy", noEqual + "It needs only SSH itself. For kubectl, run ssh -D 1080 HOST, and set HTTPS_PROXY=socks5://localhost:1080"},
	{"ui", noEqual + "See pawl status, or pawl audit -o html for a page"},
}

// AcceptCommands has KubeOne's other commands say what to run instead.
func AcceptCommands(root *cobra.Command) {
	for _, legacy := range legacyCommands {
		words := strings.Fields(legacy.path)
		parent, _, _ := root.Find(words[:len(words)-1]) // the list has no orphan
		parent.AddCommand(&cobra.Command{
			Use: words[len(words)-1], Long: legacy.instead, Hidden: true,
			// Whatever flags it had in KubeOne, the answer is the same.
			DisableFlagParsing: true,
			RunE: func(*cobra.Command, []string) error {
				return exit.BadInput("%s is KubeOne's: %s", legacy.path, legacy.instead)
			},
		})
	}
}
