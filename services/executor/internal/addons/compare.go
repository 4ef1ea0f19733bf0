package addons

import (
	"context"
	"fmt"
	"net"
	"slices"
	"time"

	"golang.org/x/sync/errgroup"
	helmkube "helm.sh/helm/v4/pkg/kube"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/pawl/pawl/events"
	"github.com/pawl/pawl/events/bundle"
	"github.com/pawl/pawl/events/desired"
	"github.com/pawl/pawl/events/stream"
	"github.com/pawl/pawl/services/executor/internal/step"
	"github.com/pawl/pawl/services/internal/kube"
	"github.com/pawl/pawl/services/internal/remote"
)

const (
	// compareTimeout is within the time that a probe waits.
	compareTimeout = 45 * time.Second
	// maxDryRuns is how many objects are compared at once.
	maxDryRuns = 8
	// releaseAnnotation is where Helm names an object's release.
	releaseAnnotation = "meta.helm.sh/release-name"
)

// Compare says how a cluster differs from some add-ons, by a server-side dry run of each object.
// It changes nothing, and needs no lock. w has only a way to the hosts and to the bundles.
func Compare(ctx context.Context, w *step.Work, ask stream.AddonsRequest) (answer stream.AddonsCompared, _ error) {
	ctx, cancel := context.WithTimeout(ctx, compareTimeout)
	defer cancel()
	h, err := remote.Connect(ctx, w.Pool, ask.Via)
	if err != nil {
		return answer, err
	}
	files, err := remote.Read(ctx, h, kube.AdminConf)
	if err != nil {
		return answer, err
	}
	api, err := kube.Open(files[kube.AdminConf], net.JoinHostPort(ask.Via.Host.PrivateAddress, kube.APIPort), h.Dial)
	if err != nil {
		return answer, err
	}
	defer api.Close()
	inv, err := api.Inventory(ctx)
	if err != nil {
		return answer, err
	}
	running, err := api.Version(ctx)
	if err != nil {
		return answer, err
	}
	s, err := newSession(ctx, w, api, desired.Addon{})
	if err != nil {
		return answer, err
	}
	for _, a := range ask.Addons {
		s.addon, s.Addon = a, a.Name
		c := &comparison{session: s, inv: inv}
		b, err := load(ctx, w, a)
		if err == nil {
			err = c.compare(ctx, b)
		}
		answer.Differences = append(answer.Differences, c.difference(slices.Contains(ask.Pruned, a.Name), err))
		answer.Hazards = append(answer.Hazards, kube.RemovedAPIs("add-on "+a.Name, c.wanted, kube.ParseVersion(running), ask.Kubernetes)...)
		answer.Releases = append(answer.Releases, c.needsConsent...)
	}
	for _, name := range ask.Pruned {
		if !slices.ContainsFunc(ask.Addons, func(a desired.Addon) bool { return a.Name == name }) {
			held := inv[name]
			answer.Differences = append(answer.Differences, events.Difference{Of: events.AddonPrefix + name, Changes: removals(slices.Concat(held.Objects, held.Released, held.Orphans))})
		}
	}
	answer.Differences = events.FitDifferences(answer.Differences)
	return answer, nil
}

// A comparison is of one add-on.
type comparison struct {
	*session
	inv kube.Inventory
	// inForce is set if the add-on is as it was last applied, so that any difference is someone's edit.
	inForce bool
	wanted  []*unstructured.Unstructured
	// hidden are the texts that must not be shown. A release has those of the revision that runs too.
	hidden  []string
	objects []objectChange
	// refused is why some object could not be compared. The others were.
	refused error
	// revision says why a release that is in force needs a new one. If that would lose what someone has set, needsConsent has the release.
	revision     []desired.Change
	needsConsent []events.ForeignRelease
}

// An objectChange has an object as it is, which is nil if there is none, and as an apply would leave it.
type objectChange struct {
	mappedObject
	live, next *unstructured.Unstructured
}

func (c *comparison) compare(ctx context.Context, b bundle.Bundle) (err error) {
	c.inForce, c.hidden, c.wanted = c.inv[c.Addon].Digest == events.AddonDigest(c.addon), b.Hidden, b.Objects
	markSecrets(b)
	if b.Chart != nil {
		if c.wanted, err = c.compareRelease(ctx, b); err != nil {
			return helmFault(err)
		}
	}
	first, rest := splitNamespacesAndCRDs(c.wanted)
	c.wanted, c.objects = slices.Concat(first, rest), make([]objectChange, len(c.wanted))
	mappings := map[schema.GroupVersionKind]*meta.RESTMapping{}
	var g errgroup.Group
	g.SetLimit(maxDryRuns)
	for i, object := range c.wanted {
		kind := object.GroupVersionKind()
		if _, asked := mappings[kind]; !asked {
			if mappings[kind], err = c.mapping(kind.GroupKind(), kind.Version); err != nil {
				c.refused = g.Wait()
				return err
			}
		}
		c.objects[i] = c.place(object, mappings[kind])
		g.Go(func() error { return c.dryRun(ctx, &c.objects[i]) })
	}
	c.refused = g.Wait()
	return nil
}

// place gives an object its namespace. One whose kind is not served yet is taken as it is.
func (c *comparison) place(object *unstructured.Unstructured, mapping *meta.RESTMapping) objectChange {
	if mapping == nil {
		kind := object.GroupVersionKind()
		return objectChange{mappedObject: mappedObject{object: object, ref: kube.Ref{Group: kind.Group, Kind: kind.Kind, Namespace: object.GetNamespace(), Name: object.GetName()}}}
	}
	if namespace, _ := c.addon.ReleaseName(); object.GetNamespace() == "" {
		object.SetNamespace(namespace)
	}
	return objectChange{mappedObject: withNamespace(object, mapping)}
}

// dryRun leaves next unset for an object that needs no apply, or of which that is not known.
func (c *comparison) dryRun(ctx context.Context, o *objectChange) (err error) {
	if o.mapping != nil {
		o.live, err = c.client(o.mapping, o.ref).Get(ctx, o.ref.Name, metav1.GetOptions{})
	}
	switch {
	case o.mapping == nil || apierrors.IsNotFound(err):
		// A Job or a Pod that has run may have been cleared away.
		if ranOnce := kindOf(o.ref) == jobKind || kindOf(o.ref) == podKind; !ranOnce || !c.inForce {
			o.live, o.next = nil, o.object
		}
		return nil
	case err != nil:
		return fmt.Errorf("%s: %w", o.ref, err)
	case c.inForce && c.lastAppliedByAnother(o):
		return nil
	case c.inForce:
		yieldToControllers(o.object, o.live)
	}
	if err := c.mark(o); err != nil {
		return err
	}
	o.next, err = c.client(o.mapping, o.ref).Apply(ctx, o.ref.Name, o.object, c.applyOptions(metav1.DryRunAll))
	if err != nil {
		o.next = nil
		return fmt.Errorf("the API would not take %s: %w", o.ref, redactSecretError(err, o.ref.Kind))
	}
	if slices.Equal(asShown(o.live, nil), asShown(o.next, nil)) {
		o.next = nil
	}
	return nil
}

// lastAppliedByAnother reports whether an object is shared with an add-on that has had the last word on it.
func (c *comparison) lastAppliedByAnother(o *objectChange) bool {
	key, own := annotation, c.Addon
	if c.addon.Helm != nil {
		_, own = c.addon.ReleaseName()
		key = releaseAnnotation
	}
	last := o.live.GetAnnotations()[key]
	return last != "" && last != own && slices.Contains(c.inv.InUse(c.Addon), o.ref)
}

// mark adds what the step, or Helm, adds to an object that it applies.
func (c *comparison) mark(o *objectChange) error {
	marks := map[string]string{annotation: c.Addon}
	if c.addon.Helm != nil {
		namespace, name := c.addon.ReleaseName()
		marks = map[string]string{releaseAnnotation: name, "meta.helm.sh/release-namespace": namespace}
		o.object.SetLabels(labels.Merge(o.object.GetLabels(), labels.Set{"app.kubernetes.io/managed-by": "Helm"}))
	}
	if holdsData(kindOf(o.ref)) && (o.live == nil || created(o.live)) {
		marks[createdAnnotation] = "true"
	}
	for key, value := range marks {
		if err := annotate(o.object, key, value); err != nil {
			return err
		}
	}
	return nil
}

func (c *comparison) applyOptions(dryRun ...string) metav1.ApplyOptions {
	if c.addon.Helm != nil {
		return metav1.ApplyOptions{FieldManager: helmkube.ManagedFieldsManager, Force: true, DryRun: dryRun}
	}
	return metav1.ApplyOptions{FieldManager: fieldManager, Force: true, DryRun: dryRun}
}

// mend undoes the edits in an add-on that is in force, and touches no other object. A release gets
// no new revision, and runs no hook. It reports false if the add-on must be applied whole.
func (s *session) mend(ctx context.Context, b bundle.Bundle) (bool, error) {
	inv, err := step.RetryValue(ctx, s.Work, s.api.Inventory)
	if err != nil || inv[s.Addon].Digest != s.Digest {
		return false, err
	}
	var c *comparison
	err = s.Retry(ctx, func(context.Context) error { // a large add-on takes longer than one call may
		c = &comparison{session: s, inv: inv}
		// An object that the API refuses may be waiting for another to be put back, such as its webhook.
		if err := c.compare(ctx, b); err != nil || slices.ContainsFunc(c.objects, func(o objectChange) bool { return o.next != nil }) {
			return err
		}
		return c.refused
	})
	if err != nil || c.revision != nil {
		s.losesNothing = c.needsConsent == nil
		return false, err
	}
	var applied []kube.Ref
	for _, o := range c.objects {
		if o.next == nil {
			continue
		}
		if o.mapping == nil {
			return false, nil // its definition is gone too, and must be waited for
		}
		s.Say("putting back " + o.ref.String())
		if err := c.mark(&o); err != nil {
			return true, err
		}
		err := s.Retry(ctx, func(ctx context.Context) error {
			_, err := s.client(o.mapping, o.ref).Apply(ctx, o.ref.Name, o.object, c.applyOptions())
			return redactSecretError(err, o.ref.Kind)
		})
		if err != nil {
			return true, fmt.Errorf("%s could not be applied: %w", o.ref, err)
		}
		applied = append(applied, o.ref)
	}
	if s.addon.NoWait {
		return true, nil
	}
	return true, s.awaitEach(ctx, applied, awaitedForReady)
}
