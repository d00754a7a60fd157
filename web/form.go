package web

import (
	"cmp"
	"net/http"
	"strconv"
	"strings"

	"github.com/go-chi/chi/v5"

	"github.com/stoker/stoker/internal/fleet"
	"github.com/stoker/stoker/internal/model"
	"github.com/stoker/stoker/programs/spec"
)

// openForm returns the form of the stack in the address, or else that of a new one.
func (p *portal) openForm(r *http.Request, actor model.Actor) (*formView, error) {
	offer, err := p.fleet.Offer(actor)
	if err != nil {
		return nil, err
	}
	view := &formView{formData: newFormData(), offer: offer}
	if chi.URLParam(r, "name") != "" {
		stack, err := p.stack(r, actor)
		if err != nil {
			return nil, err
		}
		view.stack, view.formData = &stack, formDataOf(stack.Spec)
		view.Set("version", strconv.Itoa(stack.Version))
	}
	if r.Method == http.MethodPost {
		view.formData = postedFormData(r.PostForm, view.formData)
	}
	return view, nil
}

func (p *portal) showForm(w http.ResponseWriter, r *http.Request, actor model.Actor) error {
	view, err := p.openForm(r, actor)
	if err != nil {
		return err
	}
	p.judgeUnfinished(actor, view)
	return p.page(w, r, http.StatusOK, view.title(), formPage(view))
}

// checkForm answers each keystroke with the price and the remarks.
func (p *portal) checkForm(w http.ResponseWriter, r *http.Request, actor model.Actor) error {
	view, err := p.openForm(r, actor)
	if err != nil {
		return err
	}
	p.judgeUnfinished(actor, view)
	return render(w, r, http.StatusOK, formVerdict(view))
}

// judgeUnfinished prices a form before its name and images are typed, and does not yet ask for them.
func (p *portal) judgeUnfinished(actor model.Actor, view *formView) {
	filled := postedFormData(view.Values, formData{})
	blanks := []string{"name"}
	for i := range view.containers() {
		blanks = append(blanks, containerPath(i)+".image", containerPath(i)+".name")
	}
	for i, name := range blanks {
		filled.Set(name, cmp.Or(strings.TrimSpace(filled.Get(name)), "blank"+strconv.Itoa(i)))
	}
	p.judge(actor, view, filled)
}

// judge puts the price and the remarks on the view, and returns the document if it has no fault.
func (p *portal) judge(actor model.Actor, view *formView, data formData) (spec.Source, bool) {
	source, faults := data.document()
	checked, err := p.fleet.Validate(actor, source)
	if err != nil {
		faults = append(faults, model.Refusal(err).Faults...)
	}
	view.place(faults, false)
	view.place(checked.Warnings, true)
	if err != nil || len(faults) > 0 {
		return source, false
	}
	view.price = &checked.Cost
	return source, true
}

func (p *portal) submitForm(w http.ResponseWriter, r *http.Request, actor model.Actor) error {
	view, err := p.openForm(r, actor)
	if err != nil {
		return err
	}
	if view.rearrange() {
		p.judgeUnfinished(actor, view)
		return p.page(w, r, http.StatusOK, view.title(), formPage(view))
	}
	source, sound := p.judge(actor, view, view.formData)
	if !sound {
		return p.page(w, r, http.StatusUnprocessableEntity, view.title(), formPage(view))
	}

	base, _ := strconv.Atoi(view.Get("version")) // A new stack has none, and builds on 0.
	draft := fleet.Draft{
		Env: view.Get("env"), Team: strings.TrimSpace(view.Get("team")), Source: source,
		Accepts: func(version int) bool { return version == base },
	}
	if view.stack != nil {
		draft.Env, draft.Source.Name = view.stack.Env, view.stack.Name
	}
	saved, _, err := p.fleet.Save(r.Context(), actor, draft)
	switch {
	case model.Is(err, model.Internal):
		return err
	case err != nil:
		refusal := model.Refusal(err)
		view.explain(refusal)
		return p.page(w, r, refusal.Code.HTTPStatus(), view.title(), formPage(view))
	case view.Has("saveOnly"):
		return redirect(w, r, stackPath(saved.Env, saved.Name))
	default:
		return p.requestRun(w, r, actor, fleet.RunRequest{Env: saved.Env, Name: saved.Name, Operation: model.OpPreview})
	}
}

// rearrange does what an add or remove button asks, if one was pressed.
func (v *formView) rearrange() bool {
	if index, err := strconv.Atoi(v.Get("removeContainer")); err == nil {
		v.removeContainer(index)
	} else if v.Has("addContainer") {
		v.addContainer()
	} else {
		return false
	}
	v.sidecarsOpen = true
	return true
}

// explain shows why a sound spec was not saved.
func (v *formView) explain(refusal *model.Error) {
	faults := refusal.Faults
	switch {
	case refusal.Code == model.Outdated && v.stack == nil:
		faults = []spec.Fault{{Path: "name", Message: "a stack with this name exists; choose another"}}
	case refusal.Code == model.Outdated:
		faults = []spec.Fault{{Message: "Someone saved version " + strconv.Itoa(v.stack.Version) +
			" while you were editing. Look at it in another tab first: saving again replaces it with what is below."}}
		v.Set("version", strconv.Itoa(v.stack.Version))
	case len(faults) == 0:
		faults = []spec.Fault{{Message: refusal.Message}}
	}
	v.place(faults, false)
}

func (v *formView) title() string {
	if v.stack == nil {
		return "New workload"
	}
	return "Edit " + v.stack.Name
}
