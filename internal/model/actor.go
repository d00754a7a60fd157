package model

import (
	"cmp"
	"maps"
	"regexp"
	"slices"
	"strings"
	"time"
)

// DefaultTeam owns a stack that was given no other team.
const DefaultTeam = "default"

// AllTeams stands in a team's place, for someone who may view every team.
const AllTeams = "*"

// AdminName is the name of the actor who uses the admin token.
const AdminName = "admin"

// Channel is the way by which a request came.
type Channel string

// The channels.
const (
	ViaAPI    Channel = "api"
	ViaPortal Channel = "portal"
	ViaSlack  Channel = "slack"
	ViaMCP    Channel = "mcp"
	ViaSystem Channel = "system"
)

// Role is what someone may do. Each has the rights of those before it.
type Role string

// The roles. An admin has no team.
const (
	Viewer    Role = "viewer"
	Developer Role = "developer"
	Approver  Role = "approver"
	Admin     Role = "admin"
)

// The roles that only a token can have.
const (
	// Reporter may report the backlogs of a team's pools, as a developer may, and see nothing.
	Reporter Role = "reporter"
	// Proposer is between a viewer and a developer. It may preview, and each change that it asks for awaits a person.
	Proposer Role = "proposer"
)

// Roles lists the roles of people, from the least to the greatest.
var Roles = []Role{Viewer, Developer, Approver, Admin}

// TokenRoles lists the roles that a token can have. After the first, they go from the least to the greatest.
var TokenRoles = []Role{Reporter, Viewer, Proposer, Developer, Approver, Admin}

// Includes tells whether the role has the rights of another.
func (r Role) Includes(other Role) bool {
	if other == Reporter {
		other = Developer
	}
	return r != "" && slices.Index(TokenRoles, r) >= slices.Index(TokenRoles, other)
}

// Actor is the person, token or system that makes a request. The zero Actor may do nothing.
type Actor struct {
	Name  string
	Via   Channel
	Admin bool
	// Roles maps each of the actor's teams to its role there. AllTeams may be among them.
	Roles map[string]Role
	// ReportsFor is the team of a token whose role is Reporter. Such an actor has no Roles.
	ReportsFor string
	// Envs, unless it is empty, has the only environments that the actor may use.
	Envs []string
	// TokenID, Maker and Owner are set for an API token, and SuspendsAt for a personal one. They are as in Token.
	TokenID, Maker string
	Owner          TokenOwner
	SuspendsAt     time.Time
	// ActsFor is the person for whom a bot says that it asks. That takes rights away from the person, and gives none.
	ActsFor string
	// Room is set in a chat. Each run that the actor asks for gets a message there.
	Room Room
}

// System is Stoker itself.
var System = Actor{Name: "stoker", Via: ViaSystem, Admin: true}

// Person returns the person who is responsible for what the actor does: a token's maker, or else the actor itself.
func (a Actor) Person() string { return cmp.Or(a.Maker, a.Name) }

// IsPerson is false of a team's token and of a CI job's. A personal token counts as its maker.
func (a Actor) IsPerson() bool { return a.Owner != OwnedByTeam && a.Owner != OwnedByCI }

// IsProposer tells whether the actor is a token with that role. A token has only one.
func (a Actor) IsProposer() bool {
	return slices.Contains(slices.Collect(maps.Values(a.Roles)), Proposer)
}

// Asked tells whether a run is the actor's own. A CI job gets a new token for each command, so there the job counts.
func (a Actor) Asked(run Run) bool {
	if job, _, isToken := strings.Cut(a.Name, tokenInName); isToken && a.Owner == OwnedByCI {
		return strings.HasPrefix(run.Actor, job+tokenInName)
	}
	return run.Actor == a.Name
}

// RoleToAsk is the role that the actor needs for a request which a proposer may make too.
func (a Actor) RoleToAsk() Role {
	if a.IsProposer() {
		return Proposer
	}
	return Developer
}

// Author names the actor in a version or a secret, with the person that it acts for. [SplitAuthor] is the reverse.
func (a Actor) Author() string { return JoinAuthor(a.Name, a.ActsFor) }

// authorPattern is a stored format. No actor's name ends like it.
var authorPattern = regexp.MustCompile(`^(.*) for (\S+)$`)

// JoinAuthor writes an author. actsFor may be empty.
func JoinAuthor(actor, actsFor string) string {
	if actsFor == "" {
		return actor
	}
	return actor + " for " + actsFor
}

// SplitAuthor returns the actor in an author, and then the person that it acted for, if any.
func SplitAuthor(author string) []string {
	if parts := authorPattern.FindStringSubmatch(author); parts != nil {
		return parts[1:]
	}
	return []string{author}
}

// RoleIn is the actor's role in a team, if it has one.
func (a Actor) RoleIn(team string) Role {
	if a.Admin {
		return Admin
	}
	if team == "" { // What belongs to no team is for admins.
		return ""
	}
	return cmp.Or(a.Roles[team], a.Roles[AllTeams])
}

// SeesAllTeams is true of an admin, and of a viewer of all teams.
func (a Actor) SeesAllTeams() bool { return a.RoleIn(AllTeams) != "" }

// Reaches tells whether the actor may use an environment.
func (a Actor) Reaches(env string) bool { return len(a.Envs) == 0 || slices.Contains(a.Envs, env) }

// Is tells whether the actor has a role for a team's stacks in an environment.
func (a Actor) Is(role Role, team, env string) bool {
	return a.Reaches(env) && a.RoleIn(team).Includes(role)
}

// TeamsAs lists the teams in which the actor has been granted at least a role. Seeing all teams adds none to the list.
func (a Actor) TeamsAs(role Role) (teams []string) {
	for team, has := range a.Roles {
		if has.Includes(role) && team != AllTeams {
			teams = append(teams, team)
		}
	}
	slices.Sort(teams)
	return teams
}

// AsViewerOf returns the actor with no right but to view one team, if it has that one.
func (a Actor) AsViewerOf(team string) Actor {
	viewer := Actor{Name: a.Name, Via: a.Via, Envs: a.Envs}
	if a.RoleIn(team) != "" {
		viewer.Roles = map[string]Role{team: Viewer}
	}
	return viewer
}

// RequireSignedIn refuses the zero Actor, and a reporter.
func (a Actor) RequireSignedIn() error {
	if a.ReportsFor != "" {
		return Errorf(Forbidden, "This token may only report backlogs.")
	}
	if a.Name == "" {
		return Errorf(Unauthenticated, "Sign in first.")
	}
	return nil
}

// RequireAdmin refuses everyone but an admin.
func (a Actor) RequireAdmin() error {
	if !a.Admin {
		return Errorf(Forbidden, "Only an admin may do that.")
	}
	return nil
}

// Require refuses an actor who lacks a role for something of a team's. what names the thing, such as "stack".
// To an actor from outside the team it answers NotFound, so that names do not leak between teams.
func (a Actor) Require(role Role, what, team, env string) error {
	switch {
	case !a.Is(Viewer, team, env):
		return Errorf(NotFound, "There is no such %s.", what)
	case !a.Is(role, team, env):
		return Errorf(Forbidden, "That takes the role %s in team %s; yours is %s.", role, team, a.RoleIn(team))
	default:
		return nil
	}
}
