package events

import (
	"bytes"
	"encoding/json"
	"maps"
	"reflect"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/pawl/pawl/events/desired"
)

// samples has an event of each type, with every field set.
func samples(t testing.TB) []Event {
	t.Helper()
	var all []Event
	for _, typ := range slices.Sorted(maps.Keys(catalogue)) {
		zero, err := decode(typ, []byte("{}"))
		if err != nil {
			t.Fatal(err)
		}
		data := reflect.New(reflect.TypeOf(zero)).Elem()
		fill(t, data)
		all = append(all, Event{
			ID: "r1-7", Source: Controller, Time: time.Date(2026, 3, 1, 12, 0, 0, 1, time.UTC), Cluster: "prod", Node: "n1",
			NodeName: "w1", Run: "r1", Cause: "r1-6", Sequence: 1 << 40, Previous: "abc", Data: data.Interface().(Data),
		})
	}
	return all
}

// fill sets all that is in v, so that a field which JSON loses shows.
func fill(t testing.TB, v reflect.Value) {
	if _, ok := v.Interface().(json.RawMessage); ok {
		v.SetBytes([]byte(`{"a":1}`))
		return
	}
	switch v.Kind() {
	case reflect.String:
		v.SetString("<é\n\">")
	case reflect.Bool:
		v.SetBool(true)
	case reflect.Int, reflect.Int64:
		v.SetInt(31)
	case reflect.Uint64:
		v.SetUint(31)
	case reflect.Pointer:
		v.Set(reflect.New(v.Type().Elem()))
		fill(t, v.Elem())
	case reflect.Slice:
		v.Set(reflect.MakeSlice(v.Type(), 1, 1))
		fill(t, v.Index(0))
	case reflect.Map:
		value := reflect.New(v.Type().Elem()).Elem()
		fill(t, value)
		v.Set(reflect.MakeMap(v.Type()))
		v.SetMapIndex(reflect.ValueOf("key").Convert(v.Type().Key()), value)
	case reflect.Struct:
		switch text := v.Addr().Interface().(type) { // these have a syntax
		case *desired.Taint:
			*text = desired.ControlPlaneTaint()
		case *Waiver:
			*text = Waiver{Check: "ready", Node: "w1"}
		default:
			for _, field := range v.Fields() {
				if field.CanSet() {
					fill(t, field)
				}
			}
		}
	default:
		t.Fatalf("fill has no value for a %s", v.Type())
	}
}

func marshal(t testing.TB, e Event) []byte {
	t.Helper()
	wire, err := json.Marshal(e)
	if err != nil {
		t.Fatal(err)
	}
	return wire
}

func TestEveryTypeRoundTrips(t *testing.T) {
	for _, want := range samples(t) {
		t.Run(want.Data.Type().Name(), func(t *testing.T) {
			var got Event
			if err := json.Unmarshal(marshal(t, want), &got); err != nil || !reflect.DeepEqual(got, want) {
				t.Errorf("got  %+v, %v\nwant %+v", got, err, want)
			}
		})
	}
}

const fromTheFuture = `{"specversion":"1.0","id":"r1-7","source":"pawl/controller","type":"pawl.node.drained.v2",` +
	`"time":"2026-03-01T12:00:00Z","cluster":"prod","subject":"n1","nodename":"w1","run":"r1","cause":"r1-6",` +
	`"sequence":"00000000000000000007","previous":"abc","data":{"pods":[9007199254740993],"by":"ada"}}`

// This also pins the envelope's names, which other programs read.
func TestAnUnknownTypeSurvivesUnchanged(t *testing.T) {
	var e Event
	if err := json.Unmarshal([]byte(fromTheFuture), &e); err != nil {
		t.Fatal(err)
	}
	if _, ok := e.Data.(Unknown); !ok || e.Sequence != 7 || e.LogSubject() != "pawl.log.prod.node.drained" {
		t.Errorf("it was read as %+v, on %s", e, e.LogSubject())
	}
	if got := marshal(t, e); string(got) != fromTheFuture {
		t.Errorf("got  %s\nwant %s", got, fromTheFuture)
	}
}

func TestWhatIsNotAnEventIsRefused(t *testing.T) {
	edit := func(from, to string) string { return strings.Replace(fromTheFuture, from, to, 1) }
	for name, tt := range map[string]struct{ wire, want string }{
		"cut short":        {fromTheFuture[:90], "unexpected end"},
		"a list":           {"[]", "unmarshal"},
		"null":             {"null", "not a CloudEvent"},
		"a bare manifest":  {`{"name":"prod"}`, "not a CloudEvent"},
		"another spec":     {edit(`"1.0"`, `"0.3"`), "not a CloudEvent"},
		"no id":            {edit(`"id"`, `"x"`), "not a CloudEvent"},
		"no source":        {edit(`"source"`, `"x"`), "not a CloudEvent"},
		"no type":          {edit(`"type"`, `"x"`), "not a CloudEvent"},
		"a wrong sequence": {edit(`"00000000000000000007"`, `"-7"`), "sequence"},
		"data of another shape": {
			`{"specversion":"1.0","id":"1","source":"s","type":"pawl.node.moved.v1","data":{"to":1}}`, "data of pawl.node.moved.v1",
		},
	} {
		t.Run(name, func(t *testing.T) {
			if err := json.Unmarshal([]byte(tt.wire), new(Event)); err == nil || !strings.Contains(err.Error(), tt.want) {
				t.Errorf("got %v, want %q", err, tt.want)
			}
		})
	}
}

func TestEachServiceReportsOnlyItsOwnTypes(t *testing.T) {
	for source, want := range map[Source][]string{
		Probe:      {"cluster.observed", "host.observed"},
		Executor:   {"step.claimed", "step.finished", "step.progressed"},
		Controller: nil,
		CLI:        nil,
		"":         nil,
		operator:   nil,
	} {
		var got []string
		for _, typ := range append(slices.Sorted(maps.Keys(catalogue)), "pawl.node.drained.v2") {
			if typ.ReportedBy(source) {
				got = append(got, typ.Name())
			}
		}
		if !slices.Equal(got, want) {
			t.Errorf("%q may report %v, want %v", source, got, want)
		}
	}
}

func TestAnOperatorMayPublishOnlyWishes(t *testing.T) {
	var got []Type
	for _, typ := range append(slices.Sorted(maps.Keys(catalogue)), "pawl.node.drained.v2") {
		if typ.FromOperator("prod") {
			got = append(got, typ)
		}
	}
	want := []Type{Desired{}.Type(), Paused{}.Type(), Resumed{}.Type(), Interrupted{}.Type()}
	if slices.Sort(want); !slices.Equal(got, want) {
		t.Errorf("the wishes are %v, want %v", got, want)
	}
}

// What the decoder accepts may reach the log, so it must be read back the same.
func FuzzUnmarshal(f *testing.F) {
	f.Add([]byte(fromTheFuture))
	for _, e := range samples(f) {
		f.Add(marshal(f, e))
	}
	f.Fuzz(func(t *testing.T, wire []byte) {
		var first, second Event
		if json.Unmarshal(wire, &first) != nil {
			return
		}
		first.Time = time.Time{} // the controller gives its own
		stored := marshal(t, first)
		if err := json.Unmarshal(stored, &second); err != nil {
			t.Fatalf("%s cannot be read back: %v", stored, err)
		}
		if again := marshal(t, second); !bytes.Equal(again, stored) {
			t.Errorf("%s was read back as %s", stored, again)
		}
	})
}
