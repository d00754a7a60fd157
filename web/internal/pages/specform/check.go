package specform

import (
	"cmp"
	"net/http"
	"slices"
	"strconv"
	"strings"

	"github.com/stoker/stoker/internal/model"
	"github.com/stoker/stoker/internal/workload/specfields"
	"github.com/stoker/stoker/programs/spec"
	"github.com/stoker/stoker/web/internal/portal"
)

// Check answers each keystroke with the price, the errors and warnings, and the choices that are still valid.
func Check(r *portal.Request) error {
	r.Fleet.Runs.Expect(r.Context())
	view, err := readPostedForm(r)
	if err != nil {
		return err
	}
	for _, container := range view.Rows("containers") {
		if _, err := parseDotenv(view.Get(container + ".dotenv")); err != nil {
			view.AddError(container+".dotenv", err.Error())
		}
	}
	view.validatePartial()
	return r.Fragment(http.StatusOK, checkResult(view))
}

// validatePartial validates and prices a form that is still being filled in. It uses placeholders for a missing name
// or image, and does not complain about required fields that are blank.
func (v *formView) validatePartial() {
	if v.onYAML() {
		v.validate(v.document())
		return
	}
	filled := v.Clone()
	blanks := []string{"name"}
	for _, container := range v.Rows("containers") {
		blanks = append(blanks, container+".image", container+".name")
	}
	for i, name := range blanks {
		filled.Set(name, cmp.Or(filled.Trimmed(name), "blank"+strconv.Itoa(i)))
	}
	v.validate(newDocument(filled))
	for input := range v.Messages {
		if f := specfields.At(input); f != nil && f.Needed && f.Shape != specfields.List && v.Trimmed(input) == "" {
			delete(v.Messages, input)
		}
	}
}

// validate has the fleet check the document, and puts the price, errors and warnings on the view. It returns the
// values of the secrets that were typed, by name.
func (v *formView) validate(doc *document) map[string]string {
	v.checked = doc
	doc.source = v.sourceOf(doc)
	r := v.request
	draft := v.draft(doc.source)
	if v.mustChooseTeam() { // The policy depends on the team. The spec's own rules and its price do not.
		draft.Env = ""
	}
	checked, err := r.Fleet.Specs.Check(r.Context(), r.Actor, draft)
	if model.Is(err, model.Internal) && r.Context().Err() == nil {
		r.Log.ErrorContext(r.Context(), "a form could not be checked", "error", err)
	}
	if refusal := model.Refusal(err); err != nil && len(refusal.Faults) == 0 {
		v.AddError("", refusal.Message)
	} else if err != nil {
		doc.faults = append(doc.faults, refusal.Faults...)
	} else if len(doc.faults) == 0 {
		v.price = &checked.Cost
		v.approvalReasons = checked.Approval
		v.headroom = checked.Headroom
		v.excess = checked.Excess
		if checked.Spec.Schedule != nil {
			v.scheduled = &checked.Spec
		}
	}
	identityErrors, identityWarnings := v.identityFaults()
	doc.faults = append(doc.faults, identityErrors...)
	checked.Warnings = append(checked.Warnings, identityWarnings...)
	v.AddFaults(doc.faults, doc.inputs, false)
	isExcess := func(warning spec.Fault) bool {
		return v.excess != nil && strings.HasSuffix(warning.Message, v.excess.Message())
	}
	v.AddFaults(slices.DeleteFunc(checked.Warnings, isExcess), doc.inputs, true) // The excess has a notice of its own.
	return v.secretValues(doc.secrets)
}

// sourceOf gives a document the name of the stack that is being edited.
func (v *formView) sourceOf(doc *document) spec.Source {
	source := doc.source
	if v.stack != nil {
		source.Name = v.stack.Name
	}
	return source
}

// overwritesInput has the version that someone else saved meanwhile. It travels with the form, so that the warning lasts
// for as long as a save would replace that version.
const overwritesInput = "overwrites"

// showSaveError shows why a valid spec could not be saved.
func (v *formView) showSaveError(refusal *model.Error) {
	switch {
	case refusal.Code == model.Outdated && v.stack == nil:
		taken := spec.Fault{Path: "name", Message: "a stack with this name exists; choose another"}
		v.AddFaults([]spec.Fault{taken}, v.checked.inputs, false)
	case refusal.Code == model.Outdated:
		v.Set("version", strconv.Itoa(v.stack.Version))
		v.Set(overwritesInput, strconv.Itoa(v.stack.Version))
	case len(refusal.Faults) == 0:
		v.AddError("", refusal.Message)
	default:
		v.AddFaults(refusal.Faults, v.checked.inputs, false)
	}
}
