package api

import (
	"context"
	"net/http"

	"github.com/stoker/stoker/internal/fleet/configuration"
	"github.com/stoker/stoker/internal/model"
)

type configStatus struct {
	Path     string                `json:"path" doc:"Empty if Stoker was started without a config file."`
	Agree    bool                  `json:"agree" doc:"All replicas use the same files."`
	Replicas []model.ReplicaConfig `json:"replicas" nullable:"false"`
}

type configEffect struct {
	Digest   string         `json:"digest"`
	Changes  []string       `json:"changes" nullable:"false" example:"[\"teams.ml.developers gains dev@example.com\"]"`
	Breaches []model.Breach `json:"breaches" nullable:"false" doc:"What is deployed, and the file no longer allows. It goes on running."`
}

func effectReply(effect configuration.Effect, err error) (*reply[configEffect], error) {
	return &reply[configEffect]{configEffect{
		Digest: effect.Digest, Changes: append([]string{}, effect.Changes...), Breaches: append([]model.Breach{}, effect.Breaches...),
	}}, err
}

type configCheck struct {
	Text      string            `json:"text" doc:"The config file."`
	Templates map[string]string `json:"templates,omitempty" doc:"The files of its templates folder, by their names. Left out, the current ones."`
}

type checkConfigInput struct{ Body configCheck }

func (r *routes) addConfigRoutes() {
	route := tagged("Config")
	register(r, route("getConfig", http.MethodGet, "/config", "Get which config each replica uses", "For an admin."),
		func(ctx context.Context, actor model.Actor, _ *struct{}) (*reply[configStatus], error) {
			status, err := r.fleet.Config.Status(ctx, actor)
			return &reply[configStatus]{configStatus{status.Path, status.Agree(), append([]model.ReplicaConfig{}, status.Replicas...)}}, err
		})
	register(r, route("reloadConfig", http.MethodPost, "/config/reload", "Read the config file again",
		"For an admin. A file with faults is refused with 422, and the current one stays. The other replicas look at their own files."),
		func(ctx context.Context, actor model.Actor, _ *struct{}) (*reply[configEffect], error) {
			return effectReply(r.fleet.Config.Reload(ctx, actor))
		})
	register(r, route("checkConfig", http.MethodPost, "/config/check", "Say what a config file would change", "For an admin. It changes nothing."),
		func(ctx context.Context, actor model.Actor, in *checkConfigInput) (*reply[configEffect], error) {
			return effectReply(r.fleet.Config.Check(ctx, actor, in.Body.Text, in.Body.Templates))
		})
}
