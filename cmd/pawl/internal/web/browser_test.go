//go:build browser

package web

import (
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"net/http/httputil"
	"net/url"
	"os"
	"os/exec"
	"strings"
	"testing"
	"time"
)

// inspector runs beside the page's own script. It types in the filter, has the test change a
// cluster, waits until the page shows that by itself, and reports what the browser made of it.
const inspector = `
const refused = [];
document.addEventListener("securitypolicyviolation", (e) => refused.push(e.blockedURI));
addEventListener("load", async () => {
	const filter = document.querySelector("input[type=search]");
	filter?.focus();
	if (filter) filter.value = "typed";
	await fetch("/test/change");
	while (!document.querySelector("#clusters .ailing, #blockers")) await new Promise((go) => setTimeout(go, 100));
	const root = document.documentElement;
	fetch("/test/report", { method: "POST", body: JSON.stringify({
		Rows: document.querySelectorAll("#clusters tbody tr, #nodes tbody tr").length,
		First: document.querySelector("#clusters td, #blockers td").textContent,
		KeptTyping: !filter || filter.value === "typed" && document.activeElement === filter,
		Coloured: getComputedStyle(document.querySelector(".state.bad")).color !== getComputedStyle(document.body).color,
		Injected: document.querySelectorAll("main script, img").length,
		Overflows: root.scrollWidth > root.clientWidth,
		Outside: performance.getEntriesByType("resource").map((r) => r.name).filter((name) => !name.startsWith(location.origin)).concat(refused),
	}) });
});`

type sight struct {
	Rows, Injected                  int
	First                           string
	KeptTyping, Coloured, Overflows bool
	Outside                         []string
}

// inBrowser opens a path through a proxy that adds the inspector to the page's script.
func (b *bench) inBrowser(path string, width int, change func()) (seen sight) {
	target, err := url.Parse(b.url)
	b.check(err)
	reports, mux := make(chan []byte, 1), http.NewServeMux()
	mux.Handle("/", httputil.NewSingleHostReverseProxy(target))
	mux.HandleFunc("/test/change", func(http.ResponseWriter, *http.Request) { change() })
	mux.HandleFunc("/test/report", func(_ http.ResponseWriter, r *http.Request) { body, _ := io.ReadAll(r.Body); reports <- body })
	mux.HandleFunc("/static/live.js", func(w http.ResponseWriter, _ *http.Request) {
		_, script, _ := strings.Cut(b.ask(http.MethodGet, "", "/static/live.js"), "\n")
		w.Header().Set("Content-Type", "text/javascript")
		fmt.Fprint(w, script, inspector)
	})
	proxy := httptest.NewServer(mux)
	defer proxy.Close()

	profile, err := os.MkdirTemp("", "pawl-chromium-") //nolint:usetesting // its helpers may still write there as the test ends
	b.check(err)
	defer os.RemoveAll(profile)
	// Chromium's sandbox does not start as root. No name resolves, so it reaches only the test's server. The port for debugging keeps it open.
	browser := exec.Command("chromium", "--headless", "--no-sandbox", "--disable-gpu", "--user-data-dir="+profile, "--remote-debugging-port=0",
		"--disable-background-networking", "--no-proxy-server", "--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1", fmt.Sprintf("--window-size=%d,800", width), proxy.URL+path)
	b.check(browser.Start())
	defer func() { _, _ = browser.Process.Signal(os.Interrupt), browser.Wait() }()
	select {
	case report := <-reports:
		b.check(json.Unmarshal(report, &seen))
	case <-time.After(2 * time.Minute):
		b.Fatal("the page has not shown the change")
	}
	return seen
}

func TestInABrowser(t *testing.T) {
	for _, c := range []struct {
		clusters, width, rows int
		path, first           string
	}{{1, 500, 1, "/", "c0"}, {1, 500, 1, "/clusters/c0", "w1"}, {1000, 1400, 1000, "/", "c999"}} {
		t.Run(fmt.Sprint(c.clusters, c.path), func(t *testing.T) {
			b := newBench(t, c.clusters)
			seen := b.inBrowser(c.path, c.width, func() { b.block(fmt.Sprint("c", c.clusters-1)) })
			if seen.Rows != c.rows || seen.First != c.first || !seen.KeptTyping || !seen.Coloured || seen.Injected > 0 || seen.Overflows || len(seen.Outside) > 0 {
				t.Errorf("the browser shows %+v", seen)
			}
		})
	}
}
