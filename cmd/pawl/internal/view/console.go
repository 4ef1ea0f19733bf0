package view

import (
	"encoding/json"
	"fmt"
	"io"
	"log/slog"

	"github.com/pawl/pawl/cmd/pawl/internal/exit"
	"github.com/pawl/pawl/events"
	"github.com/pawl/pawl/events/desired"
)

// A Console is a command's streams, and how the operator wants output. Results go
// to Out, and progress, questions and warnings to Err.
type Console struct {
	In       io.Reader
	Out, Err io.Writer
	// Format is text, json, markdown or html.
	Format  string
	Verbose bool
}

// WantsJSON reports whether results are to be printed as JSON.
func (c *Console) WantsJSON() bool { return c.Format == "json" }

// Show prints a result as JSON if that was asked for, and otherwise calls text.
func (c *Console) Show(result any, text func(io.Writer)) error {
	if !c.WantsJSON() {
		text(c.Out)
		return nil
	}
	encoder := json.NewEncoder(c.Out)
	encoder.SetIndent("", "  ")
	encoder.SetEscapeHTML(false)
	return encoder.Encode(result)
}

// ShowPlan prints a plan in any of its formats. Only text has the values that may hold a secret.
func (c *Console) ShowPlan(p events.Plan) error {
	loggable := p
	loggable.Differences = events.Loggable(p.Differences)
	return c.Show(loggable, func(w io.Writer) {
		if c.Format == "markdown" {
			markdown(w, loggable)
		} else {
			Plan(w, p)
		}
	})
}

// ShowManifest prints a manifest for the operator to keep, and warns of what it still lacks.
func (c *Console) ShowManifest(cluster *desired.Cluster, unmet desired.Problems) error {
	if len(unmet) > 0 {
		c.Warn("it cannot be applied yet:\n  " + exit.Indent(unmet).Error())
	}
	if c.WantsJSON() {
		return c.Show(cluster, nil)
	}
	return writeManifest(c.Out, cluster)
}

// Warn prints each warning.
func (c *Console) Warn(warnings ...string) {
	for _, warning := range warnings {
		fmt.Fprintln(c.Err, "warning:", warning)
	}
}

// Logger returns the log for services that run inside a command.
func (c *Console) Logger() *slog.Logger {
	level := slog.LevelWarn
	if c.Verbose {
		level = slog.LevelDebug
	}
	return slog.New(slog.NewTextHandler(c.Err, &slog.HandlerOptions{Level: level}))
}
