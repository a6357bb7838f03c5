package dburl

import (
	"cmp"
	"net/url"
	"os"
	"path/filepath"
	"regexp"
	"strings"
)

// PostgresPassword returns the password for the connection string text, even if it comes from PGPASSWORD or a file.
func PostgresPassword(text string) string {
	if IsPostgres(text) {
		if config, err := ParsePostgres(text); err == nil {
			return config.Password
		}
	}
	return ""
}

// PostgresCredentialFiles returns the files that hold credentials for the connection string text: the key of a client
// certificate, and the files from which the password may come.
func PostgresCredentialFiles(text string) (files []string) {
	options := postgresOptions(text)
	userHome, _ := os.UserHomeDir()
	usualKey := filepath.Join(userHome, ".postgresql", "postgresql.key")
	if key := cmp.Or(options["sslkey"], os.Getenv("PGSSLKEY")); key != "" {
		files = append(files, key)
	} else if _, err := os.Stat(usualKey); err == nil {
		files = append(files, usualKey)
	}
	if password := PostgresPassword(text); password == "" || password == os.Getenv("PGPASSWORD") || Redacted(text) != text {
		return files
	}
	files = append(files, cmp.Or(options["passfile"], os.Getenv("PGPASSFILE"), filepath.Join(userHome, ".pgpass")))
	if cmp.Or(options["service"], os.Getenv("PGSERVICE")) != "" {
		files = append(files, cmp.Or(options["servicefile"], os.Getenv("PGSERVICEFILE"), filepath.Join(userHome, ".pg_service.conf")))
	}
	return files
}

// postgresOptions parses the options in a connection string, since the driver does not say which files they name.
func postgresOptions(text string) map[string]string {
	options := map[string]string{}
	if hasKeywords(text) {
		keyword := regexp.MustCompile(`(?s)(\w+)\s*=\s*(?:'((?:\\.|[^'\\])*)'|((?:\\.|\S)*))`)
		escaped := regexp.MustCompile(`(?s)\\(.)`)
		for _, match := range keyword.FindAllStringSubmatch(text, -1) {
			options[match[1]] = escaped.ReplaceAllString(match[2]+match[3], "$1")
		}
		return options
	}
	_, query, _ := strings.Cut(Redacted(strings.TrimSpace(text)), "?") // The password may hold a ? too.
	for option := range strings.SplitSeq(query, "&") {
		name, value, _ := strings.Cut(option, "=")
		options[name], _ = url.PathUnescape(value) // The driver refuses a bad escape.
	}
	return options
}
