package manifest

import (
	"bytes"
	"cmp"
	_ "embed"
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"text/template"

	"github.com/pawl/pawl/cmd/pawl/internal/exit"
	"github.com/pawl/pawl/cmd/pawl/internal/schema"
	"github.com/pawl/pawl/events/desired"
)

//go:embed starter.yaml
var starterText string

// SchemaFile is the name of the JSON Schema that is written beside a first manifest.
const SchemaFile = "pawl.schema.json"

// A Starter is what a first manifest is filled in with.
type Starter struct {
	Name, Kubernetes, Endpoint, User, Schema string
	Planes, Workers                          []string
	Virtual                                  bool
	Cloud                                    CloudStarter
}

// Render returns the manifest. It refuses one that would not be valid once it has a control plane.
func (s Starter) Render() ([]byte, error) {
	version, err := desired.ParseVersion(s.Kubernetes)
	if err != nil {
		return nil, exit.BadInput("--kubernetes: %w", err)
	}
	s.Kubernetes = version.String()
	if s.Cloud.given() {
		if err := s.completeCloud(); err != nil {
			return nil, err
		}
		return s.fill(cloudStarterText)
	}
	if s.Virtual && s.Endpoint == "" {
		return nil, exit.BadInput("--virtual needs a free address on the control planes' network, as --endpoint ADDRESS")
	}
	if len(s.Planes) == 0 {
		whole := s
		whole.Planes = []string{"control-plane.invalid"}
		if _, err := whole.Render(); err != nil {
			return nil, err
		}
	}
	return s.fill(starterText)
}

func (s Starter) fill(blank string) ([]byte, error) {
	var text bytes.Buffer
	form := template.Must(template.New("").Funcs(template.FuncMap{"quote": strconv.Quote}).Parse(blank))
	if err := form.Execute(&text, s); err != nil {
		return nil, err
	}
	_, err := desired.Parse(text.Bytes())
	if problems, invalid := errors.AsType[desired.Problems](err); invalid && (len(s.Planes) > 0 || s.Cloud.given()) {
		return nil, exit.BadInput("that would not be a valid manifest:\n  %w", exit.Indent(byFlag(problems)))
	}
	return text.Bytes(), nil
}

// byFlag names the flag behind each problem, since the file was never written.
func byFlag(problems desired.Problems) desired.Problems {
	flags := map[string]string{"controlPlane": "--control-plane", "workers": "--workers", "endpoint": "--endpoint", "ssh": "--user", "kubernetes": "--kubernetes"}
	for i, p := range problems {
		section, _, _ := strings.Cut(strings.ReplaceAll(p.Path, "[", "."), ".")
		if strings.HasPrefix(p.Path, "cloud.create.allow") {
			p.Path = "--allow"
		}
		problems[i] = desired.Problem{Path: cmp.Or(flags[section], p.Path), Message: p.Message}
	}
	return problems
}

// Create writes the manifest to a new file, or to the default one if name is empty,
// and the schema beside it. It returns the paths of both.
func (s Starter) Create(name string) (manifestPath, schemaPath string, err error) {
	text, err := s.Render()
	if err != nil {
		return "", "", err
	}
	if name == "" && new(Loader).Name() == kubeOneFile {
		return "", "", exit.BadInput("pawl reads the %s here as it is, and a %s would hide it: run pawl plan, or pawl convert; or name a file with -m", kubeOneFile, DefaultFile)
	}
	name = cmp.Or(name, DefaultFile)
	file, err := os.OpenFile(name, os.O_WRONLY|os.O_CREATE|os.O_EXCL, 0o666)
	if errors.Is(err, fs.ErrExist) {
		return "", "", exit.BadInput("%s is there already: name another file with -m", name)
	} else if err != nil {
		return "", "", exit.BadInput("writing the manifest: %w", err)
	}
	_, err = file.Write(text)
	schemaPath = filepath.Join(filepath.Dir(name), SchemaFile)
	return name, schemaPath, errors.Join(err, file.Close(), os.WriteFile(schemaPath, []byte(schema.Manifest), 0o666))
}

// NextStep says what the operator must still do before the first apply.
func (s Starter) NextStep() string {
	switch {
	case s.Cloud.given():
		return s.Cloud.nextStep()
	case len(s.Planes) == 0:
		return "Put your hosts in it. Then"
	case len(s.Planes) > 1 && (s.Endpoint == "" || slices.Contains(s.Planes, s.Endpoint)):
		return "Several control planes need a load balancer: put its address in endpoint.host. With none, put a free address of their network there " +
			"and set endpoint.virtual: true, or set endpoint.singleHost: true. Then"
	}
	return "Next"
}
