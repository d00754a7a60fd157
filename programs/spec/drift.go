package spec

// DriftAction is what Stoker does about a change that someone else made.
type DriftAction string

// The actions.
const (
	DriftReport DriftAction = "report"
	DriftRevert DriftAction = "revert"
)

// Drift holds the settings for changes that are made outside Stoker.
type Drift struct {
	Action DriftAction `json:"action,omitempty" title:"If someone changes it outside Stoker" enum:"report,revert" unset:"report" doc:"With revert, Stoker undoes what a scan finds, and stops after three rounds on one field."`
}
