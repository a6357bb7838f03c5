package sqlstep

import (
	"context"
	"fmt"
	"regexp"
	"slices"
)

// dataWarnings are the codes of the warnings after which data is not what it should be.
var dataWarnings = []int{
	1260,       // GROUP_CONCAT was cut short.
	1261, 1262, // A loaded row has too few or too many fields.
	1048, 1263, // NULL was replaced by a default.
	1264, 1265, 1406, // A value does not fit its column.
	1292, 1300, 1366, // Text is not the number, the time or the characters that it was read as.
	1301, // A result is larger than max_allowed_packet, and became NULL.
	1931, // A query reached a limit of MariaDB's, such as that of recursion, and rows are missing.
}

var quotedInstant = regexp.MustCompile(`'\d{4}-\d\d-\d\dT[\d:.]+(Z|[-+]\d\d:\d\d)'`)

// timeAdvice returns the cure for a message that quotes a time with an offset, and else nothing.
func timeAdvice(message string) string {
	if !quotedInstant.MatchString(message) {
		return ""
	}
	return ": write a time as TIMESTAMP '{{ ... }}', or as CONCAT({{ ... }}) where text is meant"
}

// checkWarnings fails if the server cut or misread data in the last statement, and logs its first other warnings.
func (m *mysqlConn) checkWarnings(ctx context.Context) error {
	const mostLogged = 3
	rows, err := m.conn.QueryContext(ctx, "SHOW WARNINGS")
	if err != nil {
		return err
	}
	defer rows.Close()
	for logged := 0; rows.Next(); {
		var level, message string
		var number int
		if err := rows.Scan(&level, &number, &message); err != nil {
			return err
		}
		if level != "Note" && slices.Contains(dataWarnings, number) {
			return fmt.Errorf("the server cut or misread data (warning %d): %s%s", number, message, timeAdvice(message))
		}
		if level != "Note" && logged < mostLogged {
			m.logf("  warning %d: %s", number, message)
			logged++
		}
	}
	return rows.Err()
}
