package model

import "time"

// Room is a Slack channel.
type Room struct {
	// Channel is its id, or its name after a #. Name has the latter too, if it is known.
	Channel, Name string
	// Asker is the Slack user who gets the message instead, if Stoker may not write there.
	Asker string
}

// Is tells whether two rooms are known to be one.
func (r Room) Is(other Room) bool {
	return r.Channel == other.Channel || r.Channel == other.Name || r.Name == other.Channel
}

// ChatMessage is the one message of a run in a room.
type ChatMessage struct {
	ID, RunID string
	Room
	// PostedIn and Stamp are how Slack knows it, and Digest stands for what it shows. They are empty until it is posted.
	PostedIn, Stamp, Digest string
}

// ChatLink lets a Slack account act as a person.
type ChatLink struct {
	// Account is WORKSPACE/USER, in Slack's ids. Handle is only to be shown.
	Account, Handle string
	Person          string
	// Credential is as in a Session.
	Credential string
	LinkedAt   time.Time
	// Suspended is as in a Token.
	Suspended bool
}
