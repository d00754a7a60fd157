package web

import (
	"cmp"
	"net/http"
	"strings"

	"github.com/stoker/stoker/internal/model"
)

type userRow struct {
	model.User
	roles string
}

func (p *portal) showUsers(w http.ResponseWriter, r *http.Request, actor model.Actor) error {
	page, err := p.fleet.Users(r.Context(), actor, r.URL.Query().Get("after"), 200)
	if err != nil {
		return err
	}
	var rows []userRow
	for _, user := range page.Items {
		rights := p.auth.ActorOf(user, model.ViaPortal)
		var roles []string
		if rights.Admin {
			roles = append(roles, roleNames[model.Admin])
		}
		for _, team := range rights.TeamsAs(model.Viewer) {
			roles = append(roles, roleNames[rights.Roles[team]]+" of "+team)
		}
		rows = append(rows, userRow{user, cmp.Or(strings.Join(roles, ", "), "None")})
	}
	return p.page(w, r, http.StatusOK, "Users", usersPage(rows, page.Next))
}

// changeUser asks before it disables, since the user's tokens do not come back.
func (p *portal) changeUser(w http.ResponseWriter, r *http.Request, actor model.Actor) (err error) {
	switch email := r.PostForm.Get("email"); r.PostForm.Get("do") {
	case "enable":
		_, err = p.fleet.EnableUser(r.Context(), actor, email)
	case "disable":
		_, err = p.fleet.DisableUser(r.Context(), actor, email)
	default:
		return p.page(w, r, http.StatusOK, "Users", disablePage(email))
	}
	if err != nil {
		return err
	}
	return redirect(w, r, "/users")
}
