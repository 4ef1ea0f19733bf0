package desired_test

import (
	"strings"
	"testing"

	"github.com/pawl/pawl/events/desired"
)

const staged = `kind: Rollout
name: next
change:
  kubernetes: 1.35.0
  files: [{path: /etc/a, content: "two\nlines", mode: 0640}]
  ssh: {port: null}
waves:
- {name: first, selector: env=dev, soak: 1h}
- {name: rest, selector: "env in (prod, eu)", maxConcurrent: 10%, approval: true}
`

func parseRollout(t *testing.T, text string) *desired.StagedRollout {
	t.Helper()
	s, err := desired.ParseRollout([]byte(text))
	if err != nil {
		t.Fatal(err)
	}
	return s
}

func TestAChangeIsTheSameAsALayer(t *testing.T) {
	s := parseRollout(t, staged)
	got, err := parse(t, baseLayer+ownLayer).With(s.Change)
	if err != nil {
		t.Fatal(err)
	}
	want, err := merge(baseLayer, ownLayer, staged[strings.Index(staged, "  kubernetes"):strings.Index(staged, "waves")])
	if err != nil || toJSON(t, got) != toJSON(t, want) {
		t.Errorf("got %s, want %s, with error %v", toJSON(t, got), toJSON(t, want), err)
	}
	if again, err := got.With(s.Change); err != nil || desired.Diff(got, again) != nil {
		t.Errorf("a second time changes %v, with error %v", desired.Diff(got, again), err)
	}
	if summary := s.Change.Summary(); summary != "kubernetes 1.35.0, files, ssh" {
		t.Errorf("its summary is %q", summary)
	}
}

func TestTheSameRolloutHoweverItIsSaved(t *testing.T) {
	saved := "\ufeff---\r\n" + strings.NewReplacer("\n  ssh: {port: null}", " # why\r\n  ssh:\r\n    port: null", "\n", "\r\n", "kind: Rollout", "Kind: rollout", "next", "NEXT").Replace(staged) + "---\r\n"
	if got, want := toJSON(t, parseRollout(t, saved)), toJSON(t, parseRollout(t, staged)); got != want {
		t.Errorf("got %s, want %s", got, want)
	}
}

func TestBadRollouts(t *testing.T) {
	for _, c := range [][3]string{
		{"kind: Rollout", "kind: Cluster", "it is not a rollout"},
		{"kubernetes:", "kubernets:", "line 4: change.kubernets: unknown key; did you mean kubernetes?"},
		{"1.35.0", "1.35", "change.kubernetes: 1.35 has no patch number"},
		{"ssh: {port: null}", "workers: null", "line 6: change.workers: is each cluster's own"},
		{`"two\nlines"`, "{fromFile: /etc/passwd}", "names a file"},
		{"env=dev", `""`, "waves[0].selector: must choose clusters"},
		{"env=dev", `"env in dev"`, "waves[0].selector: must choose clusters"},
		{"rest", "First", "an earlier wave has the same name"},
		{"1h", "-1h", "must not be negative"},
		{"10%", "0", "must be a count of 1 or more"},
		{"waves:", "#" + strings.Repeat("x", desired.MaxRolloutSize) + "\nwaves:", "may have 64 KiB"},
	} {
		if _, err := desired.ParseRollout([]byte(strings.Replace(staged, c[0], c[1], 1))); err == nil || !strings.Contains(err.Error(), c[2]) {
			t.Errorf("with %.40s: %v, want %s", c[1], err, c[2])
		}
	}
	if got := problems(t, []byte(staged)).Error(); !strings.Contains(got, "give it to pawl rollout") {
		t.Errorf("as a manifest it gives %s", got)
	}
}
