package web

import (
	"net/http"
	"slices"
	"strings"

	"github.com/stoker/stoker/internal/model"
)

const suspendedPath = "/suspended"

var credentialKinds = map[model.CredentialKind]string{
	model.CredentialUser: "Sign-in", model.CredentialToken: "API token",
	model.CredentialSlackLink: "Slack", model.CredentialNewUsers: "Sign-in",
}

// idsOf puts many ids in one field, since a form may have only so many fields. No id holds a space.
func idsOf(credentials []model.SuspendedCredential) string {
	ids := make([]string, len(credentials))
	for i, credential := range credentials {
		ids[i] = credential.ID()
	}
	return strings.Join(ids, " ")
}

func (p *portal) showSuspended(w http.ResponseWriter, r *http.Request, actor model.Actor) error {
	suspended, err := p.fleet.SuspendedCredentials(r.Context(), actor)
	if err != nil {
		return err
	}
	return p.page(w, r, http.StatusOK, "Suspended credentials", suspendedPage(suspended))
}

// reviewSuspended asks before it revokes a user, whose tokens do not come back, and before it confirms many at once.
func (p *portal) reviewSuspended(w http.ResponseWriter, r *http.Request, actor model.Actor) (err error) {
	switch ids := strings.Fields(r.PostForm.Get("ids")); r.PostForm.Get("do") {
	case "confirm":
		err = p.fleet.ConfirmCredentials(r.Context(), actor, ids)
	case "revoke":
		err = p.fleet.RevokeCredentials(r.Context(), actor, ids)
	default:
		return p.askAboutSuspended(w, r, actor, ids)
	}
	if err != nil {
		return err
	}
	return redirect(w, r, suspendedPath)
}

func (p *portal) askAboutSuspended(w http.ResponseWriter, r *http.Request, actor model.Actor, ids []string) error {
	suspended, err := p.fleet.SuspendedCredentials(r.Context(), actor)
	if err != nil {
		return err
	}
	wasListed := model.Among(ids)
	chosen := slices.DeleteFunc(suspended, func(c model.SuspendedCredential) bool { return !wasListed(c.ID()) })
	switch {
	case len(chosen) == 0:
		return redirect(w, r, suspendedPath)
	case r.PostForm.Get("ask") == "revoke":
		return p.page(w, r, http.StatusOK, "Suspended credentials", revokeUserPage(chosen[0]))
	default:
		return p.page(w, r, http.StatusOK, "Suspended credentials", confirmAllPage(chosen))
	}
}
