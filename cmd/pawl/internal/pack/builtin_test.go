package pack

import "testing"

func TestTemplatesReadWhatKubeOnesOwnAddonsDo(t *testing.T) {
	for _, tt := range []struct{ action, params, want string }{
		{`.InternalImages.Get "Agent"`, "image.Agent: r.example.com/agent:v1", "r.example.com/agent:v1"},
		{".Config.CloudProvider.CloudProviderName", "", "none"},
		{".Config.CloudProvider.CloudProviderName", "kubeone.provider: aws", "aws"},
		{".DeployCSIAddon", "", "false"},
		{".DeployCSIAddon", "kubeone.provider: aws", "true"},
		{".Config.Name", "kubeone.name: prod.example.com", "prod.example.com"},
		{".Params", "kubeone.name: prod.example.com, a: b", "map[a:b]"},
		{".Config.ClusterNetwork.CNI.Canal.MTU", "kubeone.canalMTU: '1400'", "1400"},
		{".Config.ClusterNetwork.CNI.Cilium", "kubeone.cilium: 'enableHubble, kubeProxyReplacement'", "{true true false false false}"},
		{".Config.ClusterNetwork.CNI.Cilium.EnableHubble", "kubeone.cilium: none", "false"},
		{".Config.ClusterNetwork.NodeCIDRMaskSizeIPv4", "", "24"},
		{".Resources.CiliumNodeLocalDNSVirtualIP", "", "169.254.20.10,10.96.0.10"},
		{"default .CalicoIptablesBackend .Params.iptablesBackend", "", "Auto"},
	} {
		dir := files{"f.yaml": object("a", "data: {x: '{{ "+tt.action+" }}'}")}.write(t)
		_, b := one(t, "{name: a, path: ., params: {"+tt.params+"}}", Options{Dir: dir})
		if got := asJSON(b.Objects[0].Object["data"]); got != `{"x":"`+tt.want+`"}` {
			t.Errorf("%s with {%s} gives %s, want %s", tt.action, tt.params, got, tt.want)
		}
	}
}

func TestWhatAnAddonOfKubeOnesLacksIsNeverGuessed(t *testing.T) {
	for line, want := range map[string]string{
		`x: {{ .Config.ClusterNetwork.CNI.Canal.MTU }}`:           "set the param kubeone.canalMTU",
		`x: {{ .Config.ClusterNetwork.CNI.Cilium.EnableHubble }}`: "set the param kubeone.cilium",
		`x: {{ .Certificates.MetricsServerCert }}`:                "take this file out of the folder",
	} {
		refused(t, "{name: a, path: .}", Options{Dir: files{"f.yaml": object("a", line)}.write(t)}, want)
	}
}

func TestEveryImageThatIsNotPinnedIsNamedAtOnce(t *testing.T) {
	dir := files{
		"1.yaml": object("a", `data: {x: {{ .InternalImages.Get "Web" }}, y: {{ .InternalImages.Get "Pinned" }}}`),
		"2.yaml": object("b", `data: {x: {{ .InternalImages.Get "Agent" }}, y: {{ .InternalImages.Get "Web" }}}`),
	}.write(t)
	refused(t, "{name: a, path: ., params: {image.Pinned: pinned}}", Options{Dir: dir}, "params, as image.Agent, image.Web; or")
}
