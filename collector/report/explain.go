package report

// Topics lists what can be explained: the output of "cgdoctor explain".
type Topics struct {
	Settings []string    `json:"settings"`
	Findings []FindingID `json:"findings"`
	// Symptoms are words such as "oom". The text of an error can be explained too.
	Symptoms []string `json:"symptoms"`
}

// Diagnosis lists the findings that can cause a symptom: the output of "cgdoctor explain ERROR".
type Diagnosis struct {
	// Symptoms are the words and the texts of errors that were recognized.
	Symptoms []string `json:"symptoms"`
	// IsKill is set if "cgdoctor why" has a record of each occurrence.
	IsKill bool `json:"isKill"`
	// Findings has the likeliest first.
	Findings []FindingKind `json:"findings"`
}

// FindingKind describes one kind of finding: the output of "cgdoctor explain FINDING".
type FindingKind struct {
	ID FindingID `json:"id"`
	// Area is as in a Finding.
	Area string `json:"area"`
	// MessageID is the MESSAGE_ID of the finding's journal entries. It never changes.
	MessageID string `json:"messageId"`
	// Severity says in words how severe the finding can be.
	Severity string `json:"severity"`
	Meaning  string `json:"meaning"`
	Fix      string `json:"cure"`
}

// Explanation says where a setting's values come from: the output of "cgdoctor explain SETTING".
type Explanation struct {
	SchemaVersion int              `json:"schemaVersion"`
	Name          string           `json:"setting"`
	Programs      []ProgramSetting `json:"programs"`
	Assumptions   []string         `json:"assumptions,omitempty"`
	// Changes are the daemon's record of who changed the setting. It is empty without a daemon.
	Changes []Change `json:"changes,omitempty"`
}

// ProgramSetting is a setting as one program, or one containerd handler, has it.
type ProgramSetting struct {
	Name    string `json:"program"`
	Handler string `json:"handler,omitempty"`
	// Key is set when the setting is a map or a group. It names the entry that these values belong to.
	Key     string `json:"key,omitempty"`
	Running bool   `json:"running"`
	SettingValues
}
