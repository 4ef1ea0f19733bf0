package view

import (
	"fmt"
	"strings"
	"testing"

	"github.com/pawl/pawl/events"
	"github.com/pawl/pawl/events/desired"
)

func TestMarkdownOfALargeClusterFitsAComment(t *testing.T) {
	var p events.Plan
	for i := range 5000 {
		name := fmt.Sprint("w", i)
		p.Steps, p.Impact.Drained = append(p.Steps, events.PlannedStep{Node: name, Step: events.Drain, Reason: "evict"}), append(p.Impact.Drained, name)
		p.Differences = append(p.Differences, events.Difference{Of: "addon/" + name, Changes: []desired.Change{desired.TextChange("a", "", strings.Repeat("line\n", 100))}})
	}
	var b strings.Builder
	markdown(&b, p)
	for _, want := range []string{"| Nodes drained | 5000 nodes: `w0, w1,", "5000 x  drain", "more sections did not fit"} {
		if !strings.Contains(b.String(), want) {
			t.Errorf("there is no %q", want)
		}
	}
	if b.Len() > 65536 {
		t.Errorf("it has %d bytes", b.Len())
	}
}

func TestMarkdownKeepsTextAsText(t *testing.T) {
	const hostile = "```\n</details> @all | <img src=x>"
	var b strings.Builder
	markdown(&b, events.Plan{
		Differences: []events.Difference{{Of: hostile, Edited: true, Changes: []desired.Change{desired.TextChange("a", "", hostile)}}},
	})
	for _, want := range []string{"| Changed by hand | `''' </details> @all \\| <img src=x>` |", "&lt;img src=x&gt;", "````diff\n", "<img src=x>\n````\n"} {
		if !strings.Contains(b.String(), want) {
			t.Errorf("there is no %q in:\n%s", want, b.String())
		}
	}
}
