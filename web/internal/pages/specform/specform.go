// Package specform serves the form that creates a stack or edits its spec.
//
// The server keeps no state for the form. Each request posts all of the inputs, and gets the form, or parts of it,
// back. The inputs are generated from the spec's struct tags (package specfields), and sections.go lays them out.
// fromspec.go fills them from a spec. tospec.go turns them into the JSON that an API client would send, so the form
// and the API share one parser and one set of error messages.
//
// [Check] runs on each keystroke, and returns the price and the errors. [Submit] handles the buttons, which add or
// remove a row, switch between the form's tab and the YAML tab, or save (save.go). form.js keeps the inputs in the
// browser's history, and posts them as "restore" when someone comes back to the page.
package specform

import (
	"cmp"
	"net/http"
	"net/url"
	"slices"
	"strconv"
	"strings"

	"github.com/stoker/stoker/programs/spec"

	"github.com/stoker/stoker/internal/model"
	"github.com/stoker/stoker/web/internal/forms"
	"github.com/stoker/stoker/web/internal/portal"
)

// newFormView returns a blank form for the stack that the URL names, or for a new stack if it names none.
func newFormView(r *portal.Request) (*formView, error) {
	offer, err := r.Fleet.Specs.Choices(r.Actor)
	view := &formView{State: forms.State{Data: defaultData()}, request: r, offer: offer, secretIsSet: map[string]bool{}}
	r.ReloadPath = "/new"
	if err == nil {
		view.accountObstacles, err = r.Fleet.Identities.AccountObstacles(r.Context(), r.Actor)
	}
	if err != nil || r.Param("name") == "" {
		return view, err
	}
	stack, err := r.Stack()
	if err != nil {
		return nil, err
	}
	secrets, err := r.Fleet.Secrets.List(r.Context(), r.Actor, stack.Env, stack.Name)
	for _, secret := range secrets {
		view.secretIsSet[secret.Name] = secret.HasValue
	}
	view.stack = &stack
	r.ReloadPath = view.action()
	view.Set("version", strconv.Itoa(stack.Version))
	return view, err
}

// Show serves the form for a new stack or for editing one.
func Show(r *portal.Request) error {
	r.Fleet.Runs.Expect(r.Context())
	view, err := newFormView(r)
	if err != nil {
		return err
	}
	text, err := initialYAML(r, view)
	if err != nil {
		return err
	}
	if text != "" {
		view.showYAML(text)
		view.switchToForm()
	}
	view.chooseIdentity()
	view.validatePartial()
	return r.Page(http.StatusOK, view.title(), formPage(view))
}

// initialYAML returns the spec that the form starts from: that of the stack to edit, of a template, or of the stack to
// clone. It is empty for a blank form.
func initialYAML(r *portal.Request, view *formView) (string, error) {
	query := r.URL.Query()
	switch {
	case view.stack != nil:
		return withAdvice(view.stack.Spec, query).YAML()
	case query.Has("template"):
		template, err := view.offer.Template(query.Get("template"))
		view.origin = template.Name
		return template.Text, err
	case query.Has("clone"):
		env, name, _ := strings.Cut(query.Get("clone"), "/")
		original, err := r.Fleet.Stacks.Get(r.Context(), r.Actor, env, name)
		if err != nil {
			return "", err
		}
		view.origin = original.Ref()
		view.Set("env", original.Env)
		view.Set("team", original.Team)
		return original.CloneSpec().YAML()
	default:
		return "", nil
	}
}

// withAdvice applies what a link to the form advises: a count, a region, or an account of the stack's own.
func withAdvice(s spec.Spec, query url.Values) spec.Spec {
	if most, err := strconv.Atoi(query.Get("most")); err == nil && most > 0 {
		s = s.CappedAt(most)
	}
	s.Region = cmp.Or(query.Get("region"), s.Region)
	if query.Has("identity") {
		s.Identity = spec.IdentityOwn
		s.ServiceAccount = ""
	}
	return s
}

func readPostedForm(r *portal.Request) (*formView, error) {
	view, err := newFormView(r)
	if err != nil {
		return nil, err
	}
	source := forms.Data{Values: url.Values{}}
	if r.PostForm.Get("tab") != yamlTab {
		// The hidden YAML is what the form was filled from, so it has been decoded without errors before.
		written, _ := view.decodeYAML(r.PostForm.Get("yaml"))
		source = dataFromSpec(written)
	}
	view.Data = forms.FromPost(r.PostForm, source)
	if !fitsForm(view.Data) {
		return nil, model.Errorf(model.TooLarge, "The form has more rows than Stoker reads. Go back and remove some.")
	}
	view.encryptTypedSecrets()
	if r.PostForm.Get(pastedInput) != "" {
		if _, err := view.convertPaste(); err != nil {
			return nil, err
		}
	}
	return view, nil
}

// Submit handles every button of the form. Most only change the form, and two of them save the spec.
func Submit(r *portal.Request) error {
	view, err := readPostedForm(r)
	if err != nil {
		return err
	}
	view.applyDotenvs()
	if view.onYAML() {
		view.showYAML(view.Get("yaml"))
	}
	if r.PostForm.Has("restore") {
		return restore(r, view)
	}
	pressed, err := view.applyEditButton(r.PostForm)
	if err != nil {
		return err
	}
	if pressed {
		view.validatePartial()
		return r.Page(http.StatusOK, view.title(), formPage(view))
	}
	return save(r, view)
}

// applyEditButton handles the buttons that change the form without saving it, and reports whether one was pressed.
func (v *formView) applyEditButton(posted url.Values) (pressed bool, err error) {
	list := posted.Get("add")
	row := posted.Get("remove")
	switch {
	case list != "":
		before := v.Clone()
		v.addedRow = v.AddRow(list)
		if !fitsForm(v.Data) {
			v.Data = before
			v.AddError("", "The form holds no more rows. Go on under YAML.")
		}
	case strings.Contains(row, "["):
		list = row[:strings.LastIndex(row, "[")]
		if index := slices.Index(v.Rows(list), row); index >= 0 {
			v.RemoveRow(list, index)
		}
	case posted.Has("store"):
		err = v.storeCredentials()
	case posted.Get("show") == yamlTab && !v.onYAML():
		err = v.switchToYAML()
	case posted.Get("show") == "form" && v.onYAML():
		v.switchToForm()
	default:
		return posted.Has("show"), nil
	}
	return true, err
}
