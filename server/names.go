package server

import "regexp"

// nameKind is the form of a name in a request. No name is a path, and none reaches the store unchecked.
type nameKind struct {
	pattern *regexp.Regexp
	forms   string
}

const maxName = 200

var (
	jobName    = nameKind{regexp.MustCompile(`^jobs/[\w-]+$`), `"jobs/ID"`}
	uploadName = nameKind{regexp.MustCompile(`^models/[\w-]+$`), `"models/ID"`}
	fileName   = nameKind{
		regexp.MustCompile(`^(models/[\w-]+|jobs/[\w-]+(/artifacts/\w[\w.-]*)?)$`),
		`"jobs/ID", "jobs/ID/artifacts/FILE" or an upload's "models/ID"`,
	}
)

func (k nameKind) check(field, name string) error {
	if len(name) > maxName || !k.pattern.MatchString(name) {
		return invalid("%s must be %s, not %.80q", field, k.forms, name)
	}
	return nil
}
