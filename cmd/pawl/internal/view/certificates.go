package view

import (
	"fmt"
	"io"
	"slices"
	"time"

	"k8s.io/apimachinery/pkg/util/duration"

	"github.com/pawl/pawl/events"
)

// NodeCertificates are those of one node.
type NodeCertificates struct {
	Node         string               `json:"node"`
	Certificates []events.Certificate `json:"certificates"`
	// Unseen says why there are none, if something is wrong with the node.
	Unseen string `json:"unseen,omitempty"`
}

// CertificatesOf returns the certificates that a plan saw on each node of the manifest.
func CertificatesOf(plan events.Plan) []NodeCertificates {
	nodes, blockers := []NodeCertificates{}, slices.Concat(plan.Status.Blockers, plan.Blockers)
	for _, n := range plan.Status.Nodes {
		if n.Dropped {
			continue
		}
		seen := NodeCertificates{Node: n.Name, Certificates: append([]events.Certificate{}, n.Certificates...)}
		i := slices.IndexFunc(blockers, func(b events.Blocker) bool { return b.Node == n.Name })
		if i >= 0 && len(n.Certificates) == 0 {
			seen.Unseen = blockers[i].Saw
		}
		nodes = append(nodes, seen)
	}
	return nodes
}

// Certificates writes every expiry of every node.
func Certificates(w io.Writer, nodes []NodeCertificates, now time.Time) {
	rows := [][]string{{"NODE", "CERTIFICATE", "EXPIRES", "LEFT", "RENEWABLE"}}
	for _, n := range nodes {
		if len(n.Certificates) == 0 {
			rows = append(rows, []string{n.Node, "none seen", "-", "-", "-", n.Unseen})
		}
		for _, c := range n.Certificates {
			renewable := "no"
			if c.Renewable {
				renewable = "yes"
			}
			rows = append(rows, []string{n.Node, c.Name, c.Expires.UTC().Format(time.RFC3339), timeLeft(c.Expires, now), renewable})
		}
	}
	table(w, "", rows)
}

// ServiceCertificates writes those that KubeOne signed for Services, if there are any.
func ServiceCertificates(w io.Writer, all []events.ServiceCertificate, now time.Time) {
	if len(all) == 0 {
		return
	}
	rows := [][]string{{"SECRET", "EXPIRES", "LEFT"}}
	for _, c := range all {
		row := []string{c.Secret, c.Expires.UTC().Format(time.RFC3339), timeLeft(c.Expires, now)}
		if c.Untrusted {
			row = []string{c.Secret, "-", "not from the cluster's CA"}
		}
		rows = append(rows, row)
	}
	fmt.Fprintln(w)
	table(w, "", rows)
}

// serviceExpiry names the first of those to end.
func serviceExpiry(w io.Writer, all []events.ServiceCertificate) {
	if all = slices.DeleteFunc(slices.Clone(all), func(c events.ServiceCertificate) bool { return c.Untrusted }); len(all) > 0 {
		first := slices.MinFunc(all, func(a, b events.ServiceCertificate) int { return a.Expires.Compare(b.Expires) })
		fmt.Fprintln(w, "Certificates of KubeOne's add-ons: until", first.Expires.UTC().Format(time.DateOnly))
	}
}

func timeLeft(end, now time.Time) string {
	if !end.After(now) {
		return "expired"
	}
	return duration.HumanDuration(end.Sub(now))
}

// withExpiries adds a column to the table of nodes, before its notes, if any node has a certificate.
func withExpiries(rows [][]string, nodes []events.NodeStatus) [][]string {
	if !slices.ContainsFunc(nodes, func(n events.NodeStatus) bool { return len(n.Certificates) > 0 }) {
		return rows
	}
	column := []string{"CERTS UNTIL"}
	for _, n := range nodes {
		until := "-"
		if len(n.Certificates) > 0 {
			first := slices.MinFunc(n.Certificates, func(a, b events.Certificate) int { return a.Expires.Compare(b.Expires) })
			until = first.Expires.UTC().Format(time.DateOnly)
		}
		column = append(column, until)
	}
	for i, row := range rows {
		rows[i] = slices.Insert(row, len(row)-1, column[i])
	}
	return rows
}
