package probe

import (
	"strings"
	"testing"

	"github.com/pawl/pawl/events"
	"github.com/pawl/pawl/events/desired"
	"github.com/pawl/pawl/services/internal/kube"
	"github.com/pawl/pawl/services/internal/remote"
)

func TestDifferencesNameWhatTheManifestSetsAndNothingElse(t *testing.T) {
	const api = "spec: {containers: [{command: [kube-apiserver, --event-ttl=9h, --vmodule=typed-by-hand, --mine=1, --api-audiences=old-secret]}]}"
	for _, tt := range []struct {
		part                 events.Part
		sections             string
		loggable, revealed   string
		config, flags, fixed string
	}{
		{part: events.PartAPIServer, sections: "apiServer: {extraArgs: {event-ttl: 2h}}", loggable: "--event-ttl: 9h -> 2h"},
		{part: events.PartAPIServer, sections: "apiServer: {extraArgs: {vmodule: a=1}}", loggable: "--vmodule: hidden:", revealed: "--vmodule: typed-by-hand -> a=1"},
		{part: events.PartAPIServer, sections: "apiServer: {extraArgs: {api-audiences: '${secret:A}'}}"},
		{part: events.PartAPIServer, sections: "featureGates: {A: true}", loggable: "--feature-gates.A: added true"},
		{part: events.PartKubelet, sections: "kubelet: {maxPods: 50}", config: "{maxPods: 222, podsPerCore: 7}", loggable: "maxPods: 222 -> 50"},
		// kubeadm leaves out a zero, unless the field's default is something else.
		{part: events.PartKubelet, sections: "kubelet: {readOnlyPort: 0, protectKernelDefaults: false, clusterDNS: [], rotateCertificates: false}", config: "{rotateCertificates: true, clusterDNS: [a]}"},
		{part: events.PartKubelet, sections: "kubelet: {readOnlyPort: 0}", config: "readOnlyPort: 10255", loggable: "readOnlyPort: 10255 -> 0"},
		{part: events.PartKubelet, sections: "kubelet: {failSwapOn: false}", config: "{}", loggable: "failSwapOn: added false"},
		{part: events.PartKubelet, sections: "kubelet: {featureGates: {A: false}}\nfeatureGates: {A: true}", config: "featureGates: {A: true}"},
		{part: events.PartKubelet, sections: "kubelet: {maxOpenFiles: 2000000}", flags: "--max-open-files=2000000"},
		{part: events.PartKubelet, sections: "kubelet: {maxPods: 50}", config: "maxPods: 50", flags: "--max-pods=7", loggable: "maxPods: 7 -> 50", fixed: "/etc/default/kubelet"},
		{part: events.PartKubelet, sections: "kubelet: {staticPodURLHeader: {A: [a, '${secret:A}']}}", config: "staticPodURLHeader: {A: [live-secret]}", loggable: "hidden:", revealed: "A: hidden:"},
	} {
		m, err := desired.Parse([]byte("name: prod\nkubernetes: 1.34.3\ncontrolPlane: [{address: 203.0.113.11}]\n" + tt.sections))
		if err != nil {
			t.Fatal(err)
		}
		files := remote.Files{apiManifest: []byte(api), kube.KubeletConfig: []byte(tt.config), "/proc/0/cmdline": []byte("kubelet\x00" + tt.flags)}
		d := liveSettings{&inspection{}, liveSetup{}, m, files}.lacks(tt.part, true).difference(tt.part, true)
		if d.Edited != (tt.loggable != "") || (d.Manual == "") != (tt.fixed == "") || !strings.Contains(d.Manual, tt.fixed) {
			t.Errorf("%s: got %+v", tt.sections, d)
		} else if d.Edited && (len(d.Changes) != 1 || !strings.Contains(d.Changes[0].String(), tt.loggable) || !strings.Contains(d.Revealed[0].String(), tt.revealed)) {
			t.Errorf("%s: got %q and %q, want %q and %q", tt.sections, d.Changes, d.Revealed, tt.loggable, tt.revealed)
		}
	}
}

func TestOnlyRequestsForAPIsThatTheTargetLacksCount(t *testing.T) {
	const metrics = `apiserver_requested_deprecated_apis{group="",removed_release="",resource="endpoints",subresource="",version="v1"} 1
apiserver_requested_deprecated_apis{group="a.io",removed_release="1.37",resource="as",subresource="",version="v1beta1"} 1
apiserver_requested_deprecated_apis{group="b.io",removed_release="1.38",resource="bs",subresource="",version="v1beta1"} 1
`
	found := removalsIn(metrics, desired.Version{Major: 1, Minor: 37, Patch: 2})
	if len(found) != 1 || !strings.Contains(found[0].Saw, "as of a.io/v1beta1, which 1.37 removes") {
		t.Errorf("got %+v", found)
	}
}
