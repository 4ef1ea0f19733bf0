package bundle

import (
	"crypto/sha256"
	"encoding/json"
	"fmt"
)

// Fingerprint stands for what an operator chooses of a Helm release: the chart,
// its version, and the values given. It is the same whether it is taken from a
// bundle or from Helm's record, and short enough to be a label's value.
func Fingerprint(chart, version string, values map[string]any) string {
	if len(values) == 0 {
		values = nil
	}
	chosen, _ := json.Marshal([]any{chart, version, values}) // the values were decoded from JSON
	return fmt.Sprintf("%.16x", sha256.Sum256(chosen))
}
