package model

import (
	"regexp"
	"strings"
)

var teamPattern = regexp.MustCompile(`^[a-z][a-z0-9-]{0,62}$`)

// TeamNameRule completes "A team's name".
const TeamNameRule = "begins with a letter, and holds up to 63 lower-case letters, digits and hyphens"

// IsTeamName tells whether a text can name a team.
func IsTeamName(name string) bool { return teamPattern.MatchString(name) }

// Member stands for people in a list: an address, or a name after one of the prefixes.
type Member string

// The prefixes of a Member.
const (
	GroupPrefix  = "group:"
	DomainPrefix = "domain:"
	// RolePrefix and IDPrefix are for Microsoft Entra ID: an app role, and a person's object id.
	RolePrefix = "role:"
	IDPrefix   = "id:"
)

// GroupMember drops the slash with which Keycloak begins a group's path.
func GroupMember(group string) Member { return Member(GroupPrefix + strings.TrimPrefix(group, "/")) }

// Grant gives people a role. Team is empty for Admin, and may be AllTeams for Viewer.
type Grant struct {
	Member Member
	Team   string
	Role   Role
}

// Members is who has which role, as the config file says.
type Members struct {
	// Teams is empty if the file has none. An admin may then name any.
	Teams  []string
	Grants []Grant
}

// Allows tells whether a token or a rule may name a team, which may be AllTeams.
func (m Members) Allows(team string) bool {
	return team == AllTeams || team == DefaultTeam || allows(m.Teams, team)
}

// Admins lists who the config file makes an admin.
func (m Members) Admins() (admins []string) {
	for _, grant := range m.Grants {
		if grant.Role == Admin {
			admins = append(admins, string(grant.Member))
		}
	}
	return admins
}

// memberships is each Member that stands for the user.
func (u User) memberships() map[Member]bool {
	is := map[Member]bool{}
	if email := u.Email(); email != "" {
		is[Member(email)] = true
		is[Member(DomainPrefix+DomainOf(email))] = true
	}
	for _, group := range u.Groups {
		is[GroupMember(group)] = true
	}
	for _, role := range u.Entra.AppRoles {
		is[Member(RolePrefix+role)] = true
	}
	if u.Entra.ObjectID != "" {
		is[Member(IDPrefix+u.Entra.ObjectID)] = true
	}
	return is
}

// Actor returns the actor for a user. In each team it has the greatest role that any grant gives the user.
func (m Members) Actor(user User, via Channel) Actor {
	is := user.memberships()
	actor := Actor{Name: user.Name, Via: via, Roles: map[string]Role{}}
	for _, grant := range m.Grants {
		switch {
		case !is[grant.Member] || user.Disabled:
		case grant.Role == Admin:
			actor.Admin = true
		case grant.Role.Includes(actor.Roles[grant.Team]):
			actor.Roles[grant.Team] = grant.Role
		}
	}
	return actor
}

// HasRole tells whether the actor may see anything at all.
func (a Actor) HasRole() bool { return a.Admin || len(a.Roles) > 0 || a.ReportsFor != "" }
