package kubeone

import (
	"strings"
	"testing"

	"github.com/pawl/pawl/events/desired"
)

func TestLongNamesWithDotsStayApart(t *testing.T) {
	long := strings.Repeat("cluster.", 10)
	a, b := ClusterName(long+"com"), ClusterName(long+"org")
	if a == b || !desired.ValidName(a) || !desired.ValidName(b) {
		t.Errorf("got %s and %s", a, b)
	}
	if got := ClusterName("a..b"); got != "a..b" {
		t.Errorf("a name that KubeOne refuses became %s", got)
	}
}
