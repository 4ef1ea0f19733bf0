package facts

import (
	"flag"
	"os"
	"slices"
	"strings"
	"testing"

	"github.com/looplab/fsm"

	"github.com/pawl/pawl/events"
)

var update = flag.Bool("update", false, "rewrite the diagram")

// The diagram leaves out the rows that stay in one state, and most of those that start from nearly any.
func TestDiagramIsCurrent(t *testing.T) {
	rows := move(FoundBlank, states(events.Pending), events.Provisioned)
	for _, row := range Table {
		if len(row.Src) < len(live)-1 {
			row.Src = Filter(row.Src, func(from string) bool { return from != row.Dst })
			rows = append(rows, row)
		}
	}
	diagram, err := fsm.VisualizeWithType(fsm.NewFSM(string(events.Pending), rows, nil), fsm.MermaidStateDiagram)
	if err != nil {
		t.Fatal(err)
	}
	const path, opening, closing = "../../../docs/architecture.md", "```mermaid\n", "```\n"
	page, err := os.ReadFile(path)
	if err != nil {
		t.Fatal(err)
	}
	before, rest, _ := strings.Cut(string(page), opening)
	drawn, after, _ := strings.Cut(rest, closing)
	if *update {
		if err := os.WriteFile(path, []byte(before+opening+diagram+closing+after), 0o644); err != nil {
			t.Fatal(err)
		}
	} else if drawn != diagram {
		t.Errorf("the page has\n%s\nand the table gives\n%s\nrun with -update", drawn, diagram)
	}
}

func TestOnlyAWipeOrABlankHostLeadsBackFromMembership(t *testing.T) {
	for _, row := range Table {
		fromMember := slices.ContainsFunc(row.Src, func(from string) bool { return slices.Contains(members, from) })
		if fromMember && slices.Contains(blank, row.Dst) && !slices.Contains([]Event{Wipe, FoundBlank, FoundPrepared}, Event(row.Name)) {
			t.Errorf("%s takes a member to %s", row.Name, row.Dst)
		}
	}
}

func TestAnEventThatTheTableLacksIsRefused(t *testing.T) {
	for _, tt := range []struct {
		from  events.NodeState
		event Event
		want  events.NodeState
	}{
		{events.Initialized, Join, events.Joined},
		{events.Healthy, Tend, events.Healthy},
		{events.Partial, Restart, events.Partial},
		{events.Healthy, Join, ""},
		{events.Joined, Change, ""},
		{events.Removed, Visit, ""},
		{events.Healthy, "", ""},
	} {
		if to, allowed := New("prod").After(&Node{State: tt.from}, tt.event); allowed != (tt.want != "") || allowed && to != tt.want {
			t.Errorf("%s from %s: got %s, %v; want %q", tt.event, tt.from, to, allowed, tt.want)
		}
	}
}
