// Slowmirror takes the place of the lab's mirror, and gives each host only so many bytes a second.
package main

import (
	"context"
	"flag"
	"log"
	"net"
	"net/http"
	"sync"
	"time"

	"golang.org/x/time/rate"
)

// burst is more than net/http writes at once.
const burst = 1 << 20

func main() {
	speed := flag.Float64("speed", 30e6, "bytes a second, over all of a host's downloads")
	flag.Parse()
	var limiters sync.Map
	files := http.FileServer(http.Dir("/opt/lab/mirror"))
	server := http.Server{ReadHeaderTimeout: time.Minute, Handler: http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		host, _, _ := net.SplitHostPort(r.RemoteAddr) // net/http has joined them
		limiter, _ := limiters.LoadOrStore(host, rate.NewLimiter(rate.Limit(*speed), burst))
		files.ServeHTTP(slowWriter{w, r.Context(), limiter.(*rate.Limiter)}, r)
	})}
	log.Fatal(server.ListenAndServe())
}

type slowWriter struct {
	http.ResponseWriter
	ctx     context.Context
	limiter *rate.Limiter
}

func (w slowWriter) Write(p []byte) (int, error) {
	if err := w.limiter.WaitN(w.ctx, len(p)); err != nil {
		return 0, err
	}
	return w.ResponseWriter.Write(p)
}
