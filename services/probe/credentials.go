package probe

import (
	"context"
	"errors"
	"time"

	"github.com/pawl/pawl/events"
	"github.com/pawl/pawl/services/internal/kube"
)

// credentials returns admin.conf from a control plane of the cluster. It needs
// no API server, so it works when the kubeconfig is needed most.
func (p *prober) credentials(ctx context.Context, cluster string, ask events.ProbeRequested) (string, error) {
	r := p.newRound(ctx, cluster, ask)
	defer r.close()
	return firstSuccess(r, r.inTurn, func(pl *plane) (string, error) {
		admin, err := r.adminConf(pl, cluster)
		return string(admin), err
	})
}

func (r *round) adminConf(pl *plane, cluster string) ([]byte, error) {
	in, err := r.inspectMember(pl)
	if err != nil {
		return nil, err
	}
	if err := r.checkName(in, cluster); err != nil {
		return nil, err
	}
	if in.mark().Stage != "" {
		return nil, errors.New("no control plane has finished its init or join: run pawl apply")
	}
	return in.files[kube.AdminConf], nil
}

// sign has the controller manager sign a certificate request, so that the CA's key stays where it is.
func (p *prober) sign(ctx context.Context, cluster string, ask events.SignRequest) (access events.Access, _ error) {
	r := p.newRound(ctx, cluster, ask.Via)
	defer r.close()
	api, err := firstSuccess(r, r.inTurn, func(pl *plane) (apiAccess, error) {
		if _, err := r.adminConf(pl, cluster); err != nil {
			return apiAccess{}, err
		}
		return pl.api(), pl.api().err
	})
	if err != nil {
		return access, err
	}
	access = events.Access{Server: "https://" + kube.Endpoint(api.kubeconfig), CA: string(kube.TrustedCAs(api.kubeconfig))}
	if ask.Request == "" {
		return access, nil
	}
	ctx, cancel := context.WithTimeout(ctx, inspectTimeout)
	defer cancel()
	certificate, err := api.client.Sign(ctx, []byte(ask.Request), time.Duration(ask.TTL))
	access.Certificate = string(certificate)
	return access, err
}
