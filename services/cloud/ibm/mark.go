package ibm

import (
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
)

// markAnnotation records on a Node that its replacement may have been requested, so that a run
// with no log knows it too.
const markAnnotation = "pawl/replace-asked"

// A mark is the time just before a replacement was asked for. The zero mark is long past.
type mark struct{ time.Time }

func markOn(node *corev1.Node) mark {
	at, _ := time.Parse(time.RFC3339Nano, node.Annotations[markAnnotation])
	return mark{at}
}

func (m mark) putOn(node *corev1.Node) {
	metav1.SetMetaDataAnnotation(&node.ObjectMeta, markAnnotation, m.UTC().Format(time.RFC3339Nano))
}

func unmark(node *corev1.Node) (changed bool) {
	_, changed = node.Annotations[markAnnotation]
	delete(node.Annotations, markAnnotation)
	return changed
}

// visibleBy returns the time by which the provider would show the request, if it was made. The
// clock that wrote the mark may be ahead, which must not prolong the wait.
func (m mark) visibleBy() time.Time {
	if now := time.Now(); m.After(now) {
		return now.Add(visibilityTimeout)
	}
	return m.Add(visibilityTimeout)
}

func (m mark) recent() bool { return time.Since(m.Time) < visibilityTimeout }
