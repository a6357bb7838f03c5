package store

import (
	"fmt"

	"gorm.io/gorm"

	"github.com/tideway-scheduler/tideway/models"
)

// sentence returns the text that is stored beside a cause. An UPDATE of a cause must set its sentence with it.
func sentence(cause *models.Cause) string { return cleanText(cause.String()) }

// deriveSentences is run by gorm before every insert. It overwrites the sentences of the rows with the words for their
// causes, so that no caller can store a sentence that says something else.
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
