package step

import (
	"cmp"
	"maps"
	"os"
	"path/filepath"
	"strings"

	"github.com/tideway-scheduler/tideway/internal/format/java"
	"github.com/tideway-scheduler/tideway/internal/tool"
)

// sparkDefaults reads the files of settings that the spark-submit at that path will read. A file that is missing or
// faulty is left for spark-submit to complain of.
func (l Launch) sparkDefaults(sparkSubmit string, target tool.SparkTarget) tool.Properties {
	own, readsDefaults := target.PropertiesFile()
	paths := []string{own}
	if readsDefaults {
		installed, _ := filepath.EvalSymlinks(sparkSubmit)
		home := cmp.Or(l.getenv("SPARK_HOME"), filepath.Dir(filepath.Dir(installed)))
		folder := cmp.Or(l.getenv("SPARK_CONF_DIR"), filepath.Join(home, "conf"))
		paths = []string{filepath.Join(folder, "spark-defaults.conf"), own}
	}
	settings := tool.Properties{}
	for _, path := range paths {
		if !filepath.IsAbs(path) {
			path = filepath.Join(l.Dir, path)
		}
		content, _ := os.ReadFile(path)
		read, _ := java.ReadProperties(path, content)
		maps.Copy(settings, read.Values())
	}
	for name, value := range settings {
		settings[name] = strings.TrimSpace(value)
	}
	return settings
}
