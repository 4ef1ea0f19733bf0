package events

import (
	"encoding/json"
	"fmt"
	"slices"
)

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

// MaxBlockers caps the list of them in one event.
const MaxBlockers = 500

// FitBlockers returns each blocker once, as many as one event holds, and a last one that counts the rest.
func FitBlockers(all []Blocker) []Blocker {
	listed := map[Blocker]bool{}
	all = slices.DeleteFunc(all, func(b Blocker) bool {
		twice := listed[b]
		listed[b] = true
		return twice
	})
	head := Head(all[:min(len(all), MaxBlockers)])
	if more := len(all) - len(head); more > 0 {
		head = append(head, Blocker{Check: "more", Saw: fmt.Sprintf("%d more blockers", more), Fix: "clear those above first"})
	}
	return head
}

// SameBlockers leaves out what was seen, which may hold a time or a port.
func SameBlockers(a, b []Blocker) bool {
	return slices.EqualFunc(a, b, func(x, y Blocker) bool { return x.Node == y.Node && x.Check == y.Check && x.Fix == y.Fix })
}
