package facts

import (
	"crypto/sha256"
	"encoding/hex"
	"encoding/json"
	"strings"
)

// Filter returns a new list of the items that pass a test.
func Filter[S ~[]T, T any](all S, keep func(T) bool) (kept S) {
	for _, item := range all {
		if keep(item) {
			kept = append(kept, item)
		}
	}
	return kept
}

// maxListBytes caps the JSON of a list in one event.
const maxListBytes = 256 << 10

// Chunks cuts a list into parts that each fit one event.
func Chunks[T any](list []T) (parts [][]T) {
	if len(list) == 1 {
		return [][]T{list}
	}
	size := maxListBytes
	for _, item := range list {
		encoded, _ := json.Marshal(item) // plain data, which always encodes
		size += len(encoded)
		if size > maxListBytes {
			parts, size = append(parts, nil), len(encoded)
		}
		parts[len(parts)-1] = append(parts[len(parts)-1], item)
	}
	return parts
}

// Head returns as much of a list as fits one event.
func Head[T any](list []T) []T {
	if len(list) == 0 {
		return nil
	}
	return Chunks(list)[0]
}

// Commas joins names for a message.
func Commas[S ~string](names []S) string {
	words := make([]string, len(names))
	for i, name := range names {
		words[i] = string(name)
	}
	return strings.Join(words, ", ")
}

// Digest stands for some plain data. Hosts and clusters store digests, so it must never change.
func Digest(values ...any) string {
	sum := sha256.New()
	_ = json.NewEncoder(sum).Encode(values)
	return hex.EncodeToString(sum.Sum(nil))[:12]
}
