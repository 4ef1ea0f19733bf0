package host

import (
	"context"
	_ "embed"
	"encoding/base64"
	"errors"
	"fmt"
	"io"
	"slices"
	"strconv"
	"strings"

	"github.com/pawl/pawl/events/desired"
	"github.com/pawl/pawl/services/executor/internal/step"
	"github.com/pawl/pawl/services/internal/ssh"
)

var (
	//go:embed stock.sh
	stockScript string
	//go:embed receive.sh
	receiveScript string
)

// chunkSize bounds what is held in memory for a host, and sent again if its link drops.
const chunkSize = 1 << 20

// push sends a host the downloads that it needs and lacks, if the manifest
// asks for that. The job checks and installs them.
func push(ctx context.Context, w *step.Work, job step.Job) error {
	if !w.Manifest.Mirrors.Push {
		return nil
	}
	listing, err := w.RunScript(ctx, ssh.Script{Name: "stock", Body: stockLibrary() + stockScript, Vars: stockVars(w)})
	if err != nil {
		return err
	}
	source := newMirror(w.Manifest)
	defer source.client.CloseIdleConnections()
	for line := range strings.Lines(listing) {
		arch, rest, _ := strings.Cut(strings.TrimSpace(line), " ")
		name, presentSums, _ := strings.Cut(rest, " ")
		downloads := w.Manifest.Mirrors.Downloads(w.Version, arch)
		i := slices.IndexFunc(downloads, func(d desired.Download) bool { return d.Name == name })
		if i < 0 || !slices.Contains(desired.Architectures, arch) {
			return errors.New("the host asks for a file that is not one of pawl's downloads")
		}
		d := downloads[i]
		sum, err := source.checksum(ctx, d)
		if err != nil {
			return err
		}
		job.Vars["pushed"] += name + " " + sum + "\n"
		if strings.Contains(presentSums, sum) {
			continue
		}
		w.Say(fmt.Sprintf("sending %s %s", name, d.Version))
		err = binaries.use(ctx, sum, func(file io.Writer) error { return source.download(ctx, d.URL, sum, file) },
			func(packed io.Reader) error { return send(ctx, w, name+"."+sum, packed) })
		if err != nil {
			return err
		}
	}
	return nil
}

// send writes a file to /var/lib/pawl/pushed. The file gets its final name only once it is complete.
func send(ctx context.Context, w *step.Work, name string, file io.Reader) error {
	chunk := make([]byte, chunkSize)
	for offset := 0; ; offset += chunkSize {
		n, err := io.ReadFull(file, chunk)
		last := errors.Is(err, io.EOF) || errors.Is(err, io.ErrUnexpectedEOF)
		if err != nil && !last {
			return err
		}
		_, err = w.RunScript(ctx, ssh.Script{Name: "receive", Body: receiveScript, Vars: map[string]string{
			"name": name, "offset": strconv.Itoa(offset), "last": strconv.FormatBool(last), "piece": base64.StdEncoding.EncodeToString(chunk[:n]),
		}})
		if err != nil || last {
			return err
		}
	}
}
