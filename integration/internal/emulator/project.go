package emulator

import (
	"bytes"
	"encoding/json"
	"io"
	"net/http"
	"slices"
	"sync"
	"time"

	"github.com/pawl/pawl/events"
)

// An API is one provider's way of speaking about a project.
type API struct {
	// ID makes the provider's kind of id from a serial number.
	ID func(int) string
	// Refuse gives the provider's body for an error.
	Refuse func(status int, message string) any
	// Routes are by [http.ServeMux] pattern.
	Routes map[string]Handler
	// Allowance is how many calls an hour it takes, or 0 for any number.
	Allowance int
	// Inventory returns [State.Made] and [State.Open].
	Inventory func(*State) (made, open []string)
	// Leave makes what a controller in a cluster would, and returns its id.
	Leave func(*State, Leftover) string
}

// A Leftover is the load balancer of a Service, or the volume of a PersistentVolume.
type Leftover struct {
	events.Leftover
	// Cluster is the cloud controller's name for that. Server is the id of one that the volume is attached to, or whose network the balancer is in.
	Cluster string `json:"cluster,omitempty"`
	Server  string `json:"server,omitempty"`
}

// A Handler answers a request with JSON. It has the state to itself.
type Handler func(*State, *Request) (status int, body any)

// Request is one to an [API].
type Request struct {
	*http.Request
	// Reply has the headers of the answer.
	Reply http.Header
	body  []byte
}

// Decode reads the request's JSON.
func (r *Request) Decode(v any) error { return json.NewDecoder(bytes.NewReader(r.body)).Decode(v) }

// Project is an emulated cloud project, and the [http.Handler] of its API.
type Project struct {
	api API
	mux http.ServeMux

	mu     sync.Mutex
	state  State
	calls  []Call
	faults []*Fault
	bucket bucket
}

// New returns a project that has no servers, and no hosts to hand out.
func New(api API) *Project {
	p := &Project{api: api, bucket: bucket{size: api.Allowance}, state: State{
		Front: Numbered(2), Port: 6443, Rule: true,
		PageSize: 25, Secret: "emulated-secret", TokenLife: time.Hour,
		newID: api.ID, tokens: map[string]time.Time{},
	}}
	for pattern, handle := range api.Routes {
		p.mux.HandleFunc(pattern, func(w http.ResponseWriter, r *http.Request) {
			// A body that is cut short fails to decode.
			body, _ := io.ReadAll(io.LimitReader(r.Body, 1<<20))
			p.Change(func(s *State) {
				status, answer := handle(s, &Request{r, w.Header(), body})
				reply(w, status, answer)
			})
		})
	}
	return p
}

// Change gives change the state to itself.
func (p *Project) Change(change func(*State)) {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.state.advance()
	change(&p.state)
}

// State returns a copy of what exists now.
func (p *Project) State() (now State) {
	p.Change(func(s *State) {
		now = *s
		now.Servers, now.Members, now.Free = slices.Clone(s.Servers), slices.Clone(s.Members), slices.Clone(s.Free)
		if p.api.Inventory != nil {
			made, open := p.api.Inventory(s)
			now.Made, now.Open = slices.Sorted(slices.Values(made)), slices.Compact(slices.Sorted(slices.Values(open)))
		}
	})
	return now
}

// Register adds a server that was made elsewhere, and returns it with its id.
func (p *Project) Register(server Server) Server {
	p.Change(func(s *State) { server = s.Register(server) })
	return server
}

// Leave adds a leftover, and returns its id.
func (p *Project) Leave(l Leftover) (id string) {
	p.Change(func(s *State) { id = p.api.Leave(s, l) })
	return id
}

// ExpireTokens voids every token that has been issued.
func (p *Project) ExpireTokens() { p.Change(func(s *State) { clear(s.tokens) }) }

// Rekey revokes the key and its tokens, and accepts another.
func (p *Project) Rekey(secret string) {
	p.Change(func(s *State) {
		s.Secret = secret
		clear(s.tokens)
	})
}

func reply(w http.ResponseWriter, status int, body any) {
	if body == nil {
		w.WriteHeader(status)
		return
	}
	w.Header().Set("Content-Type", "application/json")
	w.WriteHeader(status)
	_ = json.NewEncoder(w).Encode(body) // the client has gone
}
