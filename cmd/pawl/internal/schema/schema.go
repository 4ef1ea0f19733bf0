// Package schema holds the JSON Schemas that pawl prints. They are copies of
// those in docs/schema, since a package can embed only files in its own folder.
package schema

import _ "embed"

//go:generate cp ../../../../docs/schema/manifest.json ../../../../docs/schema/events.json .

var (
	// Manifest is the schema of a manifest.
	//go:embed manifest.json
	Manifest string
	// Events is the schema of an event.
	//go:embed events.json
	Events string
)
