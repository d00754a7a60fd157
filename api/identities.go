package api

import (
	"context"
	"net/http"

	"github.com/stoker/stoker/internal/fleet/identities"
	"github.com/stoker/stoker/internal/model"
)

func (r *routes) addAccessRoute() {
	route := tagged("Stacks")
	register(r, route("getAccess", http.MethodGet, stackRoute+"/access", "Get what a stack runs as, what it may use, and who calls it",
		"It is based on Stoker's records of the applied version. A deep check compares them with Google's policies."),
		func(ctx context.Context, actor model.Actor, in *stackInput) (*reply[identities.StackAccess], error) {
			found, err := r.fleet.Identities.Get(ctx, actor, in.Env, in.Name)
			return &reply[identities.StackAccess]{found}, err
		})
}
