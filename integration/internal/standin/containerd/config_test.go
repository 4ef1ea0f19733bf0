package containerd

import (
	"encoding/json"
	"errors"
	"strings"
	"testing"
)

const systemdRunc = `
[plugins."io.containerd.grpc.v1.cri".containerd.runtimes.runc]
runtime_type = "io.containerd.runc.v2"
options = {SystemdCgroup = true}
`

func TestReportedCgroupDriver(t *testing.T) {
	for name, tc := range map[string]struct{ config, want string }{
		"no file":                        {"", `"SystemdCgroup":false`},
		"version 2":                      {"version = 2" + systemdRunc, `"SystemdCgroup":true`},
		"version 2 keys with no version": {systemdRunc, `"SystemdCgroup":false`},
	} {
		c, err := parseConfig([]byte(tc.config))
		if err != nil {
			t.Fatalf("%s: %v", name, err)
		}
		if got, err := json.Marshal(c); err != nil || !strings.Contains(string(got), tc.want) {
			t.Errorf("%s: got %s, %v; want %s", name, got, err, tc.want)
		}
	}
}

func TestConfigsThatLoseCRI(t *testing.T) {
	for name, config := range map[string]string{
		"disabled in version 1": `disabled_plugins = ["cri"]`,
		"disabled in version 2": "version = 2\ndisabled_plugins = [\"io.containerd.grpc.v1.cri\"]",
		"no runtime type":       "[plugins.cri.containerd.runtimes.runc.options]\nSystemdCgroup = true",
		"two kinds of mirror":   "[plugins.cri.registry]\nconfig_path = \"/a\"\nmirrors.b.endpoint = [\"c\"]",
	} {
		if _, err := parseConfig([]byte(config)); !errors.Is(err, errNoCRI) {
			t.Errorf("%s: got %v", name, err)
		}
	}
}

func TestVersion2RefusesShortPluginNames(t *testing.T) {
	if _, err := parseConfig([]byte("version = 2\n[plugins.cri]\nsandbox_image = \"a\"")); err == nil || errors.Is(err, errNoCRI) {
		t.Errorf("got %v, want a refusal to start", err)
	}
}
