package events

import (
	"bytes"
	"encoding/json"
	"flag"
	"go/ast"
	"go/parser"
	"go/token"
	"os"
	"path/filepath"
	"reflect"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/invopop/jsonschema"
	validator "github.com/santhosh-tekuri/jsonschema/v6"

	"github.com/pawl/pawl/events/desired"
)

var update = flag.Bool("update", false, "rewrite "+schemaFile)

const schemaFile = "../docs/schema/events.json"

type schema = jsonschema.Schema

// The schema is generated here so that importers do not link its library.
func TestSchemaIsCurrent(t *testing.T) {
	r := jsonschema.Reflector{Anonymous: true, AllowAdditionalProperties: true, Mapper: spelling(constants(t))}
	must(t, r.AddGoComments(reflect.TypeFor[Event]().PkgPath(), ".", jsonschema.WithFullComment()))

	r.ExpandedStruct = true
	root := r.Reflect(envelope{})
	root.Title, root.Definitions = "pawl event", jsonschema.Definitions{}
	root.Description = "A CloudEvent of pawl's. Later versions add types, fields and values, so examples are those known today."
	root.Required = slices.DeleteFunc(root.Required, func(name string) bool { return name == "cluster" }) // an operator's subject says it
	root.Properties.Value("specversion").Const = specVersion
	root.Properties.Value("sequence").Pattern = `^[0-9]{20}$`
	root.Properties.Value("previous").Pattern = `^[0-9a-f]{64}$`
	root.Properties.Set("data", &schema{Type: "object"})

	r.ExpandedStruct = false
	define := func(value any) *schema {
		s := r.Reflect(value)
		for name, definition := range s.Definitions {
			root.Definitions[name] = allowNull(definition)
		}
		return &schema{Ref: s.Ref}
	}
	for _, data := range Catalogue() {
		root.AllOf = append(root.AllOf, &schema{If: having("type", &schema{Const: data.Type()}), Then: having("data", define(data))})
	}
	define(Status{})
	define(Plan{})
	define(AccessRequest{})
	define(Access{})
	define(RolloutPlan{})

	text, err := json.MarshalIndent(root, "", "  ")
	must(t, err)
	if text = append(text, '\n'); *update {
		must(t, os.WriteFile(schemaFile, text, 0o644))
	}
	if published, err := os.ReadFile(schemaFile); err != nil || !bytes.Equal(published, text) {
		t.Errorf("%s is out of date: run go test ./events -update, and review the diff", schemaFile)
	}
}

// spelling gives the schema of each type whose JSON is not plain from its fields.
func spelling(known map[string][]any) func(reflect.Type) *schema {
	return func(t reflect.Type) *schema {
		switch t {
		case reflect.TypeFor[desired.Version](), reflect.TypeFor[desired.Duration](), reflect.TypeFor[Waiver]():
			return &schema{Type: "string"}
		case reflect.TypeFor[desired.Problem](), reflect.TypeFor[desired.Change]():
			return nil
		}
		switch {
		case t.PkgPath() == reflect.TypeFor[desired.Cluster]().PkgPath() && t.Kind() == reflect.Struct:
			return &schema{Type: "object", Comments: "A " + t.Name() + " as in manifest.json, of which any field may be left out."}
		case t.PkgPath() == reflect.TypeFor[Event]().PkgPath() && t.Kind() == reflect.String:
			return &schema{Type: "string", Examples: known[t.Name()]}
		}
		return nil
	}
}

// constants returns the values of the package's exported string constants, by type.
func constants(t *testing.T) map[string][]any {
	files, err := filepath.Glob("*.go")
	must(t, err)
	known := map[string][]any{}
	for _, name := range files {
		file, err := parser.ParseFile(token.NewFileSet(), name, nil, 0)
		must(t, err)
		for node := range ast.Preorder(file) {
			spec, ok := node.(*ast.ValueSpec)
			if !ok || len(spec.Values) != 1 || !spec.Names[0].IsExported() {
				continue
			}
			typ, named := spec.Type.(*ast.Ident)
			if literal, ok := spec.Values[0].(*ast.BasicLit); ok && named && literal.Kind == token.STRING {
				value, err := strconv.Unquote(literal.Value)
				must(t, err)
				known[typ.Name] = append(known[typ.Name], value)
			}
		}
	}
	return known
}

// allowNull is for lists that are always written, as null if they are empty.
func allowNull(s *schema) *schema {
	for _, name := range s.Required {
		if p := s.Properties.Value(name); p.Type == "array" {
			p.Type, p.Extras = "", map[string]any{"type": []string{"array", "null"}}
		}
	}
	return s
}

func having(name string, value *schema) *schema {
	s := &schema{Properties: jsonschema.NewProperties()}
	s.Properties.Set(name, value)
	return s
}

func TestSchemaTakesEveryTypeAndNoOtherShape(t *testing.T) {
	published, err := validator.NewCompiler().Compile(schemaFile)
	must(t, err)
	validate := func(e Event) error {
		e.Previous = strings.Repeat("0", 64)
		instance, err := validator.UnmarshalJSON(bytes.NewReader(marshal(t, e)))
		must(t, err)
		return published.Validate(instance)
	}
	full := samples(t)
	for i, zero := range Catalogue() {
		e := full[i]
		for _, e.Data = range []Data{e.Data, zero} {
			if err := validate(e); err != nil {
				t.Errorf("%s: %v", e.Data.Type(), err)
			}
		}
	}
	for raw, valid := range map[string]bool{
		`{"from":"joined","to":"asleep","reason":"","more":1}`: true,
		`{"from":"joined","to":1,"reason":""}`:                 false,
		`{}`:                                                   false,
	} {
		e := full[0]
		e.Data = Unknown{NodeMoved{}.Type(), []byte(raw)}
		if err := validate(e); (err == nil) != valid {
			t.Errorf("a move with the data %s: %v", raw, err)
		}
	}
}

func TestTheManualListsEveryType(t *testing.T) {
	manual, err := os.ReadFile("../docs/events.md")
	must(t, err)
	rows := slices.Collect(strings.Lines(string(manual)))
	for _, data := range Catalogue() {
		if !slices.ContainsFunc(rows, func(row string) bool { return strings.HasPrefix(row, "| `"+data.Type().Name()+"` |") }) {
			t.Errorf("docs/events.md has no row for %s", data.Type().Name())
		}
	}
}

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}
