package sim

import (
	"time"

	"github.com/pawl/pawl/events"
	"github.com/pawl/pawl/machines"
)

// lookTime is how long what a look has seen takes to reach the controller.
const lookTime = 5 * time.Second

// survey answers a preview's probes.
func (o *operator) survey(p *machines.Preview) *machines.Preview {
	for len(p.Probes) > 0 {
		var answers []events.Event
		for _, request := range p.Probes {
			answers = append(answers, o.Answer(request)...)
		}
		p.Take(answers)
	}
	return p
}

func (o *operator) plan(goal events.Goal) events.Plan {
	p, err := o.state.Preview(o.now, o.desire(goal))
	must(err)
	return o.survey(p).Plan()
}

// vet tells that a wish is ready to be decided. A served controller first tries a
// manifest on the hosts, and takes reports meanwhile.
func (o *operator) vet(wish *letter) (ready bool) {
	want, ok := wish.Data.(events.Desired)
	if !ok || !o.served || len(o.log) == 0 || o.vetted == wish.ID {
		return true
	}
	p, err := o.state.Preview(o.now, want)
	if err != nil {
		return true
	}
	o.vetted, o.look = wish.ID, look{}
	wish.Data, wish.due = o.survey(p).Vet(want), o.now.Add(lookTime)
	return false
}

// lookAround begins a served controller's look between runs.
func (o *operator) lookAround() {
	if p := o.state.Watch(o.now); p != nil {
		o.look = look{o.survey(p), o.now.Add(lookTime)}
	}
}

func (o *operator) notice() {
	batch := o.state.Notice(o.now, o.look.Preview, o.order)
	if o.twin != nil {
		requireSame(batch, o.twin.Notice(o.now, o.look.Preview, o.order))
	}
	o.append(batch)
	o.look, o.wake = look{}, o.now
}
