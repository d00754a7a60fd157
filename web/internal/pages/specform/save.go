package specform

import (
	"cmp"
	"net/http"
	"strconv"
	"time"

	"github.com/stoker/stoker/internal/fleet/inventory"
	"github.com/stoker/stoker/internal/fleet/runs"
	"github.com/stoker/stoker/internal/fleet/specs"
	"github.com/stoker/stoker/internal/model"
	"github.com/stoker/stoker/internal/view/words"
	"github.com/stoker/stoker/programs/spec"
	"github.com/stoker/stoker/web/internal/portal"
)

func save(r *portal.Request, view *formView) error {
	doc := view.document()
	saveOnly := r.PostForm.Has("saveOnly")
	secrets := view.validate(doc)
	if !saveOnly {
		view.requireSecrets(doc.secrets, secrets)
	}
	view.requirePasteErrorsHandled()
	view.requireTeam()
	if view.HasErrors() {
		return r.Page(http.StatusUnprocessableEntity, view.title(), formPage(view))
	}
	draft := view.draft(doc.source)
	draft.Secrets = secrets
	draft.Accepts = func(version int) bool { return version == view.baseVersion() }
	saved, _, err := r.Fleet.Specs.Save(r.Context(), r.Actor, draft)
	if model.Is(err, model.Outdated) {
		saved, err = view.saveAgain(draft, err)
	}
	switch {
	case model.Is(err, model.Internal):
		return err
	case err != nil:
		refusal := model.Refusal(err)
		view.showSaveError(refusal)
		return r.Page(refusal.Code.HTTPStatus(), view.title(), formPage(view))
	case saveOnly:
		return r.Redirect(words.StackPath(saved.Env, saved.Name))
	default:
		preview := runs.Request{Env: saved.Env, Name: saved.Name, Operation: model.OpPreview, IdempotencyKey: r.PostForm.Get("key")}
		return r.RedirectToRun(r.Fleet.Runs.Start(r.Context(), r.Actor, preview))
	}
}

// baseVersion is the version that the form was opened on. A new stack has none, and builds on 0.
func (v *formView) baseVersion() int {
	base, _ := strconv.Atoi(v.Get("version"))
	return base
}

// opened is when the user opened the form. Each answer passes it on.
func (v *formView) opened() string {
	return cmp.Or(v.request.PostForm.Get("opened"), v.request.Fleet.Now().Format(time.RFC3339Nano))
}

// ownSave returns the stack if its latest version is this very form, saved by this user since they opened it.
// It returns nil otherwise.
func (v *formView) ownSave(draft specs.SaveRequest) *inventory.Stack {
	r := v.request
	typed, err := r.Fleet.Specs.Validate(r.Actor, draft.Source)
	if err != nil {
		return nil
	}
	stack, err := r.Fleet.Stacks.Get(r.Context(), r.Actor, draft.Env, typed.Spec.Name)
	if err != nil || stack.Version <= v.baseVersion() || len(spec.Diff(&stack.Spec, &typed.Spec)) > 0 {
		return nil
	}
	latest, err := r.Fleet.Specs.Version(r.Context(), r.Actor, stack.Env, stack.Name, stack.Version)
	opened, openedErr := time.Parse(time.RFC3339Nano, r.PostForm.Get("opened"))
	if cmp.Or(err, openedErr) != nil || latest.Author != r.Actor.Name || latest.CreatedAt.Before(opened) {
		return nil
	}
	return &stack
}

// saveAgain is for a form that was sent twice, as by a double click. It makes no second version. For any other form it
// returns the refusal.
func (v *formView) saveAgain(draft specs.SaveRequest, refusal error) (inventory.Stack, error) {
	r := v.request
	stack := v.ownSave(draft)
	if stack == nil {
		return inventory.Stack{}, refusal
	}
	for name, value := range draft.Secrets { // The spec is the same, and a value need not be.
		if err := r.Fleet.Secrets.Set(r.Context(), r.Actor, stack.Env, stack.Name, name, value); err != nil {
			return *stack, err
		}
	}
	return *stack, nil
}

// restore shows the form as it was when the user left it. If they left by saving it, they go on editing the stack.
func restore(r *portal.Request, view *formView) error {
	view.validatePartial()
	if stack := view.ownSave(view.draft(view.sourceOf(view.document()))); stack != nil {
		r.Writer.Header().Set("Saved-As", words.StackPath(stack.Env, stack.Name)+"/edit")
		r.Writer.WriteHeader(http.StatusNoContent)
		return nil
	}
	return r.Page(http.StatusOK, view.title(), formPage(view))
}

// requireTeam stops a new stack from going to a team that the user has not chosen.
func (v *formView) requireTeam() {
	if v.mustChooseTeam() {
		v.AddError("team", "choose the team that will own the stack")
	}
}
