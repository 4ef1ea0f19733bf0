package ssh

import (
	"fmt"
	"strings"
	"testing"

	"mvdan.cc/sh/v3/expand"
	"mvdan.cc/sh/v3/syntax"
)

func parse(program string) (*syntax.File, error) {
	return syntax.NewParser().Parse(strings.NewReader(program), "")
}

// evaluated returns what bash evaluates once it has read it all, as the first line tells it to.
func evaluated(t *testing.T, rendered string) string {
	t.Helper()
	first, program, _ := strings.Cut(rendered, "\n")
	equal(t, "first line", first, fmt.Sprintf(`IFS= LC_ALL=C read -rN %d program && eval "$program"`, len(program)))
	return program
}

func TestRender(t *testing.T) {
	got := must(Script{Name: "greet", Vars: map[string]string{"b": "two\nlines", "a": "$it"}, Body: `echo "$a" # last`}.Render())
	equal(t, "script", evaluated(t, got), "# pawl greet\n{ {\n"+prelude+`a='$it'
b=$'two\nlines'
echo "$a" # last
} </dev/null; }
`)
}

func TestRenderRefuses(t *testing.T) {
	for name, s := range map[string]Script{
		"a line break in the name": {Name: "a\nb"},
		"a bad variable name":      {Vars: map[string]string{"a b": "secret"}},
		"a NUL in a value":         {Vars: map[string]string{"a": "secret\x00"}},
	} {
		if _, err := s.Render(); err == nil || strings.Contains(err.Error(), "secret") {
			t.Errorf("%s: got %v, want an error without the value", name, err)
		}
	}
}

func TestCutScriptRunsNothing(t *testing.T) {
	s := Script{Name: "cut", Vars: map[string]string{"a": "b"}, Body: "one\ncat <<EOF\n}\nEOF\ntwo"}
	for _, program := range []string{evaluated(t, must(s.Render())), evaluated(t, must(s.renderMarked("mark")))} {
		equal(t, "statements", len(must(parse(program)).Stmts), 1)
		for n := range len(strings.TrimSpace(program)) {
			if file, err := parse(program[:n]); err == nil && len(file.Stmts) > 0 {
				t.Errorf("%q is a whole command", program[:n])
			}
		}
	}
}

func FuzzRenderQuoting(f *testing.F) {
	for _, seed := range []string{"", "it's", "a\nb\r\n", "$(x) `y` ${z}", `\u00a0`, "~/a:~/b", "}; x", "\xff\x01f", "é\u00a0\ufeff\ufffd\U000e0001", "%s\t"} {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, value string) {
		program, err := Script{Name: "fuzz", Vars: map[string]string{"v": value}}.Render()
		if strings.Contains(value, "\x00") {
			equal(t, "refused", err != nil, true)
			return
		}
		file := must(parse(evaluated(t, must(program, err))))
		equal(t, "statements", len(file.Stmts), 1)
		inner := file.Stmts[0].Cmd.(*syntax.Block).Stmts[0].Cmd.(*syntax.Block).Stmts
		equal(t, "inner statements", len(inner), strings.Count(prelude, "\n")+1)
		call := inner[len(inner)-1].Cmd.(*syntax.CallExpr)
		equal(t, "words", len(call.Args)+len(call.Assigns), 1)
		equal(t, "last line", call.End().Line(), call.Pos().Line())

		word := call.Assigns[0].Value
		for _, part := range word.Parts {
			if q, ok := part.(*syntax.SglQuoted); ok && q.Dollar && strings.Contains(strings.ToLower(strings.ReplaceAll(q.Value, `\\`, "")), `\u`) {
				t.Errorf("%s depends on the locale", q.Value)
			}
		}
		env := expand.ListEnviron("HOME=/expanded")
		equal(t, "value", must(expand.Literal(&expand.Config{Env: env, NoUnset: true}, word)), value)
	})
}
