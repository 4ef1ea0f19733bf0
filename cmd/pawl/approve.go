package main

import (
	"bufio"
	"context"
	"errors"
	"fmt"
	"strings"

	"github.com/pawl/pawl/events"
)

// needsAnswer tells whether a plan is put to the operator. Without --nats a run that has not finished is dead, and ending it harms nobody.
func (a *app) needsAnswer(o order, plan events.Plan) bool {
	destroys := o.goal == events.GoalReset || o.goal == events.GoalRestore
	return !o.yes && (destroys || !plan.Idle() || plan.Supersedes != nil && a.served())
}

func (a *app) approve(ctx context.Context, answers *bufio.Reader, m *manifest, goal events.Goal) error {
	question, consent := "Go ahead? Type yes: ", "yes"
	switch goal {
	case events.GoalReset:
		question, consent = "This destroys the cluster and all its data. Type its name to go ahead: ", m.Name
	case events.GoalRestore:
		question, consent = "The cluster loses every write that is not in what it is restored from. Type its name to go ahead: ", m.Name
	}
	fmt.Fprint(a.errw, "\n", question)
	answered := make(chan string, 1)
	go func() {
		// At the end of input there is no answer, which the caller reports.
		line, _ := answers.ReadString('\n')
		answered <- line
	}()
	var answer string
	select {
	case answer = <-answered:
	case <-ctx.Done():
	}
	switch word := strings.ToLower(strings.TrimSpace(answer)); {
	case word == consent, word == "y" && consent == "yes":
		return nil
	case answer == "":
		fmt.Fprintln(a.errw)
		return exit(exitHalted, errors.New("no answer, so nothing was changed. Pass -y to go ahead without being asked"))
	default:
		return exit(exitHalted, errors.New("not approved, so nothing was changed"))
	}
}
