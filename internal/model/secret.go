package model

import "time"

// Secret is a value that was given to Stoker for one stack.
type Secret struct {
	Name string
	// Sealed is the value, encrypted with the master key.
	Sealed string
	// Edition is new with each value. DeployedEdition is that of the last successful up, if it had one.
	Edition, DeployedEdition string
	Author                   string
	UpdatedAt                time.Time
}

// ExecutionRequest remembers a request to run a job, so that its repeat starts no second execution.
type ExecutionRequest struct {
	StackID, Actor, Key string
	// Digest stands for what was asked. Execution is empty until Google has answered.
	Digest, Execution string
}
