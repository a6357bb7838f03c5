package store

import (
	"context"
	"reflect"

	"gorm.io/gorm/schema"
)

func init() { schema.RegisterSerializer("json", tolerantJSON{}) }

// tolerantJSON takes the place of gorm's serializer for JSON columns. A column that cannot be decoded fails no query,
// or one bad row would break every list and every pass that meets it. The field is left empty instead.
type tolerantJSON struct{ schema.JSONSerializer }

// damageable is a row that must not be acted on as if its damaged column were empty.
type damageable interface{ MarkDamaged(column string) }

func (s tolerantJSON) Scan(ctx context.Context, field *schema.Field, row reflect.Value, stored any) error {
	if s.JSONSerializer.Scan(ctx, field, row, stored) == nil {
		return nil
	}
	field.ReflectValueOf(ctx, row).SetZero()
	if damaged, ok := reflect.Indirect(row).Addr().Interface().(damageable); ok {
		damaged.MarkDamaged(field.DBName)
	}
	return nil
}
