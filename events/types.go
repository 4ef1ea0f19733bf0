package events

import (
	"encoding/json"
	"maps"
	"slices"
	"strings"
)

// Data is the payload of an event: one of this package's event types, by value.
type Data interface {
	Type() Type
}

// Type is a CloudEvents type, such as "pawl.step.started.v1".
type Type string

// Name is the type without its prefix and version: "step.started".
func (t Type) Name() string {
	name := strings.TrimPrefix(string(t), "pawl.")
	if i := strings.LastIndex(name, ".v"); i >= 0 {
		name = name[:i]
	}
	return name
}

// ReportedBy reports whether source may report events of this type. A probe can
// state facts, for instance, but never claim or request work.
func (t Type) ReportedBy(source Source) bool {
	switch reporter := catalogue[t].reporter; reporter {
	case cloud:
		return source.isCloud()
	case Executor:
		return source == Executor || source.isCloud() // each does steps of its own
	default:
		return reporter == Probe && source == Probe
	}
}

// Catalogue returns a zero payload of each type, in order of name.
func Catalogue() []Data {
	var all []Data
	for _, t := range slices.Sorted(maps.Keys(catalogue)) {
		all = append(all, catalogue[t].zero)
	}
	return all
}

// FromOperator reports whether events of this type are published to the [DesiredSubject] of a cluster, or of the [Fleet].
func (t Type) FromOperator(cluster string) bool {
	if cluster == Fleet {
		return catalogue[t].reporter == fleetOperator
	}
	return catalogue[t].reporter == operator
}

// Unknown is the payload of an event from a later version of pawl.
type Unknown struct {
	Of  Type
	Raw json.RawMessage
}

// Type implements [Data].
func (u Unknown) Type() Type { return u.Of }

// MarshalJSON gives back the payload as it came.
func (u Unknown) MarshalJSON() ([]byte, error) { return u.Raw.MarshalJSON() }

type entry struct {
	zero     Data
	reporter Source
	decode   func([]byte) (Data, error)
}

func entryFor[T Data](reporter Source) entry {
	var zero T
	return entry{zero, reporter, func(raw []byte) (Data, error) {
		var data T
		err := unmarshal(raw, &data)
		return data, err
	}}
}

const (
	// noReporter marks the types that only the controller says.
	noReporter Source = ""
	// operator marks those that anyone may publish who may ask for a run.
	operator Source = "*"
	// fleetOperator marks those that only the fleet's subject takes.
	fleetOperator Source = Fleet
	// cloud marks those that the service of any cloud reports.
	cloud Source = "cloud"
)

var catalogue = index(
	entryFor[Desired](operator),
	entryFor[Paused](operator),
	entryFor[Resumed](operator),
	entryFor[Interrupted](operator),
	entryFor[DesiredRefused](noReporter),
	entryFor[RunStarted](noReporter),
	entryFor[RunApproved](noReporter),
	entryFor[RunCompared](noReporter),
	entryFor[ManifestReinstated](noReporter),
	entryFor[RunBlocked](noReporter),
	entryFor[RunEnding](noReporter),
	entryFor[RunFinished](noReporter),
	entryFor[ClusterIdentified](noReporter),
	entryFor[ClusterForgotten](noReporter),
	entryFor[CredentialIssued](noReporter),
	entryFor[NodesDeclared](noReporter),
	entryFor[NodesDropped](noReporter),
	entryFor[NodeCondemned](noReporter),
	entryFor[NodeSpared](noReporter),
	entryFor[NodeMoved](noReporter),
	entryFor[ProbeRequested](noReporter),
	entryFor[HostObserved](Probe),
	entryFor[ClusterObserved](Probe),
	entryFor[CloudRequested](noReporter),
	entryFor[CloudObserved](cloud),
	entryFor[ServersAssigned](noReporter),
	entryFor[ServersMissing](noReporter),
	entryFor[Drifted](noReporter),
	entryFor[StepRequested](noReporter),
	entryFor[StepClaimed](Executor),
	entryFor[StepStarted](noReporter),
	entryFor[StepAttached](noReporter),
	entryFor[StepRejected](noReporter),
	entryFor[StepProgressed](Executor),
	entryFor[StepFinished](Executor),
	entryFor[HostsUnchanged](noReporter),
	entryFor[RunMissing](noReporter),
	entryFor[SnapshotTaken](noReporter),
	entryFor[SnapshotPart](noReporter),
	entryFor[LogSetAside](noReporter),
	entryFor[RolloutDesired](fleetOperator),
	entryFor[RolloutSteered](fleetOperator),
	entryFor[RolloutStarted](noReporter),
	entryFor[RolloutMoved](noReporter),
)

func index(entries ...entry) map[Type]entry {
	byType := make(map[Type]entry, len(entries))
	for _, e := range entries {
		byType[e.zero.Type()] = e
	}
	return byType
}

func decode(t Type, raw json.RawMessage) (Data, error) {
	if e, ok := catalogue[t]; ok {
		return e.decode(raw)
	}
	return Unknown{Of: t, Raw: raw}, nil
}
