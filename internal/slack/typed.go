package slack

import (
	"regexp"
	"strconv"
	"strings"
	"time"
	"unicode"

	"github.com/kballard/go-shellquote"

	"github.com/stoker/stoker/internal/model"
)

const maxCommandBytes = 16 << 10

var (
	// Slack sends a link, a person or a channel as <TARGET> or <TARGET|LABEL>.
	referencePattern = regexp.MustCompile(`<([^<>|]*)(?:\|([^<>]*))?>`)
	// A keyboard makes a long dash of the two hyphens before a flag.
	longDash  = regexp.MustCompile(`(^|\s)[—–](\pL)`)
	keyboard  = strings.NewReplacer("“", `"`, "”", `"`, "„", `"`, "«", `"`, "»", `"`, "‘", "'", "’", "'", "‚", "'", "\u200b", "", "\u2060", "", "\ufeff", "")
	entities  = strings.NewReplacer("&lt;", "<", "&gt;", ">", "&amp;", "&")
	stackPage = regexp.MustCompile(`^https?://[^/]+/stacks/([^/]+/[^/?#]+)`)
)

// wordsOf undoes what Slack and the keyboard did to a command, and splits it as a shell would. Nothing is expanded.
func wordsOf(sent string) ([]string, error) {
	if len(sent) > maxCommandBytes {
		return nil, model.Errorf(model.TooLarge, "A command may have 16 KiB.")
	}
	typed := entities.Replace(referencePattern.ReplaceAllStringFunc(sent, asTyped))
	typed = strings.TrimSpace(strings.Map(func(r rune) rune {
		if unicode.IsSpace(r) {
			return ' '
		}
		return r
	}, keyboard.Replace(typed)))
	if inner := strings.Trim(typed, "`"); strings.HasPrefix(typed, "`") && !strings.Contains(inner, "`") {
		typed = inner
	}
	words, err := shellquote.Split(longDash.ReplaceAllString(typed, "$1--$2"))
	if err != nil {
		return nil, model.Errorf(model.Invalid, "A quote is not closed, or the command ends in a backslash.")
	}
	return words, nil
}

func asTyped(reference string) string {
	parts := referencePattern.FindStringSubmatch(reference)
	switch target, label := parts[1], parts[2]; {
	case label == "" || stackPage.MatchString(target):
		return target
	case strings.HasPrefix(target, "@"), strings.HasPrefix(target, "#"):
		return target[:1] + label
	default:
		return label
	}
}

// bare lowers the case of a keyword or a name, and drops the formatting and the punctuation around it.
func bare(word string) string { return strings.ToLower(strings.Trim(word, "`*_~.,:;!? ")) }

// stackName reads a stack's name from a typed word, which may also be the address of the stack's page.
func stackName(word string) string {
	if page := stackPage.FindStringSubmatch(word); page != nil {
		return page[1]
	}
	return bare(word)
}

var scalePattern = regexp.MustCompile(`^(?:to )?(\d{1,9})(?: instances?)?(?: (?:--)?for[ =](.+))?$`)

// parseScale reads "4 for 2h". It refuses what is left over, so that a slip cannot make a count last for ever.
func parseScale(args []string) (instances int, while time.Duration, err error) {
	var words []string
	for _, arg := range args {
		words = append(words, strings.ToLower(strings.TrimRight(strings.Trim(arg, "`*_~"), ".")))
	}
	parts := scalePattern.FindStringSubmatch(strings.Join(words, " "))
	if parts == nil {
		return 0, 0, model.Errorf(model.Invalid, "Give a count, and for how long if it is temporary, as in: scale chat 4 for 2h.")
	}
	instances, err = strconv.Atoi(parts[1])
	if err == nil && parts[2] != "" {
		while, err = model.ParseSpan(parts[2], "for")
	}
	return instances, while, err
}
