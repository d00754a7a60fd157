// Package keys holds the installation's secrets: the master key, and files of secrets made on first start.
package keys

import (
	"context"
	"crypto/aes"
	"crypto/cipher"
	"crypto/hkdf"
	"crypto/rand"
	"crypto/sha256"
	"encoding/base64"
	"encoding/hex"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"

	"github.com/google/renameio/v2"

	"github.com/stoker/stoker/internal/model"
	"github.com/stoker/stoker/internal/store"
)

const (
	minKeyLength       = 32
	fingerprintSetting = "masterKeyFingerprint"
)

// Master is the key from which every other is derived.
type Master struct{ secret string }

// OpenMaster takes the given key, or else the one in the file, which it makes for a new database.
// It refuses any key but the one that the database was first opened with.
func OpenMaster(ctx context.Context, db *store.Store, given, path string) (Master, error) {
	recorded, err := db.Setting(ctx, fingerprintSetting)
	if err != nil && !model.Is(err, model.NotFound) {
		return Master{}, err
	}
	key := Master{strings.TrimSpace(given)}
	if key.secret == "" {
		if _, err := os.Stat(path); recorded != "" && errors.Is(err, os.ErrNotExist) {
			return Master{}, fmt.Errorf("the master key is missing: restore %s, or set STOKER_MASTER_KEY", path)
		}
		if key.secret, err = ReadOrMake(path); err != nil {
			return Master{}, err
		}
	}
	switch fingerprint := key.derive("fingerprint"); {
	case len(key.secret) < minKeyLength:
		return Master{}, fmt.Errorf("the master key needs %d characters or more; make one with `openssl rand -hex 32`", minKeyLength)
	case recorded == "":
		return key, db.InTx(ctx, func(tx *store.Tx) error { return tx.InsertSetting(ctx, fingerprintSetting, fingerprint) })
	case recorded != fingerprint:
		return Master{}, errors.New("this is not the master key that the data was written with")
	}
	return key, nil
}

// derive gives a key for one purpose. The purposes are a stored format.
func (m Master) derive(purpose string) string {
	key, err := hkdf.Key(sha256.New, []byte(m.secret), nil, "stoker "+purpose, sha256.Size)
	if err != nil {
		panic(err) // Only a key far longer than this one fails.
	}
	return hex.EncodeToString(key)
}

// Passphrase encrypts the secrets in Pulumi's state.
func (m Master) Passphrase() string { return m.derive("pulumi passphrase") }

// Fingerprint identifies a secret to the database, and gives nothing to guess at to one who lacks the key.
func (m Master) Fingerprint(secret string) string { return m.derive("fingerprint of " + secret) }

func (m Master) cipher() cipher.AEAD {
	key, _ := hex.DecodeString(m.derive("sealed values")) // It was just encoded.
	block, err := aes.NewCipher(key)
	if err != nil {
		panic(err) // Only a key of another length fails.
	}
	aead, err := cipher.NewGCMWithRandomNonce(block)
	if err != nil {
		panic(err) // Only a block that is not AES fails.
	}
	return aead
}

// Seal encrypts a value, so that it opens only for the same place.
func (m Master) Seal(value, place string) string {
	return base64.RawURLEncoding.EncodeToString(m.cipher().Seal(nil, nil, []byte(value), []byte(place))) //nolint:gosec // The nonce is random.
}

// Unseal reverses Seal.
func (m Master) Unseal(sealed, place string) (string, error) {
	data, err := base64.RawURLEncoding.DecodeString(sealed)
	if err != nil {
		return "", err
	}
	value, err := m.cipher().Open(nil, nil, data, []byte(place))
	return string(value), err
}

// ReadOrMake returns the secret in a file. If there is no file, it makes one that only this user can read.
func ReadOrMake(path string) (string, error) {
	content, err := os.ReadFile(path)
	if errors.Is(err, os.ErrNotExist) {
		secret := rand.Text() + rand.Text()
		return secret, renameio.WriteFile(path, []byte(secret+"\n"), 0o600, renameio.WithTempDir(filepath.Dir(path)))
	}
	secret := strings.TrimSpace(string(content))
	if err == nil && secret == "" {
		err = fmt.Errorf("%s is empty", path)
	}
	return secret, err
}
