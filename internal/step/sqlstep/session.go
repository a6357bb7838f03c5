package sqlstep

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/tideway-scheduler/tideway/internal/dag"
	"github.com/tideway-scheduler/tideway/internal/sqllex"
	"github.com/tideway-scheduler/tideway/internal/step/stepio"
)

// role says how a statement affects the open transaction.
type role int

const (
	ordinary role = iota
	// nonTransactional cannot be part of a transaction.
	nonTransactional
	begins
	commits
	rollsBack
	// chains ends a transaction and begins the next.
	chains
)

func (d *dialect) roleOf(s statement) role {
	words := strings.Fields(s.outline)
	switch {
	case d.nonTransactional.MatchString(s.outline) || s.verb == "DO" && d.syntax == sqllex.Postgres && controlsTransactions(s.text[s.start:]):
		return nonTransactional
	case s.verb == "BEGIN" && !slices.Contains(words, "ATOMIC"), strings.HasPrefix(s.outline, "START TRANSACTION"):
		return begins
	case !slices.Contains([]string{"COMMIT", "END", "ROLLBACK", "ABORT"}, s.verb) || slices.Contains(words, "TO"):
		return ordinary
	case strings.Contains(s.outline, "AND CHAIN"):
		return chains
	case s.verb == "COMMIT" || s.verb == "END":
		return commits
	default:
		return rollsBack
	}
}

// session keeps statements in one transaction for as long as they allow it.
type session struct {
	Task
	conn    connection
	dialect *dialect
	// checks is set if a result decides whether to commit. writes is set if any statement may change something.
	checks, writes bool

	// open is set within a transaction. explicit is set if the query's own BEGIN started that transaction.
	open, explicit bool
	// latest is the place of the last statement that ran, and lastCommitted that of the last one which cannot be
	// undone.
	latest, lastCommitted string
}

// runAll returns the result of the last statement that read or changed rows. It may leave a transaction open.
func (s *session) runAll(ctx context.Context, statements []statement) (*statementResult, error) {
	// A COMMIT at the end is left to Run, which commits only after the check.
	if last := len(statements) - 1; last > 0 && s.dialect.roleOf(statements[last]) == commits {
		statements = statements[:last]
	}
	final := &statementResult{}
	for i, next := range statements {
		// A statement that is committed at once runs outside a transaction, which lets a procedure manage its own.
		committedAtOnce := !s.checks
		if i+1 < len(statements) {
			committedAtOnce = s.dialect.roleOf(statements[i+1]) == commits
		}
		result, err := s.runOne(ctx, next, committedAtOnce && !s.dialect.beginIsLasting)
		if err != nil {
			return nil, err
		}
		if result.hasCount {
			s.Logf("  %s", dag.Count(result.count, "row"))
			final = result
		}
	}
	return final, nil
}

func (s *session) runOne(ctx context.Context, next statement, autocommit bool) (*statementResult, error) {
	var err error
	role := s.dialect.roleOf(next)
	switch {
	case (role == commits || role == rollsBack) && !s.open:
		s.lastCommitted = next.place()
		return &statementResult{}, nil
	case (role == nonTransactional || role == begins) && !s.explicit:
		err = s.commit(ctx)
	case (role == ordinary && !autocommit || role == chains) && !s.open:
		err = s.begin(ctx)
	}
	if err != nil {
		return nil, err
	}
	s.Logf("%s: %s", next.place(), next.summary())
	result, err := s.conn.run(ctx, next)
	if err != nil {
		return nil, fmt.Errorf("%s: %w", next.place(), err)
	}
	s.latest = next.place()
	if role == begins {
		s.open, s.explicit = true, true
	} else if role == commits || role == rollsBack || role == nonTransactional && s.dialect.syntax == sqllex.MySQL {
		// MySQL commits before a statement that cannot be part of a transaction, where other databases refuse it.
		s.open, s.explicit = false, false
	}
	if !s.open || role == chains || role == nonTransactional {
		s.lastCommitted = s.latest
	}
	return result, nil
}

func (s *session) begin(ctx context.Context) error {
	text := s.dialect.begin
	if s.writes {
		text = cmp.Or(s.dialect.beginWrite, text)
	}
	if _, err := s.conn.run(ctx, ownStatement(text)); err != nil {
		return fmt.Errorf("begin a transaction: %w", err)
	}
	s.open = true
	return nil
}

func (s *session) commit(ctx context.Context) error {
	if !s.open {
		return nil
	}
	_, err := s.conn.run(ctx, ownStatement("COMMIT"))
	// No rollback follows a failed commit: closing the connection undoes what is left.
	s.open, s.explicit, s.lastCommitted = false, false, s.latest
	if err != nil {
		return fmt.Errorf("commit: %w", err)
	}
	return nil
}

// rollBack undoes the open transaction, if any. Closing the connection would too, but the server might still hold the
// locks when the step has ended.
func (s *session) rollBack(ctx context.Context) {
	if !s.open {
		return
	}
	ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), stepio.CleanUpTimeout)
	defer cancel()
	_, _ = s.conn.run(ctx, ownStatement("ROLLBACK"))
	if s.writes && s.lastCommitted != "" {
		s.Logf("rolled back what came after %s; what was committed up to there stays", s.lastCommitted)
	} else if s.writes {
		s.Logf("rolled back")
	}
}
