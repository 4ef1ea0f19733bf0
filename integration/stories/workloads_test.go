//go:build lab

package stories

import (
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/pawl/pawl/events"
	"github.com/pawl/pawl/integration/internal/lab"
)

// spread is a Deployment whose pods each need a node of their own.
func spread(name string, replicas int) string {
	return fmt.Sprintf(`apiVersion: apps/v1
kind: Deployment
metadata: {name: %[1]s}
spec:
  replicas: %[2]d
  selector: {matchLabels: {app: %[1]s}}
  template:
    metadata: {labels: {app: %[1]s}}
    spec:
      containers: [{name: main, image: %[1]s}]
      affinity:
        podAntiAffinity:
          requiredDuringSchedulingIgnoredDuringExecution:
            - {topologyKey: kubernetes.io/hostname, labelSelector: {matchLabels: {app: %[1]s}}}
`, name, replicas)
}

// deploy runs a spread Deployment under a disruption budget.
func (s story) deploy(name string, replicas, minAvailable int) {
	s.Helper()
	s.put(lab.Operator, name+".yaml", spread(name, replicas))
	s.sh(kubectl+"apply -f %s.yaml && "+kubectl+"rollout status deployment %[1]s --timeout=2m", name)
	s.sh(kubectl+"create pdb %s --selector app=%[1]s --min-available %d", name, minAvailable)
}

// cordoned lists the nodes that take no pods.
func (s story) cordoned() string {
	s.Helper()
	return s.sh(kubectl + `get nodes -o 'jsonpath={.items[?(@.spec.unschedulable)].metadata.name}'`)
}

func (s story) kubelets() string {
	s.Helper()
	return s.sh(kubectl + "get nodes -o 'jsonpath={.items[*].status.nodeInfo.kubeletVersion}'")
}

// writer creates ConfigMaps through the endpoint, and notes when each was acknowledged.
// It logs in as the administrator, or with the file writer.token if there is one.
const writer = `#!/bin/bash
for part in certificate-authority client-certificate client-key; do
	sed -n "s/.* $part-data: //p" lab-kubeconfig | base64 -d >$part.pem
done
login=(--cert client-certificate.pem --key client-key.pem)
[[ ! -f writer.token ]] || login=(-H "Authorization: Bearer $(<writer.token)")
for ((n = 0; ; n++)); do
	[[ -e writing ]] || exit
	curl -fs --max-time 3 --cacert certificate-authority.pem "${login[@]}" -o /dev/null \
		-H 'Content-Type: application/json' -d '{"metadata": {"name": "write-'$n'"}}' \
		https://` + lab.Endpoint + `/api/v1/namespaces/default/configmaps && echo "$EPOCHREALTIME write-$n" >>acknowledged
	sleep 0.2
done
`

// keepWriting starts a client. The function that it returns stops it, requires
// that no acknowledged write is lost, and gives the times of them all.
func (s story) keepWriting() (stop func() []time.Time) {
	s.Helper()
	s.put(lab.Operator, "writer", writer)
	s.sh("touch writing; setsid -f ./writer >writer.log 2>&1 </dev/null")
	s.until(lab.Operator, "test -s acknowledged")
	return func() []time.Time {
		s.Helper()
		s.until(lab.Operator, "(($(wc -l <acknowledged) > "+s.sh("wc -l <acknowledged")+"))")
		acknowledged := s.sh("rm writing; cat acknowledged")
		stored := strings.Fields(s.sh(kubectl + "get configmaps -o name"))
		var (
			times   []time.Time
			longest time.Duration
		)
		for line := range strings.Lines(acknowledged) {
			var (
				seconds float64
				name    string
			)
			_, err := fmt.Sscan(line, &seconds, &name)
			s.must(err)
			if !slices.Contains(stored, "configmap/"+name) {
				s.Errorf("%s was acknowledged, and is lost", name)
			}
			at := time.UnixMilli(int64(seconds * 1000))
			if len(times) > 0 {
				longest = max(longest, at.Sub(times[len(times)-1]))
			}
			times = append(times, at)
		}
		s.Logf("%d writes were acknowledged, and the longest gap between two was %v", len(times), longest)
		return times
	}
}

// wroteThroughout requires an acknowledged write in each node's turn of the latest run.
func (s story) wroteThroughout(writes []time.Time) {
	s.Helper()
	type turn struct{ node, operation string }
	var (
		turns      = map[string]turn{}
		begin, end map[turn]time.Time
	)
	for _, e := range s.log(".pawl") {
		switch data := e.Data.(type) {
		case events.RunStarted:
			begin, end = map[turn]time.Time{}, map[turn]time.Time{}
		case events.StepRequested:
			turns[data.ID] = turn{e.NodeName, string(data.Operation)}
		case events.StepStarted:
			if t := turns[data.ID]; t.operation != "" && begin[t].IsZero() {
				begin[t] = e.Time
			}
		case events.StepFinished:
			end[turns[data.ID]] = e.Time
		}
	}
	if len(begin) == 0 {
		s.Fatal("the run gave no node a turn")
	}
	for t := range begin {
		if !slices.ContainsFunc(writes, func(at time.Time) bool { return at.After(begin[t]) && at.Before(end[t]) }) {
			s.Errorf("no write succeeded during %s on %s", t.operation, t.node)
		}
	}
}
