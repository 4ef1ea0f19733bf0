package sim

import (
	"cmp"
	"fmt"
	"strings"

	"github.com/pawl/pawl/events"
)

// A printer tells events in a line or so each, for transcripts and traces.
type printer struct {
	line func(text string)
	// terse leaves out transitions and waits.
	terse bool
	// bookkeeping shows the step that ends most runs that add a node.
	bookkeeping bool
	// title begins each line about an event.
	title string
}

func (p *printer) printf(format string, args ...any) { p.line(p.title + fmt.Sprintf(format, args...)) }

func subject(step events.Step, node string) string {
	return strings.TrimSpace(string(step) + " " + node)
}

func (p *printer) printEvent(o *operator, e events.Event) {
	p.title = o.title
	defer func() { p.title = "" }()
	switch data := e.Data.(type) {
	case events.DesiredRefused:
		for _, problem := range data.Problems {
			p.printf("manifest refused: %s: %s", problem.Path, problem.Message)
		}
	case events.ClusterIdentified:
		p.printf("cluster is %s", data.CA)
	case events.ClusterForgotten:
		p.printf("cluster %s is forgotten", data.CA)
	case events.NodeCondemned:
		p.printf("%s is condemned by %s", e.NodeName, data.Consent)
	case events.RunStarted:
		if data.Unasked {
			p.printf("%s starts a run", data.Actor.User)
		}
	case events.NodeMoved:
		if !p.terse {
			p.printf("  %s %s -> %s", e.NodeName, data.From, data.To)
		}
	case events.RunBlocked:
		if !p.terse && len(data.Blockers) > 0 {
			var checks []string
			for _, b := range data.Blockers {
				checks = append(checks, cmp.Or(b.Node, "cluster")+"/"+b.Check)
			}
			p.printf("  waiting for %s", strings.Join(checks, " "))
		}
	case events.StepStarted:
		if data.Step != events.RecordIdentity || p.bookkeeping {
			p.printf("start %s", subject(data.Step, e.NodeName))
		}
	case events.StepAttached:
		p.printf("attach %s", subject(data.Step, e.NodeName))
	case events.StepRejected:
		p.printf("reject %s: %s: %s", subject(data.Step, e.NodeName), data.Code, data.Reason)
		p.printBlockers(data.Blockers)
	case events.StepFinished:
		if f := data.Fault; f != nil {
			p.printf("fault in %s: %s: %s", subject(data.Step, e.NodeName), f.Kind, f.Message)
		}
	case events.RunFinished:
		p.printResult("run", data.Result)
	}
}

func (p *printer) printResult(of string, r events.Result) {
	p.printf("%s", strings.TrimSuffix(fmt.Sprintf("%s %s: %s", of, r.Outcome, r.Code), ": "))
	p.printBlockers(r.Blockers)
	for _, f := range r.Failures {
		p.printf("  %s: %s", subject(f.Step, f.Node), f.Fault.Message)
	}
}

func (p *printer) printBlockers(blockers []events.Blocker) {
	for _, b := range blockers {
		p.printf("  %s/%s: %s\n    fix: %s", cmp.Or(b.Node, "cluster"), b.Check, b.Saw, b.Fix)
	}
}
