package stream

import (
	"context"
	"errors"
	"fmt"
	"reflect"
	"strings"
	"testing"

	"github.com/pawl/pawl/events"
	"github.com/pawl/pawl/events/desired"
)

func TestAQuestionAndItsAnswerMayOutgrowAMessage(t *testing.T) {
	ctx, c := open(t)
	background(ctx, t, func(ctx context.Context) error {
		return Kubeconfig.Serve(ctx, c, func(ctx context.Context, cluster string, want events.Desired) (string, error) {
			want, err := c.Resolve(ctx, cluster, want)
			return cluster + want.Manifest, err
		})
	})
	var text strings.Builder
	for i := 0; text.Len() < 3<<20; i++ {
		fmt.Fprint(&text, i, "é")
	}
	got, err := Kubeconfig.Ask(ctx, c, "prod", events.Desired{Manifest: text.String()})
	if err != nil || got != "prod"+text.String() {
		t.Errorf("sent %d bytes and got %d others back, with error %v", text.Len(), len(got), err)
	}
}

func TestAnErrorKeepsItsTypeAcrossAQuestion(t *testing.T) {
	ctx, c := open(t)
	failures := map[string]error{
		"plain":   errors.New("no host answers"),
		"invalid": desired.Problems{{Line: 3, Path: "name", Message: "is required"}},
		"damaged": &DamageError{"damaged", 7, "it cannot be read"},
	}
	background(ctx, t, func(ctx context.Context) error {
		return Plan.Serve(ctx, c, func(_ context.Context, cluster string, _ events.Desired) (events.Plan, error) {
			return events.Plan{}, fmt.Errorf("%w", failures[cluster])
		})
	})
	for cluster, want := range failures {
		if _, err := Plan.Ask(ctx, c, cluster, events.Desired{}); !reflect.DeepEqual(err, want) {
			t.Errorf("got %#v, want %#v", err, want)
		}
	}
}
