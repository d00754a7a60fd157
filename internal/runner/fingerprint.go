package runner

import (
	"crypto/sha256"
	"encoding/json"
	"fmt"
	"time"

	"github.com/stoker/stoker/internal/model"
)

var errStalePreview = &model.RunError{
	Code:    model.ErrorStalePreview,
	Message: "The spec, a secret, the instance count, the state or the live resource has changed since that preview. Nothing was deployed; preview again.",
}

// checkPreview returns the fingerprint of all that a plan rests on: the state, the live workload, the secrets, the count and the callees.
// It refuses a deployment whose preview had another. Pulumi checks a plan only step by step, and would accept an outdated one.
func (r *runWorker) checkPreview(live lookup) (fingerprint string, err error) {
	if r.isRetrying || (!r.Type().Previews && !r.Run.KeepsToPreview()) {
		return "", nil
	}
	state, err := r.State.Digest(r.soft, r.stack.ID)
	if err != nil {
		return "", err
	}
	workload, err := r.workloadFingerprint(live)
	if err != nil {
		return "", err
	}
	editions := map[string]string{}
	for name, secret := range r.usedSecrets() {
		editions[name] = secret.Edition
	}
	count := r.capacity.String()
	if r.keepsLiveCount(r.capacity, live) {
		count = "live"
	}
	fingerprint = fmt.Sprintf("%d %s %s %v %s", r.stack.StateSerial, state, workload, editions, count)
	for _, use := range r.Spec.StackUses() {
		fingerprint += fmt.Sprint(" ", r.Callees[use.Stack])
	}
	if r.Run.KeepsToPreview() && (r.SavedPlan == nil || r.PreviewFingerprint != fingerprint || r.Run.Version != r.stack.Version) {
		return "", errStalePreview
	}
	return fingerprint, nil
}

// workloadFingerprint leaves out a count that an autoscaler sets, or no preview would last.
func (r *runWorker) workloadFingerprint(live lookup) (string, error) {
	if !live.isOwn || (r.capacity.Source != model.External && !r.keepsLiveCount(r.capacity, live)) {
		return live.Fingerprint, nil
	}
	described := live.Workload()
	described.Spec.Scaling.Instances = nil
	described.Capacity = model.Capacity{}
	described.ChangedBy = ""
	described.ChangedAt = time.Time{}
	described.Trouble = nil
	text, err := json.Marshal(described)
	return fmt.Sprintf("%s/%x", live.UID, sha256.Sum256(text)), err
}
