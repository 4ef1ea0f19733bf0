package request

import (
	"bufio"
	"context"
	"errors"
	"fmt"
	"strings"

	"github.com/pawl/pawl/cmd/pawl/internal/exit"
	"github.com/pawl/pawl/events"
)

// needsAnswer reports whether the operator must approve a plan.
func (r *Runner) needsAnswer(req *Request, plan events.Plan) bool {
	destroys := req.Goal == events.GoalReset || req.Goal == events.GoalRestore
	// Without --nats, a run that has not finished is dead, and ending it harms nobody.
	endsLiveRun := plan.Supersedes != nil && r.Store.Served()
	changesSomething := destroys || endsLiveRun || !plan.Idle()
	return changesSomething && !req.Yes
}

func (r *Runner) approve(ctx context.Context, answers *bufio.Reader, cluster string, goal events.Goal) error {
	question, consent := "Go ahead? Type yes: ", "yes"
	switch goal {
	case events.GoalReset:
		question, consent = "This destroys the cluster and all its data. Type its name to go ahead: ", cluster
	case events.GoalRestore:
		question, consent = "The cluster loses every write that is not in what it is restored from. Type its name to go ahead: ", cluster
	}
	fmt.Fprint(r.Console.Err, "\n", question)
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
		fmt.Fprintln(r.Console.Err)
		return exit.With(exit.Halted, errors.New("no answer, so nothing was changed. Pass -y to go ahead without being asked"))
	default:
		return exit.With(exit.Halted, errors.New("not approved, so nothing was changed"))
	}
}
