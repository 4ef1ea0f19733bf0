package sim

import (
	"strings"

	"github.com/pawl/pawl/events"
)

// A Transcript is a simulation that follows a script in place of a seed. Nothing
// is late or lost in it, and nothing takes time unless it waits.
type Transcript struct {
	*operator
	printer
	out strings.Builder
}

// NewTranscript returns one with an empty world and an empty log.
func NewTranscript() *Transcript {
	tr := &Transcript{operator: newSim().newOperator()}
	tr.line = func(text string) { tr.out.WriteString("\n" + text) }
	tr.watch = tr.printEvent
	return tr
}

// Play runs a command from each line, and returns what they print, each line after
// a newline. It stops at a [Violation]. transcript_*.go list the commands.
func (tr *Transcript) Play(script string) (output string, err error) {
	tr.out.Reset()
	v := catch(func() {
		for line := range strings.Lines(script) {
			words := strings.Fields(line)
			if len(words) > 0 && words[0] != "#" {
				commandFor(words[0])(tr, words[1:])
			}
		}
	})
	if v != nil {
		err = v
	}
	return tr.out.String(), err
}

func commandFor(name string) func(*Transcript, []string) {
	for _, set := range []map[string]func(*Transcript, []string){commands, cloudCommands, recoveryCommands, ownershipCommands, upkeepCommands, machineCommands} {
		if command := set[name]; command != nil {
			return command
		}
	}
	fail(Misuse, "no such command: %s", name)
	return nil
}

// Log returns the events since the log was last lost.
func (tr *Transcript) Log() []events.Event { return tr.log }
