package kube

import (
	"cmp"
	"regexp"
	"strings"
)

var (
	capital = regexp.MustCompile(`([a-z])([A-Z])`)
	// irregularFlags are the flags that are not named after their fields.
	irregularFlags = map[string]string{
		"imageGCHighThresholdPercent": "image-gc-high-threshold",
		"imageGCLowThresholdPercent":  "image-gc-low-threshold",
		"imageMinimumGCAge":           "minimum-image-ttl-duration",
		"podPidsLimit":                "pod-max-pids",
	}
)

// FlagOf names the flag that would override a field of a component's configuration.
func FlagOf(field string) string {
	return cmp.Or(irregularFlags[field], strings.ToLower(capital.ReplaceAllString(field, "$1-$2")))
}

// DropInsFlag names the folder of files that a kubelet lays over its configuration.
const DropInsFlag = "config-dir"
