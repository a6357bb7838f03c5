package models

// Variable is a named text that the templates of every DAG can read.
type Variable struct {
	Name  string `gorm:"primaryKey"`
	Value string
}
