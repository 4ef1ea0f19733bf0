package desired_test

import (
	"encoding/json"
	"reflect"
	"testing"

	"github.com/invopop/jsonschema"

	"github.com/pawl/pawl/events/desired"
)

// The schema is generated here so that importers do not link its library.
func TestSchemaIsCurrent(t *testing.T) {
	type schema = jsonschema.Schema
	text := func(pattern string) *schema { return &schema{Type: "string", Pattern: pattern} }
	either := func(options ...*schema) *schema { return &schema{AnyOf: options} }

	r := jsonschema.Reflector{Anonymous: true, ExpandedStruct: true, Mapper: func(t reflect.Type) *schema {
		switch t {
		case reflect.TypeFor[desired.Version]():
			return text(`^[vV]?1\.[0-9]+\.[0-9]+$`)
		case reflect.TypeFor[desired.Budget]():
			return either(&schema{Type: "integer", Minimum: "1"}, text(`^[1-9][0-9]*%?$`))
		case reflect.TypeFor[desired.Duration]():
			return text(`^([0-9.]+(ns|us|µs|ms|s|m|h))+$`)
		case reflect.TypeFor[desired.Text]():
			named := &schema{Type: "object", Properties: jsonschema.NewProperties(), Required: []string{"fromFile"}, AdditionalProperties: jsonschema.FalseSchema}
			named.Properties.Set("fromFile", text(`\S`))
			return either(text(""), named)
		case reflect.TypeFor[desired.Fields]():
			return &schema{Type: "object"}
		case reflect.TypeFor[map[string]string]():
			return &schema{Type: "object", AdditionalProperties: either(text(""), &schema{Type: "number"}, &schema{Type: "boolean"})}
		}
		return nil
	}}
	if err := r.AddGoComments(reflect.TypeFor[desired.Cluster]().PkgPath(), "."); err != nil {
		t.Fatal(err)
	}
	s := r.Reflect(desired.Cluster{})
	s.Title = "pawl manifest"
	s.Definitions["Taint"] = either(s.Definitions["Taint"], text(`^[^:]+:(NoSchedule|PreferNoSchedule|NoExecute)$`))
	s.Definitions["Bastion"] = either(s.Definitions["Bastion"], text(`^\S+$`))
	s.Definitions["Encryption"] = either(s.Definitions["Encryption"], &schema{Type: "boolean"})
	s.Definitions["Hook"] = either(s.Definitions["Hook"], text(`\S`))
	mode := s.Definitions["File"].Properties.Value("mode")
	*mode = schema{Description: mode.Description, AnyOf: []*schema{text(`^0?[0-7]{3}$`), {Type: "integer"}}}
	for section, key := range map[string]string{"Proxy": "noProxy", "OIDC": "signingAlgorithms"} {
		list := s.Definitions[section].Properties.Value(key)
		*list = schema{Description: list.Description, AnyOf: []*schema{{Type: "array", Items: text("")}, text("")}}
	}

	data, err := json.MarshalIndent(s, "", "  ")
	if err != nil {
		t.Fatal(err)
	}
	golden(t, "../../docs/schema/manifest.json", append(data, '\n'))
}
