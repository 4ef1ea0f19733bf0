package probe

import (
	"context"
	"errors"

	"github.com/pawl/pawl/events"
	"github.com/pawl/pawl/services/internal/kube"
)

// credentials returns admin.conf from a control plane of the cluster. It needs
// no API server, so it works when the kubeconfig is needed most.
func (p *prober) credentials(ctx context.Context, cluster string, ask events.ProbeRequested) (string, error) {
	r := p.newRound(ctx, cluster, ask)
	defer r.close()
	return firstSuccess(r, r.inTurn, func(pl *plane) (string, error) {
		in, err := r.inspectMember(pl)
		if err != nil {
			return "", err
		}
		if err := r.checkName(in, cluster); err != nil {
			return "", err
		}
		if in.mark().Stage != "" {
			return "", errors.New("no control plane has finished its init or join: run pawl apply")
		}
		return string(in.files[kube.AdminConf]), nil
	})
}
