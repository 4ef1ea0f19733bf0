package events

import "strings"

// Any stands for every cluster in a subject.
const Any = "*"

// DesiredSubject is where a [Desired] event for the cluster is published.
func DesiredSubject(cluster string) string { return "pawl.desired." + cluster }

// ReportSubject is where a service reports on the cluster.
func ReportSubject(cluster string, service Source) string {
	return "pawl.report." + cluster + "." + service.token()
}

// LogSubjects matches the whole of the cluster's log.
func LogSubjects(cluster string) string { return "pawl.log." + cluster + ".>" }

// RequestSubject is the part of the cluster's log that a service works from.
func RequestSubject(cluster string, service Source) string {
	return "pawl.log." + cluster + ".request." + service.token()
}

// LogSubject is where e is stored in its cluster's log.
func (e Event) LogSubject() string {
	switch e.Data.(type) {
	case ProbeRequested:
		return RequestSubject(e.Cluster, Probe)
	case StepRequested:
		return RequestSubject(e.Cluster, Executor)
	default:
		return "pawl.log." + e.Cluster + "." + e.Data.Type().Name()
	}
}

func (s Source) token() string { return strings.TrimPrefix(string(s), "pawl/") }
