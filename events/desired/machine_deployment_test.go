package desired_test

import (
	"strings"
	"testing"

	"github.com/pawl/pawl/events/desired"
)

const (
	withMachines = "name: prod\nkubernetes: 1.34.3\ncontrolPlane: [{address: 203.0.113.11}]\nmachineDeployments:\n"
	machinePool  = "- {name: pool.a, replicas: 0, providerSpec: {cloudProvider: fake, operatingSystem: ubuntu, cloudProviderSpec: {token: hunter2}}}\n"
)

func TestAProviderSpecIsKeptOutOfTheLog(t *testing.T) {
	m, texts := parse(t, withMachines+machinePool), desired.Texts{}
	sealed := texts.Seal(*m)
	if strings.Contains(toJSON(t, sealed), "hunter2") || toJSON(t, texts.Unseal(sealed)) != toJSON(t, m) {
		t.Errorf("it is logged as %s", toJSON(t, sealed))
	}
}

func TestMachineDeploymentsHaveNamesOfTheirOwn(t *testing.T) {
	if got := problems(t, []byte(withMachines+machinePool+machinePool)); len(got) != 1 || got[0].Path != "machineDeployments[1].name" {
		t.Errorf("got %v", got)
	}
}
