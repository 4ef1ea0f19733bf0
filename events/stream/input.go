package stream

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/nats-io/nats.go"

	"github.com/pawl/pawl/events"
	"github.com/pawl/pawl/events/desired"
)

const (
	// maxText limits the length of an id, and of each field of an actor.
	maxText = 256
	// maxReport leaves room in a message for what the log adds.
	maxReport = maxPart + maxPart/2

	headerPrefix = "pawl-"
)

// An inboxMessage is a message from the inbox that has not been decoded yet.
type inboxMessage struct {
	subject string
	header  nats.Header
	body    []byte
	// id is the event's id if the publisher gave none.
	id string
	// trustName is true if NATS permissions guarantee the name in the subject.
	trustName bool
}

// decode returns the message's event. It trusts the subject over the body, because NATS
// permissions guard the subject.
func (m inboxMessage) decode() (events.Event, error) {
	cluster := clusterOf(m.subject)
	if !HasLog(cluster) {
		return events.Event{}, errors.New("no cluster can have that name")
	}
	if strings.HasPrefix(m.subject, events.DesiredSubject("")) {
		return m.decodeRequest(cluster), nil
	}
	var e events.Event
	if len(m.body) > maxReport {
		return e, fmt.Errorf("it is larger than %d KiB", maxReport>>10)
	}
	if err := e.UnmarshalJSON(m.body); err != nil {
		return e, err
	}
	// JSON escaping can turn one byte into six when the event is written to the log.
	if len(m.body) > maxReport/6 {
		if encoded, err := e.MarshalJSON(); err != nil || len(encoded) > maxReport {
			return e, fmt.Errorf("written out, it is larger than %d KiB", maxReport>>10)
		}
	}
	if len(e.ID) > maxText || len(e.Cause) > maxText || !m.mayCarry(e, cluster) {
		return e, fmt.Errorf("%.80q from %.80q is not allowed on this subject", e.Data.Type(), e.Source)
	}
	return e, nil
}

// mayCarry reports whether e is about the cluster, is of a type that its source
// may report, and arrived on that source's subject.
func (m inboxMessage) mayCarry(e events.Event, cluster string) bool {
	return e.Cluster == cluster && cluster != events.Fleet && e.Data.Type().ReportedBy(e.Source) && m.subject == events.ReportSubject(cluster, e.Source)
}

// decodeRequest reads an operator's message. An invalid one becomes an
// [events.DesiredRefused], so that its publisher finds an answer in the log.
func (m inboxMessage) decodeRequest(cluster string) events.Event {
	e := events.Event{ID: m.id, Source: events.CLI, Cluster: cluster}
	var (
		envelope struct{ SpecVersion, ID string }
		err      error
	)
	switch {
	case json.Unmarshal(m.body, &envelope) == nil && envelope.SpecVersion != "":
		e.ID = cmp.Or(envelope.ID, e.ID)
		e.Data, err = m.decodeCloudEvent(cluster)
	case cluster == events.Fleet:
		e.Data, err = m.plainRollout(&e.ID)
	default:
		e.Data, err = m.plainManifest(&e.ID)
	}
	if len(e.ID) > maxText {
		e.ID, err = m.id, fmt.Errorf("its id is longer than %d bytes", maxText)
	}
	if err != nil {
		e.Data = events.DesiredRefused{Digest: hash(m.body), Problems: desired.Problems{{Message: err.Error()}}, Actor: events.ActorOf(e.Data)}
	}
	e.Data = m.withActor(e.Data)
	return e
}

func (m inboxMessage) decodeCloudEvent(cluster string) (events.Data, error) {
	var e events.Event
	err := e.UnmarshalJSON(m.body)
	switch want, _ := e.Data.(events.Desired); {
	case err != nil:
		// The decoder's error is dropped because it may quote the message, which may hold secrets.
		return nil, errors.New(`it is not a valid event: it needs specversion "1.0", id, source, type, and data as the type's schema has it`)
	case e.Cluster != cluster && e.Cluster != "":
		return nil, fmt.Errorf("it is about another cluster than %s, to which it was sent", cluster)
	case slices.ContainsFunc(slices.Collect(maps.Keys(m.header)), isOption):
		return nil, errors.New("an event takes no option as a header: those go in its data")
	case want.Only != nil && len(want.Only) == 0:
		return nil, errors.New("only names no node: leave it out to mean all")
	case !e.Data.Type().FromOperator(cluster):
		return nil, fmt.Errorf("this version of pawl takes no %.80q from an operator on this subject", e.Data.Type())
	}
	return e.Data, nil
}

// isOption reports whether a header would change a run, as opposed to only identifying the
// request or its sender.
func isOption(header string) bool {
	name, ours := strings.CutPrefix(strings.ToLower(header), headerPrefix)
	return ours && !slices.Contains([]string{"request", "user", "job", "commit"}, name)
}

// plainManifest reads a bare manifest, whose options come as headers.
func (m inboxMessage) plainManifest(id *string) (events.Desired, error) {
	want := events.Desired{Manifest: string(m.body)}
	text := func(field *string) func(string) error {
		return func(value string) error { *field = value; return nil }
	}
	list := func(field *[]string) func(string) error {
		return func(value string) error {
			*field = append(*field, strings.Fields(strings.ToLower(strings.ReplaceAll(value, ",", " ")))...)
			return nil
		}
	}
	duration := func(field *desired.Duration) func(string) error {
		return func(value string) error { return field.UnmarshalText([]byte(value)) }
	}
	consent := func(field *bool) func(string) error {
		return func(value string) error {
			if *field = strings.EqualFold(value, "true"); !*field && !strings.EqualFold(value, "false") {
				return errors.New("must be true or false")
			}
			return nil
		}
	}
	// An unset variable in a pipeline must not widen a run to every node.
	only := func(value string) error {
		if err := list(&want.Only)(value); err != nil || len(want.Only) > 0 {
			return err
		}
		return errors.New("names no node: leave it out to mean all")
	}
	var waivers []string
	setters := map[string]func(string) error{
		"request": text(id), "user": text(&want.Actor.User), "job": text(&want.Actor.Job), "commit": text(&want.Actor.Commit),
		"prune": list(&want.Prune), "replace": list(&want.Replace), "only": only,
		"create-machine-deployments": consent(&want.CreateMachineDeployments), "upgrade-machine-deployments": consent(&want.UpgradeMachineDeployments),
		"waive": list(&waivers), "reason": text(&want.Reason),
		"timeout": duration(&want.Timeout), "stop-after": duration(&want.StopAfter),
		"goal": func(value string) error { want.Goal = events.Goal(strings.ToLower(value)); return nil },
	}
	var problems []error
	for _, header := range slices.Sorted(maps.Keys(m.header)) {
		name, ours := strings.CutPrefix(strings.ToLower(header), headerPrefix)
		if set := setters[name]; ours && set == nil {
			problems = append(problems, fmt.Errorf("there is no header %.40q: after Pawl- comes one of %s", header, strings.Join(slices.Sorted(maps.Keys(setters)), ", ")))
		} else if ours {
			if err := set(strings.TrimSpace(strings.Join(m.header[header], ","))); err != nil {
				problems = append(problems, fmt.Errorf("the header %s %w", header, err))
			}
		}
	}
	want.Waivers = make([]events.Waiver, len(waivers))
	for i, waiver := range waivers {
		if want.Waivers[i].UnmarshalText([]byte(waiver)) != nil {
			problems = append(problems, errors.New("the header Pawl-Waive must be CHECK:NODE, such as ready:w1"))
		}
	}
	*id = cmp.Or(*id, m.id)
	if len(problems) > 0 {
		return want, problems[0]
	}
	return want, nil
}

// plainRollout reads a bare rollout. Of a manifest's headers, it takes those that say who asks and why.
func (m inboxMessage) plainRollout(id *string) (events.RolloutDesired, error) {
	want, err := m.plainManifest(id)
	for header := range m.header {
		if isOption(header) && !strings.EqualFold(header, headerPrefix+"reason") {
			err = errors.New("a rollout takes only the headers Pawl-Request, Pawl-User, Pawl-Job, Pawl-Commit and Pawl-Reason")
		}
	}
	return events.RolloutDesired{Rollout: want.Manifest, Reason: want.Reason, Actor: want.Actor}, err
}

// withActor returns the request with its actor as the log may record it. Only a name that NATS
// vouches for counts as authenticated, and each field is truncated.
func (m inboxMessage) withActor(request events.Data) events.Data {
	setActor := func(a *events.Actor) {
		a.Authenticated = ""
		if name := strings.Join(strings.Split(m.subject, ".")[3:], "."); m.trustName {
			a.Authenticated = name
		} else {
			a.User = cmp.Or(a.User, name)
		}
		*a = a.Clipped()
	}
	switch data := request.(type) {
	case events.Desired:
		setActor(&data.Actor)
		if !digestPattern.MatchString(data.Digest) || data.Manifest != "" {
			data.Digest = ""
		}
		return data
	case events.DesiredRefused:
		setActor(&data.Actor)
		return data
	case events.Paused:
		setActor(&data.Actor)
		return data
	case events.Resumed:
		setActor(&data.Actor)
		return data
	case events.Interrupted:
		setActor(&data.Actor)
		return data
	case events.RolloutDesired:
		setActor(&data.Actor)
		return data
	case events.RolloutSteered:
		setActor(&data.Actor)
		return data
	}
	return request
}
