package ibm

import (
	"testing"
	"testing/synctest"
	"time"

	corev1 "k8s.io/api/core/v1"
)

func TestAMarkHoldsAReplaceUpForNoMoreThanTheGrace(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		for age, want := range map[time.Duration]time.Duration{time.Minute: visibilityTimeout - time.Minute, -24 * time.Hour: visibilityTimeout} {
			if got := time.Until(mark{time.Now().Add(-age)}.visibleBy()); got != want {
				t.Errorf("a mark of age %v is waited on for %v, want %v", age, got, want)
			}
		}
	})
}

// Nodes keep this annotation across releases.
func TestMarkOfFormat1(t *testing.T) {
	var node corev1.Node
	node.Annotations = map[string]string{"pawl/replace-asked": "2026-03-01T13:00:00.5Z"}
	if got := markOn(&node); !got.Equal(time.Date(2026, 3, 1, 13, 0, 0, 5e8, time.UTC)) {
		t.Errorf("got %v", got)
	}
}
