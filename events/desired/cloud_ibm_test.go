package desired_test

import (
	"strings"
	"testing"

	"github.com/pawl/pawl/events/desired"
)

func TestIBMEndpointType(t *testing.T) {
	for endpoint, valid := range map[string]bool{"private": true, "vpe": true, "link": false} {
		_, err := desired.Parse([]byte("{name: prod, kubernetes: 1.34.3, cloud: {ibm: {cluster: prod, endpointType: " + endpoint + "}}}"))
		if (err == nil) != valid || !valid && !strings.Contains(err.Error(), "cloud.ibm.endpointType") {
			t.Errorf("%s: %v", endpoint, err)
		}
	}
}
