package step

import (
	"context"
	"fmt"
	"net"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/pawl/pawl/events"
	"github.com/pawl/pawl/services/internal/etcd"
	"github.com/pawl/pawl/services/internal/kube"
	"github.com/pawl/pawl/services/internal/remote"
)

// A gate judges etcd's quorum on probes that are seconds old, and etcd's own check
// of a removal takes a frozen member for a live one. So a step asks each of the
// other voters again, just before it stops or removes a member.

// voterTimeout is how long a voter has to answer. It allows for an election.
const voterTimeout = 10 * time.Second

// CanStop fails unless the cluster can do without the target's etcd member and API server for
// a while. If the step was granted with less than a quorum of other voters, as in a cluster of
// two, all of those must still be serving.
func (w *Work) CanStop(ctx context.Context) error {
	if len(w.Voters) == 0 {
		return nil
	}
	return w.pollVoters(ctx, func(voters int) int { return min(quorum(voters), len(w.Voters)) })
}

// CanRemove fails unless etcd keeps its quorum once the target's member, one of those given, is removed.
func (w *Work) CanRemove(ctx context.Context, members []events.Member) error {
	if len(w.Voters) < quorum(countVoters(members)-1) && !w.Lost {
		// pawl cannot reach some voters. If the target does not answer either, one member that answers
		// proves a quorum that does not depend on the target.
		if _, err := w.askMember(ctx, *w.Target); err != nil {
			return w.pollVoters(ctx, func(int) int { return 1 })
		}
	}
	return w.pollVoters(ctx, func(voters int) int { return quorum(voters - 1) })
}

func quorum(voters int) int { return voters/2 + 1 }

func countVoters(members []events.Member) int {
	return len(slices.DeleteFunc(slices.Clone(members), func(m events.Member) bool { return m.Learner }))
}

// A voterAnswer comes from one control plane's etcd member or, if members is nil, from its API server.
type voterAnswer struct {
	program string
	members []events.Member
	err     error
}

// pollVoters asks all the voters at once. It returns as soon as an API server and enough
// members have answered, so that the answers are still fresh.
func (w *Work) pollVoters(ctx context.Context, needed func(voters int) int) error {
	var asking sync.WaitGroup
	defer asking.Wait()
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	answers := make(chan voterAnswer, 2*len(w.Voters))
	for _, t := range w.Voters {
		asking.Go(func() {
			members, err := w.askMember(ctx, t)
			answers <- voterAnswer{"etcd on " + t.Name(), members, err}
		})
		asking.Go(func() { answers <- voterAnswer{program: "the API server on " + t.Name(), err: w.askAPI(ctx, t)} })
	}

	var (
		serving, voters int
		failures        []string
	)
	// Defragmenting needs no API server, since a full etcd may have taken them all down.
	hasAPI := w.Step == events.Defragment
	for range cap(answers) {
		switch a := <-answers; {
		case a.err != nil:
			failures = append(failures, fmt.Sprintf("%s does not answer (%v)", a.program, a.err))
		case a.members == nil:
			hasAPI = true
		default:
			serving, voters = serving+1, max(voters, countVoters(a.members))
		}
		if hasAPI && serving > 0 && serving >= needed(voters) {
			return nil
		}
	}
	slices.Sort(failures)
	return &events.Fault{
		Kind:    events.Transient,
		Message: strings.Join(append([]string{"backed off, as the other control planes cannot do without " + w.Target.Name()}, failures...), "; "),
		Fix:     "first bring back or replace the control planes that are down",
	}
}

// askMember lists etcd's members through a control plane's own, which proves that it votes in a quorum.
func (w *Work) askMember(ctx context.Context, t events.Target) ([]events.Member, error) {
	ctx, cancel := context.WithTimeout(ctx, voterTimeout)
	defer cancel()
	client, err := w.OpenMember(ctx, t)
	if err != nil {
		return nil, err
	}
	defer client.Close()
	members, _, err := client.Members(ctx)
	return members, err
}

// OpenMember connects to a control plane's etcd member. It does not check the host's lock.
func (w *Work) OpenMember(ctx context.Context, t events.Target) (*etcd.Client, error) {
	h, err := remote.Connect(ctx, w.Pool, t)
	if err != nil {
		return nil, err
	}
	files, err := remote.Read(ctx, h, etcd.Credentials()...)
	if err != nil {
		return nil, err
	}
	return etcd.Open(ctx, h, t.Host.PrivateAddress, files)
}

func (w *Work) askAPI(ctx context.Context, t events.Target) error {
	ctx, cancel := context.WithTimeout(ctx, voterTimeout)
	defer cancel()
	h, err := remote.Connect(ctx, w.Pool, t)
	if err != nil {
		return err
	}
	files, err := remote.Read(ctx, h, kube.AdminConf)
	if err != nil {
		return err
	}
	api, err := kube.Open(files[kube.AdminConf], net.JoinHostPort(t.Host.PrivateAddress, kube.APIPort), h.Dial)
	if err != nil {
		return err
	}
	defer api.Close()
	return api.Ready(ctx)
}
