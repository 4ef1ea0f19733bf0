package emulator

import (
	"cmp"
	"encoding/json"
	"net/http"
	"regexp"

	"github.com/pawl/pawl/events"
)

// Control returns the API under /emulator/ by which a test in another process
// sees and changes the project. It asks for no credentials.
func (p *Project) Control() http.Handler {
	mux := http.NewServeMux()
	mux.HandleFunc("GET /emulator/state", func(w http.ResponseWriter, _ *http.Request) { reply(w, http.StatusOK, p.State()) })
	mux.HandleFunc("GET /emulator/calls", func(w http.ResponseWriter, _ *http.Request) { reply(w, http.StatusOK, p.Calls("")) })
	for method, present := range map[string]bool{http.MethodPut: true, http.MethodDelete: false} {
		mux.HandleFunc(method+" /emulator/rule", func(w http.ResponseWriter, _ *http.Request) {
			p.Change(func(s *State) { s.Rule = present })
			w.WriteHeader(http.StatusNoContent)
		})
	}
	mux.HandleFunc("POST /emulator/servers", func(w http.ResponseWriter, r *http.Request) {
		var server Server
		if err := json.NewDecoder(r.Body).Decode(&server); err != nil || server.Name == "" || !server.Private.IsValid() {
			http.Error(w, `send a server, such as {"name": "cp1", "private": "10.77.0.11"}`, http.StatusBadRequest)
			return
		}
		reply(w, http.StatusCreated, p.Register(server))
	})
	mux.HandleFunc("POST /emulator/leftovers", func(w http.ResponseWriter, r *http.Request) {
		var l Leftover
		if err := json.NewDecoder(r.Body).Decode(&l); err != nil || l.Name == "" {
			http.Error(w, `send one, such as {"kind": "volume", "name": "pvc-1"}`, http.StatusBadRequest)
			return
		}
		reply(w, http.StatusCreated, p.Leave(l))
	})
	mux.HandleFunc("POST /emulator/faults", func(w http.ResponseWriter, r *http.Request) {
		var f Fault
		err := json.NewDecoder(r.Body).Decode(&f)
		if _, invalid := regexp.Compile(f.Match); cmp.Or(err, invalid) != nil {
			http.Error(w, `send one, such as {"match": "^POST", "status": 503, "times": 1}`, http.StatusBadRequest)
			return
		}
		p.Inject(f)
		w.WriteHeader(http.StatusNoContent)
	})
	for pattern, change := range map[string]func(*State, *Server){
		"POST /emulator/servers/{server}/stop":  func(_ *State, server *Server) { server.Status = events.ServerStopped },
		"POST /emulator/servers/{server}/fail":  func(_ *State, server *Server) { server.Status = events.ServerFailed },
		"POST /emulator/servers/{server}/start": func(_ *State, server *Server) { server.Status = events.ServerRunning },
		"DELETE /emulator/servers/{server}":     (*State).Delete,
	} {
		mux.HandleFunc(pattern, func(w http.ResponseWriter, r *http.Request) {
			status := http.StatusNotFound
			p.Change(func(s *State) {
				if server := cmp.Or(s.Server(r.PathValue("server")), s.Named(r.PathValue("server"))); server != nil {
					change(s, server)
					status = http.StatusNoContent
				}
			})
			w.WriteHeader(status)
		})
	}
	return mux
}
