package sim

import (
	"fmt"
	"runtime/debug"
	"slices"
)

// A Violation is a broken invariant.
type Violation struct {
	Kind Kind
	// Rule is the same for all violations of one check, and Text is this one's.
	Rule, Text string
}

func (v *Violation) Error() string { return string(v.Kind) + ": " + v.Text }

// Kind names an invariant.
type Kind string

// These are harm done to the cluster.
const (
	TwoClusters Kind = "two clusters"
	Rejoin      Kind = "join of a joined host"
	Quorum      Kind = "quorum"
	Budget      Kind = "max unavailable"
	FailedCheck Kind = "failed check"
	Skew        Kind = "version skew"
	Consent     Kind = "consent"
	Guess       Kind = "unknown taken for absent"
	TwoWriters  Kind = "two writers"
	// Keys is a key given to a program before its peers accept it, or taken away while one needs it.
	Keys Kind = "keys"
	// Undeclared is an effect that the guard could not have weighed.
	Undeclared Kind = "undeclared effect"
)

// Harm reports whether the kind is one of those.
func (k Kind) Harm() bool {
	return slices.Contains([]Kind{TwoClusters, Rejoin, Quorum, Budget, FailedCheck, Skew, Consent, Guess, TwoWriters, Keys, Undeclared}, k)
}

// These are faults of pawl's that leave the cluster as it was.
const (
	Stuck    Kind = "stuck"
	Untrue   Kind = "untrue"
	Replay   Kind = "replay"
	Forecast Kind = "plan"
	Limit    Kind = "limit"
	Panic    Kind = "panic"
	// Misuse is a mistake in a script.
	Misuse Kind = "misuse"
)

// fail ends the simulation, as a test's Fatalf would.
func fail(kind Kind, format string, args ...any) {
	panic(&Violation{Kind: kind, Rule: format, Text: fmt.Sprintf(format, args...)})
}

// failAs is [fail] for a text that is its own rule.
func failAs(kind Kind, text string) { panic(&Violation{Kind: kind, Rule: text, Text: text}) }

func must(err error) {
	if err != nil {
		fail(Misuse, "%v", err)
	}
}

// catch returns the violation that ends f, if one does.
func catch(f func()) (v *Violation) {
	defer func() {
		switch cause := recover().(type) {
		case nil:
		case *Violation:
			v = cause
		default:
			v = &Violation{Kind: Panic, Rule: fmt.Sprint(cause), Text: fmt.Sprintf("%v\n%s", cause, debug.Stack())}
		}
	}()
	f()
	return nil
}
