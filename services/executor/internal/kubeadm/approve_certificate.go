package kubeadm

import (
	"context"
	"slices"

	certificatesv1 "k8s.io/api/certificates/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/pawl/pawl/services/executor/internal/step"
	"github.com/pawl/pawl/services/internal/kube"
	"github.com/pawl/pawl/services/internal/ssh"
)

// The kubelet stores its certificate within moments. If it does not, the probe says so.
const awaitCertificateScript = `until [[ -e /var/lib/kubelet/pki/kubelet-server-current.pem ]] || ((SECONDS >= 10)); do sleep 0.2; done`

// ApproveCertificate approves a kubelet's requests for a serving certificate, if
// they are for no more than the names and addresses that its host or its cloud shows. Others stay pending.
func ApproveCertificate(ctx context.Context, w *step.Work) error {
	addresses, err := hostAddresses(ctx, w)
	if err != nil {
		return err
	}
	shown := slices.Clone(w.ServerNames)
	for _, a := range addresses {
		shown = append(shown, a.ip.String())
	}
	plane, err := w.OpenPlane(ctx, w.Via)
	if err != nil {
		return err
	}
	defer plane.API.Close()
	err = w.Retry(ctx, func(ctx context.Context) error {
		pending, err := plane.API.PendingRequests(ctx)
		if err != nil {
			return err
		}
		for _, request := range kube.FilterRequests(pending, w.Target.Host, shown).Valid {
			request.Status.Conditions = []certificatesv1.CertificateSigningRequestCondition{{
				Type: certificatesv1.CertificateApproved, Status: corev1.ConditionTrue,
				Reason: "PawlApproved", Message: "It names only the node's own name and addresses.",
			}}
			_, err := plane.API.CertificatesV1().CertificateSigningRequests().UpdateApproval(ctx, request.Name, &request, metav1.UpdateOptions{FieldManager: kube.FieldManager})
			if err != nil {
				return err
			}
		}
		return nil
	})
	if err == nil {
		_, err = w.RunScript(ctx, ssh.Script{Name: "await-certificate", Body: awaitCertificateScript})
	}
	return err
}
