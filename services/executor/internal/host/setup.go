package host

import (
	_ "embed"
	"fmt"
	"slices"
	"strconv"

	"github.com/pawl/pawl/events"
	"github.com/pawl/pawl/services/executor/internal/step"
)

//go:embed setup.sh
var setupLibrary string

// SetupLibrary has the functions that put a node's setup in force, and take it off again.
func SetupLibrary() string { return packagesLibrary + setupLibrary }

// AddSetup gives a job the files of the step's parts of its node's setup.
func AddSetup(w *step.Work, job map[string][]byte) {
	filled, number := events.FilesOf(w.Manifest, w.Target.Host, w.Target.Role), 0
	for i, f := range events.FilesOf(w.Unexpanded, w.Target.Host, w.Target.Role) {
		if slices.Contains(w.Parts, f.Part) {
			job["setup/list"] = fmt.Appendf(job["setup/list"], "%s %s %s\n", f.Part, f.Permissions(), f.Path)
			job["setup/"+strconv.Itoa(number)] = []byte(filled[i].Content)
			number++
		}
	}
}
