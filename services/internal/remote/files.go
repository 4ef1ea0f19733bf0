package remote

import (
	"context"
	_ "embed"
	"encoding/base64"
	"fmt"
	"strconv"
	"strings"

	"github.com/pawl/pawl/services/internal/ssh"
)

// Files are the contents of a host's files, by path. They hold keys: never log them.
type Files map[string][]byte

// Emit defines emit, whose output [DecodeFiles] reads.
//
//go:embed emit.sh
var Emit string

const readScript = `while IFS= read -r path; do [[ ! -f $path ]] || emit "$path"; done <<<"$paths"`

// Read returns those of the files that exist.
func Read(ctx context.Context, h *ssh.Host, paths ...string) (Files, error) {
	out, err := h.Run(ctx, ssh.Script{Name: "read", Body: Emit + readScript, Vars: map[string]string{"paths": strings.Join(paths, "\n")}})
	if err != nil {
		return nil, err
	}
	return DecodeFiles(string(out))
}

// DecodeFiles returns the files that a script has emitted.
func DecodeFiles(output string) (Files, error) {
	files, _, err := SplitFiles(output)
	return files, err
}

// SplitFiles is [DecodeFiles] that also returns the script's other lines.
func SplitFiles(output string) (files Files, lines []string, err error) {
	files = Files{}
	for output != "" {
		var line string
		line, output, _ = strings.Cut(output, "\n")
		form, header, _ := strings.Cut(line, " ")
		if form != "file" && form != "base64" {
			lines = append(lines, line)
			continue
		}
		number, name, _ := strings.Cut(header, " ")
		size, err := strconv.Atoi(number)
		if err != nil || size < 0 || size >= len(output) {
			return nil, nil, fmt.Errorf("the host's answer ends within %s", Line(name))
		}
		if form == "file" {
			files[name] = []byte(output[:size])
		} else if files[name], err = base64.StdEncoding.DecodeString(output[:size]); err != nil {
			return nil, nil, fmt.Errorf("read %s: %w", Line(name), err)
		}
		output = output[size+1:]
	}
	return files, lines, nil
}
