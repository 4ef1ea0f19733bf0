package main

import (
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"
)

const root = "../../.."

func TestEveryMutationFindsItsFunctions(t *testing.T) {
	if _, err := writeOverlay(root, t.TempDir(), mutations); err != nil {
		t.Error(err)
	}
}

func TestMutationThatNoLongerAppliesIsAnError(t *testing.T) {
	_, err := writeOverlay(root, t.TempDir(), []mutation{{name: "stale", edits: []edit{without("renamed")}}})
	if err == nil || !strings.Contains(err.Error(), "renamed") {
		t.Errorf("got %v, want an error that names the function", err)
	}
}

func TestEveryRuleOfTheGuardHasAMutation(t *testing.T) {
	source, err := os.ReadFile(filepath.Join(root, guardDir, "guard.go"))
	if err != nil {
		t.Fatal(err)
	}
	rules := regexp.MustCompile(`\{"([a-z-]+)", (\w+), (true|false)\}`).FindAllStringSubmatch(string(source), -1)
	if len(rules) == 0 {
		t.Fatal("guard.go lists no rule")
	}
	for _, rule := range rules {
		if !slices.ContainsFunc(mutations, func(m mutation) bool { return m.name == rule[1] && m.edits[0] == without(rule[2]) }) {
			t.Errorf("no mutation disables the rule %s", rule[1])
		}
	}
}
