package main

import (
	"context"
	"fmt"
	"io"
	"slices"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/pawl/pawl/cmd/pawl/internal/exit"
	"github.com/pawl/pawl/cmd/pawl/internal/local"
	"github.com/pawl/pawl/cmd/pawl/internal/store"
	"github.com/pawl/pawl/events"
	"github.com/pawl/pawl/machines"
)

// completionTimeout is how long a Tab may keep a shell waiting for the log.
const completionTimeout = 2 * time.Second

// addCompletion teaches the shell the names of nodes, wherever a command takes one.
func (a *app) addCompletion(root *cobra.Command) {
	root.InitDefaultCompletionCmd()
	var walk func(*cobra.Command)
	walk = func(cmd *cobra.Command) {
		if strings.Contains(cmd.Use, "NODE") {
			cmd.ValidArgsFunction = a.completeNodes()
		}
		for _, flag := range []string{"prune", "replace", "node", "lost", "from-member"} {
			_ = cmd.RegisterFlagCompletionFunc(flag, a.completeNodes()) // few commands have each
		}
		_ = cmd.RegisterFlagCompletionFunc("only", a.completeNodes(events.OnlyRepair, events.OnlyControlPlane))
		for _, sub := range cmd.Commands() {
			walk(sub)
		}
	}
	walk(root)

	completion, _, _ := root.Find([]string{"completion"}) // it was just added
	completion.RunE = func(*cobra.Command, []string) error {
		return exit.BadInput("name a shell: bash, zsh, fish or powershell")
	}
	completion.Example = "  source <(pawl completion bash)"
	for _, shell := range completion.Commands() {
		shell.Example = fmt.Sprintf("  pawl completion %[1]s > pawl.%[1]s", shell.Name())
	}
}

// completeNodes completes the last name of a list that is joined by commas.
func (a *app) completeNodes(also ...string) cobra.CompletionFunc {
	return func(cmd *cobra.Command, args []string, typed string) (offers []string, _ cobra.ShellCompDirective) {
		before := typed[:strings.LastIndex(typed, ",")+1]
		for _, name := range slices.Concat(also, a.nodeNames(cmd)) {
			if strings.HasPrefix(before+name, typed) && !slices.Contains(slices.Concat(args, strings.Split(before, ",")), name) {
				offers = append(offers, before+name)
			}
		}
		return offers, cobra.ShellCompDirectiveNoFileComp
	}
}

// nodeNames returns the nodes of the log and of the manifest. It connects to no
// host, and ignores errors because a shell cannot show them during completion.
func (a *app) nodeNames(cmd *cobra.Command) (names []string) {
	ctx, cancel := context.WithTimeout(cmd.Context(), completionTimeout)
	defer cancel()
	a.Err, a.loader.Stdin, a.loader.Terraform = io.Discard, strings.NewReader(""), ""
	if a.checkFlags(cmd, nil) != nil {
		return nil
	}
	m, invalid := a.load(ctx)
	if invalid == nil && a.cluster == "" {
		a.cluster = m.Name
	}
	state := machines.New(a.cluster)
	_ = a.store.Read(ctx, func(ctx context.Context, opened *local.Store) error {
		name, err := a.store.Choose(ctx, opened, a.cluster)
		if err == nil {
			state, _, err = store.Replay(ctx, opened.Stream, name, nil)
		}
		return err
	})
	known := map[string]bool{}
	for _, n := range state.Status().Nodes {
		names, known[n.Address] = append(names, n.Name), true
	}
	if invalid == nil && m.Name == a.cluster {
		for _, h := range slices.Concat(m.ControlPlane, m.Workers) {
			if !known[h.Address] {
				names = append(names, events.Target{Host: h}.Name())
			}
		}
	}
	slices.Sort(names)
	return slices.Compact(names)
}
