package desired

// History says where runs keep the log when no NATS server does.
type History struct {
	// To is a folder, or s3://BUCKET/PREFIX. Clusters may share it.
	To string `json:"to"`
}

// Validate checks a section that did not come through [Parse]. Its error is [Problems].
func (h *History) Validate() error {
	r := newReport()
	h.validate(r)
	return r.err()
}

func (h *History) validate(r *report) {
	if h != nil {
		checkPlace(r, "history.to", h.To)
	}
}
