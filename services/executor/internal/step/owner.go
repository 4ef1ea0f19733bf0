package step

import (
	"fmt"
	"strings"

	"github.com/pawl/pawl/events"
)

// ownerFile holds one line: "STORE/RUN RENEWALS WHO".
const ownerFile = "/var/lib/pawl/owner"

// Owner is the run that may change a host. The zero value is nobody.
type Owner struct {
	Store, Run, Who string
}

// ParseOwner reads a host's line.
func ParseOwner(line string) Owner {
	token, rest, _ := strings.Cut(strings.TrimSpace(line), " ")
	_, who, _ := strings.Cut(rest, " ")
	store, run, _ := strings.Cut(token, "/")
	return Owner{Store: store, Run: run, Who: who}
}

// Token is what scripts compare.
func (o Owner) Token() string { return o.Store + "/" + o.Run }

// Is reports whether both are the same run.
func (o Owner) Is(other Owner) bool { return o.Token() == other.Token() }

// NotOwnerFault returns the fault for a run that finds a host locked by another run, or by none.
func NotOwnerFault(node string, holder Owner) *events.Fault {
	message := fmt.Sprintf("%s is locked by run %s, started by %s", node, holder.Run, holder.Who)
	if holder.Store == "" {
		message = fmt.Sprintf("this run has lost its lock on %s, to one that has since ended", node)
	}
	return &events.Fault{
		Kind:    events.NotOwner,
		Message: message,
		Fix:     "let that run end; one that has died is taken over within 30 seconds",
	}
}
