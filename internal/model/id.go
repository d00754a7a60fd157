package model

import (
	"crypto/rand"
	"strings"
)

// NewID returns 80 random bits in a form that suits an address, a Google label and a Pulumi stack's name.
func NewID() string { return strings.ToLower(rand.Text()[:16]) }
