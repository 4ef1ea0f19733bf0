package pack

import (
	"bytes"
	"cmp"
	"encoding/base64"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"text/template"

	"github.com/Masterminds/sprig/v3"

	"github.com/pawl/pawl/events/bundle"
	"github.com/pawl/pawl/events/desired"
)

// A renderer fills in one add-on's templates.
type renderer struct {
	data      templateData
	functions template.FuncMap
	// secrets are the values that came from the operator's variables.
	secrets []string
}

type templateData struct {
	Params, Credentials   map[string]string
	Config                config
	InternalImages        *pinnedImages
	Resources             resources
	DeployCSIAddon        bool
	CalicoIptablesBackend string
}

func (p packer) renderer(params map[string]string) (*renderer, error) {
	r := &renderer{
		data:      templateData{Params: map[string]string{}, Credentials: map[string]string{}, Resources: resourcesOf(p.cluster), CalicoIptablesBackend: "Auto"},
		functions: functions(p.cluster),
	}
	for _, key := range slices.Sorted(maps.Keys(params)) {
		value := params[key]
		if name, ok := strings.CutPrefix(value, "env:"); ok {
			value = p.secret(name)
			if value == "" {
				return nil, fmt.Errorf("params.%s: the variable %s is not set", key, name)
			}
			r.secrets = append(r.secrets, value)
		}
		r.data.Params[key] = value
	}
	all := maps.Clone(r.data.Params)
	maps.DeleteFunc(r.data.Params, func(key, _ string) bool { return strings.HasPrefix(key, ConfigParam) })
	r.data.Config, r.data.InternalImages = configOf(p.cluster, all), &pinnedImages{params: all}
	r.data.DeployCSIAddon = r.data.Config.CloudProvider.hasCSIDriver()
	for _, name := range credentials {
		if value := p.secret(name); value != "" {
			r.data.Credentials[name], r.secrets = value, append(r.secrets, value)
		}
	}
	return r, nil
}

// standIn is valid base64 too, for a template that decodes its secret or puts it in a Secret's data.
const standIn = "dW5zZXQx"

func (p packer) secret(name string) string {
	if p.Offline {
		return cmp.Or(p.Getenv(name), standIn)
	}
	return p.Getenv(name)
}

// noValue is what a template prints for a key that a map lacks. To make that an
// error at once would break the idiom: default "x" .Params.y.
const noValue = "<no value>"

var (
	certificates    = regexp.MustCompile(`can't evaluate field Certificates in type .*`)
	unknownField    = regexp.MustCompile(`can't evaluate field (\w+) in type .*`)
	unknownFunction = regexp.MustCompile(`function "\w+" not defined`)
)

func (r *renderer) render(path string, source []byte) ([]byte, error) {
	var text boundedBuffer
	tmpl, err := template.New(path).Funcs(r.functions).Parse(string(source))
	if err == nil {
		err = tmpl.Execute(&text, r.data)
	}
	if err != nil {
		const advice = ": write the value in; or, if the file is no template, set verbatim (in a KubeOne manifest, disableTemplating)"
		message := strings.Replace(strings.TrimPrefix(err.Error(), "template: "), fmt.Sprintf("executing %q ", path), "", 1)
		message = certificates.ReplaceAllString(message, "pawl signs no certificates for add-ons: take this file out of the folder, and the cluster keeps what KubeOne made of it")
		message = unknownField.ReplaceAllString(message, "pawl gives templates no $1"+advice)
		message = unknownFunction.ReplaceAllString(message, "$0"+advice)
		return nil, errors.New(bundle.Hider(bundle.WorthHiding(slices.Clone(r.secrets))).Replace(message))
	}
	if before, _, found := bytes.Cut(text.data, []byte(noValue)); found && !bytes.Contains(source, []byte(noValue)) {
		return nil, fmt.Errorf("%s, as rendered: line %d uses a param or credential that is not set", path, bytes.Count(before, []byte("\n"))+1)
	}
	return text.data, nil
}

// secretsIn returns only those that a rendered text holds, so that a variable
// which no template reads neither travels nor changes a digest.
func (r *renderer) secretsIn(text []byte) (found []string) {
	for _, secret := range r.secrets {
		if encoded := base64.StdEncoding.EncodeToString([]byte(secret)); bytes.Contains(text, []byte(encoded)) {
			found = append(found, encoded)
		}
		if holds(text, secret) {
			found = append(found, secret)
		}
	}
	return found
}

// holds reports whether a text has each line of a secret, however a template escaped or indented them.
func holds(text []byte, secret string) bool {
	for line := range strings.Lines(secret) {
		line = strings.TrimSpace(line)
		quoted := strconv.Quote(line)
		asJSON, _ := json.Marshal(line) // a string
		forms := []string{line, quoted[1 : len(quoted)-1], string(asJSON[1 : len(asJSON)-1])}
		if !slices.ContainsFunc(forms, func(form string) bool { return bytes.Contains(text, []byte(form)) }) {
			return false
		}
	}
	return true
}

type boundedBuffer struct{ data []byte }

func (b *boundedBuffer) Write(p []byte) (int, error) {
	if len(b.data)+len(p) > bundle.MaxSize {
		return 0, fmt.Errorf("a template renders to more than %d MiB", bundle.MaxSize>>20)
	}
	b.data = append(b.data, p...)
	return len(p), nil
}

// functions are those that give the same text on every run, since an add-on is
// applied whenever its text changes.
func functions(c *desired.Cluster) template.FuncMap {
	all := sprig.HermeticTxtFuncMap()
	maps.DeleteFunc(all, func(name string, _ any) bool {
		return strings.HasPrefix(name, "gen") || slices.Contains([]string{"ago", "bcrypt", "encryptAES", "htpasswd", "randInt", "shuffle"}, name)
	})
	all["keys"] = sortedKeys
	all["values"] = func(dict map[string]any) (values []any) {
		for _, key := range sortedKeys(dict) {
			values = append(values, dict[key])
		}
		return values
	}
	all["required"] = func(message string, value any) (any, error) {
		if value == nil || value == "" {
			return nil, errors.New(message)
		}
		return value, nil
	}
	// These would print nothing, or null, for a key that is missing, and so blank a live value.
	for _, name := range []string{"quote", "squote"} {
		quote := all[name].(func(...any) string)
		all[name] = func(values ...any) (string, error) { return quote(values...), allSet(values...) }
	}
	for _, name := range []string{"Json", "RawJson", "PrettyJson"} {
		encode := all["to"+name].(func(any) string)
		all["to"+name] = func(value any) (string, error) { return encode(value), allSet(value) }
		all["mustTo"+name] = all["to"+name]
	}
	all["Registry"] = func(usual string) string { return cmp.Or(c.Kubeadm.ImageRepository, usual) }
	all["CABundle"] = func() string { return string(c.TrustedCAs) }
	return all
}

func allSet(values ...any) error {
	if slices.ContainsFunc(values, func(value any) bool { return value == nil }) {
		return errors.New(`a param or credential is not set: set it, or put default "" before this`)
	}
	return nil
}

func sortedKeys(dicts ...map[string]any) (keys []string) {
	for _, dict := range dicts {
		keys = slices.AppendSeq(keys, maps.Keys(dict))
	}
	slices.Sort(keys)
	return keys
}
