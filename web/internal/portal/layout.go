package portal

import (
	"cmp"
	"net/http"
	"net/url"
	"regexp"
	"slices"
	"time"

	"github.com/a-h/templ"

	"github.com/stoker/stoker/internal/model"
)

// layoutData is what the layout around every page needs.
type layoutData struct {
	title, path         string
	actor               model.Actor
	emulated            bool
	pendingApprovals    int
	notificationFailing bool
	// suspendedCredentials counts those that this user, an admin, has to review after a restore.
	suspendedCredentials int
	// configTrouble tells an admin that the config file is not in force everywhere.
	configTrouble string
	// reloadPath is where a reload of a page that answers a form goes, so that it does not send the form again.
	reloadPath string
	assetURL   func(name string) string
}

// link returns the attributes of a link in a menu, and marks the link to the current page.
func (l layoutData) link(path string) templ.Attributes {
	if path == l.path || (path == SettingsPath && l.inSettings()) {
		return templ.Attributes{"href": path, "aria-current": "page"}
	}
	return templ.Attributes{"href": path}
}

type settingsTab struct {
	path, title string
	forAdmins   bool
}

var settingsTabs = []settingsTab{
	{ConfigPath, "Config", true}, {"/users", "Users", true}, {"/tokens", "Tokens", false}, {"/chatops", "Chatops", false},
	{SuspendedPath, "Suspended", true},
}

func (l layoutData) inSettings() bool {
	return l.actor.Name != "" && slices.ContainsFunc(settingsTabs, func(tab settingsTab) bool { return tab.path == l.path })
}

// ShowSettings goes to the first of the settings that the user may see.
func ShowSettings(r *Request) error {
	first := slices.IndexFunc(settingsTabs, func(tab settingsTab) bool { return r.Actor.Admin || !tab.forAdmins })
	return r.Redirect(settingsTabs[first].path)
}

// Page sends a whole page: the body inside the layout.
func (r *Request) Page(status int, title string, body templ.Component) (err error) {
	data := layoutData{title: title, path: r.URL.Path, actor: r.Actor, emulated: r.Emulated, assetURL: r.AssetURL}
	// The page for a server error reads nothing from the database, which may be what failed.
	canRead := status < http.StatusInternalServerError
	if canRead && r.Actor.Name != "" {
		data.pendingApprovals, err = r.Fleet.Approvals.Decidable(r.Context(), r.Actor)
		if err != nil {
			return err
		}
		data.notificationFailing, err = r.hasFailingNotification()
		if err != nil {
			return err
		}
	}
	if canRead && r.Actor.Admin && data.path != SuspendedPath {
		data.suspendedCredentials, err = r.Fleet.Accounts.CountSuspended(r.Context(), r.Actor)
		if err != nil {
			return err
		}
	}
	if canRead && r.Actor.Admin && data.path != ConfigPath {
		data.configTrouble, err = r.configTrouble()
		if err != nil {
			return err
		}
	}
	if r.Method == http.MethodPost && r.Actor.Name != "" { // After a session has ended, a reload is how the form is sent again.
		data.reloadPath = r.reloadPath()
	}
	return r.Fragment(status, layout(data, body))
}

// reloadPath is the form's own page, if it is on this site.
func (r *Request) reloadPath() string { return cmp.Or(r.ReloadPath, r.cameFrom(), "/") }

// cameFrom is the path of the page that led to this one. It is empty if that was not a page of the portal.
func (r *Request) cameFrom() string {
	from, err := url.Parse(r.Referer())
	if err != nil || from.Host != r.Host || !LocalPath.MatchString(from.RequestURI()) {
		return ""
	}
	return from.RequestURI()
}

// LocalPath is strict because browsers take //host and /\host for other sites, even with tabs or line breaks between.
var LocalPath = regexp.MustCompile(`^/([A-Za-z0-9?][A-Za-z0-9/?&=%_.+-]{0,1000})?$`)

func (r *Request) configTrouble() (string, error) {
	status, err := r.Fleet.Config.Status(r.Context(), r.Actor)
	switch {
	case status.HasFaults():
		return "The config file has errors, so it was not applied.", err
	case !status.Agree():
		return "The replicas use different config files.", err
	default:
		return "", err
	}
}

// hasFailingNotification reports whether the menu should warn of a failing notification. The warning ends a day after
// Stoker gave up on the last one, since nobody can dismiss it.
func (r *Request) hasFailingNotification() (bool, error) {
	failing, err := r.Fleet.Deliveries.List(r.Context(), r.Actor, true, "", 1)
	if len(failing.Items) == 0 {
		return false, err
	}
	ended := failing.Items[0].EndedAt
	return ended.IsZero() || r.Fleet.Now().Sub(ended) < 24*time.Hour, err
}

// The paths that the layout links to.
const (
	SettingsPath = "/settings"
	ConfigPath   = "/settings/config"
	// SuspendedPath is the page on which an admin reviews the credentials from a restored backup.
	SuspendedPath = "/suspended"
)
