package auth

import (
	"encoding/json"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stoker/stoker/internal/fleet/restore"
	"github.com/stoker/stoker/internal/fleet/txn"
	"github.com/stoker/stoker/internal/install/keys"
	"github.com/stoker/stoker/internal/model"
	"github.com/stoker/stoker/internal/store"
	"github.com/stoker/stoker/internal/test/migrated"
	"github.com/stoker/stoker/internal/test/pgtest"
)

func TestMain(m *testing.M) {
	code := m.Run()
	pgtest.Stop()
	os.Exit(code)
}

const (
	testTenant = "7e4a47aa-0000-4000-8000-00000000beef"
	testIssuer = "https://login.microsoftonline.com/" + testTenant + "/v2.0"
	firstID    = "aaaaaaaa-0000-4000-8000-000000000000"
	secondID   = "bbbbbbbb-0000-4000-8000-000000000000"
	thirdID    = "cccccccc-0000-4000-8000-000000000000"
)

// directory signs people in by their claims alone. Each has an app role, and root@example.com is an admin.
type directory struct {
	*Authenticator
	t *testing.T
}

func newDirectory(t pgtest.Trial) directory {
	d := directory{t: t.T}
	db, err := store.Open(t.Context(), t.Address)
	d.check(err)
	t.Cleanup(func() { d.check(db.Close()) })
	key, err := keys.OpenMaster(t.Context(), db, "", filepath.Join(t.TempDir(), "master.key"))
	d.check(err)
	d.Authenticator = New(Config{Store: db, Key: key}, Settings{
		OIDC: &OIDC{Issuer: testIssuer, EntraTenant: testTenant},
		Members: model.Members{Grants: []model.Grant{
			{Member: "root@example.com", Role: model.Admin}, {Member: "role:Staff", Team: "speech", Role: model.Viewer},
		}},
	})
	return d
}

func (d directory) check(err error) {
	d.t.Helper()
	if err != nil {
		d.t.Fatal(err)
	}
}

func (d directory) write(work func(*store.Tx) error) {
	d.t.Helper()
	d.check(d.store.InTx(d.t.Context(), work))
}

// signsIn checks the name and the role that someone gets, or the refusal.
func (d directory) signsIn(objectID, more, want string) {
	d.t.Helper()
	var said claims
	d.check(json.Unmarshal([]byte(`{"tid": "`+testTenant+`", "oid": "`+objectID+`", "roles": ["Staff"], `+more+`}`), &said))
	who, err := d.settings().OIDC.fromEntra("subject of "+objectID, said)
	d.check(err)
	var got string
	if secret, err := d.startUserSession(d.t.Context(), who); err != nil {
		got = err.Error()
	} else {
		actor, err := d.Session(d.t.Context(), secret)
		d.check(err)
		got = actor.Name + " is " + string(actor.RoleIn("speech"))
	}
	if !strings.HasPrefix(got, want) {
		d.t.Errorf("%s with %s: got %q, want %q", objectID, more, got, want)
	}
}

func TestUsersWhoWereStoredByTheirAddressesGoOnWithEntra(t *testing.T) {
	migrated.OnBoth(t, func(t pgtest.Trial) {
		d := newDirectory(t)
		for _, user := range []model.User{
			{Name: "root@example.com", Issuer: testIssuer, Subject: "subject of " + firstID},
			{Name: "moved@example.com", Issuer: "https://earlier.example.com", Subject: "1"},
		} {
			d.write(func(tx *store.Tx) error { return tx.PutUser(t.Context(), user) })
		}
		if actor, err := d.currentActor(t.Context(), "root@example.com", model.ViaAPI); err != nil || !actor.Admin {
			t.Errorf("before the next sign-in: %+v, %v", actor, err)
		}
		d.signsIn(secondID, `"email": "root@example.com", "xms_edov": true`, "root-bbbbbbbb is viewer")
		d.signsIn(firstID, `"email": "root@example.com", "email_verified": "true"`, "root@example.com is admin")
		d.signsIn(secondID, `"email": "moved@example.com"`, "root-bbbbbbbb is viewer")
		d.signsIn(thirdID, `"email": "moved@example.com", "xms_edov": true`, "moved@example.com is viewer")
	})
}

func TestARestoreSuspendsEntraUsersByTheirIDs(t *testing.T) {
	migrated.OnBoth(t, func(t pgtest.Trial) {
		ctx := t.Context()
		d := newDirectory(t)
		d.signsIn(firstID, `"name": "first"`, "first-aaaaaaaa is viewer")
		d.signsIn(secondID, `"name": "second"`, "second-bbbbbbbb is viewer")
		d.write(func(tx *store.Tx) error { return restore.MarkAsBackup(ctx, tx) })
		d.write(func(tx *store.Tx) error {
			return restore.ConfirmUsers(ctx, tx, []string{"id:" + firstID, "id:" + thirdID, "root@example.com"})
		})
		d.write(func(tx *store.Tx) error {
			return restore.AllowForLostHistory(ctx, &txn.Tx{Tx: tx, Now: d.config.Clock()})
		})
		d.signsIn(firstID, `"name": "first"`, "first-aaaaaaaa is viewer")
		d.signsIn(thirdID, `"name": "third"`, "third-cccccccc is viewer")
		d.signsIn(secondID, `"email": "root@example.com", "xms_edov": true`, "The account of second-bbbbbbbb is suspended")
		d.signsIn("dddddddd-0000-4000-8000-000000000000", `"email": "root@example.com"`, "The account of root-dddddddd is suspended")
	})
}
