package view

import (
	"fmt"
	"os"
	"strings"
	"testing"
	"time"

	"github.com/pawl/pawl/events"
	"github.com/pawl/pawl/events/desired"
	"github.com/pawl/pawl/machines"
)

// hostile is text that must stay text, on a terminal and in a page.
const hostile = "\x1b[2J\"><img src=x onerror=alert(1)><script>alert(1)</script>"

// busyRun has w1 in a step, w2 failed, and the last worker at a shut gate.
func busyRun(workers int) (log []events.Event) {
	say := func(second int, node string, data events.Data) {
		log = append(log, events.Event{
			Cluster: "prod", Run: "r", Sequence: uint64(len(log) + 1), Time: time.Unix(int64(second), 0), Node: node, NodeName: node, Data: data,
		})
	}
	start := func(second int, node string) events.StepRef {
		ref := events.StepRef{ID: node, Step: events.Drain}
		say(second, node, events.StepRequested{ID: node, Step: ref.Step, Reason: hostile})
		say(second, node, events.StepStarted{StepRef: ref})
		return ref
	}
	say(0, "", events.RunStarted{Goal: events.GoalApply, Timeout: desired.Duration(5 * time.Minute), Actor: events.Actor{User: hostile}})
	var last string
	for i := range workers {
		last = fmt.Sprint("w", i+1)
		say(0, "", events.NodesDeclared{Nodes: []events.Declaration{{ID: last, Role: events.Worker, Host: desired.Host{Name: last, Address: last}}}})
		say(1, last, events.NodeMoved{To: events.Healthy})
	}
	failed := start(2, "w2")
	say(5, "w2", events.StepFinished{StepRef: failed, Fault: &events.Fault{Kind: events.Transient, Message: "no route" + hostile}})
	say(5, "w2", events.StepRejected{StepRef: failed, Code: events.GateShut, Reason: hostile})
	say(6, "", events.RunBlocked{Blockers: []events.Blocker{{Node: last, Check: "ready", Saw: hostile}}})
	running := start(10, "w1")
	say(20, "w1", events.StepProgressed{StepRef: running, Message: "evicting 3 pods"})
	return log
}

func frameOf(workers, columns int, colour bool) (foot, above string) {
	var out strings.Builder
	live := NewLive(&Screen{Colour: colour, w: &out, size: func() (int, int) { return columns, 24 }}, machines.New("prod"))
	live.Close() // the test draws
	for _, e := range busyRun(workers) {
		live.Take(e, true)
	}
	return strings.Join(live.frame(time.Unix(75, 0).Add(live.lag)), "\n"), out.String()
}

func TestLiveHasARowForEachNode(t *testing.T) {
	foot, above := frameOf(3, 200, false)
	want := `
NODE     STATE        STEP                TIME
w1       healthy      drain               1:05  evicting 3 pods
w2       healthy
w3       healthy                          1:15  waiting for ready: ` + printable(hostile) + `
1:15  prod: 3 healthy; halts after 5m0s without progress`
	if foot != want {
		t.Errorf("got:%s\nwant:%s", foot, want)
	}
	if !strings.Contains(above, "drain failed (transient): no route") || strings.Contains(above, "evicting") || strings.Contains(above, "\x1b") {
		t.Errorf("what stays is:\n%q", above)
	}
	if foot, _ := frameOf(3, 200, true); !strings.Contains(foot, "\x1b[32mhealthy") {
		t.Errorf("no colour in %q", foot)
	}
}

func TestLiveShowsACauseThatItsRowHasNoRoomFor(t *testing.T) {
	foot, _ := frameOf(3, 70, false)
	for line := range strings.SplitSeq(foot, "\n") {
		if len([]rune(line)) > 70 {
			t.Errorf("too wide: %s", line)
		}
	}
	if !strings.Contains(foot, "…\n") || !strings.HasSuffix(strings.ReplaceAll(foot, "\n", ""), "w3 is waiting for ready: "+printable(hostile)) {
		t.Errorf("got:%s", foot)
	}
}

func TestLiveSumsUpALargeCluster(t *testing.T) {
	foot, _ := frameOf(500, 200, false)
	if lines := strings.Split(foot, "\n"); len(lines) != 5 || !strings.HasPrefix(lines[2], "w500 ") || lines[4] != "1:15  prod: 500 healthy; halts after 5m0s without progress; 498 not shown" {
		t.Errorf("got:%s", foot)
	}
}

func TestWhatIsWrittenGoesAboveTheFoot(t *testing.T) {
	var out strings.Builder
	screen := &Screen{w: &out}
	screen.setFoot([]string{"a", "b"})
	out.Reset()
	fmt.Fprintln(screen, "news")
	if want := "\r\x1b[2A\x1b[Jnews\n\x1b[?7la\nb\n\x1b[?7h"; out.String() != want {
		t.Errorf("got %q, want %q", out.String(), want)
	}
}

func TestAPipeIsNoScreen(t *testing.T) {
	r, w, err := os.Pipe()
	if err != nil {
		t.Fatal(err)
	}
	defer r.Close()
	defer w.Close()
	if NewScreen(w, os.Getenv) != nil {
		t.Error("it was taken for a terminal")
	}
}
