package stream

import (
	"strings"
	"testing"

	"github.com/nats-io/nats.go"

	"github.com/pawl/pawl/events"
)

func TestANarrowedRunIsNeverWidened(t *testing.T) {
	const event = `{"specversion":"1.0","id":"1","source":"ci","type":"pawl.cluster.desired.v1","data":{"goal":"reboot"}}`
	for _, c := range []struct{ body, header, value, want string }{
		{"name: prod", "Pawl-Only", " , ", "Pawl-Only names no node"},
		{"name: prod", "Pawl-Upgrade-Machine-Deployments", "", "must be true or false"},
		{event, "Pawl-Only", "w1", "takes no option as a header"},
		{strings.Replace(event, `"goal"`, `"only":[],"goal"`, 1), "Pawl-User", "ada", "only names no node"},
	} {
		e, err := inboxMessage{subject: events.DesiredSubject("prod"), header: nats.Header{c.header: {c.value}}, body: []byte(c.body)}.decode()
		if refusal, ok := e.Data.(events.DesiredRefused); err != nil || !ok || !strings.Contains(refusal.Problems[0].Message, c.want) {
			t.Errorf("got %+v and %v, want %q", e.Data, err, c.want)
		}
	}
}
