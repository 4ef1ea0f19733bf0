package desired

import (
	"encoding/json"
	"strings"
	"testing"
)

func TestCompare(t *testing.T) {
	for _, tt := range []struct{ from, to, want string }{
		{`{"a":{"b":1}}`, `{"a":{"b":2}}`, "a.b: 1 -> 2"},
		{`{}`, `{"a":{}}`, "a: added {}"},
		{`{"l":[{"name":"x","v":1},{"name":"y"}]}`, `{"l":[{"name":"z"},{"name":"x","v":2}]}`, `l[x].v: 1 -> 2|l[y]: removed {"name":"y"}|l[z]: added {"name":"z"}`},
		{`{"l":[{"name":"x"},{"name":"y"}]}`, `{"l":[{"name":"y"},{"name":"x"}]}`, `l: [{"name":"x"},{"name":"y"}] -> [{"name":"y"},{"name":"x"}]`},
		{`{"l":[1]}`, `{"l":[1,2]}`, "l: [1] -> [1,2]"},
		{`{"t":"a\nb\n"}`, `{"t":"a\nc\n"}`, "t:@@ -1,2 +1,2 @@\n a\n-b\n+c\n"},
	} {
		var got []string
		for _, c := range Compare("", json.RawMessage(tt.from), json.RawMessage(tt.to)) {
			got = append(got, c.String()+c.Diff)
		}
		if strings.Join(got, "|") != tt.want {
			t.Errorf("%s to %s: got %q, want %q", tt.from, tt.to, got, tt.want)
		}
	}
}

func TestALongChangeIsCutShort(t *testing.T) {
	c := TextChange("a", "", strings.Repeat(strings.Repeat("x", 2000)+"\n", 2000))
	if len(c.Diff) > 150<<10 || !strings.HasSuffix(c.Diff, "@@ and 1701 more lines @@\n") {
		t.Errorf("the diff has %d bytes, and ends in %q", len(c.Diff), c.Diff[len(c.Diff)-40:])
	}
}

func TestMaskHidesTokensAndNoOrdinaryValue(t *testing.T) {
	for text, hidden := range map[string]bool{
		"Bearer ghp_16C7e42F292c6912E77": true, "hunter2": true,
		"cluster-admin": false, "rbac.authorization.k8s.io/v1beta1": false, "nginx:1.27.3": false, "1048576": false, "1024Mi": false, "1h30m0s": false, "hidden:0123456789abcdef": false,
	} {
		if got := Mask([]Change{{To: text}})[0].To; (got != text) != hidden {
			t.Errorf("%q is shown as %q", text, got)
		}
	}
}

func TestOnlyTheAuditPolicyOfAllFreeTextMayBeLogged(t *testing.T) {
	before := Cluster{Name: "a", Audit: &Audit{Policy: "rules:\n- level: None\n"}}
	after := Cluster{Name: "a", Audit: &Audit{Policy: "rules:\n- level: Request\n"}, Rollout: Rollout{BeforeDrain: &Hook{Run: "notify pager"}}}
	loggable, revealed := DiffSettings(before, after)
	if text := string(marshal(loggable)); !strings.Contains(text, "+- level: Request") || strings.Contains(text, "pager") {
		t.Errorf("the log would have %s", text)
	}
	if text := string(marshal(revealed)); !strings.Contains(text, "notify pager") {
		t.Errorf("the operator would see %s", text)
	}
}
