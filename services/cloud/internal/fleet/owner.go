package fleet

// An Owner is the cluster whose marks a thing in the cloud has.
type Owner struct {
	Cluster, ID string
	// Name is that of all that is made for it, but its servers.
	Name string
}

// Labels are the marks of what is made for it.
func (o Owner) Labels() map[string]string {
	return map[string]string{ownerLabel: o.ID, clusterLabel: o.Cluster}
}

// Mark is those as one text, which is also a selector for them.
func (o Owner) Mark() string { return ownerLabel + "=" + o.ID + "," + clusterLabel + "=" + o.Cluster }

// Owns checks the name as well as the id, since an id can be copied with a manifest.
func (o Owner) Owns(labels map[string]string) bool {
	return o.ID != "" && labels[ownerLabel] == o.ID && labels[clusterLabel] == o.Cluster
}
