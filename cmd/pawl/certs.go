package main

import (
	"io"
	"time"

	"github.com/spf13/cobra"

	"github.com/pawl/pawl/cmd/pawl/internal/exit"
	"github.com/pawl/pawl/cmd/pawl/internal/request"
	"github.com/pawl/pawl/cmd/pawl/internal/view"
	"github.com/pawl/pawl/events"
)

// certsReport is the JSON output of certs.
type certsReport struct {
	Nodes    []view.NodeCertificates     `json:"nodes"`
	Services []events.ServiceCertificate `json:"services,omitempty"`
}

func (a *app) certsCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:     "certs",
		Aliases: []string{"certificates"},
		Short:   "Show when each node's certificates expire, or renew them",
		Long: `Certs probes the hosts and shows when each certificate expires: in its file, or
as its program serves it if that is sooner. It needs SSH, and no API. If the API
answers, it also shows those that KubeOne signed for its add-ons.`,
		Example: "  pawl certs -m prod.yaml\n  pawl certs renew -m prod.yaml",
		Args:    noArgs,
		RunE: func(cmd *cobra.Command, _ []string) error {
			m, err := a.load(cmd.Context())
			if err != nil {
				return err
			}
			if m.Cloud.Managed() {
				return exit.BadInput("the certificates of a managed cluster are its provider's")
			}
			plan, err := a.runner.Inspect(cmd.Context(), m)
			if err != nil {
				return err
			}
			report := certsReport{view.CertificatesOf(plan), plan.Status.ServiceCertificates}
			return a.Show(report, func(w io.Writer) {
				view.Certificates(w, report.Nodes, time.Now())
				view.ServiceCertificates(w, report.Services, time.Now())
			})
		},
	}
	cmd.AddCommand(a.renewCommand())
	return cmd
}

func (a *app) renewCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "renew [NODE...]",
		Short: "Renew the control planes' certificates in turn, even after they have expired",
		Long: `Renew takes every control plane, or those named, one at a time. It signs their
certificates anew under the same CA, restarts the API server, controller manager
and scheduler, and writes a new kubeconfig. It needs SSH, and no API. With no node
named, it also renews those that KubeOne signed for its add-ons.`,
		Example: "  pawl certs renew -m prod.yaml\n  pawl certs renew -m prod.yaml cp2",
	}
	return a.runOnNodes(cmd, &request.Request{Goal: events.GoalRenew, Kubeconfig: request.KubeconfigFlag(cmd.Flags())})
}
