package hetzner

import (
	"cmp"
	"net/http"
	"slices"
	"strings"

	"github.com/hetznercloud/hcloud-go/v2/hcloud/schema"

	"github.com/pawl/pawl/integration/internal/emulator"
)

// A collection has the things of one kind.
type collection[T any] struct {
	kind string
	// fixtures are those that a project has from the start, and made the others.
	fixtures func(*emulator.State) []T
	made     []*T
	// identify points at the fields that every kind has.
	identify func(*T) (id *int64, name *string, labels *map[string]string)
	// complete, if set, fills in what follows from the servers.
	complete func(*emulator.State, *T)
}

func (c *collection[T]) all(s *emulator.State) (all []T) {
	if c.fixtures != nil {
		all = c.fixtures(s)
	}
	for _, item := range c.made {
		all = append(all, *item)
	}
	for i := 0; i < len(all) && c.complete != nil; i++ {
		c.complete(s, &all[i])
	}
	return all
}

func (c *collection[T]) has(id int64) func(*T) bool {
	return func(item *T) bool { own, _, _ := c.identify(item); return *own == id }
}

// get returns a copy, or nil.
func (c *collection[T]) get(s *emulator.State, id int64) *T {
	for _, item := range c.all(s) {
		if c.has(id)(&item) {
			return &item
		}
	}
	return nil
}

// with calls a handler with one that was made, which it may change.
func (c *collection[T]) with(handle func(*emulator.State, *emulator.Request, *T) (int, any)) emulator.Handler {
	return func(s *emulator.State, r *emulator.Request) (int, any) {
		i := slices.IndexFunc(c.made, c.has(number(r.PathValue("id"))))
		if i < 0 {
			return notFound(c.kind)
		}
		return handle(s, r, c.made[i])
	}
}

func (c *collection[T]) add(s *emulator.State, item *T) int64 {
	id, _, _ := c.identify(item)
	*id, c.made = number(s.NewID()), append(c.made, item)
	return *id
}

func (c *collection[T]) names() (names []string) {
	for _, item := range c.made {
		_, name, _ := c.identify(item)
		names = append(names, c.kind+" "+*name)
	}
	return names
}

// selects supports the selectors that pawl uses: pairs of a key and a value, with commas.
func selects(selector string, labels map[string]string) bool {
	for pair := range strings.SplitSeq(selector, ",") {
		if key, value, _ := strings.Cut(pair, "="); labels[key] != value {
			return false
		}
	}
	return true
}

func (c *collection[T]) list(s *emulator.State, r *emulator.Request) (int, any) {
	found := slices.DeleteFunc(append([]T{}, c.all(s)...), func(item T) bool {
		_, name, labels := c.identify(&item)
		return cmp.Or(r.FormValue("name"), *name) != *name || !selects(r.FormValue("label_selector"), *labels)
	})
	return http.StatusOK, map[string][]T{c.kind + "s": found}
}

// route serves all but a create. inUse, if set, keeps a thing from being deleted.
func (c *collection[T]) route(routes map[string]emulator.Handler, inUse func(*T) bool) {
	path := " /v1/" + c.kind + "s"
	routes["GET"+path] = c.list
	routes["GET"+path+"/{id}"] = func(s *emulator.State, r *emulator.Request) (int, any) {
		if item := c.get(s, number(r.PathValue("id"))); item != nil {
			return http.StatusOK, map[string]*T{c.kind: item}
		}
		return notFound(c.kind)
	}
	routes["PUT"+path+"/{id}"] = c.with(func(_ *emulator.State, r *emulator.Request, item *T) (int, any) {
		var want struct{ Labels map[string]string }
		if err := r.Decode(&want); err != nil || !validLabels(want.Labels) {
			return invalid("invalid labels")
		}
		_, _, labels := c.identify(item)
		*labels = want.Labels
		return http.StatusOK, map[string]*T{c.kind: item}
	})
	routes["DELETE"+path+"/{id}"] = c.with(func(s *emulator.State, r *emulator.Request, _ *T) (int, any) {
		id := number(r.PathValue("id"))
		if inUse != nil && inUse(c.get(s, id)) {
			return refuse(http.StatusUnprocessableEntity, "resource_in_use", "the "+c.kind+" is in use")
		}
		c.made = slices.DeleteFunc(c.made, c.has(id))
		if c.kind == "load_balancer" {
			return http.StatusOK, schema.ActionGetResponse{Action: action(5, "delete_load_balancer", false)}
		}
		return http.StatusNoContent, nil
	})
}

// create has read fill in the thing, or give the reason to refuse it.
func (c *collection[T]) create(read func(*emulator.State, *emulator.Request, *T) string, answer func(T) any) emulator.Handler {
	return func(s *emulator.State, r *emulator.Request) (int, any) {
		item := new(T)
		if reason := read(s, r, item); reason != "" {
			return invalid(reason)
		}
		_, name, labels := c.identify(item)
		switch {
		case *name == "" || !validLabels(*labels):
			return invalid("invalid name or labels")
		case slices.ContainsFunc(c.all(s), func(other T) bool { _, taken, _ := c.identify(&other); return *taken == *name }):
			return refuse(http.StatusConflict, "uniqueness_error", "name is already used")
		}
		c.add(s, item)
		return http.StatusCreated, answer(*item)
	}
}
