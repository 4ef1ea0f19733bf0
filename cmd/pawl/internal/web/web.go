// Package web serves a read-only page of the fleet. It only asks the controller, and listens to the log.
package web

import (
	"bytes"
	"context"
	"embed"
	"errors"
	"html/template"
	"log/slog"
	"net"
	"net/http"
	"net/netip"
	"net/url"
	"slices"
	"strings"
	"time"

	"github.com/nats-io/nats.go"
	"golang.org/x/sync/errgroup"

	"github.com/pawl/pawl/cmd/pawl/internal/view"
	"github.com/pawl/pawl/events/stream"
)

//go:embed pages static
var files embed.FS

const (
	// askTimeout bounds one question, and requestTimeout a whole request.
	askTimeout, requestTimeout = 20 * time.Second, time.Minute

	policy = "default-src 'none'; style-src 'self'; script-src 'self'; connect-src 'self'; img-src 'self'; form-action 'self'; base-uri 'none'; frame-ancestors 'none'"
)

type site struct {
	mirror *mirror
	log    *slog.Logger
	pages  *template.Template
}

// Serve answers on a listener until ctx ends. hosts are the names by which it is reached, beside localhost.
func Serve(ctx context.Context, listener net.Listener, hosts []string, conn *nats.Conn, log *slog.Logger) error {
	pages, err := template.New("").Funcs(template.FuncMap{
		"who": view.Who, "terms": view.Terms, "changed": view.Changed, "changedOf": changedOf, "tone": tone, "stamp": stamp,
	}).ParseFS(files, "pages/*.html")
	if err != nil {
		return err
	}
	s := &site{mirror: newMirror(conn, stream.Visit(conn)), log: log, pages: pages}
	server := &http.Server{
		Handler: guarded(s.routes(), append([]string{"localhost"}, hosts...)), ReadHeaderTimeout: askTimeout, WriteTimeout: requestTimeout, IdleTimeout: requestTimeout,
	}
	g, running := errgroup.WithContext(ctx)
	g.Go(func() error { return s.mirror.keep(running) })
	g.Go(func() error { return server.Serve(listener) })
	context.AfterFunc(running, func() { _ = server.Close() })
	if err := g.Wait(); ctx.Err() == nil {
		return err
	}
	return nil
}

func (s *site) routes() http.Handler {
	mux := http.NewServeMux()
	mux.Handle("GET /{$}", s.page("fleet.html", s.fleet))
	mux.Handle("GET /clusters/{name}", s.page("cluster.html", s.cluster))
	mux.Handle("GET /rollouts", s.page("rollouts.html", s.rollouts))
	mux.Handle("GET /rollouts/{name}", s.page("rollout.html", s.rollout))
	mux.Handle("GET /static/{file}", http.FileServerFS(files))
	mux.HandleFunc("GET /healthz", func(http.ResponseWriter, *http.Request) {})
	mux.HandleFunc("GET /readyz", func(w http.ResponseWriter, _ *http.Request) {
		if stale := s.mirror.view().stale; stale != "" {
			http.Error(w, stale, http.StatusServiceUnavailable)
		}
	})
	return mux
}

// guarded sets the headers that keep the page to itself. It answers to no name that it was
// not told of, since any site can point a name of its own at it and then have a browser read the page.
func guarded(next http.Handler, hosts []string) http.Handler {
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		host := (&url.URL{Host: r.Host}).Hostname()
		if ip, _ := netip.ParseAddr(host); !ip.IsValid() && !slices.ContainsFunc(hosts, func(name string) bool { return strings.EqualFold(name, host) }) {
			http.Error(w, "This page does not answer to that name: give it to pawl serve web with --host.", http.StatusMisdirectedRequest)
			return
		}
		w.Header().Set("Content-Security-Policy", policy)
		w.Header().Set("X-Content-Type-Options", "nosniff")
		w.Header().Set("Cache-Control", "no-store")
		next.ServeHTTP(w, r)
	})
}

// A frame is what every page has around its content.
type frame struct {
	Title string
	// Stale says why the page may be out of date.
	Stale   string
	Content any
}

var errNotFound = errors.New("there is nothing of that name")

func (s *site) page(name string, fill func(*http.Request, fleetView) (title string, content any, _ error)) http.Handler {
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		known, template, code := s.mirror.view(), name, http.StatusOK
		title, content, err := fill(r, known)
		if err != nil {
			template, code, title, content = "missing.html", http.StatusNotFound, "Not found", r.PathValue("name")
		}
		var page bytes.Buffer
		if err := s.pages.ExecuteTemplate(&page, template, frame{title, known.stale, content}); err != nil {
			s.log.Error("a page cannot be shown", "page", template, "error", err)
			http.Error(w, "The page cannot be shown.", http.StatusInternalServerError)
			return
		}
		w.Header().Set("Content-Type", "text/html; charset=utf-8")
		w.WriteHeader(code)
		_, _ = page.WriteTo(w) // the viewer has gone
	})
}
