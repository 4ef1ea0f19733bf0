package view

import (
	"cmp"
	"fmt"
	"html"
	"io"
	"maps"
	"slices"
	"strings"

	"github.com/pawl/pawl/events"
)

// All text from a manifest or a cluster goes in code, so that none of it becomes a link, a mention or markup.

const (
	// maxMarkdown is within GitHub's 65,536 characters for a comment, and maxBlock keeps one block from taking it all.
	maxMarkdown, maxBlock = 60_000, 12_000
	// maxListedSteps is how many are listed one by one.
	maxListedSteps = 60
)

// markdown writes a plan for a pull request: what it disturbs, and then the details, folded.
func markdown(w io.Writer, p events.Plan) {
	var doc comment
	verdict := plural(len(p.Steps), "step")
	switch {
	case p.Refusal != nil:
		verdict = "refused"
	case len(p.Steps) == 0:
		verdict = "no step"
	}
	fmt.Fprintf(&doc, "### pawl plan for %s: %s\n\n", code(p.Status.Cluster), verdict)
	if p.Refusal != nil {
		doc.block("**Apply would stop before its first change:**", "text", Result(*p.Refusal))
	} else {
		doc.summary(p)
	}
	doc.block("**A run would wait for these to clear:**", "text", blockers(p.Blockers))
	doc.block("**It may run into these:**", "text", blockers(p.Impact.Hazards))
	doc.fold("Steps", "text", render(func(w io.Writer) { steps(w, p) }))
	doc.fold("Warnings", "text", render(func(w io.Writer) { warnings(w, p.Status.Warnings) }))
	for _, d := range differencesOf(p) {
		doc.fold(title(d), "diff", diffText(d))
	}
	if doc.omitted > 0 {
		fmt.Fprintf(&doc, "%s did not fit: see `pawl plan`.\n", plural(doc.omitted, "more section"))
	}
	fmt.Fprint(w, doc.String())
}

// A comment is one in the making.
type comment struct {
	strings.Builder
	omitted int
}

func (doc *comment) summary(p events.Plan) {
	impact := p.Impact
	var restarted, downtime, edited, risks []string
	for _, program := range slices.Sorted(maps.Keys(impact.Restarted)) {
		restarted = append(restarted, code(program)+" on "+nodes(impact.Restarted[program]))
	}
	for _, s := range p.Steps {
		if s.Downtime {
			downtime = append(downtime, fmt.Sprintf("the API, during %s on %s", s.Step, code(s.Node)))
		}
	}
	var stranded []string
	for _, hazard := range impact.Hazards {
		if hazard.Check == events.CheckPlacement && !slices.Contains(stranded, hazard.Node) {
			stranded = append(stranded, hazard.Node)
		}
	}
	if stranded != nil {
		downtime = append(downtime, "pods that have nowhere else to go, on "+nodes(stranded))
	}
	for _, d := range p.Differences {
		if d.Edited && !slices.Contains(edited, code(d.Of)) {
			edited = append(edited, code(d.Of))
		}
	}
	for _, risk := range impact.AtRisk {
		risks = append(risks, code(risk))
	}
	fmt.Fprintf(doc, "| | |\n|---|---|\n| The cluster is | %s |\n", p.Status.Phase)
	for _, row := range []struct {
		name, text string
		always     bool
	}{
		{"Nodes drained", nodes(impact.Drained), true}, {"Nodes joined", nodes(impact.Joined), false}, {"Nodes removed", nodes(impact.Removed), false},
		{"Programs restarted", cell(restarted), true}, {"Downtime", cell(downtime), true}, {"Data at risk", cell(risks), true}, {"Changed by hand", cell(edited), false},
	} {
		if row.always || row.text != "" {
			fmt.Fprintf(doc, "| %s | %s |\n", row.name, cmp.Or(row.text, "none"))
		}
	}
	if len(p.Unknown) > 0 {
		fmt.Fprintf(doc, "| Not known yet | %s: see the steps |\n", plural(len(p.Unknown), "item"))
	}
	fmt.Fprintln(doc)
}

func cell(items []string) string {
	const shown = 10
	if more := len(items) - shown; more > 0 {
		items = append(items[:shown], fmt.Sprintf("and %d more", more))
	}
	return strings.Join(items, "<br>")
}

func nodes(names []string) string {
	switch {
	case len(names) == 0:
		return ""
	case names[0] == events.Any:
		return "every node"
	case len(names) > maxNamedNodes:
		return fmt.Sprintf("%d nodes: %s", len(names), code(firstFew(names)))
	}
	return code(strings.Join(names, ", "))
}

const maxNamedNodes = 5

// code is fit for a table's cell, where even code ends at a bar.
func code(text string) string {
	return "`" + strings.NewReplacer("`", "'", "|", `\|`).Replace(printable(text)) + "`"
}

// steps lists them, or for a large cluster counts them by kind.
func steps(w io.Writer, p events.Plan) {
	var (
		rows   [][]string
		kinds  []events.PlannedStep
		byKind = map[events.PlannedStep][]string{}
	)
	for _, s := range p.Steps {
		kind := events.PlannedStep{Step: s.Step, Reason: s.Reason}
		if byKind[kind] == nil {
			kinds = append(kinds, kind)
		}
		rows, byKind[kind] = append(rows, []string{nameOf(s.Node), string(s.Step), s.Reason}), append(byKind[kind], nameOf(s.Node))
	}
	if len(rows) > maxListedSteps {
		rows = nil
		for _, kind := range kinds {
			rows = append(rows, []string{fmt.Sprint(len(byKind[kind]), " x"), string(kind.Step), kind.Reason + ": " + firstFew(byKind[kind])})
		}
	}
	table(w, "", rows)
	route(w, p.Route)
	unknown(w, p.Unknown)
}

// diffText has each value on a line of its own, which a page then colours.
func diffText(d events.Difference) string {
	var lines []string
	for _, c := range d.Changes {
		if c.Diff != "" {
			lines = append(append(lines, "  "+c.Path+":"), strings.Split(strings.TrimSuffix(c.Diff, "\n"), "\n")...)
			continue
		}
		if c.From != "" {
			lines = append(lines, "- "+c.Path+": "+c.From)
		}
		if c.To != "" {
			lines = append(lines, "+ "+c.Path+": "+c.To)
		}
	}
	d.Changes = nil
	lines = append(lines, differenceLines(d)...)
	for i, line := range lines {
		lines[i] = printable(line)
	}
	return strings.Join(lines, "\n")
}

func render(write func(io.Writer)) string {
	var b strings.Builder
	write(&b)
	return b.String()
}

func (doc *comment) fold(title, language, text string) {
	if text == "" {
		return
	}
	if doc.Len()+min(len(text), maxBlock) > maxMarkdown {
		doc.omitted++
		return
	}
	doc.block("<details><summary><code>"+html.EscapeString(printable(title))+"</code></summary>", language, text)
	fmt.Fprint(doc, "</details>\n\n")
}

// block writes a heading, and text in a fence that the text cannot end.
func (doc *comment) block(heading, language, text string) {
	if text == "" {
		return
	}
	if len(text) > maxBlock {
		kept := text[:strings.LastIndex(text[:maxBlock], "\n")+1]
		text = fmt.Sprintf("%s… and %s", kept, plural(strings.Count(text[len(kept):], "\n")+1, "more line"))
	}
	fence := "```"
	for strings.Contains(text, fence) {
		fence += "`"
	}
	fmt.Fprintf(doc, "%s\n\n%s%s\n%s\n%s\n\n", heading, fence, language, strings.Trim(text, "\n"), fence)
}
