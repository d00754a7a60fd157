package specs

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"io/fs"
	"regexp"
	"slices"

	"github.com/stoker/stoker/internal/fleet/calls"
	"github.com/stoker/stoker/internal/fleet/secrets"
	"github.com/stoker/stoker/internal/model"
	"github.com/stoker/stoker/internal/workload/convert"
	"github.com/stoker/stoker/internal/workload/kinds"
	"github.com/stoker/stoker/programs/spec"
)

// Format is what a stack is exported as.
type Format string

// The formats.
const (
	AsSpec     Format = "spec"
	AsCloudRun Format = "cloudrun"
	AsState    Format = "state"
)

// File is an export. It has no stored secret in the clear, and for a viewer, no credential at all.
type File struct {
	Name, ContentType string
	Data              []byte
}

// Export writes a version of a stack's spec, or its Pulumi state. Version 0 is the applied one, or else the latest.
func (s *Service) Export(ctx context.Context, actor model.Actor, env, name string, format Format, number int) (File, error) {
	stack, err := s.db.ReadStack(ctx, actor, env, name)
	switch {
	case err != nil:
		return File{}, err
	case format == AsState && number != 0:
		return File{}, model.Errorf(model.Invalid, "The state has no versions.")
	case format == AsState:
		return s.exportState(ctx, actor, stack)
	}
	version, err := s.db.Store.Version(ctx, stack.ID, cmp.Or(number, stack.AppliedVersion, stack.Version))
	if err != nil {
		return File{}, err
	}
	if stack.Pin.IsCanary() && version.Number == stack.AppliedVersion { // Without the pin, the export would give the canary all the work.
		version.Spec = stack.Pin.Over(version.Spec)
	}
	version.Spec = actor.VisibleSpec(stack, version.Spec)
	switch format {
	case AsSpec:
		text, err := version.Spec.YAML()
		return File{stack.Name + ".yaml", "application/yaml", []byte(text)}, err
	case AsCloudRun:
		return s.exportCloudRun(ctx, stack, version)
	default:
		return File{}, model.Errorf(model.Invalid, "The format must be %s, %s or %s.", AsSpec, AsCloudRun, AsState)
	}
}

func (s *Service) exportCloudRun(ctx context.Context, stack model.Stack, version model.Version) (File, error) {
	if !kinds.Has(version.Spec, kinds.Containers) {
		return File{}, model.Errorf(model.Conflict,
			"%s is %s, which is not on Cloud Run. Export its spec or its state.", stack.Ref(), kinds.Of(version.Spec.Kind).Noun)
	}
	pinned, secretsErr := secrets.WithVersionNumbers(ctx, s.db.Store.Reads, stack, version)
	callees, calleesErr := calls.Resolve(ctx, s.db.Store.Reads, stack, &version.Spec)
	if err := cmp.Or(secretsErr, calleesErr); err != nil {
		return File{}, err
	}
	pinned = pinned.WithStackURLs(callees.URLs(pinned))
	text, err := convert.CloudRunYAML(pinned, stack.ResourceKey.Project(), stack.ID)
	return File{stack.Name + ".cloudrun.yaml", "application/yaml", []byte(text)}, err
}

func (s *Service) exportState(ctx context.Context, actor model.Actor, stack model.Stack) (File, error) {
	if stack.NeedsRepair.Has(model.RepairState) { // The state may lack a resource that is running.
		return File{}, model.Errorf(model.Conflict, "%s has work in progress. Let it end before you export its state.", stack.Ref())
	}
	noState := model.Errorf(model.Conflict, "%s has no state. Its first run makes one.", stack.Ref())
	if !stack.StateCreated {
		return File{}, noState
	}
	state, err := s.db.Settings().ReadState(ctx, stack.ID)
	if errors.Is(err, fs.ErrNotExist) {
		return File{}, noState
	}
	if !actor.SeesCredentials(stack) {
		state = maskJSON(state)
	}
	return File{stack.Name + ".state.json", "application/json", state}, err
}

var (
	jsonString = regexp.MustCompile(`"(?:[^"\\]|\\.)*"`)
	// jsonVariable matches a container's variable. Pulumi writes an object's keys in order.
	jsonVariable = regexp.MustCompile(`("name":\s*(` + jsonString.String() + `),\s*"value":\s*)(` + jsonString.String() + `)`)
)

// maskJSON masks each string by itself, so that the document stays well formed.
func maskJSON(document []byte) []byte {
	document = jsonVariable.ReplaceAllFunc(document, func(variable []byte) []byte {
		parts := jsonVariable.FindSubmatch(variable)
		var name, value string
		if json.Unmarshal(parts[2], &name) != nil || json.Unmarshal(parts[3], &value) != nil || !spec.LooksSecret(name, value) {
			return variable
		}
		return slices.Concat(parts[1], []byte(`"`+spec.Mask+`"`))
	})
	return jsonString.ReplaceAllFunc(document, func(quoted []byte) []byte {
		var text string
		if json.Unmarshal(quoted, &text) != nil || !spec.HoldsCredential(text) {
			return quoted
		}
		masked, _ := json.Marshal(spec.MaskCredentials(text)) // Strings always encode.
		return masked
	})
}
