package kubeone

import (
	"encoding/json"
	"os"
	"reflect"
	"regexp"
	"slices"
	"strings"
	"testing"

	"sigs.k8s.io/yaml"
)

const publicKey = "AAAAC3NzaC1lZDI1NTE5AAAAIOPMwlW5SRyF0FVKP07mbUMqelM/hVplXMbAr0YKAcoZ"

// A fate is what becomes of a field. Each line of testdata/fields.txt has a
// path, a value, and one of
//
//	gives TEXT   the manifest's JSON, with its secrets, gains TEXT
//	warns        a new warning names the field or a section around it
//	fails        an error does
//	unmet        the result cannot be applied until something is added to it
//	same         pawl does that anyway
//
// A line "with YAML" says what else the lines below it need.
type fate struct{ with, path, value, verdict, text string }

var fatePattern = regexp.MustCompile(`^(\S+) +(.+?) +(gives|warns|fails|unmet|same)(?: (.+))?$`)

func fates(t *testing.T) (list []fate) {
	data, err := os.ReadFile("testdata/fields.txt")
	check(t, err)
	ca, err := os.ReadFile("testdata/files/ca.pem")
	check(t, err)
	var with string
	for line := range strings.Lines(strings.NewReplacer("$KEY", publicKey, "$CA", string(encode(string(ca)))).Replace(string(data))) {
		line = strings.TrimSpace(line)
		if rest, ok := strings.CutPrefix(line, "with "); ok {
			with = rest
		} else if m := fatePattern.FindStringSubmatch(line); m != nil {
			list = append(list, fate{with, m[1], m[2], m[3], m[4]})
		} else if line != "" {
			t.Fatalf("cannot read %q", line)
		}
	}
	return list
}

// set puts a value at a path such as a.b[].c, where [] is a list's first entry.
func set(o object, path string, value any) {
	key, rest, nested := strings.Cut(path, ".")
	key, listed := strings.CutSuffix(key, "[]")
	if !nested {
		o[key] = value
		return
	}
	if o[key] == nil && listed {
		o[key] = []any{object{}}
	} else if o[key] == nil {
		o[key] = object{}
	}
	if listed {
		set(o[key].([]any)[0].(object), rest, value)
	} else {
		set(o[key].(object), rest, value)
	}
}

// outcome converts a small manifest. Keys that start with kubeone_ go in Terraform's output.
func (f fate) outcome(t *testing.T, withField bool) (*Result, string) {
	var input, extra object
	check(t, yaml.Unmarshal([]byte(`{apiVersion: kubeone.k8c.io/v1beta2, kind: KubeOneCluster, name: prod,
		versions: {kubernetes: 1.34.3}, controlPlane: {hosts: [{publicAddress: 192.0.2.1}]}, kubeone_api: {value: {}}}`), &input))
	check(t, yaml.Unmarshal([]byte(f.with), &extra))
	overlay(input, extra)
	if withField {
		var value any
		check(t, yaml.Unmarshal([]byte(f.value), &value))
		set(input, f.path, value)
	}
	terraform, err := ReadTerraform(strings.NewReader(string(encode(input))))
	check(t, err)
	for key := range input {
		if strings.HasPrefix(key, "kubeone_") {
			delete(input, key)
		}
	}
	result, err := Convert(Input{Manifest: tree(t, string(encode(input))), Dir: "testdata/files", Terraform: terraform})
	check(t, err)
	var text strings.Builder
	encoder := json.NewEncoder(&text)
	encoder.SetEscapeHTML(false)
	check(t, encoder.Encode([]any{result.Cluster, result.Secrets, result.Agent}))
	return result, text.String()
}

func TestEachFieldIsHonouredOrNamed(t *testing.T) {
	for _, f := range fates(t) {
		t.Run(f.path, func(t *testing.T) {
			without, before := f.outcome(t, false)
			result, after := f.outcome(t, true)
			path := strings.ReplaceAll(f.path, "[]", "[0]")
			messages, old := result.Warnings, without.Warnings
			switch f.verdict {
			case "fails":
				messages, old = result.Lost, without.Lost
			case "unmet":
				messages, old = result.Unmet, without.Unmet
			default:
				check(t, result.Err())
			}
			switch f.verdict {
			case "gives":
				if !strings.Contains(after, f.text) || strings.Contains(before, f.text) {
					t.Errorf("want %s to be new in\n%s", f.text, after)
				}
			case "same":
				if after != before {
					t.Errorf("got\n%swant\n%s", after, before)
				}
			default:
				for _, m := range messages {
					if m.Path != "" && (strings.HasPrefix(path, m.Path) || strings.HasPrefix(m.Path, path)) && !slices.Contains(old, m) {
						return
					}
				}
				t.Errorf("it is not newly named in:\n%v", messages)
			}
		})
	}
}

func TestEachFieldHasAFate(t *testing.T) {
	listed := fates(t)
	var walk func(reflect.Type, string)
	walk = func(typ reflect.Type, path string) {
		switch {
		case typ.Kind() == reflect.Pointer:
			walk(typ.Elem(), path)
		case typ.Kind() == reflect.Slice && typ.Elem().Kind() == reflect.Struct:
			walk(typ.Elem(), path+"[]")
		case typ.Kind() == reflect.Map && typ.Elem().Kind() == reflect.Struct:
			walk(typ.Elem(), path+".name")
		case typ.Kind() == reflect.Struct && typ.NumField() > 0:
			for _, f := range reflect.VisibleFields(typ) {
				if key := f.Tag.Get("key"); key != "" {
					walk(f.Type, child(path, key))
				}
			}
		default:
			// Workers are read as control planes are.
			path = strings.Replace(path, "staticWorkers", "controlPlane", 1)
			if path != "apiVersion" && path != "kind" && !slices.ContainsFunc(listed, func(f fate) bool { return f.path == path }) {
				t.Errorf("testdata/fields.txt lacks %s", path)
			}
		}
	}
	walk(reflect.TypeFor[spec](), "")
	walk(reflect.TypeOf(Terraform{}.api), apiOutput)
	walk(reflect.TypeOf(Terraform{}.hosts), "kubeone_hosts.value")
}

func check(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}
