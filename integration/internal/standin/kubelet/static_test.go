package kubelet

import (
	"slices"
	"testing"
	"time"
)

func TestBackOffGrowsToItsLimit(t *testing.T) {
	var (
		p     staticPod
		waits []int
	)
	now := time.Now()
	exitAfter := func(ran time.Duration) {
		p.lastStart = now.Add(-ran)
		p.holdBack(now, 5*time.Minute)
		waits = append(waits, int(p.due.Sub(now).Seconds()))
	}
	for range 8 {
		exitAfter(time.Second)
	}
	exitAfter(time.Hour)
	if want := []int{0, 10, 20, 40, 80, 160, 300, 300, 0}; !slices.Equal(waits, want) {
		t.Errorf("it waits %v seconds, want %v", waits, want)
	}
}

func TestOnlyTheDecodedPodCounts(t *testing.T) {
	hash := func(text string) string {
		t.Helper()
		pod, err := decodeStaticPod([]byte(text), "cp1")
		if err != nil {
			t.Fatal(err)
		}
		return pod.Annotations[hashAnnotation]
	}
	old := hash("{kind: Pod, spec: {containers: [{image: a}]}}")
	if hash("# mine\nspec: {containers: [{image: a}]}\nkind: Pod") != old {
		t.Error("a comment makes a new pod")
	}
	if hash("{kind: Pod, spec: {containers: [{image: b}]}}") == old {
		t.Error("another image makes no new pod")
	}
}
