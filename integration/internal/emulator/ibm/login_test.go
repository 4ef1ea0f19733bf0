package ibm_test

import (
	"strings"
	"testing"

	"github.com/pawl/pawl/events"
	"github.com/pawl/pawl/integration/internal/emulator/ibm"
)

func TestTheKeyHasASecondName(t *testing.T) {
	_, p := setUp(t, vpc)
	p.Setenv("IBMCLOUD_API_KEY", "")
	p.Setenv("IC_API_KEY", ibm.Key)
	if id := p.see().ID; id != ibm.ClusterID {
		t.Errorf("it found the cluster %q", id)
	}
}

func TestAnEndpointMustBeAURL(t *testing.T) {
	c, p := setUp(t, vpc)
	p.Setenv("IBMCLOUD_CS_API_ENDPOINT", strings.Replace(c.Env()["IBMCLOUD_CS_API_ENDPOINT"], "http", "ftp", 1))
	p.WantFault(p.look().Fault, events.Permanent, "IBMCLOUD_CS_API_ENDPOINT is not an https URL", "correct it")
	wantCalls(t, c, ibm.Token, 0)
}

func TestCredentialsThatExpireAreRenewed(t *testing.T) {
	c, p := setUp(t, vpc)
	p.see()
	c.ExpireTokens()
	c.RotateAdmin()
	if api := p.see().API; !api.OK {
		t.Errorf("the API shows as %+v", api)
	}
	wantCalls(t, c, ibm.Token, 2)
	wantCalls(t, c, ibm.GetKubeconfig, 2)
}

func TestARevokedKeyStopsAStepUntilThereIsAnother(t *testing.T) {
	c, p := setUp(t, vpc)
	p.see()
	c.Rekey("another-key")
	w := c.Workers()[0]
	p.begin(w, events.Drain).Fails(events.Permanent, "refuses the API key", "put a valid key in the variable IBMCLOUD_API_KEY")

	p.Setenv("IBMCLOUD_API_KEY", "another-key")
	p.do(w, events.Drain)
}

func TestATokenDoesNotOutliveItsKey(t *testing.T) {
	_, p := setUp(t, vpc)
	p.see()
	p.Setenv("IBMCLOUD_API_KEY", "a-wrong-key")
	p.WantFault(p.look().Fault, events.Permanent, "could not be found")
}
