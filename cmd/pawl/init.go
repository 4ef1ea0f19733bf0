package main

import (
	"bytes"
	"cmp"
	_ "embed"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"text/template"

	"github.com/spf13/cobra"

	"github.com/pawl/pawl/cmd/pawl/internal/schema"
	"github.com/pawl/pawl/events/desired"
)

//go:embed init.yaml
var starterText string

const schemaFile = "pawl.schema.json"

// A starter is what a first manifest is filled in with.
type starter struct {
	Name, Kubernetes, Endpoint, User, Schema string
	Planes, Workers                          []string
}

func (a *app) initCommand() *cobra.Command {
	s := starter{Schema: schemaFile}
	cmd := &cobra.Command{
		Use:   "init [NAME]",
		Short: "Write a commented manifest to start from",
		Long: `Init writes ` + defaultManifest + `, or the file that -m names, and beside it the JSON Schema
that gives editors completion. It overwrites no manifest, and connects to no host.`,
		Example: "  pawl init\n  pawl init prod --control-plane 203.0.113.11 --workers 203.0.113.21,203.0.113.22 --user ops",
		RunE: func(_ *cobra.Command, args []string) error {
			if len(args) > 1 {
				return badInput("unexpected argument %q: init takes one name, and each flag's addresses joined with commas", args[1])
			}
			s.Name = append(args, "prod")[0]
			return a.start(s)
		},
	}
	flags := cmd.Flags()
	flags.StringSliceVar(&s.Planes, "control-plane", nil, "the control planes' `addresses`")
	flags.StringSliceVar(&s.Workers, "workers", nil, "the workers' `addresses`")
	flags.StringVar(&s.Endpoint, "endpoint", "", "the `host` of the API's load balancer")
	flags.StringVar(&s.User, "user", "", "the `name` to log in with")
	flags.StringVar(&s.Kubernetes, "kubernetes", "1.34.3", "the `version`")
	return cmd
}

// render refuses what would not be a valid manifest once it has a control plane.
func (s starter) render() ([]byte, error) {
	version, err := desired.ParseVersion(s.Kubernetes)
	if err != nil {
		return nil, badInput("--kubernetes: %w", err)
	}
	s.Kubernetes = version.String()
	if len(s.Planes) == 0 {
		whole := s
		whole.Planes = []string{"control-plane.invalid"}
		if _, err := whole.render(); err != nil {
			return nil, err
		}
	}
	var text bytes.Buffer
	form := template.Must(template.New("").Funcs(template.FuncMap{"quote": strconv.Quote}).Parse(starterText))
	if err := form.Execute(&text, s); err != nil {
		return nil, err
	}
	_, err = desired.Parse(text.Bytes())
	if problems, invalid := errors.AsType[desired.Problems](err); invalid && len(s.Planes) > 0 {
		return nil, badInput("that would not be a valid manifest:\n  %w", indented{asTyped(problems)})
	}
	return text.Bytes(), nil
}

// asTyped names flags in the place of a file that was never written.
func asTyped(problems desired.Problems) desired.Problems {
	flags := map[string]string{"controlPlane": "--control-plane", "workers": "--workers", "endpoint": "--endpoint", "ssh": "--user", "kubernetes": "--kubernetes"}
	for i, p := range problems {
		section, _, _ := strings.Cut(strings.ReplaceAll(p.Path, "[", "."), ".")
		problems[i] = desired.Problem{Path: cmp.Or(flags[section], p.Path), Message: p.Message}
	}
	return problems
}

func (a *app) start(s starter) error {
	text, err := s.render()
	if err != nil {
		return err
	}
	name := cmp.Or(a.manifest, defaultManifest)
	if name == standardInput {
		_, err := a.out.Write(text)
		return err
	}
	if a.manifest == "" && a.manifestName() == kubeOneManifest {
		return badInput("pawl reads the %s here as it is, and a %s would hide it: run pawl plan, or pawl convert; or name a file with -m", kubeOneManifest, name)
	}
	file, err := os.OpenFile(name, os.O_WRONLY|os.O_CREATE|os.O_EXCL, 0o666)
	if errors.Is(err, fs.ErrExist) {
		return badInput("%s is there already: name another file with -m", name)
	} else if err != nil {
		return badInput("writing the manifest: %w", err)
	}
	_, err = file.Write(text)
	beside := filepath.Join(filepath.Dir(name), schemaFile)
	if err := errors.Join(err, file.Close(), os.WriteFile(beside, []byte(schema.Manifest), 0o666)); err != nil {
		return err
	}
	return a.show(struct {
		Manifest string `json:"manifest"`
		Schema   string `json:"schema"`
	}{name, beside}, func(w io.Writer) {
		next := "Next"
		switch {
		case len(s.Planes) == 0:
			next = "Put your hosts in it. Then"
		case len(s.Planes) > 1 && (s.Endpoint == "" || slices.Contains(s.Planes, s.Endpoint)):
			next = "Several control planes need a load balancer: put its address in endpoint.host, or set endpoint.singleHost: true. Then"
		}
		fmt.Fprintf(w, "Wrote %s, and %s for your editor.\n%s: pawl apply -m %s\n", name, beside, next, name)
	})
}
