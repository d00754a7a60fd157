package wire

import (
	"time"

	"github.com/stoker/stoker/internal/model"
)

// Token is an API token, without its secret.
type Token struct {
	ID           string            `json:"id"`
	Name         string            `json:"name"`
	Actor        string            `json:"actor" doc:"How runs and the audit log name it."`
	Role         model.Role        `json:"role" enum:"reporter,viewer,proposer,developer,approver,admin"`
	Team         string            `json:"team,omitempty"`
	Environments []string          `json:"environments,omitempty" doc:"Left out, all."`
	Status       model.TokenStatus `json:"status" enum:"active,suspended,expired,revoked" doc:"A restore suspends a token until an admin confirms it. See also suspendsAt."`
	Owner        model.TokenOwner  `json:"owner" enum:"person,team,ci"`
	SuspendsAt   time.Time         `json:"suspendsAt,omitzero" required:"false" doc:"A personal token is suspended from then on, until its maker signs in."`
	CreatedBy    string            `json:"createdBy"`
	CreatedAt    time.Time         `json:"createdAt"`
	ExpiresAt    time.Time         `json:"expiresAt"`
	LastUsedAt   time.Time         `json:"lastUsedAt,omitzero" required:"false" doc:"To the minute."`
}

// Rights are the roles of a user or a token.
type Rights struct {
	Admin bool                  `json:"admin"`
	Roles map[string]model.Role `json:"roles" doc:"By team."`
}
