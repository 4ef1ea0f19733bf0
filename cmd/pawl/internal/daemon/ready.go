package daemon

import (
	"context"
	"fmt"
	"io"
	"net"
	"net/http"
	"strings"
	"time"

	"github.com/pawl/pawl/cmd/pawl/internal/exit"
)

// AskReady returns nil if the daemon that listens on an address is ready.
func AskReady(ctx context.Context, address string) error {
	request, err := http.NewRequestWithContext(ctx, http.MethodGet, "http://"+address+"/readyz", nil)
	if _, _, unsplit := net.SplitHostPort(address); err != nil || unsplit != nil || strings.Contains(address, "/") {
		return exit.BadInput("%q is not HOST:PORT", address)
	}
	response, err := (&http.Client{Timeout: 5 * time.Second}).Do(request)
	if err != nil {
		return err
	}
	defer response.Body.Close()
	why, err := io.ReadAll(io.LimitReader(response.Body, 4<<10))
	if err == nil && response.StatusCode != http.StatusOK {
		err = fmt.Errorf("not ready: %s", strings.TrimSpace(string(why)))
	}
	return err
}
