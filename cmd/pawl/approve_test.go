package main

import (
	"bufio"
	"io"
	"strings"
	"testing"

	"github.com/pawl/pawl/cmd/pawl/internal/exit"
	"github.com/pawl/pawl/cmd/pawl/internal/request"
	"github.com/pawl/pawl/events"
)

// A dialogue is a command that asks questions, in this process.
type dialogue struct {
	t       *testing.T
	answers *io.PipeWriter
	said    *bufio.Reader
	exited  chan int
}

func startDialogue(t *testing.T, args ...string) *dialogue {
	in, answers := io.Pipe()
	said, errw := io.Pipe()
	d := &dialogue{t, answers, bufio.NewReader(said), make(chan int, 1)}
	go func() {
		d.exited <- run(t.Context(), args, in, io.Discard, errw)
		_ = errw.Close()
	}()
	return d
}

// question returns all that the command says up to its next question.
func (d *dialogue) question() (text string) {
	d.t.Helper()
	for !strings.HasSuffix(text, "Type yes: ") {
		word, err := d.said.ReadString(' ')
		if text += word; err != nil {
			d.t.Fatalf("it asked nothing more:\n%s", text)
		}
	}
	return text
}

func (d *dialogue) answer(word string) {
	d.t.Helper()
	_, err := io.WriteString(d.answers, word+"\n")
	check(d.t, err)
}

func TestARunThatBeganAfterThePlanIsNotEndedUnasked(t *testing.T) {
	workspace(t)
	newBus(t)
	serveAll(t)

	apply := startDialogue(t, "apply")
	apply.question()
	other := pawlJSON[request.Report](t, exit.Done, "apply", "-y", "--detach").Status.Run.ID
	apply.answer("yes")
	wantText(t, apply.question(), "started run "+other+" after the plan was made", "This would end run "+other)
	apply.answer("no")
	_, err := io.Copy(io.Discard, apply.said)
	check(t, err)
	if code := <-apply.exited; code != exit.Halted {
		t.Errorf("exit code %d, want %d", code, exit.Halted)
	}

	if now := pawlJSON[events.Status](t, exit.Done, "status", "--cluster", "prod").Run; now.ID != other || now.Result != nil {
		t.Errorf("the other run has given way to %+v", now)
	}
}
