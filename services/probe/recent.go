package probe

import (
	"crypto/sha256"
	"encoding/json"
	"slices"
	"sync"
	"time"

	"github.com/pawl/pawl/events"
)

// lookLife is time enough for a program to start the run that it has just planned, and too little for a person.
const lookLife = 2 * time.Second

// recentLooks keeps what a plan has seen for the run that follows at once and asks the same, so that
// an apply with nothing to do probes once. A run that has work looks again when it has the lock.
type recentLooks struct{ byQuestion sync.Map }

// keep passes over a look that has met a fault, which may have gone since.
func (all *recentLooks) keep(request events.Event, answers []events.Event) {
	if key, opening := question(request); opening && !slices.ContainsFunc(answers, faulty) {
		all.byQuestion.Store(key, &answers)
		time.AfterFunc(lookLife, func() { all.byQuestion.CompareAndDelete(key, &answers) })
	}
}

// take returns a look's answers once, and nil if there is none.
func (all *recentLooks) take(request events.Event) []events.Event {
	key, _ := question(request)
	if answers, ok := all.byQuestion.LoadAndDelete(key); ok {
		return *answers.(*[]events.Event)
	}
	return nil
}

// question is the digest of what a request asks, if it opens a run.
func question(request events.Event) (digest [sha256.Size]byte, opening bool) {
	ask, _ := request.Data.(events.ProbeRequested)
	if ask.Opens == 0 {
		return digest, false
	}
	text, err := json.Marshal(ask)
	return sha256.Sum256(append(text, request.Cluster...)), err == nil
}

func faulty(answer events.Event) bool {
	h, _ := answer.Data.(events.HostObserved)
	return h.Fault != nil || h.Running != ""
}
