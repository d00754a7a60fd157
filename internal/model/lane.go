package model

// Lane is one of a stack's queues. Each runs one run at a time, and has workers of its own, so that switching GPUs
// off never waits for an engine.
type Lane string

// The lanes. Their names are stored.
const (
	// MainLane has whatever needs an engine or may raise a count. It waits for the other two.
	MainLane Lane = ""
	// LoweringLane has parks and lower counts. It waits for no other lane.
	LoweringLane Lane = "lowering"
	// RollbackLane moves a split back. It waits only for the main lane's running run, which a rollback stops.
	RollbackLane Lane = "rollback"
)

// Lowers tells whether the run is in the lowering lane. What it asks for is desired from its start, so that it is
// tried again if it fails.
func (r Run) Lowers() bool { return r.Lane == LoweringLane }

// IsWriting tells whether the run may be changing the cloud at this moment.
func (r Run) IsWriting() bool { return r.Status == RunRunning && r.Touched }
