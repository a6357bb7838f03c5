package store

import (
	"context"
	"database/sql"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"
)

// migrateDags adds the JSON keys that package dag reads to each DAG version that the first release stored. The old
// keys, the format number and the hash all stay, so that workers of that release can finish the runs that are open.
func migrateDags(ctx context.Context, tx *sql.Tx) error {
	// The versions are read one at a time, because one can take many megabytes.
	for hash := ""; ; {
		var compiled string
		err := tx.QueryRowContext(ctx, "SELECT hash, compiled FROM dag_versions WHERE hash > $1 ORDER BY hash LIMIT 1", hash).Scan(&hash, &compiled)
		if errors.Is(err, sql.ErrNoRows) {
			return nil
		}
		// A damaged version stays as it is. It stops only its own DAG, and must not keep the database from being upgraded.
		if migrated, damage := migrateDag(compiled); err == nil && damage == nil {
			_, err = tx.ExecContext(ctx, "UPDATE dag_versions SET compiled = $1 WHERE hash = $2", migrated, hash)
		}
		if err != nil {
			return fmt.Errorf("DAG version %s: %w", hash, err)
		}
	}
}

// jsonObject is part of a stored DAG. The migration uses no type of package dag, since those change with later releases.
type jsonObject = map[string]any

func migrateDag(compiled string) (string, error) {
	var d jsonObject
	decoder := json.NewDecoder(strings.NewReader(compiled))
	// A duration in nanoseconds can have more digits than a float64 keeps.
	decoder.UseNumber()
	if err := decoder.Decode(&d); err != nil {
		return "", err
	}
	addEnvList(d)
	addTimeLimits(d)
	if d["syntax"] == "yaml" && d["sticky"] == true {
		d["shares_files"] = true
	}
	for _, task := range objectsIn(d["tasks"]) {
		addEnvList(task)
		wait, _ := task["wait"].(jsonObject)
		if target, _ := wait["dag"].(jsonObject); target["offset"] != nil {
			target["calendar_offset"] = jsonObject{"elapsed": target["offset"]}
		}
		if d["syntax"] == "oozie" && task["type"] == "sub-workflow" {
			task["retry_in_new_run"] = true
		}
	}
	text, err := json.Marshal(d)
	return string(text), err
}

// addEnvList copies the env map of a DAG or task into env_list, sorted by name. Any order is correct, because in the
// first release one variable could not refer to another.
func addEnvList(owner jsonObject) {
	env, _ := owner["env"].(jsonObject)
	var list []jsonObject
	for _, name := range slices.Sorted(maps.Keys(env)) {
		list = append(list, jsonObject{"name": name, "value": env[name]})
	}
	if list != nil {
		owner["env_list"] = list
	}
}

// addTimeLimits converts the old keys "promises" and "deadline" into "time_limits". The promises keep their indexes,
// because the column dag_runs.lapsed refers to them by index.
func addTimeLimits(d jsonObject) {
	var limits []jsonObject
	for _, promise := range objectsIn(d["promises"]) {
		limits = append(limits, jsonObject{
			"task": promise["task"], "to_start": promise["start"], "due": promise["by"], "emails_expr": promise["emails"], "message": promise["message"],
		})
	}
	if deadline, has := d["deadline"].(jsonObject); has {
		limits = append(limits, jsonObject{"after_fire": jsonObject{"elapsed": deadline["after"]}, "time_of_day": deadline["at"]})
	}
	if limits != nil {
		d["time_limits"] = limits
	}
}

func objectsIn(list any) (objects []jsonObject) {
	elements, _ := list.([]any)
	for _, element := range elements {
		if object, ok := element.(jsonObject); ok {
			objects = append(objects, object)
		}
	}
	return objects
}
