package manifest

import (
	"fmt"
	"reflect"
	"strings"
	"testing"

	"golang.org/x/text/encoding/unicode"

	"github.com/pawl/pawl/cmd/pawl/internal/exit"
	"github.com/pawl/pawl/events/desired"
)

const smallManifest = `name: prod
kubernetes: 1.34.3 # a comment
kubelet: {providerID: "é<🙂>"}
controlPlane:
  - address: 192.0.2.1
`

// largestManifest has 10,000 hosts, each with some labels.
func largestManifest(labels int) string {
	var b strings.Builder
	b.WriteString(smallManifest + "network: {pods: 100.64.0.0/10}\nworkers:\n")
	for i := 1; i < 10_000; i++ {
		fmt.Fprintf(&b, "  - address: w%d.example.com\n    privateAddress: 10.0.%d.%d\n    name: w%[1]d\n    labels:\n", i, i/250, i%250+1)
		for label := range labels {
			fmt.Fprintf(&b, "      label%d: v\n", label)
		}
	}
	return b.String()
}

func TestTheControllerReadsWhatTheCommandAccepted(t *testing.T) {
	utf16 := func(order unicode.Endianness, text string) string {
		encoded, err := unicode.UTF16(order, unicode.UseBOM).NewEncoder().String(text)
		check(t, err)
		return encoded
	}
	for name, source := range map[string]string{
		"UTF-8":                smallManifest,
		"UTF-8 with a mark":    "\ufeff" + smallManifest,
		"UTF-16 little-endian": utf16(unicode.LittleEndian, strings.ReplaceAll(smallManifest, "\n", "\r\n")),
		"UTF-16 big-endian":    utf16(unicode.BigEndian, smallManifest),
		"10,000 hosts":         largestManifest(7),
	} {
		t.Run(name, func(t *testing.T) {
			m, err := (&Loader{Files: []string{"-"}, Stdin: strings.NewReader(source)}).Load(t.Context(), false)
			check(t, err)
			// An event is JSON, which carries only UTF-8.
			received, err := desired.Parse([]byte(strings.ToValidUTF8(m.Text, "\ufffd")))
			check(t, err)
			if !reflect.DeepEqual(received, m.Cluster) {
				t.Error("the controller would read another manifest")
			}
		})
	}
}

// JSON takes more punctuation than YAML, and the parser counts punctuation.
func TestAManifestTooLargeAsJSONIsRefusedBeforeItIsSent(t *testing.T) {
	_, err := (&Loader{Files: []string{"-"}, Stdin: strings.NewReader(largestManifest(9))}).Load(t.Context(), false)
	if exit.Code(err) != exit.Invalid || !strings.Contains(err.Error(), "written out as JSON") {
		t.Errorf("got %v, want bad input", err)
	}
}

func TestCommentsAreNotSent(t *testing.T) {
	m, err := (&Loader{Files: []string{"-"}, Stdin: strings.NewReader(smallManifest)}).Load(t.Context(), false)
	check(t, err)
	if strings.Contains(m.Text, "a comment") {
		t.Errorf("the controller is sent %s", m.Text)
	}
}

func check(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}
