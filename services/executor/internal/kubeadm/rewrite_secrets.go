package kubeadm

import (
	"cmp"
	"context"
	"errors"
	"fmt"

	"golang.org/x/sync/errgroup"
	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/pawl/pawl/services/executor/internal/step"
	"github.com/pawl/pawl/services/internal/kube"
)

const (
	secretsPerPage = 50
	rewriters      = 4
)

// RewriteSecrets stores every Secret as it is. The API server writes again those
// that are not yet encrypted, and leaves the others. Then their older copies go.
func RewriteSecrets(ctx context.Context, w *step.Work) error {
	plane, err := w.OpenPlane(ctx, w.Via)
	if err != nil {
		return err
	}
	defer plane.API.Close()
	return withRecord(ctx, w, plane.API, func() error {
		if err := rewriteAll(ctx, w, plane); err != nil {
			return err
		}
		return deletePlaintextCopies(ctx, w)
	})
}

func rewriteAll(ctx context.Context, w *step.Work, plane *step.Plane) error {
	for next, done := "", 0; ; {
		page, err := listSecrets(ctx, w, plane.API, next)
		if err == nil {
			err = w.CheckOwner(ctx, plane)
		}
		if err == nil {
			err = rewrite(ctx, w, plane.API, page.Items)
		}
		if err != nil || page.Continue == "" {
			return err
		}
		next, done = page.Continue, done+len(page.Items)
		if done%(10*secretsPerPage) == 0 {
			w.Say(fmt.Sprintf("%d Secrets rewritten", done))
		}
	}
}

func listSecrets(ctx context.Context, w *step.Work, api *kube.Client, next string) (page *corev1.SecretList, err error) {
	err = w.Retry(ctx, func(ctx context.Context) (err error) {
		page, err = api.CoreV1().Secrets(metav1.NamespaceAll).List(ctx, metav1.ListOptions{Limit: secretsPerPage, Continue: next})
		// A long listing can outlive its revision. It can continue at a newer one, because whatever
		// was written since is already encrypted.
		if status, ok := errors.AsType[*apierrors.StatusError](err); ok && apierrors.IsResourceExpired(err) {
			next = status.ErrStatus.Continue
		}
		return err
	})
	return page, err
}

func rewrite(ctx context.Context, w *step.Work, api *kube.Client, secrets []corev1.Secret) error {
	g, ctx := errgroup.WithContext(ctx)
	g.SetLimit(rewriters)
	for _, secret := range secrets {
		g.Go(func() error {
			return w.Retry(ctx, func(ctx context.Context) error {
				_, err := api.CoreV1().Secrets(secret.Namespace).Update(ctx, &secret, metav1.UpdateOptions{FieldManager: kube.FieldManager})
				if err == nil || apierrors.IsConflict(err) || apierrors.IsNotFound(err) {
					return nil // whoever changed it has encrypted it
				}
				// A webhook's refusal may quote the Secret, so only the kind of failure is passed on.
				reason := apierrors.ReasonForError(err)
				return &apierrors.StatusError{ErrStatus: metav1.Status{
					Reason: reason, Message: fmt.Sprintf("Secret %s/%s could not be stored again: %s", secret.Namespace, secret.Name, cmp.Or(reason, "no answer")),
				}}
			})
		})
	}
	return g.Wait()
}
