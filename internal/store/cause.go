package store

import (
	"fmt"

	"gorm.io/gorm"

	"github.com/tideway-scheduler/tideway/models"
)

// sentence returns a cause as text, for the reason column. An UPDATE that sets a cause must set that column too.
func sentence(cause *models.Cause) string { return cleanText(cause.String()) }

// deriveSentences is a gorm callback that runs before every insert. It fills each row's text columns, such as Reason,
// from the row's causes, so that the two cannot disagree.
func deriveSentences(tx *gorm.DB) {
	switch rows := tx.Statement.ReflectValue.Interface().(type) {
	case models.DagRun:
		tx.Statement.SetColumn("Reason", sentence(rows.Cause))
	case []models.TaskInstance:
		for i := range rows {
			rows[i].Reason = sentence(rows[i].Cause)
		}
	case []models.Attempt:
		for i := range rows {
			rows[i].Reason, rows[i].StopReason = sentence(rows[i].Cause), sentence(rows[i].StopCause)
		}
	case []models.Notification:
		for i := range rows {
			rows[i].Cause = fmt.Sprintf("%.*s", models.MaxCauseLength, sentence(rows[i].FullCause))
		}
	}
}
