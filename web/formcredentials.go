package web

import (
	"slices"
	"strconv"
	"strings"

	"github.com/stoker/stoker/programs/spec"
)

// belongsInSecret tells whether a plain variable should be a stored secret, by its name or by its value.
func belongsInSecret(variable pair) bool {
	if variable.name == "" || variable.value == "" || strings.Contains(variable.value, spec.Mask) {
		return false
	}
	return spec.LooksSecret(variable.name) || spec.HoldsCredential(variable.value)
}

// exposedVariables names the plain variables, of all containers and on either tab, that should be stored secrets.
func (v *formView) exposedVariables() (names []string) {
	form := v.formData
	if v.onYAML() {
		typed, _ := spec.Decode(spec.Source{Text: []byte(v.Get("yaml"))}, v.offer.Catalog) // Its faults are shown apart.
		form = formDataOf(typed)
	}
	for _, container := range form.rows("containers") {
		for _, variable := range form.pairs(container + ".env") {
			if belongsInSecret(variable) {
				names = append(names, variable.name)
			}
		}
	}
	slices.Sort(names)
	return slices.Compact(names)
}

// storeExposedVariables turns those variables into stored secrets, whose values are saved with the form.
func (v *formView) storeExposedVariables() error {
	wasOnYAML := v.onYAML()
	if wasOnYAML {
		v.toForm()
	}
	if v.onYAML() { // The form cannot hold the spec, and has said why.
		return nil
	}
	before := v.clone()
	for _, container := range v.rows("containers") {
		v.storeExposedOf(container)
	}
	if !v.fits() {
		v.formData = before
		v.refuse("", "The form holds no more rows. Move the variables to secretEnv under YAML.")
	}
	if wasOnYAML {
		return v.toYAML()
	}
	return nil
}

func (v *formView) storeExposedOf(container string) {
	var plain []pair
	for _, variable := range v.pairs(container + ".env") {
		if !belongsInSecret(variable) {
			plain = append(plain, variable)
			continue
		}
		name := v.unusedSecretName(variable.name)
		v.added = v.addRow(container + ".secretEnv")
		v.Set(v.added+".key", variable.name)
		v.Set(v.added+".type", "stored")
		v.Set(v.added+".stored", name)
		v.keep(v.added, variable.value)
	}
	v.setPairs(container+".env", plain)
}

// unusedSecretName is one that neither the stack nor the form has, so that no other value is overwritten.
func (v *formView) unusedSecretName(variable string) string {
	const roomForNumber = 59
	base := spec.StoredNameFor(variable)
	base = strings.TrimRight(base[:min(len(base), roomForNumber)], "-")
	if !spec.IsStoredName(base) {
		base = "secret"
	}
	rows := v.document().secrets
	name := base
	for number := 2; v.held[name] || slices.ContainsFunc(rows, func(row secretRow) bool { return row.name == name }); number++ {
		name = base + "-" + strconv.Itoa(number)
	}
	return name
}
