package fleet

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/pawl/pawl/events"
)

// A Builder keeps what pawl makes for a cluster around its servers.
type Builder interface {
	// Survey compares that with the manifest.
	Survey(context.Context, Site) (Survey, error)
	// Dismantle lists the deletions that would leave none of it.
	Dismantle(context.Context) (Survey, error)
}

// A Site is what a survey needs to know of the cluster.
type Site struct {
	// Port is the endpoint's.
	Port int
	// Servers are the cluster's own.
	Servers []Server
}

// A Survey has gaps in the order in which to close them, and notes on what the cloud cannot do.
type Survey struct {
	Gaps  []Gap
	Notes []string
}

// A Gap is one change that is due.
type Gap struct {
	events.CloudChange
	// Follows is set if it follows from a server's coming or going, and so is part of that step.
	Follows bool
	// Close is called only on a survey's first gap, so it may rely on all that comes before. It may give [ErrBusy].
	Close func(context.Context) error
}

// ErrBusy means that the cloud has other work on the thing, and has to finish that first.
var ErrBusy = errors.New("the cloud is busy with it")

// Add appends a gap, and returns it so that it can be described further.
func (s *Survey) Add(closeGap func(context.Context) error, format string, args ...any) *Gap {
	s.Gaps = append(s.Gaps, Gap{CloudChange: events.CloudChange{What: fmt.Sprintf(format, args...)}, Close: closeGap})
	return &s.Gaps[len(s.Gaps)-1]
}

// Note appends a note.
func (s *Survey) Note(format string, args ...any) {
	s.Notes = append(s.Notes, fmt.Sprintf(format, args...))
}

func (s Survey) facts() events.Infrastructure {
	facts := events.Infrastructure{Notes: s.Notes}
	for _, gap := range s.Gaps {
		facts.Changes = append(facts.Changes, gap.CloudChange)
	}
	return facts
}

func (p *project) survey(ctx context.Context, port int, servers []Server) (Survey, error) {
	own := slices.DeleteFunc(slices.Clone(servers), func(s Server) bool { return !p.owns(s) || s.Status == events.ServerDeleting })
	survey, err := p.Survey(ctx, Site{Port: cmp.Or(port, APIPort), Servers: own})
	if named := p.settings.NamedBalancer(); named != "" && p.settings.Create != nil && !p.settings.Create.AllowsAll() {
		survey.Note("load balancer %s is not pawl's, so cloud.create.allow does not limit who reaches the API through it", named)
	}
	return survey, err
}

// setUp closes every gap, or with followOnly those that follow from the servers.
func (w *work) setUp(ctx context.Context, followOnly bool) error {
	return w.closeGaps(ctx, func() ([]Gap, error) {
		servers, err := w.list(ctx, true)
		if err != nil {
			return nil, err
		}
		survey, err := w.survey(ctx, w.manifest.Endpoint.Port, servers)
		return slices.DeleteFunc(survey.Gaps, func(g Gap) bool { return followOnly && !g.Follows }), err
	})
}

// closeGaps looks again before each change, so that a step which is cut short anywhere, or whose
// reply is lost, makes nothing twice. A change that the cloud has taken is waited for, and never repeated.
func (w *work) closeGaps(ctx context.Context, look func() ([]Gap, error)) error {
	w.building.Lock()
	defer w.building.Unlock()
	taken := map[string]bool{}
	return w.await(ctx, func() (string, error) {
		for {
			gaps, err := look()
			if err != nil || len(gaps) == 0 {
				return "", err
			}
			next := gaps[0]
			if taken[next.What] {
				return "the cloud to " + next.What, nil
			}
			switch err := w.Explain(next.Close(ctx)); {
			case errors.Is(err, ErrBusy):
				return "its turn to " + next.What, nil
			case isTransient(err):
				return "", cmp.Or(sleep(ctx, lostCreateWait), err)
			case err != nil:
				return "", failedTo(next.What, err)
			}
			taken[next.What] = true
			w.say(next.What)
		}
	})
}

func failedTo(what string, err error) error {
	fault, _ := errors.AsType[*events.Fault](err)
	fault = cmp.Or(fault, &events.Fault{Kind: events.Permanent, Fix: "run the same command again"})
	return &events.Fault{Kind: fault.Kind, Message: fmt.Sprintf("could not %s: %v", what, err), Fix: fault.Fix}
}

// RuleChange says what a firewall has to admit, and to refuse, to have the openings wanted. It is empty if it has them.
func RuleChange(live, want []string) string {
	var parts []string
	for _, side := range []struct {
		verb         string
		some, others []string
	}{{"admit ", want, live}, {"no longer admit ", live, want}} {
		if only := slices.DeleteFunc(slices.Clone(side.some), func(rule string) bool { return slices.Contains(side.others, rule) }); len(only) > 0 {
			parts = append(parts, side.verb+strings.Join(only, " and "))
		}
	}
	return strings.Join(parts, ", and ")
}

// NoteNamedFirewalls is for a manifest that has pawl make no firewall.
func (s *Survey) NoteNamedFirewalls(names []string) {
	s.Note("the servers are behind %s, whose rules pawl leaves alone: cloud.create.allow does not limit who reaches them", strings.Join(names, " and "))
}
