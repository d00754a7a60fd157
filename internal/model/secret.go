package model

import "time"

// Secret is a value that was given to Stoker for one stack.
type Secret struct {
	Name string
	// Sealed is the value, encrypted with the master key.
	Sealed string
	// Edition is new with each value. DeployedEdition is the one that the serving revision reads, if it reads any.
	Edition, DeployedEdition string
	// DeployedSealed is the value of DeployedEdition, which a revert deploys in place of a newer one.
	DeployedSealed string
	Author         string
	UpdatedAt      time.Time
}
