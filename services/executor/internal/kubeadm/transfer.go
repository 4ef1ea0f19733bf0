package kubeadm

import (
	"bytes"
	"compress/gzip"
	"context"
	"crypto/sha256"
	_ "embed"
	"errors"
	"fmt"
	"io"
	"os"
	"path"
	"path/filepath"
	"strconv"
	"strings"

	"github.com/pawl/pawl/events"
	"github.com/pawl/pawl/services/executor/internal/step"
	"github.com/pawl/pawl/services/internal/ssh"
)

var (
	//go:embed data.sh
	dataLibrary string
	//go:embed take_piece.sh
	takePieceScript string
)

const (
	// chunkSize bounds what is held in memory, and moved again if a link drops.
	chunkSize = 8 << 20
	// maxDataFile is far more than etcd supports.
	maxDataFile = 64 << 30

	givePieceScript = `dd if="$file" bs=1M skip="$offset" count="$size" iflag=skip_bytes,count_bytes status=none | gzip -1`
)

// sendData sends files of a data folder for data.sh's place_data, and returns their sums.
func sendData(ctx context.Context, w *step.Work, dir string, names ...string) (sums string, err error) {
	var lines []string
	for i, name := range names {
		sum, err := sendFile(ctx, w, dir, name, i == 0)
		if err != nil {
			return "", err
		}
		lines = append(lines, sum)
	}
	return strings.Join(lines, "\n"), nil
}

func sendFile(ctx context.Context, w *step.Work, dir, name string, first bool) (sum string, err error) {
	file, err := os.Open(filepath.Join(dir, name))
	if err != nil {
		return "", err
	}
	defer file.Close()
	hash := sha256.New()
	for offset := int64(0); ; offset += chunkSize {
		var chunk bytes.Buffer
		zipped, _ := gzip.NewWriterLevel(&chunk, gzip.BestSpeed) // the level is valid
		n, err := io.Copy(io.MultiWriter(zipped, hash), io.LimitReader(file, chunkSize))
		if err := errors.Join(err, zipped.Close()); err != nil {
			return "", err
		}
		holder, err := w.RunScript(ctx, ssh.Script{Name: "take-piece", Body: takePieceScript, Input: chunk.Bytes(), Vars: map[string]string{
			"name": name, "offset": strconv.FormatInt(offset, 10), "afresh": strconv.FormatBool(first && offset == 0), "owner": w.Owner.Token(),
		}})
		switch {
		case err != nil:
			return "", err
		case !step.ParseOwner(holder).Is(w.Owner):
			return "", step.NotOwnerFault(w.Target.Name(), step.ParseOwner(holder))
		case n < chunkSize:
			return fmt.Sprintf("%x  %s", hash.Sum(nil), name), nil
		}
	}
}

// fetchData copies files of the host's data folder to one here, and returns their sums.
func fetchData(ctx context.Context, w *step.Work, dir string, names ...string) (sums string, err error) {
	folders, err := w.EtcdFolders(ctx)
	if err != nil {
		return "", err
	}
	var lines []string
	for _, name := range names {
		sum, err := fetchFile(ctx, w, folders.Data, dir, name)
		if err != nil {
			return "", err
		}
		lines = append(lines, sum)
	}
	return strings.Join(lines, "\n"), nil
}

func fetchFile(ctx context.Context, w *step.Work, from, dir, name string) (sum string, err error) {
	if err := os.MkdirAll(filepath.Join(dir, path.Dir(name)), 0o700); err != nil {
		return "", err
	}
	file, err := os.Create(filepath.Join(dir, name))
	if err != nil {
		return "", err
	}
	defer func() { err = errors.Join(err, file.Close()) }()
	hash := sha256.New()
	for offset := int64(0); offset < maxDataFile; offset += chunkSize {
		chunk, err := w.RunScript(ctx, ssh.Script{Name: "give-piece", Body: givePieceScript, Vars: map[string]string{
			"file": path.Join(from, name), "offset": strconv.FormatInt(offset, 10), "size": strconv.Itoa(chunkSize),
		}})
		if err != nil {
			return "", err
		}
		zipped, err := gzip.NewReader(strings.NewReader(chunk))
		if err != nil {
			return "", err
		}
		if n, err := io.Copy(io.MultiWriter(file, hash), io.LimitReader(zipped, chunkSize)); err != nil || n < chunkSize {
			return fmt.Sprintf("%x  %s", hash.Sum(nil), name), err
		}
	}
	return "", &events.Fault{Kind: events.Permanent, Message: fmt.Sprintf("etcd's %s is larger than %d GiB", name, maxDataFile>>30)}
}
