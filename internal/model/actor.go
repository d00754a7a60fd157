package model

import "slices"

// DefaultTeam owns a stack that was given no other team.
const DefaultTeam = "default"

// Channel is the way by which a request came.
type Channel string

// The channels.
const (
	ViaAPI    Channel = "api"
	ViaPortal Channel = "portal"
	ViaSystem Channel = "system"
)

// Actor is who asks. The zero Actor may do nothing.
type Actor struct {
	Name  string
	Via   Channel
	Admin bool
	Teams []string
}

// System is Stoker itself.
var System = Actor{Name: "stoker", Via: ViaSystem, Admin: true}

// BelongsTo tells whether the actor may see and change a team's stacks.
func (a Actor) BelongsTo(team string) bool { return a.Admin || slices.Contains(a.Teams, team) }
