package auth

import (
	"encoding/json"

	"github.com/stoker/stoker/internal/model"
)

// claims are what an identity provider says of a person.
type claims map[string]json.RawMessage

// text is empty for a claim that is absent or is not text.
func (c claims) text(name string) (text string) {
	_ = json.Unmarshal(c[name], &text)
	return text
}

// list also takes one text, which is how some providers send a list of one.
func (c claims) list(name string) (list []string) {
	if one := c.text(name); one != "" {
		return []string{one}
	}
	_ = json.Unmarshal(c[name], &list) // Anything else names no group.
	return list
}

// user returns an address only once it is known to be the person's own.
func (o *OIDC) user(subject string, said claims) (model.User, error) {
	email, ok := model.ParseEmail(said.text("email"))
	user := model.User{Email: email, Issuer: o.Issuer, Subject: subject, Groups: said.list(o.GroupsClaim)}
	switch {
	case !ok || subject == "":
		return model.User{}, model.Errorf(model.Forbidden, "The identity provider gave no email address that Stoker can use.")
	case string(said["email_verified"]) != "true" && said.text("email_verified") != "true":
		return model.User{}, model.Errorf(model.Forbidden, "The identity provider has not verified %s.", email)
	// Anyone who once had a mailbox can keep a private Google account under its address.
	case o.Issuer == GoogleIssuer && said.text("hd") == "" && user.Domain() != "gmail.com":
		return model.User{}, model.Errorf(model.Forbidden, "%s is a private Google account. Sign in with one that your organisation manages.", email)
	case !o.allows(user):
		return user, model.Errorf(model.Forbidden, "Addresses at %s may not sign in here.", user.Domain())
	default:
		return user, nil
	}
}
