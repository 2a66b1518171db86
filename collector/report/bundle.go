package report

// BundleSummary describes a bundle that was written: the output of "cgdoctor bundle".
type BundleSummary struct {
	SchemaVersion int    `json:"schemaVersion"`
	Path          string `json:"path"`
	// Format is the version of the bundle's layout.
	Format    int   `json:"format"`
	SizeBytes int64 `json:"sizeBytes"`
	// Verdict is the node's verdict.
	Verdict Verdict `json:"verdict"`
	// Differences lists where the bundle's report differs from the node's.
	Differences []string `json:"differences"`
}

// ExitStatus is 0, or 1 if the bundle's report differs from the node's.
func (s BundleSummary) ExitStatus() int {
	if len(s.Differences) > 0 {
		return 1
	}
	return 0
}
